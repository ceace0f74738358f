"""Rows and columns that only sum the others up. Their values must bear their names out."""

import math
import re
import statistics
from collections.abc import Callable
from decimal import Decimal

from gcverify.core.errors import InputError, quoted
from gcverify.formats.text.table import NUMBER, Line, Subject, Table, in_lines

_Statistic = Callable[[list[float]], float]
_SUMMARIES: dict[str, tuple[_Statistic, ...]] = {
    "total|totals|sum|grand total|subtotal": (math.fsum,),
    "mean|average|avg": (statistics.fmean,),
    "median": (statistics.median,),
    "min|minimum": (min,),
    "max|maximum": (max,),
    "std|stdev|stddev": (statistics.pstdev, lambda v: statistics.stdev(v) if v[1:] else 0),
}
SUMMARY = re.compile(rf"({'|'.join(_SUMMARIES)})(?:[ _]?(?:time|[(\[].*[)\]]|[mu]?s|secs?))*:?")
COULD_NAME_A_WORKER = ("max", "min")


def drop_totals(
    table: Table, subject: Subject, chosen: list[int] | None, given: int | None = None
) -> None:
    """Drop the last rows if they are named as summaries and are that. Labels may be `given`."""
    label = given or 0
    count = len(table.rows)
    while count > 1 and SUMMARY.fullmatch(table.rows[count - 1][label].lower()):
        count -= 1
    names = {row[label] for row in table.rows[:count]}
    for index in reversed(range(count, len(table.rows))):
        row, line = table.rows[index], table.lines[index]
        if row[label] in names:
            continue
        columns = [
            c for c in chosen or range(table.width) if c != label and subject.is_number(row[c])
        ]
        lines = ((row[c], [above[c] for above in table.rows[:count]]) for c in columns)
        is_total = all(_summarises(row[label], *pair) for pair in lines)
        may_be_worker = row[label].lower() in COULD_NAME_A_WORKER
        if may_be_worker and (subject.is_ragged or (subject.expressions and given is not None)):
            continue
        # Rows of a code often repeat, so a worker may well equal the largest of the others.
        if may_be_worker and is_total and subject.expressions:
            raise InputError(
                f"line {line}: {quoted(row[label])} may be a worker or a summary of the rows "
                "above; remove it, or give --label-column if it is a worker"
            )
        if is_total:
            table.skipped += in_lines(f"the row {quoted(row[label])}", [line])
            del table.rows[index], table.lines[index]
        elif not may_be_worker:
            raise InputError(
                f"line {line}: {quoted(row[label])} is not a summary of the rows above; "
                "remove it, or rename it if it is data"
            )


def without_total_columns(table: Table, columns: list[int]) -> list[int]:
    named = [column for column in columns if SUMMARY.fullmatch(table.name(column))]
    others, totals = sorted({*columns} - {*named}), []
    for column in named:
        name = table.name(column)
        if len(others) > 1 and all(
            _summarises(name, row[column], [row[c] for c in others]) for row in table.rows
        ):
            totals.append(column)
        elif others and name not in COULD_NAME_A_WORKER:
            raise InputError(
                f"{table.place(column)} is named as a summary, but is not that of the other "
                "columns; choose the columns of data with --columns"
            )
    table.skipped += [f"the summary in {table.place(column)}" for column in totals]
    return sorted({*columns} - {*totals})


def refuse_unlabelled_total(table: Table, label: int, columns: list[int]) -> None:
    *above, last = table.rows
    if last[label] or len(above) < 2 or not all(row[label] for row in above):
        return
    for name in ("total", "mean"):
        if all(_summarises(name, last[c], [row[c] for row in above]) for c in columns):
            raise InputError(
                f"line {table.lines[-1]} has no label, and is the {name} of the rows above; "
                f"label it as {name}, or as the others are if it is data"
            )


def _summarises(name: str, cell: str, cells: Line) -> bool:
    """Whether `cell` is the statistic `name` of the others, to the digits that it shows."""
    total, values = _real(cell), [value for value in map(_real, cells) if value is not None]
    if total is None or not values:
        return not cell and not values
    word = SUMMARY.sub(r"\1", name.lower())
    exponent = Decimal(cell).as_tuple().exponent if NUMBER.fullmatch(cell) else -9
    slack = 0.501 * 10.0 ** min(0, int(exponent)) + 1e-3 * abs(total) * ("." in cell)
    [functions] = (each for names, each in _SUMMARIES.items() if word in names.split("|"))
    return any(abs(function(values) - total) <= slack for function in functions)


def _real(cell: str) -> float | None:
    top, _, bottom = cell.partition("/")
    if not (NUMBER.fullmatch(top) and NUMBER.fullmatch(bottom or "1") and float(bottom or 1)):
        return None
    value = float(top) / float(bottom or 1)
    return value if abs(value) < 1e150 else None
