"""The wait for the workers, from the delay evaluator, whose model is here that of one part."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from gcverify.codes.analysis.blocks import split_into_blocks
from gcverify.codes.code import GradientCode, table_of
from gcverify.core.budget import Budget
from gcverify.delay.arrivals import Arrivals
from gcverify.delay.code_endings import code_ending
from gcverify.delay.distributions import Floats
from gcverify.delay.endings import OrderEnding
from gcverify.delay.methods import Settings, find_delay
from gcverify.delay.model import Independent, Trace
from gcverify.delay.result import Delay
from gcverify.delay.rounds import CodeRounds, OrderRounds, Rounds, TailIndex
from gcverify.delay.timing import Timing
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
        ending = (
            OrderEnding(self.scheme)
            if isinstance(self.scheme, TaskOrder)
            else code_ending(self.scheme, budget)
        )
        arrivals = Arrivals(Timing(model), ending.loads, self.parts)
        return find_delay(ending, arrivals, Settings("by-size", trials, seed, budget))
