"""The distribution of a round's length under independent times, as functions of time."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Protocol

import numpy as np
from scipy import sparse, special

from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided
from gcverify.delay import kernels
from gcverify.delay.diagram import Diagram
from gcverify.delay.distributions import Floats
from gcverify.delay.workers import Workers
from gcverify.orders.coverage import Outcome

_NUMBERS_PER_BATCH = 1 << 22
_MAX_OPERATIONS = 2e10


class Law(Protocol):
    workers: Workers
    load: int
    """The most results that a worker sends."""
    tail_index: Fraction | float

    def survival(self, times: Floats) -> Floats:
        """The chance that the round is still going at each time."""


class ReplyCountLaw:
    """Identical workers, where the m-th of n replies ends the round with chance `chances[m]`."""

    load = 1

    def __init__(self, chances: Sequence[Fraction], workers: Workers) -> None:
        self.workers = workers
        counts = [count for count, chance in enumerate(chances) if chance]
        self._weights = np.array([float(chances[count]) for count in counts])
        self._counts = np.array(counts)[:, None]
        self._total = len(chances) - 1
        fewest_fatal = self._total - counts[-1] + 1
        self.tail_index = workers.distinct[0].tail_index * workers.copies * fewest_fatal

    def survival(self, times: Floats) -> Floats:
        silent = np.exp(-self.workers.hazards(times))
        return np.asarray(
            self._weights @ special.betainc(self._total - self._counts + 1, self._counts, silent)
        )


class DiagramLaw:
    """Any workers, read by a decision diagram."""

    def __init__(self, diagram: Diagram, workers: Workers, budget: Budget) -> None:
        self.workers = workers
        self.tail_index = diagram.tail_index(
            [d.tail_index * workers.copies for d in workers.distributions]
        )
        self._diagram, self._budget = diagram, budget
        layers = diagram.layers
        self._children = np.concatenate([layer.children.ravel() for layer in layers])
        self._shapes = np.array([layer.children.shape for layer in layers])
        self._answers = np.concatenate([np.arange(answers) for answers in self._shapes[:, 1]])
        self.load = int(self._answers.max())
        # Row (layer, j) sums, over the layer's workers, a quantity of their result number j + 1.
        kinds = len(workers.distinct)
        columns = [
            (answer * kinds + workers.kinds[layer.workers])[: None if answer < answers - 1 else 0]
            for layer, answers in zip(layers, self._shapes[:, 1], strict=True)
            for answer in range(answers)
        ]
        starts, indices = np.cumsum([0, *map(len, columns)]), np.concatenate(columns)
        shape = (len(columns), self.load * kinds)
        self._sums = sparse.csr_array((np.ones(len(indices)), indices, starts), shape)
        self._cost_of_a_time = len(self._children) + 30 * sum(shape) + len(indices)
        self._operations = 0

    def survival(self, times: Floats) -> Floats:
        return np.concatenate(
            [self._waiting(batch)[1][self._diagram.root] for batch in self._batches(times, 1)]
        )

    def survival_and_messages(self, times: Floats) -> Floats:
        """Also the density of results that arrive while the round is still going."""
        rows = []
        for batch in self._batches(times, 3):
            chances, waiting = self._waiting(batch)
            reach, effects = np.zeros_like(waiting), np.zeros_like(chances)
            reach[self._diagram.root] = 1
            kernels.effects_of_answers(
                self._children, self._shapes, chances, waiting, reach, effects
            )
            survival = waiting[self._diagram.root]
            densities = [self.workers.densities(batch / j) / j for j in range(1, self.load + 1)]
            arriving = self._sums @ np.concatenate(densities)
            rows.append([survival, (arriving * (survival + effects)).sum(axis=0)])
        return np.concatenate(rows, axis=1)

    def results_expected_by(self, time: float) -> float:
        return float(-np.expm1(-self._hazards(np.array([time]))).sum())

    def _hazards(self, times: Floats) -> Floats:
        hazards = [self.workers.hazards(times / j) for j in range(1, self.load + 1)]
        return np.asarray(self._sums @ np.concatenate(hazards))

    def _waiting(self, times: Floats) -> tuple[Floats, Floats]:
        at_most = np.exp(-self._hazards(times))
        chances = at_most - np.roll(at_most, 1, axis=0) * (self._answers > 0)[:, None]
        waiting = np.empty((self._diagram.nodes, len(times)))
        waiting[Outcome.DONE.value], waiting[Outcome.WAITING.value] = 0, 1
        kernels.chances_of_waiting(self._children, self._shapes, chances, waiting)
        return chances, waiting

    def _batches(self, times: Floats, passes: int) -> Iterator[Floats]:
        self._operations += passes * len(times) * self._cost_of_a_time
        if self._operations > _MAX_OPERATIONS:
            raise Undecided("the integral would take too long")
        size = max(16, min(256, _NUMBERS_PER_BATCH // (self._diagram.nodes + len(self._answers))))
        for start in range(0, len(times), size):
            self._budget.poll(start / len(times))
            yield times[start : start + size]
