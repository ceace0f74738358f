"""Tables of gradient codes, task orders and placements, with a row for each worker."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain

from gcverify.algebra.grammar import looks_like_entry
from gcverify.codes.table import MAX_ENTRIES, MAX_SIDE
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted
from gcverify.formats.codes.order_file import NO_TASK
from gcverify.formats.text.columns import (
    cells_in,
    data_columns,
    refuse_unlike_columns,
    settle_empty_rows,
)
from gcverify.formats.text.documents import Document
from gcverify.formats.text.layout import TableLayout
from gcverify.formats.text.table import (
    NUMBER,
    Line,
    Subject,
    Table,
    are_numbered,
    counts_up,
    family,
    whole_numbers,
)

_LABEL_NAME = re.compile(
    r"(worker|node|machine|server|host|rank|row|index|idx|id|name|no\.?|#|unnamed: 0|)s?"
    r"([ _]?(id|no|number|index|name|labels))?|workers? ?[\\/].+",
)
_COLUMN_NUMBERS = re.compile(r"(col(umn)?|part|task|j)([ _]?(id|idx|index|no|number))?")
_LABEL_WITH_COLON = re.compile(r"(?m)^ *((?:[A-Za-z]+[ _]?)?[0-9]+):([0-9,; \t]*)$")
_SETTINGS = ("n", "r", "k", "s", "workers", "tasks", "load", "target", "stragglers")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = re.compile(rf"\d\d?[-. ]{_MONTH}|{_MONTH}-\d\d|\d\d?/\d\d?/(?:20)?\d\d|20\d\d-\d\d-\d\d")
_MARKS_OF_SPREADSHEETS = {
    re.compile(r"\([0-9][0-9.,]*\)"): (
        "a spreadsheet's way to write a negative number; write its sign, without the parentheses"
    ),
    _DATE: "a fraction that a spreadsheet took for a date; enter it again, as text or as a decimal",
}
_NOT_FINITE = re.compile(r"[+-]?(nan|inf(inity)?)|#[a-z/0]+[!?]?")
_ARITHMETIC = re.compile(
    r"[\w)] ?(\*\*?|[+^]) ?[-\w(]|[²³¼-¾⅐-⅞]"
    r"|^[-(]{0,3}+([0-9]++ ?[-/]? ?\(?|(?<=-))[^\W\d]\b"  # Such as 1 - x, 2x or -x.
)
_NOT_IN_A_FORMULA = re.compile(r"[^-+*/^(). \w]|\w \w")
_Others = Callable[[], Iterable[str]]


def _is_entry(cell: str) -> object:
    """A formula in unknown symbols counts too, so that it is refused and not taken for a name."""
    if NUMBER.fullmatch(cell) or looks_like_entry(cell) or _NOT_FINITE.fullmatch(cell.lower()):
        return True
    is_formula = _ARITHMETIC.search(cell) and not _NOT_IN_A_FORMULA.search(cell)
    return is_formula or _DATE.fullmatch(cell)


def _label_entries(cells: Line, others: _Others) -> bool | None:
    if len(cells) < 3 or not counts_up(cells):
        return False
    if all("." in cell for cell in others()):
        return (cells[0] == "0" or len(cells) >= 5) or None
    lines = sum(1 for _ in others()) // len(cells)
    stands_apart = cells[-1] not in others() and (cells[0] == "0" or len(cells) > 3)
    return None if lines > 1 and (lines == len(cells) or len(cells) >= 5 or stands_apart) else False


def _label_tasks(cells: Line, others: _Others) -> bool:
    """Orders often begin 1, 2, 3 both across and down. Tasks count from 1, so only 0 is telling."""
    return len(cells) > 1 and counts_up(cells, [0]) and "0" not in others()


def _label_places(cells: Line, others: _Others) -> bool:
    if len(cells) > 2 and counts_up(cells) and set(whole_numbers(set(others())) or ()) == {0, 1}:
        return True
    return _label_tasks(cells, others) and not {"0", "1"} >= {*cells, *others()}


_CODE = Subject(
    is_number=_is_entry,
    is_label_name=_LABEL_NAME.fullmatch,
    are_labels=_label_entries,
    expressions=True,
    max_side=MAX_SIDE,
    max_cells=MAX_ENTRIES,
)
ORDER = Subject(
    is_gap=lambda cell: cell.lower() in NO_TASK,
    is_label_name=_LABEL_NAME.fullmatch,
    are_labels=_label_tasks,
    is_ragged=True,
    max_cells=MAX_ENTRIES,
)
PLACEMENT = replace(
    ORDER,
    is_number=lambda cell: NUMBER.fullmatch(cell) or cell.lower() in ("true", "false"),
    are_labels=_label_places,
)


def code_table(document: Document, layout: TableLayout, budget: Budget) -> Table:
    """The table with nothing left in its rows but entries."""
    table = document.table(_CODE, layout, budget)
    labels, columns = data_columns(table, _CODE, layout)
    settle_empty_rows(table, False)
    if layout.label_column is None and layout.columns is None:
        _refuse_a_listing(table, labels, columns)
    if layout.columns is None:
        refuse_unlike_columns(table, columns, _CODE)
    table.rows = cells_in(table, columns)
    # Plain numbers have none of these signs, which spares a large table the look at each cell.
    text = document.text or ""
    has_signs = any(sign in text for sign in "(/JFMASOND") or re.search(r"-\d\d-", text)
    unusual = set().union(*table.rows) if has_signs else ()
    for pattern, cause in _MARKS_OF_SPREADSHEETS.items():
        for cell in sorted(filter(pattern.fullmatch, unusual)):
            line = next(n for n, row in zip(table.lines, table.rows, strict=True) if cell in row)
            raise InputError(f"line {line}: {quoted(cell)} may be {cause}")
    return table


def order_table(document: Document, subject: Subject, layout: TableLayout, budget: Budget) -> Table:
    """The table with nothing left in its rows but tasks, and the gaps that pad them."""
    if document.text is not None:
        document = Document(text=_LABEL_WITH_COLON.sub(_as_one_word, document.text))
    table = document.table(subject, layout, budget)
    labels, columns = data_columns(table, subject, layout)
    if table.empty_lines and layout.empty_rows is None and not labels:
        raise InputError(
            f"line {table.empty_lines[0]} is empty, which may stand for an idle worker; "
            "give --empty-rows or --no-empty-rows"
        )
    if layout.columns is None:
        refuse_unlike_columns(table, columns, subject)
    if layout.label_column is None and layout.columns is None:
        _refuse_repeated_labels(table, labels, columns)
        if labels:
            _refuse_settings(table, labels[0])
        if not labels and counts_up(table.column(0)) and table.rows[1:]:
            _refuse_numbers_of_workers(table)
    settle_empty_rows(table, layout.empty_rows)
    table.rows = cells_in(table, columns)
    return table


def _as_one_word(line: re.Match[str]) -> str:
    """An idle worker's row must stay one, so it gets a dash."""
    return f"{line[1].replace(' ', '_')}: {line[2] if line[2].strip() else '-'}"


