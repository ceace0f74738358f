"""A task order that was built. Workers and tasks count from 1 here."""

from gcverify.formats.codes.latex_matrices import latex_array, order_cells
from gcverify.orders.order import TaskOrder
from gcverify.render.description import Description, Figure, fields
from gcverify.render.matrix_figures import LARGEST_MATRIX_SHOWN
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
    fits = max(order.workers, order.load) <= LARGEST_MATRIX_SHOWN
    latex = (lambda: order_latex(order)) if fits else None
    return Figure("Order", "Each worker, and its tasks from first to last.", lines, latex)


def order_latex(order: TaskOrder) -> str:
    """The paper's matrix, with each worker's number above its column."""
    numbers = [rf"\mathbf{{{worker}}}" for worker in range(1, order.workers + 1)]
    rows = [[r"\mathrm{worker}", *numbers]] + [
        [r"\hline \mathrm{tasks}" if place == 0 else "", *row]
        for place, row in enumerate(order_cells(order))
    ]
    return latex_array(rows, brackets=False)
