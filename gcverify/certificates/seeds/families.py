"""What the undecodable sets of a seed cost, and why they cannot cost less than a bound.

After m replies the wait goes on if those m workers do not decode. So the expected number of
replies is the sum of 1/C(a, m) over the undecodable sets, where m is a set's size. Costs here are
those numbers times `scale`, which makes them whole.

A *family* of sets is an integer, whose bit S is set if the set with mask S belongs to it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache

from gcverify.certificates.evidence import StepFailed

PARTS_OF_A_UNIT = 1000
"""Multipliers are whole numbers of these parts of a unit of cost."""


class Costs:
    """A seed that beat the bound would cost at most `limit`."""

    def __init__(self, workers: int, zeros: int, bound: Fraction) -> None:
        self.workers, self.zeros = workers, zeros
        counts = [math.comb(workers, size) for size in range(zeros + 1)]
        self.scale = math.lcm(*counts)
        self.of_size = [self.scale // count for count in counts]
        self.limit = math.ceil(bound * self.scale) - 1
        self._all_of_size = [0] * (workers + 1)
        for members in range(1 << workers):
            self._all_of_size[members.bit_count()] |= 1 << members

    def of_family(self, family: int) -> int:
        return sum(
            cost * (family & sets).bit_count()
            for cost, sets in zip(self.of_size, self._all_of_size, strict=False)
        )

    def rule_out(self, undecodable: int, column: int, zeros_left: tuple[int, ...]) -> bool:
        """Whether one more column, which leaves the workers these zeros, passes the limit."""
        columns_left = sum(zeros_left) // self.zeros
        family = undecodable | subsets_of(column) | too_few_to_cover(zeros_left, columns_left)
        return self.of_family(family) > self.limit

    def exceed_the_limit(
        self, undecodable: int, decodable: frozenset[int], terms: Iterable[Sequence[int]]
    ) -> bool:
        """Whether the terms prove it for any seed in which these sets do and do not decode.

        Let x_S be 1 if S is undecodable, else 0. Each term is a multiplier and an implication,
        which says that Σ x_conclusion − Σ x_premise + (number of premises − 1) ≥ 0. Subtract these
        multiples from the cost, and give each x_S that is still open its cheaper value.
        """
        least = PARTS_OF_A_UNIT * self.of_family(undecodable)
        drawn: defaultdict[int, int] = defaultdict(int)
        for multiplier, *instance in terms:
            if multiplier < 0:
                raise StepFailed("implication", "a multiplier is negative")
            premises, conclusions = implication(self.workers, instance)
            least -= multiplier * (len(premises) - 1)
            for members in premises:
                drawn[members] -= multiplier
            for members in conclusions:
                drawn[members] += multiplier
        for members, amount in drawn.items():
            size = members.bit_count()
            if size <= self.zeros and undecodable >> members & 1:
                least -= amount
            elif size <= self.zeros and members not in decodable:
                least += min(0, PARTS_OF_A_UNIT * self.of_size[size] - amount)
        return least > PARTS_OF_A_UNIT * self.limit


@lru_cache(maxsize=1 << 12)
def subsets_of(members: int) -> int:
    family = 1
    for worker in range(members.bit_length()):
        if members >> worker & 1:
            family |= family << (1 << worker)
    return family


def with_subsets(sets: Iterable[int]) -> int:
    """The family of these sets, their subsets, and the empty set."""
    family = 1
    for members in sets:
        family |= subsets_of(members)
    return family


@lru_cache(maxsize=1 << 15)
def too_few_to_cover(zeros_left: tuple[int, ...], columns: int) -> int:
    """The sets with fewer non-zeros in the remaining columns than there are such columns."""
    with_at_most = [1] * columns
    for worker, zeros in enumerate(zeros_left):
        held, before = columns - zeros, with_at_most.copy()
        for total in range(held, columns) if held >= 0 else ():
            with_at_most[total] |= before[total - held] << (1 << worker)
    return with_at_most[-1] if with_at_most else 0


def implication(workers: int, instance: Sequence[int]) -> tuple[list[int], list[int]]:
    """In any matrix, if all the first sets are undecodable, then so is one of the second.

    [T, S] says that a subset S of an undecodable T is undecodable. [T, X, p, q, r] is the exchange
    rule of docs/methods/seed-certificates.md, for workers p, q and r that count from 1.
    """
    if len(instance) in (2, 5) and 0 <= instance[0] < 1 << workers:
        whole, base, *numbers = instance
        if not numbers and base & ~whole == 0:
            return [whole], [base]
        if len({number for number in numbers if 1 <= number <= workers}) == 3:
            p, q, r = (1 << number - 1 for number in numbers)
            if (base | p) & ~whole == 0 and base & (p | q | r) == 0:
                return [base | q, base | p | r, whole], [base | p | q, base | q | r, whole | r]
    raise StepFailed("implication", "a term is an instance of neither rule")
