"""The wait for the workers, from the delay evaluator, whose model is here that of one part."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from gcverify.codes.analysis.blocks import split_into_blocks
from gcverify.codes.code import GradientCode, table_of
from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided
from gcverify.delay.distributions import BuiltIn, Distribution, Floats
from gcverify.delay.evaluation import Settings, evaluate
from gcverify.delay.model import Independent, Trace
from gcverify.delay.result import Delay
from gcverify.delay.rounds import CodeRounds, OrderRounds, Rounds, TailIndex
from gcverify.delay.sampling import replay, simulate
from gcverify.delay.workers import Workers
from gcverify.orders.order import TaskOrder
from gcverify.planning.candidates import Candidate

# Integration is chosen by size, not by the clock, so that a seed repeats a plan.
_WORKERS_ALWAYS_INTEGRATED = 8
_MAX_PLACES_INTEGRATED = 36
_MAX_GROUPS_INTEGRATED = 12


class Replies:
    """A candidate's rounds. Worker w sends a message for every `parts[w]` that it computes."""

    def __init__(self, candidate: Candidate, budget: Budget) -> None:
        scheme, n = candidate.scheme, candidate.scheme.workers
        self.parts = (Fraction(1),) * n
        self._rounds: Rounds
        if isinstance(scheme, GradientCode):
            blocks = split_into_blocks(table_of(scheme), budget)
            self.parts = (Fraction(scheme.load),) * n
            self._rounds = CodeRounds(blocks, n, 1, budget)
            is_small = max(len(block.groups) for block in blocks) <= _MAX_GROUPS_INTEGRATED
        else:
            if candidate.shares is not None and scheme.target == scheme.tasks:
                self.parts = tuple(share or Fraction(1) for share in candidate.shares)
                tasks = iter(range(n))
                scheme = TaskOrder([[next(tasks)] if own else [] for own in candidate.shares])
            self._rounds = OrderRounds(scheme)
            is_small = scheme.load == 1 or n * scheme.load <= _MAX_PLACES_INTEGRATED
        self.scheme, self.operations = scheme, self._rounds.operations
        self._is_integrated = is_small or n <= _WORKERS_ALWAYS_INTEGRATED
        self._factors = np.array(self.parts, np.float64)[:, None]

    def message_times(self, times: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return times * self._factors

    def play(self, times: Floats) -> tuple[Floats, None]:
        return self._rounds.play(self.message_times(times))[0], None

    def tail_index_bounds(self, of_worker: Sequence[TailIndex]) -> tuple[TailIndex, TailIndex]:
        return self._rounds.tail_index_bounds(of_worker)

    def needed(self, times: Floats) -> Floats:
        """The distinct messages that end each round, when they are taken as they are ready."""
        if isinstance(self.scheme, TaskOrder):
            return np.full(times.shape[1], float(self.scheme.target))
        # Places in the queue stand in for times, so that ties are broken as the port breaks them.
        places = np.empty_like(times)
        turns = np.arange(1.0, len(times) + 1)[:, None]
        np.put_along_axis(places, self.message_times(times).argsort(0, kind="stable"), turns, 0)
        return self._rounds.play(places)[0]

    def wait(self, model: Independent | Trace, trials: int, seed: int, budget: Budget) -> Delay:
        if isinstance(model, Trace):
            return replay(self, model, budget)
        n = self.scheme.workers
        workers = Workers(model.of_workers(n))
        slowed = [*filter(None, map(_slowed, workers.distributions, self.parts))]
        if self._is_integrated and len(slowed) == n and not workers.has_atoms:
            is_tiny = n <= _WORKERS_ALWAYS_INTEGRATED
            settings = Settings("auto" if is_tiny else "quadrature", trials, seed, budget)
            with suppress(Undecided):
                times = Independent(tuple(slowed), is_shared=False)
                delay = evaluate(self.scheme, times, 1, "earliest", None, settings)
                return replace(delay, lower_bound=None, lower_bound_error=None)
        fewest_slow = self.scheme.load if isinstance(self.scheme, GradientCode) else 1
        return simulate(self, workers, trials, seed, budget, fewest_slow)


def _slowed(distribution: Distribution, factor: Fraction) -> Distribution | None:
    """The distribution of `factor` times the time; None if it has no such form here."""
    if factor == 1:
        return distribution
    if not isinstance(distribution, BuiltIn):
        return None
    first, second = distribution.parameters
    if distribution.name == "lognormal":
        return replace(distribution, parameters=(first + Fraction(math.log(factor)), second))
    if distribution.name == "shifted-exp":
        second /= factor
    return replace(distribution, parameters=(first * factor, second))
