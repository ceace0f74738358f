"""Coefficients and witnesses for generic values, as rational functions of the parameters."""

from collections.abc import Sequence

from gcverify.algebra.symbolic.fraction import RationalFunction, combined
from gcverify.codes.parametric.family import Family
from gcverify.core.budget import Budget

Functions = tuple[RationalFunction, ...]


def generic_coefficients(
    family: Family, replied: Sequence[int], budget: Budget
) -> Functions | None:
    """λ, supported on `replied`, with λE = 1."""
    zero, one = _zero_and_one(family)
    parts = range(len(family.rows[0]))
    solution = _solve([[*(family.rows[w][j] for w in replied), one] for j in parts], zero, budget)
    if solution is None:
        return None
    by_worker = dict(zip(replied, solution, strict=True))
    return tuple(by_worker.get(worker, zero) for worker in range(len(family.rows)))


def generic_witness(family: Family, replied: Sequence[int], budget: Budget) -> Functions:
    """x with sum(x) = 1 that every row in `replied` sends to 0. Those rows must not decode."""
    zero, one = _zero_and_one(family)
    parts = range(len(family.rows[0]))
    for part in parts:
        if not any(family.rows[worker][part] for worker in replied):
            return tuple(one if other == part else zero for other in parts)
    equations = [*([*family.rows[worker], zero] for worker in replied), [one] * (len(parts) + 1)]
    witness = _solve(equations, zero, budget)
    if witness is None:
        raise AssertionError("a set that was found not to decode has no witness")
    return witness


def _zero_and_one(family: Family) -> Functions:
    ring = family.ring
    return tuple(RationalFunction(ring, value, ring.one) for value in (ring.zero, ring.one))


def _solve(
    waiting: list[list[RationalFunction]], zero: RationalFunction, budget: Budget
) -> Functions | None:
    """One solution, or None. Each equation ends with its right-hand side, and is used up."""

    def less(value: RationalFunction, a: RationalFunction, b: RationalFunction) -> RationalFunction:
        budget.poll()
        return combined("-", value, combined("*", a, b, budget), budget) if a and b else value

    unknowns = len(waiting[0]) - 1
    pivots = {}
    for column in range(unknowns):
        if holders := [row for row in waiting if row[column]]:
            shortest = min(holders, key=lambda row: sum(len(value.numerator) for value in row))
            waiting = [row for row in waiting if row is not shortest]
            pivots[column] = pivot = [combined("/", v, shortest[column], budget) for v in shortest]
            for row in waiting:
                row[:] = [less(v, row[column], p) for v, p in zip(row, pivot, strict=True)]
    if any(row[unknowns] for row in waiting):
        return None
    solution = [zero] * unknowns
    for column, row in reversed(pivots.items()):
        solution[column] = row[unknowns]
        for later in range(column + 1, unknowns):
            solution[column] = less(solution[column], row[later], solution[later])
    return tuple(solution)
