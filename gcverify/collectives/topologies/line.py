"""The ranks in a row, each linked to its neighbours. Conflicts are counted on it by default."""

from dataclasses import dataclass

import numpy as np

from gcverify.collectives.rounds import Indices
from gcverify.collectives.topologies.links import Ends, Floats


@dataclass(frozen=True)
class Line:
    """The routes of `networkx.path_graph(ranks)`, summed without walking along them.

    Link i leads from rank i to rank i + 1, and link `ranks` + i leads back.
    """

    ranks: int

    def loads(self, sources: Indices, targets: Indices, sizes: Indices) -> Floats:
        shift = (sources > targets) * self.ranks
        entered = np.bincount(np.minimum(sources, targets) + shift, sizes, 2 * self.ranks)
        left = np.bincount(np.maximum(sources, targets) + shift, sizes, 2 * self.ranks)
        return np.cumsum(entered - left, dtype=np.float64)

    def ends(self, link: int) -> Ends:
        leftward, low = divmod(link, self.ranks)
        return low + leftward, low + 1 - leftward
