"""Improves a permutation by swaps, as when workers are given the rows of a code or an order."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

_Cost = TypeVar("_Cost", float, tuple[int, float])


def climb_by_swaps(
    starts: Iterable[list[int]],
    cost: Callable[[list[int]], _Cost],
    swaps: Iterable[Sequence[int]],
    matters: Callable[[list[int], int, int], bool],
) -> tuple[list[int], list[int]]:
    """The best of the `starts`, and what it becomes if each swap that lowers the cost is kept.

    A swap is a pair of positions. It is tried only if it `matters` to the permutation at hand.
    The climb may fit only the noise in a sampled cost, so compare the two on fresh samples.
    """
    least, start = min((cost(row), row) for row in starts)
    climbed = start
    for one, other in swaps:
        if matters(climbed, one, other):
            swapped = list(climbed)
            swapped[one], swapped[other] = climbed[other], climbed[one]
            if (value := cost(swapped)) < least:
                least, climbed = value, swapped
    return start, climbed
