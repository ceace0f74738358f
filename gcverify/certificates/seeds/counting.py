"""Counts supports: the square 0/1 matrices with z zeros in each row and each column."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from gcverify.core.budget import Budget


class SupportCount:
    def __init__(self, workers: int, zeros: int, budget: Budget) -> None:
        self._workers, self._zeros, self._budget = workers, zeros, budget
        self._known = {(0,) * workers: 1}

    def zeros_left(self, columns: Sequence[int]) -> list[int]:
        """How many zeros each worker has outside these columns."""
        return [
            self._zeros - sum(column >> worker & 1 for column in columns)
            for worker in range(self._workers)
        ]

    def completions(self, zeros_left: Sequence[int]) -> int:
        """The ways to fill the remaining columns, in order, so that each row gets these zeros."""
        key = tuple(sorted(zeros_left))
        if key not in self._known:
            self._budget.poll()
            self._known[key] = 0 if key[0] < 0 else self._by_the_next_column(key)
        return self._known[key]

    def _by_the_next_column(self, zeros_left: Sequence[int]) -> int:
        groups = Counter(zeros_left)
        total = 0
        for taken in splits(self._zeros, tuple(groups.values())):
            ways, after = 1, []
            for (left, size), count in zip(groups.items(), taken, strict=True):
                ways *= math.comb(size, count)
                after += [left - 1] * count + [left] * (size - count)
            total += ways * self.completions(after)
        return total


@lru_cache(maxsize=1 << 12)
def splits(total: int, sizes: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The ways to take `total` things from groups of these sizes, as a count for each group."""
    if not sizes:
        return [()] if total == 0 else []
    counts = range(min(total, sizes[0]) + 1)
    return [(count, *rest) for count in counts for rest in splits(total - count, sizes[1:])]


def alike_workers(workers: int, columns: Sequence[int], apart: int) -> list[int]:
    """The classes of workers that the columns do not tell apart. The set `apart` is one too."""
    classes = [(1 << workers) - 1]
    for column in (apart, *columns):
        classes = [half for each in classes for half in (each & column, each & ~column) if half]
    return classes
