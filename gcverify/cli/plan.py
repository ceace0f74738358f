"""`gcverify plan`."""

from typing import Any

import click

from gcverify.cli.collective_options import (
    bytes_option,
    chosen_network,
    network_options,
    plot_option,
)
from gcverify.cli.delay import load_model, model_option
from gcverify.cli.output import deliver, require_outputs
from gcverify.cli.progress import progress_display
from gcverify.cli.search_options import search_options
from gcverify.core.budget import Budget
from gcverify.core.errors import until_interrupted
from gcverify.formats.files import display_name
from gcverify.render.plots import plot_format


@click.command()
@click.option(
    "-n", "--workers", type=int, required=True, metavar="N", help="The workers, and the parts."
)
@click.option(
    "-r", "--load", type=int, required=True, metavar="R", help="The parts that a worker can hold."
)
@click.option(
    "-k", "--target", type=int, metavar="K", help="The parts that end a round. The default is all."
)
@model_option
@bytes_option
@network_options
@click.option(
    "--packing/--no-packing",
    default=True,
    help="Whether a complex code packs two real coordinates into one number (the default), "
    "or sends twice the bytes.",
)
@click.option(
    "--holdout",
    type=float,
    metavar="SHARE",
    help="The share of a trace, from its end, that scores the options. The default is 0.25.",
)
@plot_option
@search_options
def plan(
    workers: int,
    load: int,
    model: str,
    size: float,
    alpha: float | None,
    beta: float | None,
    gamma: float | None,
    network_file: str | None,
    plot: str | None,
    output: str | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
    **options: Any,
) -> None:
    """Rank the ways to run an iteration, with and without redundancy.

    The model gives the seconds for one part, and --bytes the size of the gradient. --plot draws
    the winner across sizes, and -o writes the winning code or order.
    """
    clock = Budget(time_limit)
    require_outputs([output, report, plot], [model, network_file])
    if plot is not None:
        plot_format(plot)
    network = chosen_network(alpha, beta, gamma, network_file)
    times = load_model(model)

    from gcverify.formats.codes.code_file import write_code
    from gcverify.formats.codes.order_file import write_order
    from gcverify.formats.plan_results import plan_document
    from gcverify.orders.order import TaskOrder
    from gcverify.planning.planner import plan_iteration
    from gcverify.render.plans import plan_summary, plot_plan

    with progress_display() as progress:
        result, interrupted = until_interrupted(
            plan_iteration,
            workers,
            load,
            times,
            size,
            network,
            time_limit=None if time_limit is None else clock.remaining,
            progress=progress,
            **options,
        )
    summary, scheme = plan_summary(result), result.best.scheme
    if output is not None:
        if isinstance(scheme, TaskOrder):
            write_order(scheme, output)
        else:
            write_code(scheme, output)
        summary.facts.append(("written to", display_name(output)))
    if plot is not None:
        plot_plan(result, plot)
    deliver(summary, plan_document(result), as_json, report, interrupted=interrupted)
