"""Decoding coefficients in ball arithmetic, which no ill-conditioning defeats."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from flint import acb, acb_mat, acb_poly, ctx, fmpq

from gcverify.codes.table import Table
from gcverify.core.budget import Budget


def values_in_balls(table: Table) -> list[acb]:
    """At the working precision."""
    root = acb(fmpq(2, table.field.order)).exp_pi_i()
    return [acb_poly(value)(root) for value in table.values]


def weights_in_balls(
    table: Table, sets: Iterable[Sequence[int]], budget: Budget
) -> Iterator[list[float]]:
    """|λ| for each minimal set, from the normal equations, with as many digits as it takes."""

    @cache
    def rows_at(precision: int) -> list[list[acb]]:
        values = values_in_balls(table)
        return [[values[index] for index in row] for row in table.grid]

    def solved(replied: Sequence[int]) -> list[float]:
        precision = 128
        while True:
            budget.poll()
            with ctx.workprec(precision), suppress(ZeroDivisionError):
                rows = acb_mat([rows_at(precision)[row] for row in replied])
                conjugate, ones = rows.conjugate(), acb_mat([[1]] * rows.ncols())
                weights = (conjugate * rows.transpose()).solve(conjugate * ones).entries()
                if all(weight.rel_accuracy_bits() >= 40 for weight in weights):
                    return [float(abs(weight)) for weight in weights]
            precision *= 2

    return map(solved, sets)
