"""The gradient coding matrix."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import compress
from numbers import Rational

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
from gcverify.budget import Budget
from gcverify.errors import InputError, quoted, require_integer

MAX_SIDE = 8_192
MAX_ENTRIES = 25_000_000

Entry = int | float | str | Fraction | Decimal | Cyclotomic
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

    def sparse_row(self, row: int) -> SparseRow:
        indices = self.grid[row]
        columns = compress(range(len(indices)), indices)
        return {column: self.values[indices[column]] for column in columns}

    def numbers(self, vector: SparseRow, length: int) -> tuple[Cyclotomic, ...]:
        """A sparse vector over this table's field, as users see it."""
        return tuple(wrap(vector.get(index, ZERO), self.field.order) for index in range(length))


class GradientCode:
    """An immutable matrix over a cyclotomic field, with a row per worker and a column per part.

    Entries are integers, fractions, `Cyclotomic` numbers, or text such as `"1 - w3"`. A float
    stands for the decimal that Python prints for it. `stragglers` is a claim for `check` to
    test, not a fact.

    >>> code = GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]], stragglers=1)
    >>> code.workers, code.parts, code.load
    (3, 3, 2)
    """

    def __init__(self, rows: Iterable[Iterable[Entry]], *, stragglers: int | None = None) -> None:
        self._fill(rows, stragglers, EntryParser())

    def _fill(self, rows: object, stragglers: object, parser: EntryParser) -> None:
        self._table = _tabulate(_rectangular(rows), parser)
        self._has_decimals = parser.saw_decimal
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

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GradientCode):
            return NotImplemented
        return self.stragglers == other.stragglers and self.rows == other.rows

    def __hash__(self) -> int:
        return hash((self.workers, self.parts, self.load, self.stragglers))

    def __repr__(self) -> str:
        return f"<GradientCode of {self.workers} workers and {self.parts} parts, load {self.load}>"

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (self.rows, self.stragglers, self._has_decimals)


def parse_code(rows: object, budget: Budget) -> GradientCode:
    """`GradientCode(rows)` within a time limit."""
    code = GradientCode.__new__(GradientCode)
    code._fill(rows, None, EntryParser(budget))
    return code


def table_of(code: GradientCode) -> Table:
    if not isinstance(code, GradientCode):
        raise TypeError(f"expected a GradientCode, not {type(code).__name__}")
    return code._table


def has_decimals(code: GradientCode) -> bool:
    """Whether some entry was written as a decimal fraction, and so may have been rounded."""
    return code._has_decimals


def rearranged(
    code: GradientCode, grid: Sequence[tuple[int, ...]], stragglers: object
) -> GradientCode:
    """A code with the values of `code`, laid out by another grid."""
    result = GradientCode.__new__(GradientCode)
    result._table = Table(code._table.field, code._table.values, grid)
    result._has_decimals = code._has_decimals
    result._stragglers = valid_claim(stragglers, len(grid))
    return result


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


def _restore(rows: list[list[Entry]], stragglers: int | None, decimals: bool) -> GradientCode:
    code = GradientCode(rows, stragglers=stragglers)
    code._has_decimals = decimals
    return code


def as_sequence(value: object, complaint: str) -> Sequence[object]:
    if isinstance(value, str | bytes | Mapping | set) or not isinstance(value, Iterable):
        raise InputError(f"{complaint}, not {quoted(value)}")
    return value if isinstance(value, list | tuple) else list(value)


def _rectangular(rows: object) -> list[Sequence[object]]:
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
    if isinstance(entry, str | float | Decimal):
        return parser.parse(str(entry))
    raise InputError("an entry must be a number, or text such as '1 - w3'")


def _tabulate(matrix: Sequence[Sequence[object]], parser: EntryParser) -> Table:
    numbers: dict[Hashable, Cyclotomic] = {}
    keyed_rows: list[Sequence[Hashable]] = []
    order = 1
    for row_number, row in enumerate(matrix, 1):
        keys: Sequence[Hashable] = row
        if not _PLAIN_TYPES.issuperset(map(type, row)):
            # Other entries go by identity: they may be unhashable, or equal to an int as True is.
            keys = [entry if type(entry) in _PLAIN_TYPES else (id(entry),) for entry in row]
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
