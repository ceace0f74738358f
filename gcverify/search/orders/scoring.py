"""The values that are reported. They come from the delay evaluator, never from the search."""

import itertools
import time
from collections.abc import Sequence

from gcverify.core.budget import Budget
from gcverify.delay.methods import Settings, order_delay
from gcverify.delay.model import Independent, Trace
from gcverify.delay.result import Delay
from gcverify.delay.timing import Timing
from gcverify.orders.order import TaskOrder, unchecked_order
from gcverify.search.orders.problem import Lists, Problem

_FEWEST_TRIALS, _MAX_TRIALS = 1_000, 1_000_000
_OPERATIONS_PER_EFFORT = 3e7


def operations_of_a_round(problem: Problem) -> int:
    """As `OrderRounds.operations`, before there is an order."""
    return 8 * problem.workers + sum(problem.loads) + 4 * problem.tasks


class Scorer:
    """Scores each scheme once. Sampled ones share their rounds, which the search never sees."""

    def __init__(
        self, problem: Problem, model: Independent | Trace, is_small: bool, effort: float, seed: int
    ) -> None:
        self._problem, self._model, self._is_small, self._seed = problem, model, is_small, seed
        trials = round(effort * _OPERATIONS_PER_EFFORT / operations_of_a_round(problem), -3)
        self._trials = int(min(max(trials, _FEWEST_TRIALS), _MAX_TRIALS))
        self._known: dict[object, Delay] = {}
        self.seconds: list[float] = []
        """How long each scoring took, so that time can be kept for the last."""

    def of_lists(self, lists: Lists, budget: Budget) -> Delay:
        if lists not in self._known:
            started = time.monotonic()
            order = unchecked_order(list(map(list, lists)), self._problem.target)
            self._known[lists] = self._score(order, budget)
            self.seconds.append(time.monotonic() - started)
        return self._known[lists]

    def without_repeats(self, budget: Budget) -> Delay:
        """Amiri and Gündüz's lower bound: a round in which every result is new."""
        if "no-repeats" not in self._known:
            numbers = itertools.count()
            lists = [[next(numbers) for _ in range(load)] for load in self._problem.core.loads]
            order = unchecked_order(lists, self._problem.target)
            self._known["no-repeats"] = self._score(order, budget, exact=False)
        return self._known["no-repeats"]

    def of_gradient_code(self, budget: Budget) -> Delay | None:
        """With the most stragglers s that these loads allow, waiting for all other workers."""
        loads = self._problem.loads
        stragglers = sum(loads) // self._problem.tasks - 1
        if stragglers < 0:
            return None
        if "code" not in self._known:
            lists = [[worker] if load else [] for worker, load in enumerate(loads)]
            order = unchecked_order(lists, sum(map(bool, loads)) - stragglers)
            self._known["code"] = self._score(order, budget, [max(load, 1) for load in loads])
        return self._known["code"]

    def of_fractional_code(self, ranked: Sequence[int], budget: Budget) -> Delay | None:
        """It needs one reply for each block of tasks. `ranked` workers are dealt to the blocks."""
        loads, tasks = self._problem.loads, self._problem.tasks
        if len(set(loads)) > 1 or tasks % loads[0] or sum(loads) < tasks:
            return None
        if "fractional" not in self._known:
            blocks = tasks // loads[0]
            turns = itertools.cycle([*range(blocks), *reversed(range(blocks))])
            lists = [[block] for _, block in sorted(zip(ranked, turns, strict=False))]
            self._known["fractional"] = self._score(unchecked_order(lists, blocks), budget, loads)
        return self._known["fractional"]

    def _score(
        self,
        order: TaskOrder,
        budget: Budget,
        steps: Sequence[int] | None = None,
        exact: bool = True,
    ) -> Delay:
        settings = Settings(
            "auto" if self._is_small else "monte-carlo",
            self._trials,
            self._seed,
            Budget.unlimited() if self._is_small else budget,
            exact=exact,
            always_answers=True,
        )
        return order_delay(order, Timing(self._model), settings, steps=steps)
