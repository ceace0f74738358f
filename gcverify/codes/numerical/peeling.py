"""Sets of replies that decode one part at a time, as those of a cyclic code do after a run is lost.

A part with one undetermined holder fixes that holder's coefficient. So the cost is that of reading
the matrix, where a general solution in high precision would take minutes.
"""

from collections.abc import Iterable
from itertools import compress

from flint import acb, ctx

from gcverify.codes.numerical.balls import values_in_balls
from gcverify.codes.table import Table
from gcverify.core.budget import Budget

_MAX_PRECISION = 2**14
_LARGEST_FACTOR = 1e300


def factor_after_a_run(table: Table, budget: Budget) -> float | None:
    """The amplification when all but the first, or the last, of one part's holders straggle."""
    workers = range(len(table.grid))
    holders = min(
        (list(compress(workers, column)) for column in zip(*table.grid, strict=True)),
        key=lambda own: (len(own), own[-1] - own[0]),
    )
    factors = (
        peeled_factor(table, {*workers} - {*lost}, budget) for lost in (holders[1:], holders[:-1])
    )
    return max(filter(None, factors), default=None)


def peeled_factor(table: Table, replied: Iterable[int], budget: Budget) -> float | None:
    """None unless the replies decode, and every coefficient is forced in turn."""
    columns: list[dict[int, int]] = [{} for _ in table.grid[0]]
    parts_of = {w: list(compress(range(len(columns)), table.grid[w])) for w in replied}
    for worker, parts in parts_of.items():
        for part in parts:
            columns[part][worker] = table.grid[worker][part]
    unknown, steps = [set(column) for column in columns], []
    ready = [part for part, own in enumerate(unknown) if len(own) == 1]
    for part in ready:
        if unknown[part]:
            steps.append((part, worker := unknown[part].pop()))
            for other in parts_of[worker]:
                unknown[other].discard(worker)
                ready += [other] * (len(unknown[other]) == 1)
    precision = 256
    while precision <= _MAX_PRECISION and not any(unknown):
        with ctx.workprec(precision):
            values, weights = values_in_balls(table), dict[int, acb]()
            for part, worker in budget.polling(steps):
                known = (weights[w] * values[i] for w, i in columns[part].items() if w != worker)
                weights[worker] = (1 - sum(known, acb(0))) / values[columns[part][worker]]
            terms = [[weights[w] * values[i] for w, i in own.items()] for own in columns]
            totals = [sum(own, acb(0)) for own in terms]
            if not all(total.contains(1) for total in totals):
                return None
            if all(total.rad() < 1e-20 for total in totals):
                return min(max(float(sum(map(abs, own))) for own in terms), _LARGEST_FACTOR)
        precision *= 4
    return None
