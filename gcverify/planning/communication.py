"""What messages and collectives cost, at every gradient size that a plan looks at."""

import math

import numpy as np

from gcverify.collectives.network import Network
from gcverify.collectives.ranking import rank_collective, time_line
from gcverify.delay.distributions import Floats

_SIZES = 36


def sizes_around(size: float, network: Network, seconds_a_part: float) -> tuple[float, ...]:
    """From where a message takes no time beside a part, to where it takes far longer."""
    slope = network.beta + network.gamma
    balance = min(max(seconds_a_part / slope, 1.0), 1e45) if slope else 1e8
    low = math.floor(math.log10(min(max(balance * 1e-5, 1.0), size or math.inf)))
    high = math.ceil(math.log10(max(balance * 100, size)))
    grid = (float(f"{each:.3g}") for each in np.logspace(low, high, _SIZES))
    return tuple(sorted({size, *grid}))


class Communication:
    """Times have an entry for each of `sizes`. The user's size is at `here`."""

    def __init__(self, network: Network, size: float, sizes: tuple[float, ...]) -> None:
        self._network, self.size = network, size
        self.sizes, self.here = np.array(sizes), sizes.index(size)
        self._lines: dict[tuple[str, int], tuple[str, Floats]] = {}

    def message(self, widening: int) -> Floats:
        """To receive one result and add it to the sum."""
        network = self._network
        return np.asarray(network.alpha + widening * self.sizes * (network.beta + network.gamma))

    def fastest(self, collective: str, ranks: int, widening: int = 1) -> tuple[str, Floats]:
        """The best algorithm at the user's size, and the time of the best one at each size."""
        if (collective, ranks) not in self._lines:
            ranked = rank_collective(collective, ranks, self.size, self._network).options
            lines = np.array([time_line(own.cost, self._network) for own in ranked], np.float64)
            self._lines[collective, ranks] = ranked[0].name, lines
        name, lines = self._lines[collective, ranks]
        return name, (lines[:, :1] + lines[:, 1:] * widening * self.sizes).min(axis=0)
