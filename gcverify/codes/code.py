"""The gradient coding matrix."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import compress
from numbers import Complex, Rational
from typing import TYPE_CHECKING, Any

from gcverify.algebra.field import (
    ZERO,
    Element,
    Field,
    SparseRow,
    cyclotomic_field,
    element_key,
    require_order,
)
from gcverify.algebra.grammar import EntryParser
from gcverify.algebra.number import Cyclotomic, unwrap, wrap
from gcverify.codes.precision import Precision, noise_level, saved_precision, valid_tolerance
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted, require_integer

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from gcverify.codes.runtime import Runtime

MAX_SIDE = 8_192
MAX_ENTRIES = 25_000_000

Entry = int | float | complex | str | Fraction | Decimal | Cyclotomic
_PLAIN_TYPES = frozenset({int, str})


class Table:
    """A matrix as its distinct values, zero first, and a grid of indices into them.

    Large codes repeat a few values, so each is parsed and stored once, and equal rows or columns
    are equal tuples of integers.
    """

    def __init__(
        self, field: Field, values: Sequence[Element], grid: Sequence[tuple[int, ...]]
    ) -> None:
        self.field = field
        self.values = tuple(values)
        self.grid = tuple(grid)

    @cached_property
    def floats(self) -> list[complex]:
        """The values in floating point; infinite where they are too large for it."""
        return [_nearest_float(value, self.field.order) for value in self.values]

    def sparse_row(self, row: int) -> SparseRow:
        indices = self.grid[row]
        columns = compress(range(len(indices)), indices)
        return {column: self.values[indices[column]] for column in columns}

    def numbers(self, vector: SparseRow, length: int) -> tuple[Cyclotomic, ...]:
        """A sparse vector over this table's field, as users see it."""
        return tuple(wrap(vector.get(index, ZERO), self.field.order) for index in range(length))


class GradientCode:
    """An immutable matrix over a cyclotomic field, with a row per worker and a column per part.

    `rows` is a list of lists, a NumPy array or a SymPy matrix. Entries are numbers of any kind, or
    text such as `"1 - w3"`. Floats and decimals are taken to be rounded, so the code is judged
    numerically, and zeros that are only noise are dropped. `stragglers` is a claim for `check` to
    test, not a fact.

    >>> code = GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]], stragglers=1)
    >>> code.workers, code.parts, code.load
    (3, 3, 2)
    """

    def __init__(self, rows: Iterable[Iterable[Entry]], *, stragglers: int | None = None) -> None:
        parser = EntryParser()
        table = _tabulate(_rectangular(rows), parser)
        self._fill(table, saved_precision(parser.decimals), stragglers)

    def _fill(self, written: Table, precision: Precision | None, stragglers: object) -> None:
        self._written, self._precision = written, precision
        self._table, self._noise = _without_noise(written, precision)
        self._stragglers = valid_claim(stragglers, self.workers)

    @property
    def workers(self) -> int:
        return len(self._table.grid)

    @property
    def parts(self) -> int:
        return len(self._table.grid[0])

    @property
    def stragglers(self) -> int | None:
        """The number of stragglers that the code is claimed to tolerate, if any."""
        return self._stragglers

    @cached_property
    def load(self) -> int:
        """The most parts that any worker holds."""
        return self.parts - min(row.count(0) for row in self._table.grid)

    @cached_property
    def rows(self) -> tuple[tuple[Cyclotomic, ...], ...]:
        numbers = [wrap(value, self.field_order) for value in self._table.values]
        return tuple(tuple(map(numbers.__getitem__, row)) for row in self._table.grid)

    @property
    def field_order(self) -> int:
        """The N of the field Q(ζ_N) in which the entries are written; 1 if they are rational."""
        return self._table.field.order

    @cached_property
    def assignment(self) -> tuple[tuple[int, ...], ...]:
        """For each worker, the parts that it holds."""
        return tuple(tuple(compress(range(self.parts), row)) for row in self._table.grid)

    def exactly(self) -> GradientCode:
        """The code with its decimals read as exact fractions."""
        return assemble(self._written, None, self.stragglers)

    def with_tolerance(self, tolerance: float) -> GradientCode:
        """The code judged numerically, as if each row could be off by this share of its length."""
        precision = replace(self._precision or Precision(), tolerance=valid_tolerance(tolerance))
        return assemble(self._written, precision, self.stragglers)

    def to_numpy(self) -> NDArray[Any]:
        """The matrix as float64, or complex128 if some entry is not real."""
        from gcverify.codes.numerical.image import float_matrix

        return float_matrix(self._table)

    def can_decode(self, replied: Iterable[int]) -> bool:
        """Whether these workers' replies suffice. It is quick enough to ask after every reply.

        An exact code is tested modulo a 62-bit prime, and `decode` gives a proof. For a rounded
        one, a set that is too close to call does not suffice.
        """
        return self._runtime.minimal_set(self._runtime.mask(replied)) is not None

    def coefficients(self, replied: Iterable[int]) -> NDArray[Any]:
        """The weight of each worker's reply in the full gradient, as a cached, read-only array.

        Raises `InputError` unless `can_decode(replied)`.
        """
        return self._runtime.coefficients(self._runtime.mask(replied))

    @cached_property
    def _runtime(self) -> Runtime:
        from gcverify.codes.runtime import Runtime

        return Runtime(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GradientCode):
            return NotImplemented
        return self.stragglers == other.stragglers and self.rows == other.rows

    def __hash__(self) -> int:
        return hash((self.workers, self.parts, self.load, self.stragglers))

    def __repr__(self) -> str:
        return f"<GradientCode of {self.workers} workers and {self.parts} parts, load {self.load}>"

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self.exactly().rows, self.stragglers, self._precision)


