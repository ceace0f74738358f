"""Takes the header and the column of labels off a text table of a code or a task order."""

import re
from collections.abc import Sequence

from gcverify.algebra.grammar import looks_like_entry
from gcverify.errors import InputError
from gcverify.formats.tables import counts_up, parse_table

_INDEX_NAME = re.compile(
    r"(worker|node|machine|server|rank|row|index|idx|id|no\.?|#|unnamed: 0|)s?"
    r"([ _]?(id|no|number|index))?|.+[\\/].+",
)
_ABRIDGED = re.compile(r"(?m)^ *(1\.0e[+-][0-9]+ \*|Columns [0-9]+ through [0-9]+) *$")
_LABEL_WITH_COLON = re.compile(r"(?m)^ *(?:[A-Za-z]+[ _]?)?[0-9]+:(?=[0-9,; \t]+$)")
_NOT_FINITE = re.compile(r"[+-]?(nan|inf(inity)?)|#[a-z/0]+[!?]?")


def matrix_rows(text: str) -> list[list[str]]:
    if re.search(_ABRIDGED, text):
        raise InputError("this is MATLAB's abridged display; use save, writematrix or mat2str")
    header, rows = _table(text, ragged=False)
    if header is None and len(rows) > 1:
        corner, *rest = rows[0]
        if (len(rest) > 1 and not _is_entry(corner) and counts_up(rest)) or _numbers_them(
            rows[0], rows[1:], "the first row"
        ):
            header, *rows = rows
    firsts, others = [row[0] for row in rows], [row[1:] for row in rows]
    if others[0] and (
        _names_them(header, firsts)
        or _numbers_them(firsts, list(zip(*others, strict=True)), "the first column")
    ):
        return others
    return rows


def order_rows(text: str) -> list[list[str]]:
    """Orders often begin 1, 2, 3 both across and down, so bare numbers are labels only from 0."""
    header, rows = _table(_LABEL_WITH_COLON.sub("", text), ragged=True)
    corner, *rest = rows[0]
    if header is None and len(rows) > 1:
        is_named = _INDEX_NAME.fullmatch(corner.lower()) and rest and counts_up(rest)
        is_from_zero = (
            corner == "0" and counts_up(rows[0]) and not any("0" in row[1:] for row in rows[1:])
        )
        if is_named or is_from_zero:
            header, *rows = rows
    firsts = [row[0] for row in rows]
    from_zero = firsts[0] == "0" and counts_up(firsts) and not any("0" in row[1:] for row in rows)
    if _names_them(header, firsts) or (from_zero and len(rows) > 1):
        rows = [row[1:] for row in rows]
    return rows


def _table(text: str, *, ragged: bool) -> tuple[list[str] | None, list[list[str]]]:
    table = parse_table(text, _is_entry, ragged=ragged, expressions=not ragged)
    return table.header, [row.cells for row in table.rows]


def _is_entry(cell: str) -> bool:
    return looks_like_entry(cell) or _NOT_FINITE.fullmatch(cell.lower()) is not None


def _are_short_for_workers(cells: Sequence[str]) -> bool:
    """w1, w2, w3 name workers, although each is also a root of unity."""
    return len(cells) > 1 and all(c[:1] == "w" for c in cells) and counts_up([c[1:] for c in cells])


def _names_them(header: list[str] | None, firsts: list[str]) -> bool:
    if header is not None and _INDEX_NAME.fullmatch(header[0].lower()):
        return len(set(firsts)) == len(firsts)
    are_words = len(firsts) > 1 and all(cell and not _is_entry(cell) for cell in firsts)
    return are_words or _are_short_for_workers(firsts)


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
