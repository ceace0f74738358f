"""`gcverify plan`."""

from typing import Any

import click

from gcverify.cli import inputs
from gcverify.cli.collective_options import (
    network_options,
    parse_size,
    take_network,
    take_optional_network,
)
from gcverify.cli.command import Run, command
from gcverify.cli.files import OUTPUT, TABLE
from gcverify.cli.options import (
    SEARCH_TIME,
    dtype_option,
    kind_option,
    model_option,
    plot_option,
    search_options,
)
from gcverify.cli.per_worker import racks_option
from gcverify.cli.timing_options import timing_options
from gcverify.core.errors import InputError
from gcverify.formats.files import display_name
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
@timing_options
@click.option(
    "--own",
    type=TABLE,
    multiple=True,
    metavar="FILE",
    help="Your own code or task order, to be ranked with the rest. It may be repeated.",
)
@kind_option
@racks_option
@dtype_option
@click.option(
    "--bytes",
    "size",
    metavar="B",
    help="The gradient's size, such as 1e8 or 64MiB. Without it and the network, options are "
    "ranked by their wait.",
)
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
@click.option(
    "--assignment", type=OUTPUT, metavar="OUT.csv", help="Write who computes what under the winner."
)
@plot_option
@search_options
def plan(
    run: Run,
    workers: int,
    load: int,
    model: str,
    send: str | None,
    own: tuple[str, ...],
    kind: str | None,
    size: str | None,
    assignment: str | None,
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
    from gcverify.render.assignments import write_assignment
    from gcverify.render.plots.plans import plot_plan

    network = take_optional_network(options) if size is None else take_network(options)
    if size is None and (network or plot):
        raise InputError("the network and --plot need --bytes, the size of the gradient")
    result = run.call(
        plan_iteration,
        workers,
        load,
        inputs.model(run, model),
        None if size is None else parse_size(size),
        network,
        send=None if send is None else inputs.model(run, send),
        own={
            display_name(file): inputs.scheme(run, file, kind=kind, transpose=False) for file in own
        },
        **options,
    )
    run.plot(plot_plan, result, plot)
    scheme = result.best.scheme
    run.write(write_order if isinstance(scheme, TaskOrder) else write_code, scheme, output)
    run.write(write_assignment, result, assignment)
    return describe(result)
