"""The exact proof for one set of replies: coefficients that decode, or a witness that none do."""

from collections.abc import Sequence

from gcverify.algebra.elimination import all_ones, solve, transposed
from gcverify.algebra.field import ONE, SparseRow
from gcverify.algebra.number import Cyclotomic
from gcverify.codes.table import Table
from gcverify.core.budget import Budget


def find_coefficients(
    table: Table, replied: Sequence[int], budget: Budget
) -> tuple[Cyclotomic, ...] | None:
    """λ, supported on `replied`, with λE = 1."""
    parts = len(table.grid[0])
    workers = _distinct(table, replied)
    equations = transposed([*map(table.sparse_row, workers), all_ones(parts)], parts)
    solution = solve(table.field, equations, len(workers), budget)
    if solution is None:
        return None
    return table.numbers({workers[i]: value for i, value in solution.items()}, len(table.grid))


def find_witness(table: Table, replied: Sequence[int], budget: Budget) -> tuple[Cyclotomic, ...]:
    """x with sum(x) = 1 that every row in `replied` sends to 0. Those rows must not decode."""
    parts = len(table.grid[0])
    rows = [table.sparse_row(worker) for worker in _distinct(table, replied)]
    unheld = set(range(parts)).difference(*rows)
    solution: SparseRow | None = (
        {min(unheld): ONE}
        if unheld
        else solve(table.field, [*rows, all_ones(parts + 1)], parts, budget)
    )
    if solution is None:
        raise AssertionError("a set that was found not to decode has no witness")
    return table.numbers(solution, parts)


def _distinct(table: Table, workers: Sequence[int]) -> list[int]:
    """The first of `workers` to hold each row."""
    first: dict[tuple[int, ...], int] = {}
    for worker in workers:
        first.setdefault(table.grid[worker], worker)
    return list(first.values())
