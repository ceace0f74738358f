"""What stands above the rows of a table: titles, a header and units."""

import re
from itertools import chain

from gcverify.core.errors import InputError, quoted
from gcverify.formats.text.cells import Cells
from gcverify.formats.text.layout import TableLayout
from gcverify.formats.text.table import (
    Line,
    Subject,
    Table,
    are_short_for_workers,
    counts_up,
    family,
    in_lines,
    whole_numbers,
)

_NAME = re.compile(r"[\w.-]+")
_UNIT = re.compile(r"[(\[]\D{0,12}[)\]]|[mµμun]?s(ec(ond)?s?)?|units?|-?")
_TITLE_WORD = re.compile(
    r"(?i)(matrix|code|coding|coefficient|order|list|table|schedule|assignment|result|example)s?"
    r"|of|for|and|in|the|by|my|.*[=:,]|[0-9]+"
)


def first_row(cells: Cells, subject: Subject) -> int:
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


def take_named_header(
    table: Table, titles: dict[int, list[str]], cells: Cells, subject: Subject, layout: TableLayout
) -> None:
    """The last title is the header if it fits."""
    titles, units = dict(titles), []
    if len(titles) > 1 and all(map(_UNIT.fullmatch, titles[max(titles)])):
        units = in_lines("the units", [titles.popitem()[0]])
    line = max(titles, default=table.lines[0] - 1)
    names = titles.get(line, [])
    if not titles and line in cells.comments:  # As numpy.savetxt writes a header.
        words = list(map(str.strip, cells.comments[line].split(cells.separator.strip() or None)))
        if words and words[0] and subject.is_label_name(words[0].lower()):
            names = words if not table.is_spaced or whole_numbers(table.column(0)) else []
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


def take_numeric_header(table: Table, subject: Subject, layout: TableLayout) -> None:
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


def skip_dashes(table: Table, subject: Subject, *, is_markdown: bool) -> None:
    """Dashes under the header are Markdown's rule, or else, where a label is due, blank units."""
    if table.header and table.rows[1:] and not "".join(table.rows[0]).strip("-:"):
        names = filter(None, map(str.lower, table.header))
        if is_markdown or any(map(subject.is_label_name, names)):
            table.skipped += in_lines("the dashes", [table.lines.pop(0)])
            del table.rows[0]
