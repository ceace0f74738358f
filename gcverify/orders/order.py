"""The task order, and the two published ones."""

from collections.abc import Iterable
from dataclasses import dataclass

from gcverify.codes.cells import as_sequence
from gcverify.codes.code import valid_claim
from gcverify.codes.table import MAX_SIDE
from gcverify.core.errors import InputError, require_integer

MAX_TASKS = 1_000_000
MAX_PLACES = 2_000_000


@dataclass(frozen=True, init=False)
class TaskOrder:
    """A list of tasks for each worker, in the order that it computes them. Tasks count from 0.

    A round ends when `target` distinct tasks are done. `tasks` defaults to just enough for those
    named, and `target` to all. `stragglers` is a claim for `check_order` to test.

    >>> order = TaskOrder([[0, 1], [1, 2], [2]], target=2)
    >>> order.workers, order.tasks, order.load
    (3, 3, 2)
    """

    orders: tuple[tuple[int, ...], ...]
    tasks: int
    target: int
    stragglers: int | None

    def __init__(
        self,
        orders: Iterable[Iterable[int]],
        *,
        tasks: int | None = None,
        target: int | None = None,
        stragglers: int | None = None,
    ) -> None:
        lists, tasks = valid_lists(orders, tasks, first=0)
        target = tasks if target is None else target
        target = require_integer(f"the target, with {tasks:,} tasks,", target, 1, tasks)
        stragglers = valid_claim(stragglers, len(lists))
        vars(self).update(orders=lists, tasks=tasks, target=target, stragglers=stragglers)

    @property
    def workers(self) -> int:
        return len(self.orders)

    @property
    def load(self) -> int:
        """The length of the longest list."""
        return max(map(len, self.orders))


def valid_lists(
    orders: object, tasks: object, first: int
) -> tuple[tuple[tuple[int, ...], ...], int]:
    """The lists counted from 0, and the number of tasks. Input and messages count from `first`."""
    most = (
        MAX_TASKS if tasks is None else require_integer("the number of tasks", tasks, 1, MAX_TASKS)
    )
    lists = [
        as_sequence(order, f"the order of worker {worker} must be a list of tasks")
        for worker, order in enumerate(
            as_sequence(orders, "the orders must be a list of lists"), first
        )
    ]
    if not any(lists):
        raise InputError("no worker has a task")
    _require_size(len(lists), sum(map(len, lists)))
    valid = tuple(
        tuple(
            require_integer(
                f"worker {worker}, place {place}: a task", task, first, most - 1 + first
            )
            - first
            for place, task in enumerate(order, first)
        )
        for worker, order in enumerate(lists, first)
    )
    return valid, 1 + max(max(order) for order in valid if order) if tasks is None else most


def unchecked_order(orders: list[list[int]], target: int) -> TaskOrder:
    """An order of our own making, which may be larger than a user's."""
    order = TaskOrder.__new__(TaskOrder)
    tasks = 1 + max(max(tasks) for tasks in orders if tasks)
    vars(order).update(
        orders=tuple(map(tuple, orders)), tasks=tasks, target=target, stragglers=None
    )
    return order


def holders_of_tasks(order: TaskOrder) -> list[set[int]]:
    holders: list[set[int]] = [set() for _ in range(order.tasks)]
    for worker, tasks in enumerate(order.orders):
        for task in tasks:
            holders[task].add(worker)
    return holders


def with_target(order: TaskOrder, target: int | None) -> TaskOrder:
    if target is None or target == order.target:
        return order
    return TaskOrder(order.orders, tasks=order.tasks, target=target)


def cyclic_order(workers: int, load: int, *, target: int | None = None) -> TaskOrder:
    """Worker i computes tasks i, i + 1, i + 2 and so on, round the circle.

    From Amiri and Gündüz, "Computation Scheduling for Distributed Machine Learning with
    Straggling Workers", as is `staircase_order`.
    """
    return _stepping_order(workers, load, target, odd_step=1)


def staircase_order(workers: int, load: int, *, target: int | None = None) -> TaskOrder:
    """As `cyclic_order`, but every second worker goes round the other way."""
    return _stepping_order(workers, load, target, odd_step=-1)


def _stepping_order(workers: int, load: int, target: int | None, odd_step: int) -> TaskOrder:
    n = require_integer("the number of workers", workers, 1, MAX_SIDE)
    r = require_integer(f"the load with {n} tasks", load, 1, n)
    _require_size(n, n * r)
    orders = [[(i + j * (odd_step if i % 2 else 1)) % n for j in range(r)] for i in range(n)]
    return TaskOrder(orders, target=target)


def _require_size(workers: int, places: int) -> None:
    if workers > MAX_SIDE or places > MAX_PLACES:
        raise InputError(
            f"{workers:,} workers with {places:,} tasks in their lists are past the limit of "
            f"{MAX_SIDE:,} workers and {MAX_PLACES:,} tasks"
        )
