"""Lower bounds on the mean of every order that begins with given lists, in integers."""

import itertools
import math
import operator
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gcverify.certificates.orders.durations import Durations, state_durations
from gcverify.certificates.orders.statement import Case, Lists, Worker
from gcverify.core.budget import Budget

UNITS = 2**48
"""The claim, in rounded tables. None of at most 2^14 states weighs more, so sums fit in int64."""

_ADDITIONS_BETWEEN_POLLS = 2**19
_Integers = NDArray[np.int64]


class Beginning(NamedTuple):
    """The `lists` of the first few workers, and the time that is then still spent waiting.

    `table` has a row for each set of tasks in `masks` that those workers can have done, short of
    the target, and a column for each state of the other workers.
    """

    lists: Lists
    masks: _Integers
    table: NDArray[Any]


class _Choices:
    """A worker's possible lists. The sets of tasks that they begin with are `prefixes[chains]`."""

    def __init__(self, tasks: Sequence[int], load: int) -> None:
        self.answers = load + 1
        self.lists = list(itertools.permutations(tasks, load))
        self.index = {" ".join(str(t + 1) for t in own): i for i, own in enumerate(self.lists)}
        self.prefixes, chains = np.unique([*map(_prefixes, self.lists)], return_inverse=True)
        self.chains = chains.reshape(len(self.lists), self.answers)


class Bounds:
    """The workers take their lists in the given `sequence`."""

    def __init__(self, case: Case, sequence: Sequence[int], budget: Budget) -> None:
        self.sequence, self._budget = sequence, budget
        self.workers = [case.workers[worker] for worker in sequence]
        self.choices = [_Choices(case.tasks_of(w), case.workers[w].load) for w in sequence]
        if len(sequence) == 1:  # A bound takes two workers at a time.
            self.workers.append(Worker(Fraction(0), Fraction(1), 0))
            self.choices.append(_Choices([], 0))
        self.durations: Durations = state_durations(self.workers, budget)
        self._sets = np.arange(1 << case.tasks)
        self._needed = np.maximum(case.target - np.bitwise_count(self._sets).astype(np.int64), 0)
        self._are_too_few = [
            _results(self.workers[depth + 2 :])[:, None] < np.arange(case.target + 1)
            for depth in range(len(self.workers) - 1)
        ]

    def mean(self, order: Lists) -> tuple[Fraction, Fraction]:
        """Two numbers around the mean of an order that reaches the target."""
        least, scale, slack = self.durations
        lists = tuple(order[worker] for worker in self.sequence)
        total = reduce(self.extended, lists, _root(least)).table.sum()
        return Fraction(total, scale), Fraction(total + slack * len(least), scale)

    def extended(self, beginning: Beginning, tasks: tuple[int, ...]) -> Beginning:
        """With one more worker's list."""
        masks, rows = np.unique(beginning.masks[:, None] | _prefixes(tasks), return_inverse=True)
        parts = beginning.table.reshape(rows.size, -1)
        table = np.zeros((len(masks), parts.shape[1]), parts.dtype)
        np.add.at(table, rows.ravel(), parts)
        waits = self._needed[masks] > 0
        return Beginning((*beginning.lists, tasks), masks[waits], table[waits])

    def of_next_two(self, beginning: Beginning, chosen: Sequence[int]) -> NDArray[Any]:
        """A bound for each `chosen` list of the next worker (a column) with each list of the one
        after it (a row). It counts every result of the remaining workers as new.
        """
        depth, masks = len(beginning.lists), beginning.masks
        one, other = self.choices[depth : depth + 2]
        table = beginning.table.reshape(len(masks), one.answers * other.answers, -1)
        # By mask, tasks still needed, and the two workers' counts: the time spent waiting.
        waiting = (table @ self._are_too_few[depth]).swapaxes(1, 2)
        # The same by the set of tasks that the two have done, whatever the mask.
        needed = self._needed[masks[:, None] | self._sets]
        rows = np.arange(len(masks))[:, None]
        size = _ADDITIONS_BETWEEN_POLLS // (len(self._sets) * one.answers * other.answers)
        by_set = waiting[rows[:size], needed[:size]].sum(axis=0)
        for start in range(size, len(masks), size):
            self._budget.poll()
            by_set += waiting[rows[start:][:size], needed[start:][:size]].sum(axis=0)
        first, second = one.prefixes[:, None], other.prefixes
        by_set = by_set.reshape(-1, one.answers, other.answers)
        by_prefixes = by_set[first | second, np.bitwise_count(first), np.bitwise_count(second)]
        by_list = by_prefixes[one.chains[list(chosen)]].sum(axis=1)
        return np.asarray(by_list.T[other.chains].sum(axis=1))


class Claim:
    """Compares bounds with a claimed one: first rounded down to int64, and if need be in full."""

    def __init__(self, bounds: Bounds, claim: Fraction) -> None:
        self._bounds, self.goal = bounds, math.ceil(claim * bounds.durations.scale)
        capped = np.minimum(bounds.durations.least, self.goal)
        capped[-1] = self.goal  # This state never ends.
        self._in_full = _root(capped)
        self.rounded = _root((capped * UNITS // self.goal).astype(np.int64))

    def in_full(self, lists: Lists, chosen: Sequence[int]) -> NDArray[Any]:
        """`Bounds.of_next_two` with no rounding, in which the claim is `goal`."""
        beginning = reduce(self._bounds.extended, lists, self._in_full)
        return self._bounds.of_next_two(beginning, chosen)


def _root(durations: NDArray[Any]) -> Beginning:
    return Beginning((), np.zeros(1, np.int64), durations[None])


def _prefixes(tasks: tuple[int, ...]) -> _Integers:
    """The masks of the tasks that are done after 0, 1, 2, ... results."""
    return np.array([0, *itertools.accumulate((1 << task for task in tasks), operator.or_)])


def _results(workers: Sequence[Worker]) -> _Integers:
    """How many results these workers have sent, in each of their states."""
    return np.array([*map(sum, itertools.product(*(range(own.load + 1) for own in workers)))])
