"""Large tables of plain numbers, read by NumPy.

Such a table is nearly always judged in floating point, so its exact values are made on demand.
"""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np

from gcverify.algebra.field import Element, cyclotomic_field
from gcverify.algebra.grammar import EntryParser
from gcverify.algebra.number import unwrap
from gcverify.codes.precision import Precision, saved_precision
from gcverify.codes.table import LazyValues, Table
from gcverify.core.budget import Budget

_PLAIN = re.compile(r"[-+.0-9eE]*")
_LONGEST = 100
_DIGITS_OF_A_DOUBLE = 15
_SAMPLE = 20_000


def tabulate_decimals(
    matrix: Sequence[Sequence[Any]], budget: Budget
) -> tuple[Table, Precision | None] | None:
    """None unless every cell is a plain number, and doubles tell the different ones apart."""
    width, is_short = len(matrix[0]), True
    floats = np.zeros(len(matrix) * width + 1)  # Zero is always a value, so one follows the cells.
    for row, into in zip(budget.polling(matrix), floats[:-1].reshape(-1, width), strict=True):
        types = set(map(type, row))
        texts = row if types == {str} else [cell for cell in row if type(cell) is str]
        joined, longest = "".join(texts), max(map(len, texts), default=0)
        if not (types <= {str, int, float} and _PLAIN.fullmatch(joined)) or longest > _LONGEST:
            return None
        is_short = is_short and longest <= _DIGITS_OF_A_DOUBLE and "e" not in joined.lower()
        try:
            into[:] = np.fromiter(map(float, row), float, width)
        except (ValueError, OverflowError):
            return None
    if not np.abs(floats).max() <= 10**_DIGITS_OF_A_DOUBLE:
        return None
    order = np.argsort(np.where(floats == 0, -np.inf, floats))
    budget.poll()
    is_new = np.append(True, np.diff(floats[order]) != 0)
    places, indices = order[is_new], np.empty_like(order)
    places[0], indices[order] = len(floats) - 1, np.cumsum(is_new) - 1
    if not (is_short or _are_equal(matrix, places[indices])):
        return None

    def text_at(place: int) -> str:
        row, column = divmod(place, width)
        return str(matrix[row][column]) if row < len(matrix) else "0"

    def exact(index: int) -> Element:
        return unwrap(EntryParser().parse(text_at(int(places[index]))))

    rows = budget.polling(list(indices[:-1].reshape(-1, width)))
    values = LazyValues(exact, floats[places].tolist())
    table = Table(cyclotomic_field(1), values, [tuple(row.tolist()) for row in rows])
    precision = None
    if len(floats) > 2 * _SAMPLE:  # A program writes all its numbers alike, so a sample shows how.
        sample = np.random.default_rng(0).integers(len(floats), size=_SAMPLE)
        precision = _precision(map(text_at, sample.tolist()))
    return table, precision or _precision(map(str, chain(*matrix)))


def _are_equal(matrix: Sequence[Sequence[Any]], partners: Any) -> bool:
    """Whether each cell is exactly the same number as its partner, which is the same double."""
    cells = np.fromiter(chain(*matrix, [0]), object, len(partners))
    places = np.flatnonzero(partners != np.arange(len(partners)))
    places = places[cells[places] != cells[partners[places]]]
    pairs = set(zip(map(str, cells[places]), map(str, cells[partners[places]]), strict=True))
    try:
        return all(Decimal(first) == Decimal(second) for first, second in pairs)
    except ArithmeticError:  # An exponent too large for Decimal.
        return False


def _precision(texts: Iterable[str]) -> Precision | None:
    unsigned = (text.lstrip("+-") for text in texts)
    return saved_precision({text for text in unsigned if not text.isdigit()})
