"""Proves that no seed, over any field, has an objective below a threshold."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from gcverify.search.seeds import bound_kernel as kernel
from gcverify.search.seeds.objective import Objective

STEPS_PER_UNIT = 600_000_000
_MAX_CLAUSES = 20_000
_MAX_BLUEPRINTS = 8
_TOTAL_COST = 1 << 50


def integer_weights(objective: Objective, total: int) -> tuple[list[int], Fraction]:
    """The weights times a scale, rounded down so that bounds stay valid, and that scale."""
    scale = Fraction(math.lcm(*(weight.denominator for weight in objective.weights)))
    scale = min(scale, total / objective.of_mds)
    return [math.floor(weight * scale) for weight in objective.weights], scale


@dataclass(frozen=True, eq=False)
class Blueprint:
    """Sets that obey the rule, though no matrix need have them."""

    support: tuple[int, ...]
    """For each part, the workers that miss it, as a mask."""
    undecodable: NDArray[np.bool_]


class Exploration:
    """One run of the kernel. When it is finished, no seed is below `threshold`.

    A family of sets that obeys the rule below the threshold lowers it. If not `closing`, the rule
    is left out, and the supports that are below the threshold by themselves are collected.
    With a `support`, of any number of parts, it covers only the codes that have those zeros.
    """

    def __init__(
        self,
        objective: Objective,
        threshold: Fraction,
        *,
        closing: bool = True,
        support: tuple[int, ...] | None = None,
    ) -> None:
        a, zeros = objective.a, objective.a - objective.b
        self._objective = objective
        weights, self._scale = integer_weights(objective, _TOTAL_COST)
        self._sets = np.zeros((kernel.SET_ROWS, 1 << a), np.int64)
        self._sets[kernel.SIZE] = sizes = np.bitwise_count(np.arange(1 << a))
        self._sets[kernel.COST] = np.array(weights + [0] * objective.b)[sizes]
        self._candidates = np.flatnonzero(sizes == zeros)
        self._state = np.zeros(kernel.STATE_SIZE, np.int64)
        self._state[[kernel.WORKERS, kernel.ZEROS, kernel.CLOSING]] = a, zeros, closing
        self._path = np.full((5, a + 2 + (1 << a)), -1, np.int64)
        self._clauses = np.zeros((_MAX_CLAUSES, 3), np.int64)
        self._seen = np.zeros((1 << min(24, 2 * a + 2), -(-a // 4)), np.int64)
        self._support, self._is_started = support, False
        if support is not None:  # The levels that choose the parts have nothing left to try.
            self._state[kernel.LEVEL] = a
            self._path[kernel.CURSOR, :a], self._path[kernel.MARK, :a] = len(self._candidates), 0
        self.threshold = threshold
        self.is_finished = False
        self.blueprints: list[Blueprint] = []
        """Some of the families that are at the threshold, if one lowered it."""
        self.supports: list[tuple[int, ...]] = []

    def advance(self, units: float) -> None:
        sets, state, a = self._sets, self._state, self._objective.a
        steps = int(units * STEPS_PER_UNIT)
        while steps > 0 and not self.is_finished:
            wants_ties = 0 < len(self.blueprints) < _MAX_BLUEPRINTS
            state[kernel.LIMIT] = math.ceil(self.threshold * self._scale) - 1 + wants_ties
            if not self._is_started:
                self._is_started = True
                # In a seed every worker misses some part, so none decodes alone.
                known = self._support or [1 << worker for worker in range(a)]
                self.is_finished = not all(kernel.add_set(sets, state, each) for each in known)
                continue
            status = kernel.explore(
                sets, state, self._path, self._candidates, self._clauses, self._seen, steps
            )
            steps -= int(state[kernel.WORK]) + 20_000
            self.is_finished = status == kernel.FINISHED
            if status == kernel.FOUND:
                self._note(self._support or tuple(self._path[kernel.CHOICE, :a].tolist()))

    def lower_to(self, threshold: Fraction) -> None:
        if threshold < self.threshold:
            self.threshold, self.blueprints = threshold, []

    def _note(self, support: tuple[int, ...]) -> None:
        if not self._state[kernel.CLOSING]:
            self.supports.append(support)
            return
        undecodable = self._sets[kernel.STATUS] == kernel.UNDECODABLE
        sizes = np.bincount(self._sets[kernel.SIZE, undecodable]).tolist()
        value = self._objective.of_undecodable(sizes)
        self.lower_to(value)
        if value == self.threshold and len(self.blueprints) < _MAX_BLUEPRINTS:
            self.blueprints.append(Blueprint(support, undecodable))
