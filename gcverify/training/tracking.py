"""When the replies of a round suffice, and with which weights. No gradient is touched here."""

from typing import Protocol

import numpy as np

from gcverify.codes.checking import needs_numerics
from gcverify.codes.code import GradientCode
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError
from gcverify.orders.order import TaskOrder


class Tracker(Protocol):
    """A source of a reply is a worker under a code, and a task under an order."""

    @property
    def done(self) -> bool: ...

    def reset(self) -> None: ...

    def add(self, source: int) -> bool:
        """Count a reply, and say whether the sum may need it."""

    def weights(self) -> tuple[dict[int, complex], float]:
        """The weight of each source in the sum, and the most that they magnify a rounding error.

        That is the largest Σ|λ_i·E_ij| over the parts j, which is 1 if nothing cancels.
        """


def tracker_for(scheme: GradientCode | TaskOrder) -> Tracker:
    """It has been through one round, so its kernels are compiled."""
    tracker: Tracker
    if isinstance(scheme, TaskOrder):
        tracker, sources = TaskTracker(scheme.target), set().union(*scheme.orders)
    else:
        from gcverify.training.blocks import BlockTracker  # Numba loads slowly.

        tracker = PlainTracker(scheme) if needs_numerics(scheme, Budget()) else BlockTracker(scheme)
        sources = set(range(scheme.workers))
    for source in sources:
        if not tracker.done:
            tracker.add(source)
    if not tracker.done:
        raise InputError("no round could end: even all the workers' replies do not suffice")
    tracker.reset()
    return tracker


class TaskTracker:
    def __init__(self, target: int) -> None:
        self._target = target
        self.reset()

    def reset(self) -> None:
        self._tasks: set[int] = set()
        self.done = False

    def add(self, source: int) -> bool:
        self._tasks.add(source)
        self.done = len(self._tasks) == self._target
        return True

    def weights(self) -> tuple[dict[int, complex], float]:
        return dict.fromkeys(sorted(self._tasks), 1.0), 1.0


class PlainTracker:
    """Asks the whole code at each reply. It serves rounded codes, and is `BlockTracker`'s twin."""

    def __init__(self, code: GradientCode) -> None:
        self._code, self._sizes = code, np.abs(code.to_numpy())
        self.reset()

    def reset(self) -> None:
        self._replied: list[int] = []
        self.done = False

    def add(self, source: int) -> bool:
        self._replied.append(source)
        self.done = self._code.can_decode(self._replied)
        return True

    def weights(self) -> tuple[dict[int, complex], float]:
        weights = self._code.coefficients(self._replied)
        used = {worker: weight for worker, weight in enumerate(weights.tolist()) if weight}
        return used, float((np.abs(weights) @ self._sizes).max())
