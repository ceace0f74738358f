"""Lists the supports up to relabelling, a column at a time, with the evidence for each step."""

from collections.abc import Iterator

import numpy as np

from gcverify.certificates.seeds import LETTERS, MAX_WORKERS
from gcverify.certificates.seeds.branching import Refuter
from gcverify.certificates.seeds.counting import SupportCount, alike_workers, splits
from gcverify.certificates.seeds.families import Costs, with_subsets
from gcverify.core.bitsets import mask_of, positions_in
from gcverify.core.budget import Budget
from gcverify.search.seeds.bound_kernel import relabel

Columns = tuple[int, ...]


def records(costs: Costs, budget: Budget) -> Iterator[dict[str, object]]:
    """The certificate's "supports", in order."""
    workers = costs.workers
    if costs.of_family(with_subsets([])) > costs.limit:
        yield {"columns": [], "refutation": [[]]}
        return
    count = SupportCount(workers, costs.zeros, budget)
    level: list[Columns] = [()]
    for length in range(1, workers + 1):
        budget.stage = f"listing supports: column {length} of {workers}"
        following: set[Columns] = set()
        for columns in budget.polling(level):
            yield _extension(columns, costs, count, following)
        level = sorted(following)
    budget.stage = f"refuting {len(level):,} supports"
    refuter = Refuter(costs, budget) if level else None
    for columns in budget.polling(level):
        assert refuter is not None
        yield {"columns": columns, "refutation": refuter.refutation(columns)}


def _extension(
    columns: Columns, costs: Costs, count: SupportCount, following: set[Columns]
) -> dict[str, object]:
    """Also adds to `following` the longer beginnings that their cost does not rule out."""
    left = count.zeros_left(columns)
    _, worker = min((zeros, worker) for worker, zeros in enumerate(left) if zeros)
    classes = map(positions_in, alike_workers(costs.workers, columns, 1 << worker))
    free = [each for each in classes if left[each[0]] and each != [worker]]
    prefixes = [[mask_of(each[:size]) for size in range(len(each) + 1)] for each in free]
    undecodable = with_subsets(columns)
    entries: list[object] = []
    for taken in splits(costs.zeros - 1, tuple(map(len, free))):
        column = sum(map(list.__getitem__, prefixes, taken), 1 << worker)
        after = tuple([zeros - (column >> at & 1) for at, zeros in enumerate(left)])
        if not count.completions(after):
            continue
        if costs.rule_out(undecodable, column, after):
            entries.append(column)
        else:
            relabelled, word = _relabelled((*columns, column), costs.workers)
            following.add(relabelled)
            entries.append([column, word])
    return {"columns": columns, "worker": worker + 1, "next": entries}


def _relabelled(columns: Columns, workers: int) -> tuple[Columns, str]:
    scratch = np.zeros((4, MAX_WORKERS), np.int64)
    relabel(np.array(columns), workers, scratch)
    result, colours = scratch[:2].tolist()
    # The kernel names the workers in the order of their colours.
    order = sorted(range(workers), key=colours.__getitem__)
    word = "".join([LETTERS[order.index(worker)] for worker in range(workers)])
    return tuple(sorted(result[: len(columns)])), word
