"""Takes the header and the column of labels off a text table of a code or a task order."""

import re
from collections.abc import Sequence

from gcverify.algebra.grammar import looks_like_entry
from gcverify.core.errors import InputError, quoted
from gcverify.formats.text.tables import TextTable, counts_up, parse_table, without_columns

_INDEX_NAME = re.compile(
    r"(worker|node|machine|server|rank|row|index|idx|id|no\.?|#|unnamed: 0|)s?"
    r"([ _]?(id|no|number|index))?|workers? ?[\\/].+",
)
_ABRIDGED = re.compile(r"(?m)^ *(1\.0e[+-][0-9]+ \*|Columns [0-9]+ through [0-9]+) *$")
_LABEL_WITH_COLON = re.compile(r"(?m)^ *(?:[A-Za-z]+[ _]?)?[0-9]+:(?=[0-9,; \t]+$)")
_IN_PARENTHESES = re.compile(r"\([0-9][0-9.,]*\)")
_NOT_FINITE = re.compile(r"[+-]?(nan|inf(inity)?)|#[a-z/0]+[!?]?")


def matrix_rows(text: str) -> list[list[str]]:
    if _ABRIDGED.search(text):
        raise InputError("this is MATLAB's abridged display; use save, writematrix or mat2str")
    table = parse_table(text, _is_entry, expressions=True)
    for row in table.rows:
        for cell in filter(_IN_PARENTHESES.fullmatch, row.cells):
            raise InputError(
                f"line {row.line}: {quoted(cell)} may be a spreadsheet's way to write a negative "
                "number; write its sign, without the parentheses"
            )
    first, *below = (row.cells for row in table.rows)
    is_named = len(first) > 2 and not _is_entry(first[0]) and counts_up(first[1:])
    if (
        table.header is None
        and below
        and (is_named or _numbers_them(first, below, "the first row"))
    ):
        table = TextTable(first, table.rows[1:])
    rows = [row.cells for row in without_columns(table, _INDEX_NAME.fullmatch, _is_entry).rows]
    firsts, *others = zip(*rows, strict=True)
    if (
        others
        and len(rows[0]) == len(first)
        and (_are_names(firsts) or _numbers_them(firsts, others, "the first column"))
    ):
        return [row[1:] for row in rows]
    return rows


def order_rows(text: str) -> list[list[str]]:
    """Orders often begin 1, 2, 3 both across and down, so bare numbers are labels only from 0."""
    table = parse_table(_LABEL_WITH_COLON.sub("", text), _is_entry, ragged=True)
    first, *below = (row.cells for row in table.rows)
    is_named = len(first) > 1 and _INDEX_NAME.fullmatch(first[0].lower()) and counts_up(first[1:])
    is_numbered = _counts_from_zero(first, [row[1:] for row in below]) or _are_short_for_workers(
        first
    )
    if table.header is None and below and (is_named or is_numbered):
        table = TextTable(first, table.rows[1:])
    rows = [row.cells for row in without_columns(table, _INDEX_NAME.fullmatch, _is_entry).rows]
    firsts, others = [row[0] for row in rows], [row[1:] for row in rows]
    return others if _are_names(firsts) or _counts_from_zero(firsts, others) else rows


def _counts_from_zero(cells: list[str], others: list[list[str]]) -> bool:
    """Tasks count from 1, so a 0 that is the only one begins a line of labels."""
    is_only_zero = cells[0] == "0" and not any("0" in line for line in others)
    return len(cells) > 1 and is_only_zero and counts_up(cells)


def _is_entry(cell: str) -> bool:
    return looks_like_entry(cell) or _NOT_FINITE.fullmatch(cell.lower()) is not None


def _are_short_for_workers(cells: Sequence[str]) -> bool:
    """w1, w2, w3 name workers, although each is also a root of unity."""
    return len(cells) > 1 and all(c[:1] == "w" for c in cells) and counts_up([c[1:] for c in cells])


def _are_names(cells: Sequence[str]) -> bool:
    are_words = all(re.match(r"[^\W\d]", cell) and not _is_entry(cell) for cell in cells)
    is_named_like_workers = len(set(cells)) == len(cells) > 1 and not any("(" in c for c in cells)
    return (are_words and is_named_like_workers) or _are_short_for_workers(cells)


def _numbers_them(cells: Sequence[str], others: Sequence[Sequence[str]], place: str) -> bool:
    """Whether a line such as 0, 1, 2 only numbers the others. Where it may or may not, refuse."""
    if _are_short_for_workers(cells) or (cells[0] == "" and _are_short_for_workers(cells[1:])):
        return True
    if len(cells) < 2 or not counts_up(cells):
        return False
    if len(cells) > 2 and all(re.search(r"[.,]", cell) for line in others for cell in line):
        return True
    if len(cells) >= (3 if len(others) == len(cells) else 5) and len(others) > 1:
        raise InputError(
            f"{place} counts {', '.join(cells[:3])}, ..., so it may be labels or entries; "
            "delete it if it is labels, and otherwise put the whole table between [ and ]"
        )
    return False
