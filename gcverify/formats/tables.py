"""Splits a text table, as people and spreadsheets save one, into its header and its cells."""

import csv
import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from gcverify.errors import InputError, quoted

_DELIMITERS = "\t;|,"
_LOOK_ALIKES = str.maketrans(
    {"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None, "\x1a": None}
)
_NOT_DATA = re.compile(r"\s*(#|%|//|```|sep=.\s*$|[-=+:| ]*[-=]{3}[-=+:| ]*$)")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?")
_DECIMAL_POINT = re.compile(r"[0-9]\.[0-9]")


@dataclass
class Row:
    line: int
    cells: list[str]


@dataclass
class TextTable:
    header: list[str] | None
    rows: list[Row]
    """All as long as the header. Decimal commas have become points."""


def decode_text(content: bytes) -> str:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")  # What Excel writes on Windows.
    if "\0" in text:
        raise InputError("this is not a text file")
    return text


def parse_table(text: str, is_value: Callable[[str], bool]) -> TextTable:
    """Leading rows without a value are titles, and the last of them a header if it is as wide."""
    lines = io.StringIO(text.translate(_LOOK_ALIKES), newline=None).read().split("\n")
    numbered = [
        (n, line) for n, line in enumerate(lines, 1) if line.strip() and not _NOT_DATA.match(line)
    ]
    delimiter = _delimiter([line for _, line in numbered[-20:]])
    rows = [row for number, line in numbered if any((row := _split(number, line, delimiter)).cells)]

    def has_value(row: Row) -> bool:
        return any(cell and is_value(cell.replace(",", ".")) for cell in row.cells)

    def is_title(row: Row) -> bool:
        starts_with_words = row.cells[0] and not is_value(row.cells[0].replace(",", "."))
        filled, usual = (sum(map(bool, r.cells)) for r in (row, rows[-1]))
        is_short = len(row.cells) != len(rows[-1].cells) or filled == 1 < usual
        return not has_value(row) or bool(starts_with_words and is_short)

    first = next((index for index, row in enumerate(rows) if not is_title(row)), None)
    if first is None:
        raise InputError("the table has no row of numbers")
    titles, rows = rows[:first], rows[first:]
    width = len(rows[0].cells)
    header = titles[-1].cells if titles else None
    if header is not None and len(header) == width - 1 and rows[0].cells[-1]:
        header = ["", *header]  # R leaves out the corner cell.
    if header is not None and (len(header) != width or (width > 2 and sum(map(bool, header)) < 2)):
        header = None
    rows = [row for row in rows if row.cells != header]
    for row in rows:
        if len(row.cells) != width:
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells, but line {rows[0].line} has {width}"
            )
    _replace_decimal_commas(rows)
    return _without_empty_margins(TextTable(header, rows))


def _delimiter(lines: list[str]) -> str | None:
    """The one that most of the last lines have outside quotes; None for white space."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    return next((d for d in _DELIMITERS if 2 * sum(d in line for line in bare) > len(bare)), None)


def _split(number: int, line: str, delimiter: str | None) -> Row:
    if delimiter is None:
        line = " ".join(line.split())
    try:
        [cells] = csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"line {number}: {error}") from None
    return Row(number, [cell.strip() for cell in cells])


def _replace_decimal_commas(rows: list[Row]) -> None:
    with_point = next(
        (cell for row in rows for cell in row.cells if _DECIMAL_POINT.search(cell)), None
    )
    for row in rows:
        for column, cell in enumerate(row.cells):
            if "," in cell and _DECIMAL_COMMA.fullmatch(cell):
                if with_point is not None:
                    raise InputError(
                        f"line {row.line}, column {column + 1}: {quoted(cell)} has a comma, but "
                        f"{quoted(with_point)} has a point; use one decimal mark, "
                        "and no thousands separators"
                    )
                row.cells[column] = cell.replace(",", ".")


def _without_empty_margins(table: TextTable) -> TextTable:
    """Drops the unnamed, empty outer columns that a trailing delimiter or an indent leaves."""
    everything = [row.cells for row in table.rows] + ([table.header] if table.header else [])
    used = [column for column, cells in enumerate(zip(*everything, strict=True)) if any(cells)]
    for cells in everything:
        cells[:] = cells[used[0] : used[-1] + 1]
    return table
