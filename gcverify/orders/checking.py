"""`check_order`: the loads of a task order, its coverage, and the stragglers that it tolerates."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from gcverify.codes.code import valid_claim
from gcverify.codes.evidence import Verdict
from gcverify.codes.racks import Racks, valid_racks
from gcverify.core.bitsets import positions_in
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import Undecided
from gcverify.core.notebook import Displayed
from gcverify.orders.coverage import Coverage, Outcome, State
from gcverify.orders.order import TaskOrder, holders_of_tasks

_MAX_STATES = 3_000_000


@dataclass(frozen=True, kw_only=True)
class OrderCheckResult(Displayed):
    """What `check_order` proved, exactly. Workers and tasks count from 0.

    Attributes:
        order: The order that was checked.
        verdict: "holds", "refuted" or "undecided".
        loads: The length of each worker's list.
        coverage: The number of workers that hold each task.
        claimed_stragglers: The claim that was tested, if there was one.
        stragglers: The most workers that may never reply. None if that is unknown, or if the
            target is out of reach.
        stragglers_at_least: A proved lower bound on `stragglers`.
        stragglers_at_most: A proved upper bound on `stragglers`.
        fatal_stragglers: The fewest workers known whose loss puts the target out of reach, or
            those of the `fatal_rack`.
        lost_tasks: The tasks that no other worker holds.
        reason: Why `stragglers` is not known exactly. None if it is.
        racks: The names of the racks whose loss the verdict covers.
        fatal_rack: One whose loss puts the target out of reach, if there is any.

    >>> check_order(TaskOrder([[0, 1], [1, 2], [2, 0]])).coverage
    (2, 2, 2)
    """

    order: TaskOrder
    verdict: Verdict
    loads: tuple[int, ...]
    coverage: tuple[int, ...]
    claimed_stragglers: int | None
    stragglers: int | None
    stragglers_at_least: int | None
    stragglers_at_most: int | None
    fatal_stragglers: tuple[int, ...]
    lost_tasks: tuple[int, ...]
    reason: str | None
    racks: tuple[str, ...] = ()
    fatal_rack: str | None = None


def check_order(
    order: TaskOrder,
    stragglers: int | None = None,
    *,
    racks: Iterable[Hashable] | None = None,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> OrderCheckResult:
    """Find how many workers may fail with the target still reached, and test a claim about it.

    Args:
        order: The task order. One that cannot reach its target with every worker is refuted.
        stragglers: The claim. The default is the order's own.
        racks: The name of each worker's rack. The loss of any one rack must then be tolerated too.
        time_limit: Seconds after which only bounds are given. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        What was proved in the time. On Ctrl-C, `Interrupted` carries it.

    >>> check_order(TaskOrder([[0, 1], [1, 2], [2, 0]])).stragglers
    1
    """
    claim = order.stragglers if stragglers is None else valid_claim(stragglers, order.workers)
    named = valid_racks(racks, order.workers)
    budget = Budget(time_limit, progress)
    budget.stage = "looking for the fewest fatal stragglers"
    holders = holders_of_tasks(order)
    to_lose = order.tasks - order.target + 1
    fewest = sorted(map(len, holders))[to_lose - 1]
    fatal = _greedy_fatal_set(order, holders, to_lose)
    with budget.until_stopped():
        if fewest < len(fatal):
            fatal = _smallest_fatal_set(order, fatal, budget)
            fewest = len(fatal)
    reason = budget.reason
    verdict: Verdict = "undecided"
    if len(fatal) <= (claim or 0):
        verdict = "refuted"
    elif reason is None or (claim is not None and claim < fewest):
        verdict = "holds"
    rack = needed_rack(order.orders, order.target, named) if fatal else None
    lost = fatal if rack is None else set(named[rack])
    result = OrderCheckResult(
        order=order,
        verdict=verdict if rack is None else "refuted",
        loads=tuple(map(len, order.orders)),
        coverage=tuple(map(len, holders)),
        claimed_stragglers=claim,
        stragglers=fewest - 1 if fatal and reason is None else None,
        stragglers_at_least=fewest - 1 if fatal else None,
        stragglers_at_most=len(fatal) - 1 if fatal else None,
        fatal_stragglers=tuple(sorted(lost)),
        lost_tasks=tuple(task for task, workers in enumerate(holders) if workers <= lost),
        reason=reason,
        racks=tuple(named),
        fatal_rack=rack,
    )
    return budget.finish(result)


def needed_rack(lists: Sequence[Sequence[int]], target: int, racks: Racks) -> str | None:
    """The first rack without which fewer than `target` tasks are held."""
    held = {name: {task for w in own for task in lists[w]} for name, own in racks.items()}
    copies = Counter(task for tasks in held.values() for task in tasks)
    for name, tasks in held.items():
        if len(copies) - sum(copies[task] == 1 for task in tasks) < target:
            return name
    return None


def _greedy_fatal_set(order: TaskOrder, holders: list[set[int]], to_lose: int) -> set[int]:
    """Again and again, lose the task that has the fewest holders left."""
    left = list(map(len, holders))
    queue = sorted(zip(left, range(order.tasks), strict=True))
    fatal: set[int] = set()
    while to_lose:
        count, task = heapq.heappop(queue)
        if count != left[task]:
            continue
        left[task], to_lose = -1, to_lose - 1
        for worker in holders[task] - fatal:
            fatal.add(worker)
            for other in set(order.orders[worker]):
                if left[other] > 0:
                    left[other] -= 1
                    heapq.heappush(queue, (left[other], other))
    return fatal


def _smallest_fatal_set(order: TaskOrder, known: set[int], budget: Budget) -> set[int]:
    """A shortest path through the states, with each worker either whole or absent."""
    coverage = Coverage(order)
    absent_by_state = {coverage.start: 0}
    for step, worker in enumerate(coverage.workers):
        following: dict[State, int] = {}
        for state, absent in absent_by_state.items():
            budget.poll(step / len(coverage.workers))
            successors = list(coverage.successors(step, state))
            for successor, mask in (
                (successors[0], absent | 1 << worker),
                (successors[-1], absent),
            ):
                if mask.bit_count() >= len(known):
                    continue
                if successor is Outcome.WAITING:
                    known = set(positions_in(mask))
                elif not isinstance(successor, Outcome):
                    following[successor] = min(
                        following.get(successor, mask), mask, key=int.bit_count
                    )
            if len(following) > _MAX_STATES:
                raise Undecided("the order has too many ways to lose its tasks to try them all")
        absent_by_state = following
    return known
