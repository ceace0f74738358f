"""Splits a text table, as people and spreadsheets save one, into its header and its cells."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gcverify.core.errors import InputError, quoted
from gcverify.formats.text.literals import split_entries

_DELIMITERS = "\t;|,"
_LOOK_ALIKES = str.maketrans(
    {"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None, "\x1a": None}
) | {ord(plain) + 0xFEE0: plain for plain in "0123456789.,+-"}  # Their full-width forms.
# Quantifiers that never give back keep these linear on long lines.
_NOT_DATA = re.compile(
    r"\s*+(#(?![A-Z/0]++[!?]|N/A|[,;\t])|%|//|```|sep=.\s*$|(?=[-=+:| ]*+$).*[-=]{3})"
)
_UNIT = re.compile(r"[(\[].{0,12}[)\]]|[mµμun]?s(ec(ond)?s?)?|units?|-?")
_REMARKS = re.compile(r"(note|comment|remark)s?")
FAILURE = re.compile(r"(?i)time[d_ -]*out|fail(ed|ure)?|error|dead|lost|dnf|crash(ed)?|missing")
_SUMMARY = re.compile(r"(totals?|sum|mean|average|avg|median|min|max|std(dev)?):?")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?")
_WITH_DECIMAL_COMMAS = re.compile(
    r"\(?[+-]?([0-9]*,)?[0-9]+([eE][+-]?[0-9]+)?(\s*[+-]\s*([0-9]*,)?[0-9]+([eE][+-]?[0-9]+)?[ij])?[ij]?\)?"
)
_DECIMAL_POINT = re.compile(r"[0-9]\.[0-9]")


@dataclass
class Row:
    line: int
    cells: list[str]
    columns: list[int] | None = None
    """Where the cells stand in the file, if some were dropped."""


@dataclass
class TextTable:
    header: list[str] | None
    rows: list[Row]
    """All as long as the header. Decimal commas have become points."""
    is_indented: bool = False
    """Whether empty columns were dropped from the left."""


def decode_text(content: bytes) -> str:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")  # What Excel writes on Windows.
    if "\0" in text:
        raise InputError("this is not a text file")
    return text


def tidied(text: str) -> str:
    """With one kind of line end, space and minus sign."""
    return io.StringIO(text.translate(_LOOK_ALIKES), newline=None).read()


def counts_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def parse_table(
    text: str, is_value: Callable[[str], bool], *, ragged: bool = False, expressions: bool = False
) -> TextTable:
    """Leading rows without a value are titles, and the last of them a header if it is as wide.

    With `ragged`, short rows are padded. With `expressions`, spaces may stand around operators.
    """
    if re.match(r"%%MatrixMarket", text.lstrip("\ufeff")):
        raise InputError("Matrix Market files are not read; save the matrix as CSV or .npy")
    lines = tidied(text).split("\n")
    numbered = [
        (n, line) for n, line in enumerate(lines, 1) if line.strip() and not _NOT_DATA.match(line)
    ]
    delimiter = _delimiter([line for _, line in numbered[-20:]])
    rows = [_split(number, line, delimiter, expressions) for number, line in numbered]
    rows = [row for row in rows if any(row.cells)]

    def has_value(row: Row) -> bool:
        return any(cell and is_value(cell.replace(",", ".")) for cell in row.cells)

    def is_units(row: Row) -> bool:
        if delimiter != "|" and all(map(is_value, row.cells)):
            return False  # In a trace, dashes alone are a round in which nobody replied.
        return all(_UNIT.fullmatch(cell) and not re.search("[0-9]", cell) for cell in row.cells)

    if len(rows) > 2:
        above = next((index for index, row in enumerate(rows) if has_value(row)), 0)
        rows = [r for i, r in enumerate(rows) if not (0 < i <= above and is_units(r))]
    # A label that repeats, such as a host named max, marks no summary.
    labels = Counter(row.cells[0] for row in rows[1:])
    while (
        len(rows) > 1
        and labels[last := rows[-1].cells[0]] == 1
        and _SUMMARY.fullmatch(last.lower())
    ):
        rows.pop()

    def is_title(row: Row) -> bool:
        starts_with_words = row.cells[0] and not is_value(row.cells[0].replace(",", "."))
        filled, usual = (sum(map(bool, r.cells)) for r in (row, rows[-1]))
        is_short = len(row.cells) != len(rows[-1].cells) or filled == 1 < usual
        if ragged and has_value(row) and not is_value(rows[-1].cells[0].replace(",", ".")):
            is_short = not all(is_value(cell) for cell in row.cells[1:] if cell) or filled == 1
        return not has_value(row) or bool(starts_with_words and is_short)

    first = next((index for index, row in enumerate(rows) if not is_title(row)), None)
    if first is None:
        raise InputError("the table has no row of numbers")
    titles, rows = rows[:first], rows[first:]
    width = max(len(row.cells) for row in rows) if ragged else len(rows[0].cells)
    if len(rows) > 1 and len(rows[0].cells) + 1 == len(rows[1].cells) and not ragged:
        numbers, index = rows[0].cells, [row.cells[0] for row in rows[1:]]
        if delimiter is None and numbers[0] == "0" and counts_up(numbers) and counts_up(index):
            titles, rows, width = rows[:1], rows[1:], width + 1  # As pandas prints a frame.
    header = titles[-1].cells if titles else None
    if header is not None and len(header) == width - 1 and rows[0].cells[-1]:
        header = ["", *header]  # R leaves out the corner cell.
    if header is not None and (len(header) != width or (width > 2 and sum(map(bool, header)) < 2)):
        header = None
    rows = [row for row in rows if row.cells != header]
    for row in rows:
        row.cells += [""] * (width - len(row.cells)) * ragged
        if len(row.cells) != width:
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells, but line {rows[0].line} has {width}"
            )
    _replace_decimal_commas(rows)
    return _without_empty_margins(TextTable(header, rows))


def without_columns(
    table: TextTable, is_label: Callable[[str], object], is_value: Callable[[str], bool]
) -> TextTable:
    """Drops the columns that the header marks as labels or totals, and those of remarks."""
    if table.header is None:
        return table

    def is_data(column: int, name: str) -> bool:
        cells = [row.cells[column] for row in table.rows if row.cells[column]]
        is_remarks = len(table.rows) > 1 and cells and not any(map(is_value, cells))
        is_remarks = is_remarks and (column == 0 or not re.search("[0-9]", name + "".join(cells)))
        is_remarks = is_remarks and not all(map(FAILURE.fullmatch, cells))
        is_named = (name or column == 0) and (is_label(name) or _SUMMARY.fullmatch(name))
        return not (is_remarks or is_named or (not cells and _REMARKS.fullmatch(name)))

    kept = [column for column, name in enumerate(table.header) if is_data(column, name.lower())]
    if not kept:
        return table
    rows = [Row(row.line, [row.cells[column] for column in kept], kept) for row in table.rows]
    return TextTable([table.header[column] for column in kept], rows)


def _delimiter(lines: list[str]) -> str | None:
    """The one that most of the last lines have outside quotes; None for white space."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    found = next((d for d in _DELIMITERS if 2 * sum(d in line for line in bare) > len(bare)), None)
    numeric = [line for line in bare if not re.search(r"[A-Za-z]{2}", line)]
    if found is None and all(len(line.split()) == 1 for line in numeric):
        # Short rows outnumber the others; `1,2` among them must not pass for a decimal.
        return next((d for d in _DELIMITERS if any(d in line for line in numeric)), None)
    if found == "," and 2 * sum(map(_has_spaced_decimal_commas, bare)) > len(bare):
        return None
    return found