def assemble(table: Table, precision: Precision | None, stragglers: object) -> GradientCode:
    code = GradientCode.__new__(GradientCode)
    code._fill(table, precision, stragglers)
    return code


def parse_code(rows: object, budget: Budget, *, transpose: bool = False) -> GradientCode:
    """`GradientCode(rows)` within a time limit."""
    parser = EntryParser(budget)
    table = _tabulate(_rectangular(rows), parser)
    code = assemble(table, saved_precision(parser.decimals), None)
    return transposed_code(code) if transpose else code


def transposed_code(code: GradientCode) -> GradientCode:
    """It makes no claim."""
    table = code._written
    grid = list(zip(*table.grid, strict=True))
    return assemble(Table(table.field, table.values, grid), code._precision, None)


def with_reading(code: GradientCode, exact: bool, tolerance: float | None) -> GradientCode:
    """`code` as --exact and --tolerance would have it."""
    table_of(code)
    if exact and tolerance is not None:
        raise InputError("give either --exact or --tolerance, not both")
    if tolerance is not None:
        return code.with_tolerance(tolerance)
    return code.exactly() if exact else code


def table_of(code: GradientCode) -> Table:
    if not isinstance(code, GradientCode):
        raise TypeError(f"expected a GradientCode, not {type(code).__name__}")
    return code._table


def precision_of(code: GradientCode) -> Precision | None:
    """None if the entries are exact."""
    return code._precision


def noise_of(code: GradientCode) -> float:
    """The largest entry, relative to its row, that was taken for a zero."""
    return code._noise


def precision_without_noise(code: GradientCode) -> Precision | None:
    """For a copy of `code.rows`, where the noise that showed the entries' error is gone."""
    if code._precision is None:
        return None
    relative = code._precision.relative + code._noise * math.sqrt(code.load)
    return replace(code._precision, relative=relative)


def rearranged(
    code: GradientCode, grid: Sequence[tuple[int, ...]], stragglers: object
) -> GradientCode:
    """A code with the values of `code`, laid out by another grid."""
    result = assemble(Table(code._table.field, code._table.values, grid), None, stragglers)
    result._precision = precision_without_noise(code)
    return result


def with_precision(code: GradientCode, precision: Precision | None, claim: object) -> GradientCode:
    return assemble(code._written, precision, claim)


def valid_claim(stragglers: object, workers: int) -> int | None:
    if stragglers is None:
        return None
    return require_integer("the number of stragglers", stragglers, 0, workers)


def require_shape(workers: int, parts: int) -> None:
    if max(workers, parts) > MAX_SIDE or workers * parts > MAX_ENTRIES:
        raise InputError(
            f"a matrix of {workers:,} rows and {parts:,} columns is past the limit of "
            f"{MAX_SIDE:,} a side and {MAX_ENTRIES:,} entries"
        )


def _restore(
    rows: list[list[Entry]], stragglers: int | None, precision: Precision | None
) -> GradientCode:
    return with_precision(GradientCode(rows), precision, stragglers)


def _nearest_float(value: Element, order: int) -> complex:
    if order != 4 and not value.is_constant():
        return complex(wrap(value, order))
    try:
        return complex(*(int(part.p) / int(part.q) for part in value.coeffs()))
    except OverflowError:
        return math.inf


