"""The gradient coding matrix."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

from gcverify.algebra.number import Cyclotomic, wrap
from gcverify.codes.cells import Entry, parse_cells
from gcverify.codes.matrix import Matrix
from gcverify.codes.precision import Precision, valid_tolerance
from gcverify.codes.table import Table
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, require_integer

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from gcverify.codes.cached_decoder import CachedDecoder


class GradientCode:
    """A gradient code: a matrix with a row for each worker and a column for each part of the data.

    A worker replies with the sum of its parts' gradients, weighted by its row. A set of workers
    decodes if some combination of their rows is all ones. A code never changes once it is made.

    Args:
        rows: A list of lists, a NumPy array or a SymPy matrix. Entries are numbers of any kind, or
            text such as `"1 - w3"`. Floats and decimals are taken to be rounded, so the code is
            judged numerically, and zeros that are only noise are dropped.
        stragglers: How many workers may fail to reply. It is a claim for `check` to test.

    >>> code = GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]], stragglers=1)
    >>> code.workers, code.parts, code.load
    (3, 3, 2)
    >>> code.can_decode([0, 1]), code.can_decode([2])
    (True, False)
    """

    def __init__(self, rows: Iterable[Iterable[Entry]], *, stragglers: int | None = None) -> None:
        self._matrix = Matrix(*parse_cells(rows))
        self._stragglers = valid_claim(stragglers, self.workers)

    @property
    def workers(self) -> int:
        return self._matrix.workers

    @property
    def parts(self) -> int:
        return self._matrix.parts

    @property
    def stragglers(self) -> int | None:
        """The number of stragglers that the code is claimed to tolerate, if any."""
        return self._stragglers

    @cached_property
    def load(self) -> int:
        """The most parts that any worker holds."""
        return self.parts - min(row.count(0) for row in self._matrix.table.grid)

    @cached_property
    def rows(self) -> tuple[tuple[Cyclotomic, ...], ...]:
        numbers = [wrap(value, self.field_order) for value in self._matrix.table.values]
        return tuple(tuple(map(numbers.__getitem__, row)) for row in self._matrix.table.grid)

    @property
    def field_order(self) -> int:
        """The N of the field Q(ζ_N) in which the entries are written; 1 if they are rational."""
        return self._matrix.table.field.order

    @cached_property
    def assignment(self) -> tuple[tuple[int, ...], ...]:
        """For each worker, the parts that it holds."""
        return tuple(tuple(compress(range(self.parts), row)) for row in self._matrix.table.grid)

    def exactly(self) -> GradientCode:
        """The code with its decimals read as exact fractions."""
        return assemble(self._matrix.written, None, self.stragglers)

    def with_tolerance(self, tolerance: float) -> GradientCode:
        """The code judged numerically, as if each row could be off by this share of its length."""
        precision = replace(
            self._matrix.precision or Precision(), tolerance=valid_tolerance(tolerance)
        )
        return assemble(self._matrix.written, precision, self.stragglers)

    def to_numpy(self) -> NDArray[Any]:
        """The matrix as float64, or complex128 if some entry is not real."""
        from gcverify.codes.numerical.image import float_matrix

        return float_matrix(self._matrix.table)

    def can_decode(self, replied: Iterable[int]) -> bool:
        """Whether these workers' replies suffice. It is quick enough to ask after every reply.

        An exact code is tested modulo a 62-bit prime, and `decode` gives a proof. For a rounded
        one, a set that is too close to call does not suffice.
        """
        return self._decoder.minimal_set(self._decoder.mask(replied)) is not None

    def coefficients(self, replied: Iterable[int]) -> NDArray[Any]:
        """The weight of each worker's reply in the full gradient, as a cached, read-only array.

        Raises `InputError` unless `can_decode(replied)`.
        """
        return self._decoder.coefficients(self._decoder.mask(replied))

    @cached_property
    def _decoder(self) -> CachedDecoder:
        from gcverify.codes.cached_decoder import CachedDecoder

        return CachedDecoder(self._matrix)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GradientCode):
            return NotImplemented
        return self.stragglers == other.stragglers and self.rows == other.rows

    def __hash__(self) -> int:
        return hash((self.workers, self.parts, self.load, self.stragglers))

    def __repr__(self) -> str:
        return f"<GradientCode of {self.workers} workers and {self.parts} parts, load {self.load}>"

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self.exactly().rows, self.stragglers, self._matrix.precision)


def assemble(table: Table, precision: Precision | None, stragglers: object) -> GradientCode:
    """A code from entries that are parsed already. It costs nothing until the code is used."""
    code = GradientCode.__new__(GradientCode)
    code._matrix = Matrix(table, precision)
    code._stragglers = valid_claim(stragglers, code.workers)
    return code


def parse_code(rows: object, budget: Budget, *, transpose: bool = False) -> GradientCode:
    """`GradientCode(rows)` within a time limit."""
    table, precision = parse_cells(rows, budget)
    return assemble(table.transposed() if transpose else table, precision, None)


def with_arithmetic(code: GradientCode, exact: bool, tolerance: float | None) -> GradientCode:
    """`code` as --exact and --tolerance would have it."""
    matrix_of(code)
    if exact and tolerance is not None:
        raise InputError("give either --exact or --tolerance, not both")
    if tolerance is not None:
        return code.with_tolerance(tolerance)
    return code.exactly() if exact else code


def matrix_of(code: GradientCode) -> Matrix:
    if not isinstance(code, GradientCode):
        raise TypeError(f"expected a GradientCode, not {type(code).__name__}")
    return code._matrix


def table_of(code: GradientCode) -> Table:
    return matrix_of(code).table


def precision_of(code: GradientCode) -> Precision | None:
    """None if the entries are exact."""
    return code._matrix.precision


def noise_of(code: GradientCode) -> float:
    """The largest entry, relative to its row, that was taken for a zero."""
    return code._matrix.noise


def precision_without_noise(code: GradientCode) -> Precision | None:
    """For a copy of `code.rows`, where the noise that showed the entries' error is gone."""
    if code._matrix.precision is None:
        return None
    relative = code._matrix.precision.relative + code._matrix.noise * math.sqrt(code.load)
    return replace(code._matrix.precision, relative=relative)


def rearranged(
    code: GradientCode, grid: Sequence[tuple[int, ...]], stragglers: object
) -> GradientCode:
    """A code with the values of `code`, laid out by another grid."""
    table = table_of(code)
    result = assemble(Table(table.field, table.values, grid), None, stragglers)
    result._matrix = Matrix(result._matrix.written, precision_without_noise(code), is_clean=True)
    return result


def with_precision(code: GradientCode, precision: Precision | None, claim: object) -> GradientCode:
    return assemble(code._matrix.written, precision, claim)


def valid_claim(stragglers: object, workers: int) -> int | None:
    if stragglers is None:
        return None
    return require_integer("the number of stragglers", stragglers, 0, workers)


def _restore(
    rows: list[list[Entry]], stragglers: int | None, precision: Precision | None
) -> GradientCode:
    return with_precision(GradientCode(rows), precision, stragglers)
