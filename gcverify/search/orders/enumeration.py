"""A second proof for the smallest cases: every order is scored by Theorem 1, and none is pruned.

It shares only the table of durations with the branch and bound.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from gcverify.search.orders.problem import Integers, Problem
from gcverify.search.orders.proof import list_counts, possible_lists
from gcverify.search.orders.states import StateTable

MAX_TERMS = 120_000_000
_TERMS_PER_BATCH = 1 << 20
_ROUNDING = 1e-14


def terms_to_enumerate(problem: Problem, kinds: Sequence[int]) -> int:
    counts = list_counts(problem)
    orders = math.prod(
        math.comb(counts[group[0]] + len(group) - 1, len(group))
        for group in _groups(problem, kinds)
    )
    return orders << problem.tasks


def least_mean(
    table: StateTable, kinds: Sequence[int], poll: Callable[[], None]
) -> tuple[float, float]:
    """Two numbers between which the least mean lies, allowing for rounding."""
    problem = table.problem
    groups = [_offsets_of_choices(table, group) for group in _groups(problem, kinds)]
    first = table.offsets(0, range(problem.loads[0])) if problem.placement is None else 0
    shape = [len(choices) for choices, _ in groups]
    step, low, high = max(1, _TERMS_PER_BATCH >> problem.tasks), math.inf, math.inf
    for start in range(0, math.prod(shape), step):
        poll()
        numbers = np.arange(start, min(start + step, math.prod(shape)))
        index = np.zeros((len(numbers), 1 << problem.tasks), np.int64) + first
        picks = np.unravel_index(numbers, shape) if shape else ()
        for picked, (choices, offsets) in zip(picks, groups, strict=True):
            for member, own in enumerate(offsets):
                index += own[choices[picked, member]]
        terms = table.minima[index]
        means, doubts = terms @ table.coefficients, _ROUNDING * (terms @ abs(table.coefficients))
        low, high = min(low, (means - doubts).min()), min(high, (means + doubts).min())
    return float(low), float(high)


def _groups(problem: Problem, kinds: Sequence[int]) -> list[list[int]]:
    """Interchangeable workers. Without a placement, the first one's list names the tasks."""
    if problem.placement is not None:
        return [[worker] for worker in range(problem.workers)]
    classes = list(zip(kinds, problem.loads, strict=True))
    others = range(1, problem.workers)
    return [[w for w in others if classes[w] == own] for own in Counter(classes[1:])]


def _offsets_of_choices(table: StateTable, group: list[int]) -> tuple[Integers, list[Integers]]:
    lists = possible_lists(table.problem, group[0])
    choices = itertools.combinations_with_replacement(range(len(lists)), len(group))
    offsets = [np.array([table.offsets(worker, tasks) for tasks in lists]) for worker in group]
    return np.fromiter(choices, np.dtype((np.int64, (len(group),)))), offsets
