"""The one table reader: it finds the titles, the header and the rows. docs/files.md has its rules.

`columns.py` then says which columns hold the data.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted
from gcverify.core.reading import Reading
from gcverify.formats.text.cells import Cells, split_text
from gcverify.formats.text.layout import Column, TableLayout

Line = Sequence[str]
MAX_CELLS = 50_000_000
NUMBER = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]+)([eE][+-]?[0-9]+)?")
_NAME = re.compile(r"[\w.-]+")
_UNIT = re.compile(r"[(\[]\D{0,12}[)\]]|[mµμun]?s(ec(ond)?s?)?|units?|-?")
_TITLE_WORD = re.compile(
    r"(?i)(matrix|code|coding|coefficient|order|list|table|schedule|assignment|result|example)s?"
    r"|of|for|and|in|the|by|my|.*[=:,]|[0-9]+"
)
_WITH_DECIMAL_COMMAS = re.compile(
    r"\(?[+-]?([0-9]*,)?[0-9]+([eE][+-]?[0-9]+)?"
    r"(\s*[+-]\s*([0-9]*,)?[0-9]+([eE][+-]?[0-9]+)?[ij])?[ij]?\)?"
)


@dataclass(frozen=True)
class Subject:
    """What a table is a table of. The defaults suit any table of plain numbers."""

    is_number: Callable[[str], object] = NUMBER.fullmatch
    is_gap: Callable[[str], object] = lambda cell: not cell
    """Whether a cell stands in the place of a number, as NA does."""
    is_label_name: Callable[[str], object] = re.compile(r"|index|unnamed: 0").fullmatch
    """Whether a column of this name, in lower case, labels the rows."""
    are_labels: Callable[[Line, Callable[[], Iterable[str]]], bool | None] = lambda *_: False
    """Whether a first row or column of whole numbers labels the other cells. None if it may."""
    is_ragged: bool = False
    expressions: bool = False
    max_side: int = MAX_CELLS
    max_cells: int = MAX_CELLS


@dataclass
class Table:
    """All rows are as long as the header. Decimal commas have become points."""

    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]
    """The number of each row's line, or its place in a list."""
    skipped: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    indent: int = 0
    """How many empty columns were dropped from the left."""
    is_spaced: bool = False
    empty_lines: list[int] = field(default_factory=list)
    """The empty lines that stand where a row could."""

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def column(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def name(self, column: int) -> str:
        return self.header[column].lower() if self.header else ""

    def place(self, column: int) -> str:
        """The column, as a message names it."""
        name = f" ({quoted(self.header[column])})" if self.header and self.header[column] else ""
        return f"column {self.indent + column + 1}{name}"

    def find(self, column: Column) -> int:
        """The column that an option names."""
        if isinstance(column, int) and not isinstance(column, bool):
            if not 0 <= column - self.indent < self.width:
                raise InputError(f"there is no column {column + 1}: the table has {self.width}")
            return column - self.indent
        found = [c for c in range(self.width) if self.name(c) == str(column).strip().lower()]
        if len(found) == 1:
            return found[0]
        names = ", ".join(map(quoted, (self.header or [])[:12]))
        raise InputError(
            f"{'several columns are' if found else 'no column is'} named {quoted(column)}; "
            + (f"the header has {names}" if names else "there is no header, so give its number")
        )

    def reading(self, found: str) -> Reading:
        return Reading(found, tuple(self.skipped), tuple(self.assumed))


def read_table(text: str, subject: Subject, layout: TableLayout, budget: Budget) -> Table:
    """The table in tidied text."""
    limits = {"max_side": subject.max_side, "max_cells": subject.max_cells}
    cells = split_text(text, budget, expressions=subject.expressions, **limits)
    first = _first_row(cells, subject)
    table = Table(None, cells.rows[first:], cells.lines[first:], is_spaced=cells.separator == " ")
    titles = dict(zip(cells.lines[:first], cells.rows[:first], strict=True))
    if table.is_spaced and not subject.is_ragged and counts_up(table.rows[0], [0]):
        index = [row[0] for row in table.rows[1:] if len(row) == table.width + 1]
        if index and (counts_up(index) or not any(map(subject.is_number, index))):
            table.rows[0].insert(0, "")  # As pandas prints a frame whose columns have no names.
    _take_named_header(table, titles, cells, subject, layout)
    _make_rectangular(table, subject)
    if "," in text and (cells.separator != "," or '"' in text):
        _replace_decimal_commas(table, budget)
    _drop_empty_margins(table, is_framed=cells.separator == "|")
    _take_numeric_header(table, subject, layout)
    _skip_dashes(table, subject, is_markdown=cells.separator == "|")
    top = max(titles, default=0) if table.header or not titles else table.lines[0]
    empty = [n for n in cells.empty_lines if table.lines[0] < n < table.lines[-1]]
    table.empty_lines = sorted({*empty, *(n for n in cells.empty_rows if n > top)})
    table.skipped += in_lines("the comment", list(cells.comments))
    return table


def listed_table(rows: Any, subject: Subject, layout: TableLayout) -> Table:
    """The table in a list of rows, a list of records or an array."""
    rows, header = rows.tolist() if hasattr(rows, "tolist") else rows, None
    if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
        header = list(dict.fromkeys(chain.from_iterable(rows)))
        if len(header) * len(rows) > subject.max_cells:
            raise InputError(f"the table has more than {subject.max_cells:,} cells")
        rows = [list(map(record.get, header)) for record in rows]
    if not isinstance(rows, list) or not all(isinstance(r, list) for r in rows) or not any(rows):
        raise InputError("a table in JSON is a list of rows or of records")
    cells = [[c.strip() if type(c) is str else _cell_text(c) for c in row] for row in rows]
    table = Table(header, cells, list(range(1, len(cells) + 1)))
    _make_rectangular(table, subject, "row")
    _take_numeric_header(table, subject, layout)
    return table


def in_lines(what: str, lines: Sequence[int]) -> list[str]:
    """Such as "the titles in lines 1 and 2", if there are any lines."""
    if len(lines) < 2:
        return [f"{what} in line {line}" for line in lines]
    *shown, last = [*map(str, lines[:3]), *([f"{len(lines) - 3:,} more"] if lines[3:] else [])]
    return [f"{what}s in lines {', '.join(shown)} and {last}"]


def whole_numbers(cells: Iterable[str]) -> list[int] | None:
    """None unless every cell is a whole number, which may be written as 3.0."""
    numbers = []
    for cell in cells:
        if not (NUMBER.fullmatch(cell) and float(cell).is_integer()):
            return None
        numbers.append(int(float(cell)))
    return numbers


def counts_up(cells: Line, starts: Sequence[int] = (0, 1)) -> bool:
    """Whether the cells are 0, 1, 2, ... or 1, 2, 3, ..., written as such."""
    return any(all(c == str(n) for n, c in enumerate(cells, start)) for start in starts)


def family(name: str) -> str:
    """Names of one family differ only in a number, as rank0 and rank1 do, or are single letters."""
    return "a" if len(name) == 1 and name.isalpha() else re.sub("[0-9]+", "0", name.lower())


def are_short_for_workers(cells: Line) -> bool:
    """w1, w2, w3 name workers, although each is also a root of unity."""
    return len(cells) > 1 and all(c[:1] == "w" for c in cells) and counts_up([c[1:] for c in cells])


def _cell_text(value: object) -> str:
    if isinstance(value, int | float | complex):
        return repr(int(value) if isinstance(value, bool) else value)
    return quoted(value)


def _first_row(cells: Cells, subject: Subject) -> int:
    """How many rows stand above the data."""
    rows, is_spaced = cells.rows, cells.separator == " "

    def is_word(cell: str) -> bool:
        return not (subject.is_gap(cell) or subject.is_number(cell.replace(",", ".")))

    def has_data(row: Line) -> bool:
        if are_short_for_workers(row) or are_short_for_workers(row[1:]):
            return False
        if not any(map(is_word, row[1:])):
            return any(row[1:]) or not is_word(row[0])
        return any(re.search("[0-9]", cell) and not is_word(cell) for cell in row)

    last = next((row for row in reversed(rows) if has_data(row)), None)
    if last is None:
        raise InputError("the table has no row of numbers")
    width = max(map(len, rows[-20:])) if subject.is_ragged else len(last)
    has_labels = is_word(last[0]) or are_short_for_workers([row[0] for row in rows[-2:]])

    def is_sentence(row: Line) -> bool:
        has_words = _TITLE_WORD.fullmatch(row[0].rstrip(":")) or any(map(is_word, row[1:]))
        return is_spaced and is_word(row[0]) and bool(has_words)

    def is_title(row: Line) -> bool:
        if not has_data(row):
            return True
        if not is_word(row[0]) or row is last:
            return False
        numbers_the_columns = subject.is_ragged and len(row) > 2 and counts_up(row[1:])
        fits = len(row) == width or numbers_the_columns
        return not fits or (is_sentence(row) and not has_labels)

    first = next(index for index, row in enumerate(rows) if not is_title(row))
    words = (i for i in range(first) if len(rows[i]) >= width - 1 and not has_data(rows[i]))
    header = next((index for index in words if any(rows[index][1:])), first)
    empty = set(cells.empty_lines)
    # A row that has a label like the others is data, however short it is.
    while has_labels and first and not is_sentence(row := rows[first - 1]):
        is_bare, is_apart = not any(row[1:]), cells.lines[first - 1] + 1 in empty
        is_among_rows = header < first - 1 or family(row[0]) == family(last[0])
        if not (is_bare or has_data(row)) or subject.is_label_name(rows[first][0].lower()):
            break
        if is_among_rows or not (is_bare or (is_apart and not subject.is_ragged)):
            first -= 1
        elif (
            subject.is_ragged
            and not is_apart
            and "0" not in family(last[0])
            and _NAME.fullmatch(row[0])
            and not _TITLE_WORD.fullmatch(row[0])
        ):
            raise InputError(
                f"line {cells.lines[first - 1]}: {quoted(row[0])} may be a title or an idle "
                "worker; put # before a title, or - as an idle worker's task"
            )
        else:
            break
    return first


def _take_named_header(
    table: Table, titles: dict[int, list[str]], cells: Cells, subject: Subject, layout: TableLayout
) -> None:
    """The last title is the header if it fits."""
    titles, units = dict(titles), []
    if len(titles) > 1 and all(map(_UNIT.fullmatch, titles[max(titles)])):
        units = in_lines("the units", [titles.popitem()[0]])
    line = max(titles, default=table.lines[0] - 1)
    names = titles.get(line, [])
    if not titles and line in cells.comments:  # As numpy.savetxt writes a header.
        names = [
            name.strip() for name in cells.comments[line].split(cells.separator.strip() or None)
        ]
        names *= bool(names and names[0] and subject.is_label_name(names[0].lower()))
        names *= table.is_spaced <= (whole_numbers(table.column(0)) is not None)
    if layout.header is not False and (header := _fitted(names, table, subject, layout)):
        table.header = header
        titles.pop(line, None)
        cells.comments.pop(line, None)
    repeats = [n for n, row in zip(table.lines, table.rows, strict=True) if row == table.header]
    if repeats:
        table.lines = sorted({*table.lines} - {*repeats})
        table.rows = [row for row in table.rows if row != table.header]
    headers = in_lines("the header", [line, *repeats] if table.header else [])
    table.skipped += [*in_lines("the title", list(titles)), *headers, *units]


def _skip_dashes(table: Table, subject: Subject, *, is_markdown: bool) -> None:
    """Dashes under the header are Markdown's rule, or else, where a label is due, blank units."""
    if table.header and table.rows[1:] and not "".join(table.rows[0]).strip("-:"):
        names = filter(None, map(str.lower, table.header))
        if is_markdown or any(map(subject.is_label_name, names)):
            table.skipped += in_lines("the dashes", [table.lines.pop(0)])
            del table.rows[0]


def _fitted(
    names: list[str], table: Table, subject: Subject, layout: TableLayout
) -> list[str] | None:
    """The names as a header of the table's width, or None if they are a title."""
    width = max(map(len, table.rows)) if subject.is_ragged else table.width
    if not names:
        return None
    has_label = bool(names[0] and subject.is_label_name(names[0].lower()))
    is_in_doubt = table.is_spaced and not layout.header
    if is_in_doubt and any(map(_TITLE_WORD.fullmatch, names)):
        if has_label and len(names) == width:
            raise _title_or_header(names)
        return None
    if len(names) == width - 1 and not has_label and (names[1:] or not subject.is_ragged):
        # R and pandas leave out the corner above the labels.
        index, are_alike = table.column(0), len(set(map(family, names))) == 1
        if counts_up(index) and names[1:] and (subject.is_ragged or table.rows[0][-1]):
            if is_in_doubt and not are_alike and index[0] == "1":
                raise _title_or_header(names)
            names = ["", *names]
        elif all(index) and not any(subject.is_number(c.replace(",", ".")) for c in index):
            names = ["", *names]
    if subject.is_ragged and len(names) > 1 and subject.is_label_name(names[0].lower()):
        return names + [""] * (width - len(names))
    is_padded_title = width > 1 + (not names[0]) and sum(map(bool, names)) < 2
    return names if len(names) == width and not is_padded_title else None


def _title_or_header(names: Line) -> InputError:
    return InputError(
        f"{quoted(' '.join(names))} may be a title or a header; give --header or --no-header"
    )


def _make_rectangular(table: Table, subject: Subject, noun: str = "line") -> None:
    width = table.width
    if subject.is_ragged:
        width = max(map(len, [*table.rows, table.header or []]))
        if width * len(table.rows) > subject.max_cells:
            raise InputError(f"the table has more than {subject.max_cells:,} cells")
        table.rows = [row + [""] * (width - len(row)) for row in table.rows]
    for line, row in zip(table.lines, table.rows, strict=True):
        if len(row) != width:
            hint = "" if subject.is_number(table.rows[0][0]) else "; put # before a title"
            raise InputError(
                f"{noun} {line} has {len(row)} cells, but {noun} {table.lines[0]} has {width}{hint}"
            )


def _replace_decimal_commas(table: Table, budget: Budget) -> None:
    """Refuses marks that may separate thousands."""
    point, comma, may_be_thousands, has_hundreds = None, None, True, False
    for line, row in zip(table.lines, table.rows, strict=True):
        budget.poll()
        for column, cell in enumerate(row):
            if "," in cell and _WITH_DECIMAL_COMMAS.fullmatch(cell):
                comma = comma or (f"line {line}, column {column + 1}", cell)
                may_be_thousands = may_be_thousands and bool(
                    re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", cell)
                )
                row[column] = cell.replace(",", ".")
            elif "." in cell and point is None and NUMBER.fullmatch(cell.strip("()ij")):
                point = cell
            else:
                has_hundreds = has_hundreds or (len(cell) == 3 and cell.isdigit())
    if comma and point:
        raise InputError(
            f"{comma[0]}: {quoted(comma[1])} has a comma, but {quoted(point)} has a point; "
            "use one decimal mark, and no thousands separators"
        )
    if comma and may_be_thousands and has_hundreds:
        raise InputError(
            f"{comma[0]}: the comma in {quoted(comma[1])} could mark thousands or decimals; "
            "write the numbers without thousands separators, or with decimal points"
        )


def _drop_empty_margins(table: Table, *, is_framed: bool) -> None:
    """The unnamed, empty outer columns that a trailing separator or an indent leaves."""
    rows, width = [*table.rows, *([table.header] if table.header else [])], table.width
    left, right = (
        next(column for column in columns if any(row[column] for row in rows))
        for columns in (range(width), reversed(range(width)))
    )
    if left or right < width - 1:
        for row in rows:
            row[:] = row[left : right + 1]
        table.indent = 0 if is_framed else left
        table.skipped += [] if is_framed else ["the empty outer columns"]


def _take_numeric_header(table: Table, subject: Subject, layout: TableLayout) -> None:
    if table.header is not None or layout.header is False:
        return
    is_header = layout.header or (len(table.rows) > 1 and _is_numeric_header(table, subject))
    if is_header is None:
        raise InputError(
            f"the first row ({', '.join(table.rows[0][:3])}, ...) may be labels or entries; "
            "give --header or --no-header"
        )
    if is_header:
        table.header = table.rows.pop(0)
        table.skipped += in_lines("the header", [table.lines.pop(0)])
        if not table.rows:
            raise InputError("the table has no row below its header")


def _is_numeric_header(table: Table, subject: Subject) -> bool | None:
    """Whether the first row numbers the columns. None if it may."""
    (corner, *rest), below = table.rows[0], table.rows[1:]
    numbers = whole_numbers(rest)
    if not numbers or len(set(numbers)) < len(numbers):
        return False
    if subject.is_number(corner):
        return subject.are_labels(table.rows[0], lambda: chain.from_iterable(below))
    index = [row[0] for row in below]
    places = whole_numbers(index)
    if not corner and places:
        return counts_up(rest) or counts_up(index)
    if not corner:
        return all(index) and not any(subject.is_number(c) or subject.is_gap(c) for c in index)
    if subject.is_gap(corner):
        return False
    if subject.is_label_name(corner.lower()) or (places and counts_up(rest) and len(rest) > 1):
        return True
    if "0" in family(index[-1]):  # The other labels are numbered, as W1 and W2 are.
        return None if "0" not in family(corner) and counts_up(rest) else False
    if subject.are_labels(rest, lambda: chain.from_iterable(row[1:] for row in below)):
        return True
    return None if len(rest) > 2 and counts_up(rest) and not subject.is_ragged else False
