"""What a certificate of a task order states, and how the file spells it."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from gcverify.certificates.evidence import read_fields, read_fraction, read_integers, read_list
from gcverify.core.errors import InputError, require_integer
from gcverify.formats.json_text import whole
from gcverify.formats.results import exact_text, from_one

MAX_WORKERS, MAX_TASKS, MAX_STATES, MAX_LISTS = 16, 10, 16_384, 720
MAX_DIGITS = 200
TOLERANCE = Fraction(1, 10**12)
"""The order's mean may exceed the bound by this share, since it need not be rational."""

Lists = tuple[tuple[int, ...], ...]


class Worker(NamedTuple):
    """It draws one time a round, shift + Exp(rate), and delivers its j-th result at j times it."""

    shift: Fraction
    rate: Fraction
    load: int


@dataclass(frozen=True)
class Case:
    """The orders among which a bound holds, and how they are timed. Tasks count from 0."""

    workers: tuple[Worker, ...]
    tasks: int
    target: int
    placement: Lists | None

    def tasks_of(self, worker: int) -> list[int]:
        return sorted(range(self.tasks) if self.placement is None else self.placement[worker])

    def list_count(self, worker: int) -> int:
        return math.perm(len(self.tasks_of(worker)), self.workers[worker].load)

    def require_small(self) -> None:
        _require_at_most(len(self.workers), MAX_WORKERS, "workers")
        _require_at_most(self.tasks, MAX_TASKS, "tasks")
        states = math.prod(worker.load + 1 for worker in self.workers)
        _require_at_most(states, MAX_STATES, "states (the product of each load plus one)")
        lists = max(map(self.list_count, range(len(self.workers))))
        _require_at_most(lists, MAX_LISTS, "possible lists for a worker")
        parts = [part for own in self.workers for x in own[:2] for part in x.as_integer_ratio()]
        if max(parts) >= 10**MAX_DIGITS:
            raise InputError(f"a certificate allows {MAX_DIGITS} digits in a shift or a rate")


def read_statement(statement: object) -> tuple[Case, Fraction, Lists]:
    """The case, the bound, and the order that is said to meet it."""
    keys = ("tasks", "target", "workers", "placement", "lower_bound", "order")
    tasks, target, workers, placement, bound, order = read_fields(statement, keys, "the statement")
    tasks = require_integer('"tasks"', whole(tasks), 1, MAX_TASKS)
    target = require_integer('"target"', whole(target), 1, tasks)
    workers = read_list(workers, '"workers"')
    require_integer("the number of workers", len(workers), 1, MAX_WORKERS)
    workers = tuple(_worker(own, f"worker {i}", tasks) for i, own in enumerate(workers, 1))
    if not any(own.load for own in workers):
        raise InputError('"workers": every load is 0, so no round can end')
    if placement is not None:
        placement = _lists(placement, '"placement"', workers, tasks)
    case = Case(workers, tasks, target, placement)
    case.require_small()
    return case, _positive(bound, '"lower_bound"'), _lists(order, '"order"', workers, tasks)


def spelled_statement(case: Case, bound: Fraction, order: Lists) -> dict[str, object]:
    return {
        "tasks": case.tasks,
        "target": case.target,
        "workers": [
            {"shift": exact_text(own.shift), "rate": exact_text(own.rate), "load": own.load}
            for own in case.workers
        ],
        "placement": case.placement and [from_one(sorted(own)) for own in case.placement],
        "lower_bound": exact_text(bound),
        "order": list(map(from_one, order)),
    }


def _worker(value: object, place: str, tasks: int) -> Worker:
    shift, rate, load = read_fields(value, Worker._fields, place)
    if (shift := read_fraction(shift, f"{place}, shift")) < 0:
        raise InputError(f"{place}, shift: it must not be negative")
    load = require_integer(f"{place}: the load", whole(load), 0, tasks)
    return Worker(shift, _positive(rate, f"{place}, rate"), load)


def _positive(value: object, place: str) -> Fraction:
    if (number := read_fraction(value, place)) <= 0:
        raise InputError(f"{place}: it must be above 0")
    return number


def _lists(value: object, place: str, workers: tuple[Worker, ...], tasks: int) -> Lists:
    rows = [read_integers(row, place) for row in read_list(value, place)]
    if len(rows) != len(workers):
        raise InputError(f"{place} has {len(rows):,} lists for {len(workers)} workers")
    for number, (row, worker) in enumerate(zip(rows, workers, strict=True), 1):
        if not len(row) == len({*row} & {*range(1, tasks + 1)}) == worker.load:
            raise InputError(
                f"{place}: worker {number} needs {worker.load} different tasks from 1 to {tasks}"
            )
    return tuple(tuple(task - 1 for task in row) for row in rows)


def _require_at_most(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"a certificate allows {limit:,} {things}, and this case has {count:,}")
