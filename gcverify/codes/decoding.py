"""Decoding one set of replies, with a witness for either answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from gcverify.algebra.elimination import all_ones, solve, transposed
from gcverify.algebra.field import ONE, SparseRow
from gcverify.algebra.number import Cyclotomic
from gcverify.budget import Budget, ProgressCallback
from gcverify.codes.code import GradientCode, Table, table_of
from gcverify.errors import InputError, Undecided, require_integer

Verdict = Literal["holds", "refuted", "undecided"]


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """The exact answer for one set of replies.

    If they decode, `coefficients` has one number per worker, zero for those that did not reply,
    and the rows weighted by them add up to all ones. If not, `witness` has one number per part:
    a gradient that sums to 1 although every reply to it is 0. `reason` says why neither was found.
    """

    verdict: Verdict
    replied: tuple[int, ...]
    coefficients: tuple[Cyclotomic, ...] | None = None
    witness: tuple[Cyclotomic, ...] | None = None
    reason: str | None = None


def decode(
    code: GradientCode,
    replied: Iterable[int],
    *,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> Decoding:
    """Find how the replies of the workers in `replied`, counted from 0, give the full gradient.

    Where they suffice in several ways, the answer uses a minimal decodable set among them.

    >>> code = GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]])
    >>> [str(number) for number in decode(code, [0, 1]).coefficients]
    ['2', '-1', '0']
    """
    table = table_of(code)
    workers = tuple(sorted(require_integer("a worker", w, 0, code.workers - 1) for w in replied))
    if len(set(workers)) < len(workers):
        raise InputError("a worker is named twice among the replies")
    budget = Budget(time_limit, progress)
    budget.stage = "solving exactly"
    try:
        coefficients = find_coefficients(table, workers, budget)
        if coefficients is None:
            witness = find_witness(table, workers, budget)
            return Decoding(verdict="refuted", replied=workers, witness=witness)
    except Undecided as stop:
        return Decoding(verdict="undecided", replied=workers, reason=str(stop))
    return Decoding(verdict="holds", replied=workers, coefficients=coefficients)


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
