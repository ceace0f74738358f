"""A task order that was built. Workers and tasks count from 1 here."""

from gcverify.orders.order import TaskOrder
from gcverify.render.description import Description, Figure, fields
from gcverify.render.words import counted


def describe(order: TaskOrder, name: str | None) -> Description:
    facts = [("order", f"{describe_order(order)}, load {order.load}")]
    data = fields(order, "workers tasks target load")
    return Description(
        "build", "built", name or "the order", data, facts, figures=[lambda: order_picture(order)]
    )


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
