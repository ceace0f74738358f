"""The covering check: every set contains a listed decodable set, or lies in a listed other one.

There is no algebra here. Sets of groups are bit masks, and so are collections of listed sets.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcverify.core.bitsets import mask_of, positions_in
from gcverify.core.budget import Budget


class ListedSets:
    """Listed sets, indexed by member so that a query takes one operation per member."""

    def __init__(self, sets: Sequence[int], members: int) -> None:
        self.sets = sets
        self.members = range(members)
        self.everything = (1 << len(sets)) - 1
        holding = [bytearray(len(sets) // 8 + 1) for _ in self.members]
        for index, mask in enumerate(sets):
            for member in positions_in(mask):
                holding[member][index >> 3] |= 1 << (index & 7)
        self.holding = [int.from_bytes(bits, "little") for bits in holding]
        self.lacking = [self.everything ^ sets_with_it for sets_with_it in self.holding]

    def supersets(self, mask: int) -> int:
        found = self.everything
        for member in positions_in(mask):
            found &= self.holding[member]
        return found

    def subsets(self, mask: int) -> int:
        found = self.everything
        for member in positions_in(mask_of(self.members) & ~mask):
            found &= self.lacking[member]
        return found


class Interval(NamedTuple):
    """The sets with all of `present` and none of `absent`."""

    present: int
    absent: int


class Uncovered(Exception):
    def __init__(self, mask: int) -> None:
        self.mask = mask


def decodable_intervals(
    decodable: ListedSets, undecodable: ListedSets, budget: Budget
) -> Iterator[Interval]:
    """Partition the supersets of `decodable` sets, or raise `Uncovered` with a set in neither."""
    everyone = mask_of(decodable.members)
    stack = [(Interval(0, 0), decodable.everything)]
    while stack:
        budget.poll()
        (present, absent), possible = stack.pop()
        if not possible:
            if not undecodable.supersets(everyone & ~absent):
                raise Uncovered(everyone & ~absent)
            continue
        # Any possible set would be right to split on. One that needs little keeps the tree small.
        chosen = possible
        for member in positions_in(everyone & ~present & ~absent):
            chosen = chosen & decodable.lacking[member] or chosen
        for member in positions_in(decodable.sets[chosen.bit_length() - 1] & ~present):
            without = Interval(present, absent | 1 << member)
            stack.append((without, possible & decodable.lacking[member]))
            present |= 1 << member
        yield Interval(present, absent)
