"""The fair baseline: which worker should have which list of a published order?"""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence

from gcverify.search.climbing import climb_by_swaps
from gcverify.search.orders.problem import Lists, Problem
from gcverify.search.orders.starts import stepping_lists
from gcverify.search.orders.times import Times

Judge = Callable[[Lists], float]
_MAX_WORKERS_PERMUTED = 8
_PERIODS = (2, 3, 4, 6, 8)
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class Seating:
    """A row is the workers in the order in which they take the published lists."""

    def __init__(self, problem: Problem, times: Times) -> None:
        self._problem = problem
        self._classes = list(zip(times.kinds, problem.loads, strict=True))
        self.ranked = sorted(
            range(problem.workers), key=lambda w: (times.typical[w], self._classes[w])
        )

    def interleaved(self, name: str) -> Lists:
        """A fair guess that takes no search."""
        is_uniform = len(set(self._classes)) == 1
        return self._lists(name, self.ranked if is_uniform else next(self._patterns()))

    def best(self, name: str, judge: Judge, tries: int, generator: random.Random) -> list[Lists]:
        """The best of all rows if `tries` allows. If not, the best pattern, and a climb from it."""
        n = self._problem.workers
        if len(set(self._classes)) == 1:
            return [self.interleaved(name)]

        def value(row: Sequence[int]) -> float:
            lists = self._lists(name, row)
            return judge(lists) if self._problem.is_reached_by(lists) else math.inf

        if n <= _MAX_WORKERS_PERMUTED:
            every = {self._look(row): row for row in itertools.permutations(range(n))}
            if len(every) <= tries:
                return [self._lists(name, min(every.values(), key=value))]
        patterns = {self._look(row): row for row in (list(range(n)), *self._patterns())}
        swaps = (generator.sample(range(n), 2) for _ in range(tries))
        rows = climb_by_swaps(patterns.values(), value, swaps, self._are_unlike)
        return [self._lists(name, row) for row in rows]

    def _are_unlike(self, row: list[int], one: int, other: int) -> bool:
        return self._classes[row[one]] != self._classes[row[other]]

    def _patterns(self) -> Iterator[list[int]]:
        """Rows in which every stretch has its share of fast and of slow workers."""
        n = self._problem.workers
        rankings = []
        for period in _PERIODS:
            teams = -(-n // period)
            for folds in (False, True):
                keys = [divmod(rank, teams) for rank in range(n)]
                turns = [2 * min(at, period - at - 0.5) if folds else at for at, _ in keys]
                order = [(team, turn) for (_, team), turn in zip(keys, turns, strict=True)]
                rankings.append(sorted(range(n), key=order.__getitem__))
        scattered = sorted(range(n), key=lambda seat: seat * _GOLDEN_RATIO % 1)
        rankings.append(sorted(range(n), key=scattered.__getitem__))
        for ranks in rankings:
            row = [self.ranked[rank] for rank in ranks]
            yield from (row, row[1:] + row[:1])

    def _look(self, row: Sequence[int]) -> tuple[tuple[int, int], ...]:
        return tuple(self._classes[worker] for worker in row)

    def _lists(self, name: str, row: Sequence[int]) -> Lists:
        return stepping_lists(self._problem, name, sorted(range(len(row)), key=row.__getitem__))