def _has_spaced_decimal_commas(line: str) -> bool:
    words = line.split()
    return len(words) > 1 and all(
        _DECIMAL_COMMA.fullmatch(w) or w.lstrip("-").isdigit() for w in words
    )


def _split(number: int, line: str, delimiter: str | None, expressions: bool) -> Row:
    if delimiter is None and expressions and '"' not in line:
        return Row(number, split_entries(line, commas=False))
    if delimiter is None:
        line = " ".join(line.split())
    try:
        [cells] = csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"line {number}: {error}") from None
    return Row(number, [cell.strip() for cell in cells])


def _replace_decimal_commas(rows: list[Row]) -> None:
    cells = [cell for row in rows for cell in row.cells if re.search("[0-9]", cell)]
    grouped = [cell for cell in cells if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", cell)]
    whole = [cell for cell in cells if cell.isdigit()]
    if (
        grouped
        and len(grouped) + len(whole) == len(cells)
        and any(len(cell) == 3 for cell in whole)
    ):
        line = next(row.line for row in rows if grouped[0] in row.cells)
        raise InputError(
            f"line {line}: a separator in {quoted(grouped[0])} could mark thousands or decimals"
        )
    with_point = next(
        (cell for row in rows for cell in row.cells if _DECIMAL_POINT.search(cell)), None
    )
    for row in rows:
        for column, cell in enumerate(row.cells):
            if "," in cell and _WITH_DECIMAL_COMMAS.fullmatch(cell):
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
    table.is_indented = used[0] > 0
    return table
