"""Task orders in words. Workers and tasks count from 1 here."""

from collections.abc import Sequence

from gcverify.orders.checking import OrderCheckResult
from gcverify.orders.order import TaskOrder
from gcverify.render.summary import Figure, Summary, counted
from gcverify.render.words import braced, tolerance_text

_MAX_SHOWN = 40


def describe_order(order: TaskOrder) -> str:
    return (
        f"{counted(order.workers, 'worker')}, {counted(order.tasks, 'task')}, target {order.target}"
    )


def order_picture(order: TaskOrder) -> Figure:
    margin, width = len(str(order.workers)), len(str(order.tasks))
    lines = [
        f"{worker:>{margin}}: " + " ".join(f"{task + 1:>{width}}" for task in tasks)
        for worker, tasks in enumerate(order.orders, 1)
    ]
    return Figure("Order", "Each worker, and its tasks from first to last.", lines)


def built_order_summary(name: str, order: TaskOrder) -> Summary:
    facts = [("order", f"{describe_order(order)}, load {order.load}")]
    return Summary("built", name, facts, figures=[order_picture(order)])


def order_summary(name: str, result: OrderCheckResult) -> Summary:
    order = result.order
    facts = [
        ("order", describe_order(order)),
        ("loads", f"{_span(result.loads, 'task')} a worker"),
        ("coverage", f"{_span(result.coverage, 'worker')} a task"),
    ]
    if result.stragglers_at_most is not None:
        facts.append(
            ("stragglers", tolerance_text(result.stragglers_at_least, result.stragglers_at_most))
        )
    if result.verdict == "refuted":
        who = (
            f"without workers {_some(result.fatal_stragglers)}, " if result.fatal_stragglers else ""
        )
        facts.append(("counterexample", f"{who}nobody holds tasks {_some(result.lost_tasks)}"))
    elif unheld := [task for task, holders in enumerate(result.coverage) if not holders]:
        facts.append(("note", f"nobody holds tasks {_some(unheld)}"))
    if repeaters := [w for w, tasks in enumerate(order.orders) if len(set(tasks)) < len(tasks)]:
        facts.append(("note", f"workers {_some(repeaters)} waste time on a task they have done"))
    if result.reason:
        facts.append(("unfinished", result.reason))
    return Summary(
        result.verdict, f"{name} {_headline(result)}", facts, figures=[order_picture(order)]
    )


def _headline(result: OrderCheckResult) -> str:
    claim = counted(result.claimed_stragglers or 0, "straggler")
    if result.stragglers_at_least is None:
        return "cannot reach its target, even with every worker"
    if result.verdict == "holds":
        return f"tolerates {counted(result.stragglers_at_least, 'straggler')}"
    if result.verdict == "refuted":
        return f"does not tolerate {claim}"
    return (
        f"may or may not tolerate {claim}"
        if result.claimed_stragglers
        else "was not analysed in full"
    )


def _span(counts: Sequence[int], noun: str) -> str:
    return ("" if min(counts) == max(counts) else f"{min(counts)} to ") + counted(max(counts), noun)


def _some(members: Sequence[int]) -> str:
    rest = len(members) - _MAX_SHOWN
    return braced(members[:_MAX_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
