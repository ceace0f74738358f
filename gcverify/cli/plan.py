"""`gcverify plan`."""

from typing import Any

import click

from gcverify.cli import inputs
from gcverify.cli.collective_options import bytes_option, chosen_network, network_options
from gcverify.cli.command import Run, command
from gcverify.cli.options import SEARCH_TIME, model_option, plot_option, search_options
from gcverify.render.description import Description, describe


@command(default_time=SEARCH_TIME)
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
    run: Run,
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
    **options: Any,
) -> Description:
    """Rank the ways to run an iteration, with and without redundancy.

    The model gives the seconds for one part, and --bytes the size of the gradient. --plot draws
    the winner across sizes, and -o writes the winning code or order.
    """
    from gcverify.formats.codes.code_file import write_code
    from gcverify.formats.codes.order_file import write_order
    from gcverify.orders.order import TaskOrder
    from gcverify.planning.planner import plan_iteration
    from gcverify.render.plots.plans import plot_plan

    network = chosen_network(alpha, beta, gamma, network_file)
    times = inputs.model(run, model)
    result = run.call(plan_iteration, workers, load, times, size, network, **options)
    scheme = result.best.scheme
    run.write(write_order if isinstance(scheme, TaskOrder) else write_code, scheme, output)
    run.plot(plot_plan, result, plot)
    return describe(result)
