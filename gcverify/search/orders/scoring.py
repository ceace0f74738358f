"""The values that are reported. They come from the delay evaluator, never from the search."""

import itertools
import math
import statistics
import time
from collections.abc import Sequence
from typing import Literal

from gcverify.core.budget import Budget
from gcverify.delay.methods import Settings, order_delay
from gcverify.delay.result import Delay
from gcverify.orders.order import TaskOrder, unchecked_order
from gcverify.search.orders.bounds import order_without_repeats
from gcverify.search.orders.judging import operations_of_a_round
from gcverify.search.orders.problem import Lists, Problem
from gcverify.search.orders.states import fits_in_a_table
from gcverify.search.orders.times import Times

_FEWEST_TRIALS, _MAX_TRIALS = 1_000, 1_000_000
_OPERATIONS_PER_EFFORT = 1e8
_SHARE_FOR_A_BASELINE = 1 / 32
_WORKERS_INTEGRATED = 8
_MAX_NODES_WITHOUT_REPEATS = 5_000


class Scorer:
    """Scores each scheme once. Sampled ones share their rounds, which the search never sees.

    A baseline is played only on the first few of them, unless it is scored `in_full`.
    """

    def __init__(self, problem: Problem, times: Times, effort: float, seed: int) -> None:
        self._problem, self._times, self._seed = problem, times, seed
        trials = effort * _OPERATIONS_PER_EFFORT / operations_of_a_round(problem, times)
        self._trials, self._baseline_trials = (
            int(max(round(min(trials, _MAX_TRIALS) * share, -3), _FEWEST_TRIALS))
            for share in (1, _SHARE_FOR_A_BASELINE)
        )
        self._known: dict[object, Delay] = {}
        self._scored_in_full: set[Lists] = set()
        self._seconds: list[float] = []

    @property
    def seconds_in_full(self) -> float:
        """About how long it will take to score one more order in full."""
        return statistics.median(self._seconds or [0.0])

    def of_lists(self, lists: Lists, budget: Budget, *, in_full: bool = False) -> Delay:
        if in_full and lists not in self._scored_in_full:
            self._scored_in_full.add(lists)
            if lists in self._known and self._known[lists].method == "monte-carlo":
                del self._known[lists]
        return self._score(lists, self._order(lists), budget, in_full=in_full)

    def of_random_sequences(self, lists: Lists, budget: Budget) -> Delay:
        """The mean over all ways in which the workers could go through these sets of tasks."""
        return self._score("random-mean", self._order(lists), budget, shuffled=True)

    def without_repeats(self, budget: Budget) -> Delay:
        """Amiri and Gündüz's lower bound, unless it is sampled: every result is new."""
        return self._score("no-repeats", order_without_repeats(self._problem), budget, exact=False)

    def of_gradient_code(self, budget: Budget) -> Delay | None:
        """With the most stragglers s that these loads allow, waiting for all other workers."""
        loads = self._problem.loads
        stragglers = sum(loads) // self._problem.tasks - 1
        if stragglers < 0:
            return None
        lists = [[worker] if load else [] for worker, load in enumerate(loads)]
        order = unchecked_order(lists, sum(map(bool, loads)) - stragglers)
        return self._score("code", order, budget, steps=[max(load, 1) for load in loads])

    def of_fractional_code(self, ranked: Sequence[int], budget: Budget) -> Delay | None:
        """It needs one reply for each block of tasks. `ranked` workers are dealt to the blocks."""
        loads, tasks = self._problem.loads, self._problem.tasks
        if len(set(loads)) > 1 or tasks % loads[0] or sum(loads) < tasks:
            return None
        blocks = tasks // loads[0]
        turns = itertools.cycle([*range(blocks), *reversed(range(blocks))])
        lists = [[block] for _, block in sorted(zip(ranked, turns, strict=False))]
        return self._score("fractional", unchecked_order(lists, blocks), budget, steps=loads)

    def _order(self, lists: Lists) -> TaskOrder:
        return unchecked_order(list(map(list, lists)), self._problem.target)

    def _score(
        self,
        key: object,
        order: TaskOrder,
        budget: Budget,
        *,
        in_full: bool = False,
        exact: bool = True,
        steps: Sequence[int] | None = None,
        shuffled: bool = False,
    ) -> Delay:
        """Once time is up, there is still an answer, from few trials."""
        if key in self._known:
            return self._known[key]
        started, method = time.monotonic(), self._method(order, is_listed=isinstance(key, tuple))
        if in_full and method != "monte-carlo" and fits_in_a_table(self._problem.core, self._times):
            budget = Budget.unlimited()  # A proof is of no use without the mean that it proves.
        trials = self._trials if in_full else self._baseline_trials
        settings = Settings(method, trials, self._seed, budget, exact=exact, always_answers=True)
        delay = order_delay(order, self._times.timing, settings, steps=steps, shuffled=shuffled)
        is_sampled = delay.method == "monte-carlo" and self._times.timing.trace is None
        scale = self._trials / (delay.trials or math.inf) if is_sampled else 1
        self._seconds += [] if shuffled else [(time.monotonic() - started) * scale]
        return self._known.setdefault(key, delay)

    def _method(
        self, order: TaskOrder, *, is_listed: bool
    ) -> Literal["auto", "by-size", "monte-carlo"]:
        problem = self._problem
        if fits_in_a_table(problem.core, self._times):
            return "auto"
        nodes = sum(problem.loads) * min(problem.target, problem.spare + 1)
        if (
            is_listed
            and nodes <= _MAX_NODES_WITHOUT_REPEATS
            and problem.never_repeats(order.orders)
        ):
            return "auto"
        return "by-size" if problem.workers <= _WORKERS_INTEGRATED else "monte-carlo"
