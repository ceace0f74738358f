"""An order that reaches its target without any one rack, or the proof that there is none."""

import itertools

from ortools.sat.python import cp_model

from gcverify.codes.racks import Racks
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, Undecided, quoted
from gcverify.orders.checking import needed_rack
from gcverify.search.cp_sat import solve
from gcverify.search.orders.problem import Lists, Problem

_WORK = 20.0


def rack_safe_beginning(problem: Problem, racks: Racks) -> Lists:
    """Lists that may be short of their loads. However they are filled, no rack is needed.

    All that matters of a task is whether it is in two racks, or in which single one. So it is
    enough to choose how many there are of each sort, and to deal them round a circle.
    """
    if problem.placement is not None:
        if (rack := needed_rack(problem.placement, problem.target, racks)) is not None:
            raise InputError(
                f"no such order exists: without rack {quoted(rack)}, the placement holds fewer "
                f"than the target of {problem.target:,} tasks"
            )
        return problem.placement
    room = {name: sum(problem.loads[w] for w in own) for name, own in racks.items()}
    doubled, shares = _tasks_of_each_sort(problem, room)
    lists: list[list[int]] = [[] for _ in problem.loads]
    circle, singles = itertools.cycle(range(doubled)), itertools.count(doubled)
    for own, (copies, alone) in zip(racks.values(), shares, strict=True):
        tasks = [*itertools.islice(singles, alone), *itertools.islice(circle, copies)]
        places = sorted((place, w) for w in own for place in range(problem.loads[w]))
        for task, (_, worker) in zip(tasks, places, strict=False):
            lists[worker].append(task)
    return tuple(map(tuple, lists))


def _tasks_of_each_sort(
    problem: Problem, room: dict[str, int]
) -> tuple[int, list[tuple[int, int]]]:
    """The tasks that are in two racks; and for each rack, its copies of them and its own tasks."""
    model, most = cp_model.CpModel(), problem.tasks
    doubled, held = model.new_int_var(0, most, ""), model.new_int_var(0, most, "")
    shares = [(model.new_int_var(0, most, ""), model.new_int_var(0, most, "")) for _ in room]
    model.add(sum(copies for copies, _ in shares) == 2 * doubled)
    model.add(sum(alone for _, alone in shares) == held - doubled)
    for (copies, alone), places in zip(shares, room.values(), strict=True):
        model.add(copies <= doubled)
        model.add(copies + alone <= places)
        model.add(held - alone >= problem.target)
    budget = Budget.unlimited()
    (solved,) = budget.in_parallel([lambda: solve(model, _WORK, 0, budget.stopped)])
    if solved.answer == "infeasible":
        raise InputError(f"no such order exists: {_clash(problem, room)}")
    if solved.answer == "unknown":
        raise Undecided("no order was found that survives the loss of each rack")
    value = solved.solver.value
    return value(doubled), [(value(copies), value(alone)) for copies, alone in shares]


def _clash(problem: Problem, room: dict[str, int]) -> str:
    largest, places = max(room, key=room.__getitem__), sum(room.values())
    if (left := places - room[largest]) < problem.target:
        return (
            f"without rack {quoted(largest)}, the loads add up to {left:,}, which is short of the "
            f"target of {problem.target:,} tasks"
        )
    return (
        f"to reach {problem.target:,} of {problem.tasks:,} tasks without any one rack, too many "
        f"must be in two racks for loads that add up to {places:,}"
    )
