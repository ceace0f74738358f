"""Exact Gaussian elimination on sparse rows over a cyclotomic field.

Published codes are banded. Eliminating forwards with the sparsest pivot row, and substituting
back only at the end, keeps them so: the work on a cyclic code grows as n·s², not n³.
"""

from collections.abc import Iterable, Sequence

from gcverify.algebra.field import ONE, ZERO, Element, Field, SparseRow
from gcverify.core.budget import Budget


def scaled(field: Field, row: SparseRow, factor: Element) -> SparseRow:
    return {column: field.multiply(value, factor) for column, value in row.items()}


def subtract_multiple(field: Field, row: SparseRow, factor: Element, other: SparseRow) -> None:
    """row -= factor · other, in place."""
    modulus = field.modulus
    for column, value in other.items():
        if difference := (row.get(column, ZERO) - factor * value) % modulus:
            row[column] = difference
        else:
            row.pop(column, None)


def transposed(rows: Iterable[SparseRow], width: int) -> list[SparseRow]:
    columns: list[SparseRow] = [{} for _ in range(width)]
    for index, row in enumerate(rows):
        for column, value in row.items():
            columns[column][index] = value
    return columns


def reduce_rows(
    field: Field, rows: Sequence[SparseRow], unknowns: int, budget: Budget
) -> tuple[dict[int, SparseRow], list[SparseRow]]:
    """The reduced row echelon form, with pivots only in the first `unknowns` columns.

    Returns the pivot rows by their column, ascending and without their leading 1, and the other
    non-zero rows, which have entries only in the later columns. `rows` is left as it was.
    """
    waiting = [dict(row) for row in rows]
    pivots: dict[int, SparseRow] = {}
    for column in range(unknowns):
        holders = [row for row in waiting if column in row]
        if not holders:
            continue
        sparsest = min(holders, key=len)
        waiting = [row for row in waiting if row and row is not sparsest]
        inverse = field.inverse(sparsest.pop(column), budget)
        pivots[column] = scaled(field, sparsest, inverse)
        for row in holders:
            budget.poll(column / unknowns)
            if row is not sparsest:
                subtract_multiple(field, row, row.pop(column), pivots[column])
    for row in reversed(pivots.values()):
        for column in [column for column in row if column in pivots]:
            budget.poll()
            subtract_multiple(field, row, row.pop(column), pivots[column])
    return pivots, [row for row in waiting if row]


def solve(
    field: Field, equations: Sequence[SparseRow], unknowns: int, budget: Budget
) -> SparseRow | None:
    """One solution, or None. Each equation has its right-hand side in column `unknowns`."""
    pivots, contradictions = reduce_rows(field, equations, unknowns, budget)
    if contradictions:
        return None
    return {column: row[unknowns] for column, row in pivots.items() if unknowns in row}


def all_ones(width: int) -> SparseRow:
    return dict.fromkeys(range(width), ONE)
