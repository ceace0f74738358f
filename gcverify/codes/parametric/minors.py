"""The minors that settle which sets of a family's workers decode, as polynomials.

The matrix here has the workers' rows, with their denominators cleared, and then the all-ones row.
A set of its rows is a bit mask. The sets whose minor is not zero are the bases of its rows.
"""

import random
from collections.abc import Callable, Collection, Container, Iterator
from itertools import count

from gcverify.algebra.symbolic.gcd import cofactors
from gcverify.algebra.symbolic.ring import Polynomial
from gcverify.codes.parametric.family import Family
from gcverify.core.bitsets import positions_in
from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided

MAX_MINORS = 200_000
MAX_TERMS_OF_MINORS = 10_000_000
# FLINT cannot be interrupted, and takes seconds to multiply or factor one of this size.
MAX_TERMS_OF_ONE_MINOR = 100_000


class Minors:
    """`generic` has the non-zero minors of the largest size, in one choice of columns."""

    def __init__(self, family: Family, budget: Budget) -> None:
        self.family, self.ring, self._budget = family, family.ring, budget
        self.workers = len(family.rows)
        self.ones = 1 << self.workers
        """The all-ones row, as a mask."""
        budget.stage = "expanding the minors"
        distinct = {id(entry): entry.denominator for row in family.rows for entry in row}
        self.denominators = [value for value in distinct.values() if not value.is_one()]
        rows = [*map(self._cleared, range(self.workers)), [self.ring.one] * len(family.rows[0])]
        columns = {tuple(map(str, column)): column for column in zip(*rows, strict=True)}
        self.columns = [{1 << i: v for i, v in enumerate(c) if v} for c in columns.values()]
        self.generic = self._expand(self.ring.reduce)

    def _cleared(self, worker: int) -> list[Polynomial]:
        ring, row = self.ring, self.family.rows[worker]
        multiple = ring.one
        for entry in row:
            missing = cofactors(ring, entry.denominator, multiple, self._budget)[1]
            multiple = ring.reduce(multiple * missing)
            self._require_room(1, len(multiple) * len(row), len(multiple))
        quotients = (cofactors(ring, multiple, e.denominator, self._budget)[1] for e in row)
        return [ring.reduce(e.numerator * q) for e, q in zip(row, quotients, strict=True)]

    def modulo(self, factor: Polynomial) -> dict[int, Polynomial]:
        """The same on the zeros of a monic irreducible polynomial, where the rank may be lower."""
        return self._expand(lambda value: self.ring.remainder(value, factor))

    def _expand(self, reduce: Callable[[Polynomial], Polynomial]) -> dict[int, Polynomial]:
        """Laplace's expansion, a column at a time, passing over those that add no rank."""
        minors = {0: self.ring.one}
        for done, column in enumerate(self.columns):
            entries = [(row, value) for row, entry in column.items() if (value := reduce(entry))]
            larger: dict[int, Polynomial] = {}
            terms = 0
            for rows in self._extensions(minors, [row for row, _ in entries]):
                total = self.ring.zero
                for row, entry in entries:
                    if rows & row and rows ^ row in minors:
                        self._budget.poll(done / len(self.columns))
                        term = entry * minors[rows ^ row]
                        total = total - term if (rows // row).bit_count() % 2 else total + term
                if total := reduce(total):
                    larger[rows] = total
                    terms += len(total)
                    self._require_room(len(larger), terms, len(total))
            minors = larger or minors
        return minors

    def _extensions(self, minors: dict[int, Polynomial], rows: list[int]) -> Iterator[int]:
        seen: set[int] = set()
        for smaller in minors:
            for row in rows:
                if not smaller & row and smaller | row not in seen:
                    seen.add(smaller | row)
                    yield smaller | row

    def _require_room(self, minors: int, terms: int, longest: int) -> None:
        if longest > MAX_TERMS_OF_ONE_MINOR:
            raise Undecided(
                f"a minor is past the limit of {MAX_TERMS_OF_ONE_MINOR:,} terms; give values to "
                "some of the parameters"
            )
        if minors > MAX_MINORS or terms > MAX_TERMS_OF_MINORS:
            raise Undecided(
                f"the minors are past the limit of {MAX_MINORS:,} polynomials and "
                f"{MAX_TERMS_OF_MINORS:,} terms; give values to some of the parameters"
            )

    def generic_point(self) -> dict[str, int]:
        """Values at which no entry, denominator or minor vanishes that is not identically zero."""
        self._budget.stage = "finding generic values"
        entries = (entry for column in self.columns for entry in column.values())
        polynomials = [*self.denominators, *entries, *self.generic.values()]
        generator = random.Random(0)
        for bits in count(5):
            point = [generator.getrandbits(bits) for _ in self.ring.names]
            for polynomial in polynomials:
                self._budget.poll()
                if not polynomial.subs(dict(enumerate(point))):
                    break
            else:
                return dict(zip(self.ring.names, point, strict=True))
        raise AssertionError("the integers ran out")

    def fatal_size(self, basis: int, bases: Container[int], lost: Container[int] = ()) -> int:
        """The workers that can replace the all-ones row in a basis are a minimal fatal set."""
        self._budget.poll()
        outside = positions_in((self.ones - 1) & ~basis)
        others = (basis ^ self.ones | 1 << worker for worker in outside)
        return sum(other in bases and other not in lost for other in others)

    def fewest_fatal(self, bases: Collection[int]) -> int:
        return min(self.fatal_size(basis, bases) for basis in bases if basis & self.ones)
