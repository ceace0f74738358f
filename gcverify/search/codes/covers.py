"""Coefficients for a given support, from the decoding vectors that they are to have.

A *cover* is a set of workers who hold every part between them. A decoding vector on a cover puts
one linear condition on each column. A column with d holders can meet d conditions, and more where
they agree. So covers are chosen first, and the columns are then solved for exactly.
"""

import math
import random
from collections.abc import Sequence
from fractions import Fraction

from flint import fmpq, fmpq_mat

from gcverify.search.codes.problem import Holders

Cover = frozenset[int]
Row = list[Fraction | int]
_Vector = list[fmpq]
_LARGEST_WHOLE_ENTRY = 10**6


class Columns:
    """All the columns on a support that the decoding vectors so far allow.

    Each is an affine space over the column's holders: one point, and a basis of directions.
    """

    def __init__(self, support: Holders, draw: random.Random) -> None:
        self._support, self._draw = support, draw
        self._points = [[fmpq(0)] * len(holders) for holders in support]
        self._directions = [
            [[fmpq(int(one == other)) for other in holders] for one in holders]
            for holders in support
        ]
        self.steps = 0

    @property
    def are_fixed(self) -> bool:
        return not any(self._directions)

    def decode_from(self, cover: Cover, largest: int) -> bool:
        """Make `cover` decode, with coefficients up to `largest` where they are free.

        False if the columns as they stand rule that out.
        """
        workers, bound_by = sorted(cover), list[int]()
        while (weights := self._coefficients(workers, bound_by, largest)) is not None:
            own = [[weights.get(w, fmpq(0)) for w in holders] for holders in self._support]
            gaps = [1 - _dot(*pair) for pair in zip(own, self._points, strict=True)]
            slopes = [
                [_dot(vector, direction) for direction in directions]
                for vector, directions in zip(own, self._directions, strict=True)
            ]
            self.steps += sum(len(v) * (2 + len(s)) for v, s in zip(own, slopes, strict=True))
            stuck = [part for part, gap in enumerate(gaps) if gap and not any(slopes[part])]
            if not stuck:
                for part, gap in enumerate(gaps):
                    self._narrow(part, gap, slopes[part])
                return True
            bound_by += stuck
        return False

    def _coefficients(
        self, workers: list[int], parts: list[int], largest: int
    ) -> dict[int, fmpq] | None:
        """Random ones that decode the present points of `parts`."""
        values = [
            fmpq(self._draw.randint(1, largest) * self._draw.choice([1, 1 if largest == 1 else -1]))
            for _ in workers
        ]
        entries = [dict(zip(self._support[p], self._points[p], strict=True)) for p in parts]
        system = [[*(own.get(worker, 0) for worker in workers), 1] for own in entries]
        reduced, rank = fmpq_mat(system).rref() if system else (fmpq_mat(0, 0), 0)
        for row in reduced.tolist()[:rank]:
            pivot = next(place for place, entry in enumerate(row) if entry)
            if pivot == len(workers):
                return None
            values[pivot] += row[-1] - _dot(row[:-1], values)
        return dict(zip(workers, values, strict=True))

    def _narrow(self, part: int, gap: fmpq, slopes: _Vector) -> None:
        if any(slopes):
            index = next(place for place, slope in enumerate(slopes) if slope)
            along, slope = self._directions[part].pop(index), slopes.pop(index)
            self._points[part] = _moved(self._points[part], gap / slope, along)
            self._directions[part] = [
                _moved(direction, -own / slope, along)
                for direction, own in zip(self._directions[part], slopes, strict=True)
            ]

    def rows(self) -> dict[int, Row]:
        """Each holder's row. A column that is still free takes its point."""
        rows: dict[int, Row] = {}
        for part, (holders, point) in enumerate(zip(self._support, self._points, strict=True)):
            for worker, entry in zip(holders, point, strict=True):
                row = rows.setdefault(worker, [0] * len(self._support))
                row[part] = Fraction(int(entry.p), int(entry.q))
        return {worker: tidy_row(row) for worker, row in rows.items()}


def _dot(first: Sequence[fmpq], second: Sequence[fmpq]) -> fmpq:
    return sum((x * y for x, y in zip(first, second, strict=True) if x), fmpq(0))


def _moved(start: _Vector, step: fmpq, along: _Vector) -> _Vector:
    return [x + step * y for x, y in zip(start, along, strict=True)] if step else start


def tidy_row(row: Row) -> Row:
    """In whole numbers if they are small. Else with entries up to 1, lest a reply overflow."""
    entries = list(filter(None, row))
    divisor = math.gcd(*(entry.numerator for entry in entries)) * (1 if sum(entries) >= 0 else -1)
    scale = Fraction(math.lcm(*(entry.denominator for entry in entries)), divisor or 1)
    largest = max((abs(scale * entry) for entry in entries), default=Fraction(0))
    if largest > _LARGEST_WHOLE_ENTRY:
        scale /= largest
    return [entry * scale if entry else 0 for entry in row]
