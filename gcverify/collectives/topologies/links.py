"""What timing and bounds need to know of a topology."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from gcverify.collectives.rounds import Indices

Floats = NDArray[np.float64]
Ends = tuple[int | str, int | str]


class Routes(Protocol):
    def loads(self, sources: Indices, targets: Indices, sizes: Indices) -> Floats:
        """For each directed link, the total size of these messages, all between two ranks."""

    def ends(self, link: int) -> Ends:
        """The names of what the link leads from and to."""


class Border(NamedTuple):
    """Pairs of a group and a link."""

    groups: Indices
    links: Indices


class Partition(NamedTuple):
    """The group of each rank, counted from 0, and the links around each group.

    Every message out of a group uses one of its `exits`, and every message in one of its `entries`.
    """

    groups: Indices
    exits: Border
    entries: Border


class Links(ABC):
    """Directed links, and one fixed route over them for each pair of ranks.

    Attributes:
        places: Where each rank sits. A plan's master, if there is one, is the last rank.
        betas: Each link's seconds a byte.
        has_no_shortcuts: Whether relaying a message through other ranks never lowers its latency.
        warnings: Figures that are surely in the wrong unit, or were not given.
    """

    places: Indices
    betas: Floats
    has_no_shortcuts = True
    warnings: tuple[str, ...] = ()

    def among(self, ranks: Indices) -> Self:
        """The same links for a collective of only these ranks, numbered anew in this order."""
        other = copy.copy(self)
        other.places = self.places[ranks]
        return other

    @abstractmethod
    def loads(self, sources: Indices, targets: Indices, sizes: Indices) -> Floats:
        """As in `Routes`."""

    @abstractmethod
    def ends(self, link: int) -> Ends:
        """As in `Routes`."""

    @abstractmethod
    def latencies(self, sources: Indices, targets: Indices) -> Floats:
        """The seconds that an empty message takes on each route. The arguments broadcast."""

    @abstractmethod
    def nodes(self) -> Indices:
        """The node of each rank, for the hierarchical algorithms."""

    @abstractmethod
    def partitions(self) -> Iterator[Partition]:
        """Ways to cut the network that may give a good lower bound. Any gives a valid one."""
