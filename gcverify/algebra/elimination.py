"""Exact Gaussian elimination on sparse rows over a cyclotomic field.

Published codes are banded. Eliminating forwards with the sparsest pivot row, and substituting
back only at the end, keeps them so: the work on a cyclic code grows as n·s², not n³. Where
a rational matrix fills in all the same, FLINT's dense elimination takes over.
"""

import math
from collections.abc import Iterable, Sequence

from flint import fmpq_poly, fmpz, fmpz_mat, nmod_mat

from gcverify.algebra.field import ONE, ZERO, Element, Field, SparseRow
from gcverify.core.budget import Budget

_Reduced = tuple[dict[int, SparseRow], list[SparseRow]]
# Costs are counted in sparse updates of one entry, which take a few microseconds each.
_UPDATES_ALWAYS_SPARSE = 2_000
_MAX_DENSE_COST = 1_000_000
"""FLINT cannot be interrupted, so it gets only what it should finish in a few seconds."""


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


def reduce_rows(field: Field, rows: Sequence[SparseRow], unknowns: int, budget: Budget) -> _Reduced:
    """The reduced row echelon form, with pivots only in the first `unknowns` columns.

    Returns the pivot rows by their column, ascending and without their leading 1, and the other
    non-zero rows, which have entries only in the later columns. `rows` is left as it was.
    """
    waiting = [dict(row) for row in rows]
    pivots: dict[int, SparseRow] = {}
    is_rational = field.degree == 1 and not field.characteristic
    updates, dense = 0, None
    for column in range(unknowns):
        if is_rational and updates > _UPDATES_ALWAYS_SPARSE + len(rows) * unknowns // 8:
            dense = dense or _DenseRows(rows)
            if dense.cost <= min(4 * updates, _MAX_DENSE_COST):
                return dense.reduced(unknowns)
        holders = [row for row in waiting if column in row]
        if not holders:
            continue
        sparsest = min(holders, key=len)
        waiting = [row for row in waiting if row and row is not sparsest]
        inverse = field.inverse(sparsest.pop(column), budget)
        pivots[column] = scaled(field, sparsest, inverse)
        updates += len(holders) * len(sparsest)
        for row in holders:
            budget.poll(column / unknowns)
            if row is not sparsest:
                subtract_multiple(field, row, row.pop(column), pivots[column])
    for row in reversed(pivots.values()):
        for column in [column for column in row if column in pivots]:
            budget.poll()
            subtract_multiple(field, row, row.pop(column), pivots[column])
    return pivots, [row for row in waiting if row]


class _DenseRows:
    """Rational rows as an integer matrix, and a rough cost of reducing it by p-adic lifting."""

    def __init__(self, rows: Sequence[SparseRow]) -> None:
        width = 1 + max(max(row, default=0) for row in rows)
        self.cost = math.inf
        if len(rows) * width * min(len(rows), width) > 10_000 * _MAX_DENSE_COST:
            return
        self._matrix, bits = fmpz_mat(len(rows), width), 1
        for index, row in enumerate(rows):
            denominator = fmpz(1)
            for value in row.values():
                denominator = denominator.lcm(value.denom())
            for column, value in row.items():
                self._matrix[index, column] = entry = value[0].p * (denominator // value.denom())
                bits = max(bits, entry.bit_length())
        rank = nmod_mat(self._matrix, 2**31 - 1).rank()
        entries, length = rank * max(1, width - rank), rank * (bits + 3)
        self.cost = entries * (1 + length * (rank * (1 + bits / 64) + length / 64) / 10_000)

    def reduced(self, unknowns: int) -> _Reduced:
        echelon, denominator, rank = self._matrix.rref()
        pivots, others = {}, []
        for entries in echelon.tolist()[:rank]:
            row = {c: fmpq_poly([entry], denominator) for c, entry in enumerate(entries) if entry}
            if (column := min(row)) < unknowns:
                del row[column]
                pivots[column] = row
            else:
                others.append(row)
        return pivots, others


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
