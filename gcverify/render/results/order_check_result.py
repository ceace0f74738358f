"""What `check` found out about a task order."""

from collections.abc import Sequence

from gcverify.formats.results import from_one
from gcverify.orders.checking import OrderCheckResult
from gcverify.render.description import Description, fields
from gcverify.render.results.task_order import describe_order, order_picture
from gcverify.render.words import braced, counted, tolerance_text

_MAX_SHOWN = 40


def describe(result: OrderCheckResult, name: str | None) -> Description:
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
    headline = f"{name or 'the order'} {_headline(result)}"
    return Description(
        "order-check",
        result.verdict,
        headline,
        _data(result),
        facts,
        figures=[lambda: order_picture(order)],
    )


def _data(result: OrderCheckResult) -> dict[str, object]:
    counterexample = {
        "stragglers": from_one(result.fatal_stragglers),
        "witness": None,
        "lost_tasks": from_one(result.lost_tasks),
    }
    return {
        "verdict": result.verdict,
        "arithmetic": "exact",
        **fields(result.order, "workers tasks target load"),
        **fields(result, "loads coverage claimed_stragglers stragglers"),
        **fields(result, "stragglers_at_least stragglers_at_most racks fatal_rack"),
        "counterexample": counterexample if result.verdict == "refuted" else None,
        "reason": result.reason,
    }


def _headline(result: OrderCheckResult) -> str:
    claim = counted(result.claimed_stragglers or 0, "straggler")
    if result.stragglers_at_least is None:
        return "cannot reach its target, even with every worker"
    if result.fatal_rack is not None:
        return f"does not tolerate the loss of rack {result.fatal_rack}"
    if result.verdict == "holds":
        racks = ", or the loss of any one rack" * bool(result.racks)
        return f"tolerates {counted(result.stragglers_at_least, 'straggler')}{racks}"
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
