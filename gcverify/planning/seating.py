"""Which worker should have which row of a code?"""

import numpy as np

from gcverify.codes.code import GradientCode, rearranged, table_of
from gcverify.core.budget import Budget
from gcverify.delay.distributions import Floats
from gcverify.delay.rounds import CodeRounds
from gcverify.planning.cluster import Cluster

_ROUNDS_OF_A_GLANCE = 512
_ROUNDS_OF_THE_FINAL = 4096
_MAX_SWAPS = 400


def seated(
    code: GradientCode,
    rounds: CodeRounds,
    cluster: Cluster,
    operations: float,
    generator: np.random.Generator,
    budget: Budget,
) -> GradientCode:
    """`code` with its rows rearranged for the shortest wait found. Row i is then worker i's."""

    def wait(worker_of_row: list[int], times: Floats) -> float:
        budget.poll()
        return float(rounds.play(times[worker_of_row])[0].mean())

    n, kinds, grid = code.workers, cluster.times.kinds, table_of(code).grid
    few = cluster.times.draw(generator, _ROUNDS_OF_A_GLANCE)
    fastest_first = np.argsort(-cluster.speeds, kind="stable").tolist()
    starts = [list(range(n)), _dealt(code, fastest_first, cluster.speeds), fastest_first]
    least, start = min((wait(row, few), row) for row in starts)
    climbed = start
    swaps = min(_MAX_SWAPS, 2 * n * n, int(operations / rounds.operations / _ROUNDS_OF_A_GLANCE))
    for one, other in generator.integers(n, size=(swaps, 2)).tolist():
        if kinds[climbed[one]] != kinds[climbed[other]] and grid[one] != grid[other]:
            swapped = list(climbed)
            swapped[one], swapped[other] = climbed[other], climbed[one]
            if (mean := wait(swapped, few)) < least:
                least, climbed = mean, swapped
    if climbed != start:  # The climb may have fitted only the noise of its few rounds.
        fresh = cluster.times.draw(generator, _ROUNDS_OF_THE_FINAL)
        start = min(start, climbed, key=lambda row: wait(row, fresh))
    return rearranged(code, [grid[row] for row in np.argsort(start)], code.stragglers)


def _dealt(code: GradientCode, fastest_first: list[int], speeds: Floats) -> list[int]:
    """Each worker in turn takes the free row whose parts are served worst so far."""
    held = (np.array(table_of(code).grid) != 0).astype(np.float64)
    service, taken = np.zeros(code.parts), np.zeros(code.workers)
    worker_of_row = [0] * code.workers
    for worker in fastest_first:
        row = int(np.argmin(held @ service + taken))
        worker_of_row[row], taken[row] = worker, np.inf
        service += held[row] * speeds[worker]
    return worker_of_row
