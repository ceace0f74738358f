"""The search on samples: ways of tiling the order race each other, with longer and longer runs."""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from gcverify.delay.model import Trace
from gcverify.search.control import Search
from gcverify.search.orders.problem import Lists, Problem
from gcverify.search.orders.scoring import operations_of_a_round
from gcverify.search.orders.starts import filled
from gcverify.search.orders.tiles import (
    HOT,
    WARM,
    Run,
    Tiling,
    anneal_tile,
    ends_of_rounds,
    tilings,
)
from gcverify.search.orders.times import Times, generator_for

_FIRST_WORK = 0.1
_WORK_OF_AN_OPERATION = 5e-10
_OPERATIONS_PER_EFFORT = 1e7
_FEWEST_ROUNDS, _MAX_ROUNDS = 512, 1 << 18
_MAX_TIMES = 1 << 24
_ROUNDS_OF_A_GLANCE = 2048
_FINALISTS = 3


@dataclass
class _Entrant:
    tiling: Tiling
    shuffles: bool
    best: Lists
    value: float = math.inf


class LargeSearch:
    """Orders are judged on common rounds, hidden from annealing unless it `fits_the_trace`."""

    proof = None
    is_confirmed = False

    def __init__(
        self,
        problem: Problem,
        times: Times,
        search: Search,
        start: Lists,
        effort: float,
        fits_the_trace: bool,
    ) -> None:
        self._problem, self._times, self._search, self._effort = problem, times, search, effort
        operations = operations_of_a_round(problem)
        self._shuffles = [False]
        if isinstance(times.source, Trace):
            fitted = times.source.rounds * 2 // 3
            self._rounds = times.recorded
            if fitted and not fits_the_trace:
                self._times = Times(Trace(times.recorded.T[:fitted]), max(problem.loads))
                self._rounds = np.ascontiguousarray(times.recorded[:, fitted:])
                # Shuffling loses the correlation, but gives far more rounds than a trace has.
                self._shuffles.append(True)
        else:
            wanted = min(effort * _OPERATIONS_PER_EFFORT / operations, _MAX_TIMES / problem.workers)
            count = int(min(max(wanted, _FEWEST_ROUNDS), _MAX_ROUNDS))
            self._rounds = times.draw(generator_for(search, "judging"), count)
        self._few_rounds = np.ascontiguousarray(self._rounds[:, :_ROUNDS_OF_A_GLANCE])
        self._work_of_a_round = _WORK_OF_AN_OPERATION * operations
        self.work_of_judging = self._work_of_a_round * (2000 + self._few_rounds.shape[1])
        self.best, self._value = start, math.inf
        self.offer(start)

    def glance(self, lists: Lists) -> float:
        self._search.poll()
        return float(ends_of_rounds(self._problem, lists, self._few_rounds).mean())

    def judge(self, lists: Lists) -> float:
        if not self._problem.is_reached_by(lists):
            return math.inf
        return float(ends_of_rounds(self._problem, lists, self._rounds).mean())

    def offer(self, lists: Lists, value: float | None = None) -> None:
        lists = self._problem.cut(lists)
        value = self.judge(lists) if value is None else value
        if value < self._value:
            self.best, self._value = lists, value
            self._search.budget.best = value

    def run(self) -> None:
        self._search.budget.stage = "annealing on samples"
        self._search.spend(0)
        typical = self._times.typical
        ways = tilings(self._problem, typical)
        entrants = [
            _Entrant(way, shuffles, filled(way.tile, typical[way.teams[0]]))
            for way in ways
            for shuffles in self._shuffles
        ]
        for turn in itertools.count():
            # Short runs first, and none so long that much is lost when the search is stopped.
            work = min(_FIRST_WORK * 2 ** min(turn, 20), self._effort / 16)
            heat = HOT if turn % 2 else WARM
            runs = [Run(own.tiling, own.best, heat, work, own.shuffles) for own in entrants]
            runs.append(Run(ways[0], self.best, WARM / 2, work, self._shuffles[-1] and heat == HOT))
            for own, (tile, value) in zip(entrants, self._race(runs, turn), strict=False):
                if value < own.value:
                    own.best, own.value = tile, value
            if turn:
                entrants.sort(key=lambda own: own.value)
                del entrants[max(_FINALISTS, len(entrants) // 2) :]
            self._search.spend(len(runs) * (work + self._work_of_a_round * self._rounds.shape[1]))

    def _race(self, runs: list[Run], turn: int) -> list[tuple[Lists, float]]:
        """Each run's tile and value. Those that finish are offered even if others are stopped."""
        finished: dict[int, tuple[Lists, float]] = {}

        def perform(number: int) -> tuple[Lists, float]:
            generator = generator_for(self._search, "annealing", turn, number)
            tile = anneal_tile(runs[number], self._times, generator, self._search.stopped)
            if self._search.stopped.is_set():
                return tile, math.inf
            lists = runs[number].tiling.spread(tile, self._times.typical)
            finished[number] = lists, self.judge(lists)
            return tile, finished[number][1]

        try:
            return self._search.in_parallel([partial(perform, n) for n in range(len(runs))])
        finally:
            for _, (lists, value) in sorted(finished.copy().items()):
                self.offer(lists, value)