def _refuse_settings(table: Table, label: int) -> None:
    """A line such as "target: 2" looks just like a worker with one task."""
    names = [name.removesuffix(":") for name in table.column(label)]
    families, is_numbered = Counter(map(family, names)), are_numbered(names)
    for line, row, name in zip(table.lines, table.rows, names, strict=True):
        is_unlike = families[family(name)] == 1 and (is_numbered or name.lower() in _SETTINGS)
        if is_unlike and row[label].endswith(":"):
            raise InputError(
                f"line {line}: {quoted(row[label])} may begin a remark or a worker's row; "
                f"put # before it, or give --label-column {table.indent + label + 1}"
            )


def _refuse_numbers_of_workers(table: Table) -> None:
    """Worker i often begins with task i, but then hardly does it twice."""
    for line, (first, *rest) in zip(table.lines, table.rows, strict=True):
        if first in rest and table.rows[0][0] == "1":
            raise InputError(
                f"the first column counts up, and line {line} has its {first} again, so it may be "
                f"labels or tasks; give --label-column {table.indent + 1} or --label-column none"
            )


def _refuse_a_listing(table: Table, labels: list[int], columns: list[int]) -> None:
    """A row for each entry, as (row, column, value), must not pass for a row for each worker."""
    _refuse_repeated_labels(table, labels, columns)
    if not 2 <= len(columns) <= 4:
        return
    is_listing = any(_COLUMN_NUMBERS.fullmatch(table.name(column)) for column in columns)
    if table.header is None and table.width == 3 and len(table.rows) > 3:
        rows, parts = (whole_numbers(table.column(column)) or [-1] for column in (0, 1))
        are_places = all(
            min(line) in (0, 1) and 1 < max(line) == min(line) + len(set(line)) - 1
            for line in (rows, parts)
        )
        is_listing = (
            are_places
            and len(set(zip(rows, parts, strict=True))) == len(rows) > len(set(rows))
            and (rows == sorted(rows) or parts == sorted(parts))
        )
    if is_listing:
        raise InputError(
            "this looks like a listing of a sparse matrix (row, column, value), which gcverify "
            "does not read; save the whole matrix, or if each row is a worker, "
            "give --label-column none"
        )


def _refuse_repeated_labels(table: Table, labels: list[int], columns: list[int]) -> None:
    names = list(zip(*map(table.column, labels), strict=True))
    is_named = any(map(table.name, labels))
    is_suspect = not is_named or len(columns) <= 2 or whole_numbers(chain(*names)) is not None
    seen: set[Line] = set()
    for line, name in zip(table.lines, names, strict=False):
        if name in seen and any(name) and is_suspect:
            raise InputError(
                f"line {line}: the label {quoted(' '.join(name))} repeats, as in a listing of a "
                "sparse matrix, which gcverify does not read; save a row for each worker, or if "
                f"each row is one, give --label-column {table.indent + labels[0] + 1}"
            )
        seen.add(name)
