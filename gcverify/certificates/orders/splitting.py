"""Finds the tree of cases that a certificate of a task order holds, by branch and bound."""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any

from gcverify.certificates.orders.bounds import UNITS, Beginning, Bounds, Claim
from gcverify.certificates.orders.statement import MAX_STATES, Case, Lists
from gcverify.core.budget import Budget

_DIGITS_IF_INEXACT = 15
_LONGEST_EXACT = 10**3000
_MAX_TRIES_FOR_A_TWIN = 2_000
_OVERHEAD_OF_A_SPLIT = 10_000


class _BetterOrder(Exception):
    def __init__(self, lists: Lists) -> None:
        self.lists = lists


def fastest_first(case: Case) -> list[int]:
    """Their lists raise the bound most. Idle workers go before them, since they add no cases."""
    keys = [(own.load > 0, own.shift + 1 / own.rate, own) for own in case.workers]
    return sorted(range(len(keys)), key=keys.__getitem__)


def estimated_effort(case: Case) -> float:
    """About how many numbers the proof adds up, if no bound closes a case early."""
    sequence = fastest_first(case)
    splits: float = math.prod(map(case.list_count, sequence[:-2]))
    if case.placement is None:
        alike = Counter(case.workers[w] for w in sequence[:-2] if case.workers[w].load)
        splits /= math.prod(map(math.factorial, (case.tasks, *alike.values())))
    pairs = math.prod(map(case.list_count, sequence[-2:]))
    return splits * (pairs + (1 << 2 * case.tasks) + _OVERHEAD_OF_A_SPLIT)


def prove_best(
    case: Case, sequence: Sequence[int], order: Lists, budget: Budget
) -> tuple[Lists, Fraction, dict[str, Any]]:
    """The best order, which is `order` unless one beats it, its bound, and the proof of that."""
    bounds = Bounds(case, sequence, budget)
    while True:
        low, high = bounds.mean(order)
        if low < high or max(low.as_integer_ratio()) > _LONGEST_EXACT:
            rounding = Context(_DIGITS_IF_INEXACT, ROUND_FLOOR)
            low = Fraction(rounding.divide(low.numerator, low.denominator))
        try:
            return order, low, _Splitter(case, bounds, low, budget).proof()
        except _BetterOrder as found:
            order = tuple(found.lists[sequence.index(worker)] for worker in range(len(sequence)))


class _Splitter:
    def __init__(self, case: Case, bounds: Bounds, claim: Fraction, budget: Budget) -> None:
        self._bounds, self._claim, self._budget = bounds, Claim(bounds, claim), budget
        self._has_symmetry = case.placement is None
        self._keys = [list(own.index) for own in bounds.choices]
        self._kinds = [bounds.workers.index(own) for own in bounds.workers]

    def proof(self) -> dict[str, Any]:
        return self._split(self._claim.rounded, 0.0, 1.0)

    def _split(self, beginning: Beginning, done: float, share: float) -> dict[str, Any]:
        self._budget.poll(done)
        lists, bounds, claim = beginning.lists, self._bounds, self._claim
        one, other = bounds.choices[len(lists) :][:2]
        rounded = bounds.of_next_two(beginning, range(len(one.lists))).min(axis=0).tolist()
        steps: dict[int, Any] = {}
        left = []
        for index in [index for index, bound in enumerate(rounded) if bound < UNITS]:
            if self._has_symmetry and (twin := _twin((*lists, one.lists[index]), self._kinds)):
                steps[index] = [place + 1 for place in twin]
            else:
                left.append(index)
        # Rounding takes less than a unit from each state.
        if ties := [index for index in left if rounded[index] + MAX_STATES >= UNITS]:
            in_full = dict(zip(ties, claim.in_full(lists, ties).min(axis=0), strict=True))
            left = [index for index in left if in_full.get(index, 0) < claim.goal]
        left.sort(key=rounded.__getitem__)  # A better order is then met early.
        if left and len(lists) + 2 == len(bounds.choices):
            last = int(claim.in_full(lists, left[:1]).argmin())
            raise _BetterOrder((*lists, one.lists[left[0]], other.lists[last]))
        share /= max(1, len(left))
        for count, index in enumerate(left):
            longer = bounds.extended(beginning, one.lists[index])
            steps[index] = self._split(longer, done + count * share, share)
        return {self._keys[len(lists)][index]: steps[index] for index in sorted(steps)}


def _twin(lists: Lists, kinds: Sequence[int]) -> list[int] | None:
    """A rearrangement that makes these lists come earlier. Missing one only lengthens the proof."""
    waiting: list[tuple[list[int], dict[int, int]]] = [([], {})]
    for _ in range(_MAX_TRIES_FOR_A_TWIN):
        if not waiting:
            break
        places, names = waiting.pop()
        depth, rest = len(places), [place for place in range(len(lists)) if place not in places]
        alike = {lists[place]: place for place in rest if kinds[place] == kinds[depth]}
        for tasks, place in alike.items():
            renamed = dict(names)
            row = tuple([renamed.setdefault(task, len(renamed)) for task in tasks])
            if row == lists[depth] and len(rest) > 1:
                waiting.append(([*places, place], renamed))
            elif row < lists[depth]:
                rest.remove(place)
                places.append(place)
                for kind in kinds[depth + 1 : len(lists)]:
                    places.append(next(p for p in rest if kinds[p] == kind and p not in places))
                return places
    return None