def _without_noise(table: Table, precision: Precision | None) -> tuple[Table, float]:
    if precision is None:
        return table, 0.0
    sizes = [math.hypot(value.real, value.imag) for value in table.floats]
    largest = [max(map(sizes.__getitem__, row)) or 1.0 for row in table.grid]
    rows = list(zip(table.grid, largest, strict=True))
    level = noise_level({sizes[i] / top for row, top in rows for i in set(row) if i}, precision)
    if not level or math.inf in largest:
        return table, 0.0
    # What is small in its row, but not in its column, may be all that there is of that part.
    share = max(1e-3, 100 * level)
    floors = [
        share * max(map(sizes.__getitem__, column)) for column in zip(*table.grid, strict=True)
    ]
    grid = [
        tuple(
            i if sizes[i] / top > level or sizes[i] >= floor else 0
            for i, floor in zip(row, floors, strict=True)
        )
        for row, top in rows
    ]
    if grid == list(table.grid):
        return table, 0.0
    # A row of nothing but noise has no gap of its own, and is as small as the other rows' noise.
    faintest = 10 * level * min((top for row, top in zip(grid, largest, strict=True) if 0 in row))
    grid = [
        (0,) * len(row) if all(row) and top <= faintest else row
        for row, top in zip(grid, largest, strict=True)
    ]
    return Table(table.field, table.values, grid), level


def as_sequence(value: object, complaint: str) -> Sequence[object]:
    if isinstance(value, str | bytes | Mapping | set) or not isinstance(value, Iterable):
        raise InputError(f"{complaint}, not {quoted(value)}")
    return value if isinstance(value, list | tuple) else list(value)


def _rectangular(rows: Any) -> list[Sequence[object]]:
    if len(shape := getattr(rows, "shape", ())) == 2:
        require_shape(*shape)
        rows = rows.toarray() if hasattr(rows, "toarray") else rows
        if getattr(getattr(rows, "dtype", None), "kind", None) == "b":
            rows = rows.astype(int)
        rows = rows.tolist() if hasattr(rows, "tolist") else rows
        rows = rows.to_numpy().tolist() if hasattr(rows, "to_numpy") else rows
    matrix = [
        as_sequence(row, f"row {number} must be a list of entries")
        for number, row in enumerate(as_sequence(rows, "the matrix must be a list of rows"), 1)
    ]
    if not any(matrix):
        raise InputError("the matrix has no entries")
    width = len(matrix[0])
    for number, row in enumerate(matrix, 1):
        if len(row) != width:
            entries = "1 entry" if len(row) == 1 else f"{len(row):,} entries"
            raise InputError(f"row {number} has {entries}, but row 1 has {width:,}")
    require_shape(len(matrix), width)
    return matrix


def _number(entry: object, parser: EntryParser) -> Cyclotomic:
    if isinstance(entry, Cyclotomic):
        return parser.charge(entry)
    if isinstance(entry, Rational) and not isinstance(entry, bool):
        return parser.charge(Cyclotomic(Fraction(int(entry.numerator), int(entry.denominator))))
    if "sympy" in sys.modules and isinstance(entry, sys.modules["sympy"].Expr):
        from gcverify.codes.sympy_entries import sympy_text

        return parser.parse(sympy_text(entry))
    if isinstance(entry, Complex) and not isinstance(entry, bool):
        number = complex(entry)
        entry = f"{number.real!r} + {number.imag!r}i" if number.imag else repr(number.real)
    if isinstance(entry, str | Decimal):
        if str(entry).strip("+-").lower() in ("nan", "inf", "infinity"):
            raise InputError("an entry must be finite")
        return parser.parse(str(entry))
    raise InputError("an entry must be a number, or text such as '1 - w3'")


def _key(entry: object) -> Hashable:
    if type(entry) is float or type(entry) is complex:
        return entry, "float"
    # Other entries go by identity: they may be unhashable, or equal to an int as True is.
    return entry if type(entry) in _PLAIN_TYPES else (id(entry),)


def _tabulate(matrix: Sequence[Sequence[object]], parser: EntryParser) -> Table:
    numbers: dict[Hashable, Cyclotomic] = {}
    keyed_rows: list[Sequence[Hashable]] = []
    order = 1
    for row_number, row in enumerate(matrix, 1):
        keys: Sequence[Hashable] = row
        if not _PLAIN_TYPES.issuperset(map(type, row)):
            keys = list(map(_key, row))
        keyed_rows.append(keys)
        if not set(keys).difference(numbers):
            continue
        for column, key in enumerate(keys):
            if key not in numbers:
                try:
                    numbers[key] = _number(row[column], parser)
                    order = math.lcm(order, numbers[key].order)
                    require_order(order)
                except InputError as error:
                    place = f"row {row_number}, column {column + 1} ({quoted(row[column])})"
                    raise InputError(f"{place}: {error}") from None
    field = cyclotomic_field(order)
    values = [ZERO]
    index_of_value = {element_key(ZERO): 0}
    index_of_key = {}
    for key, number in numbers.items():
        element = unwrap(number, field)
        if number.order not in (1, order):
            parser.charge(wrap(element, order))
        index_of_key[key] = index_of_value.setdefault(element_key(element), len(values))
        if index_of_key[key] == len(values):
            values.append(element)
    return Table(field, values, [tuple(map(index_of_key.__getitem__, keys)) for keys in keyed_rows])
