"""`gcverify search order`."""

import re

import click

from gcverify.cli.delay import load_model, model_option
from gcverify.cli.output import deliver, require_outputs
from gcverify.cli.progress import progress_display
from gcverify.cli.search_options import search_options
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted, until_interrupted
from gcverify.formats.files import display_name

_LOADS = re.compile(r"(?:([0-9]{1,4})\*)?([0-9]{1,9})")


@click.command()
@click.option("-n", "--workers", type=int, metavar="N", help="The number of workers.")
@click.option(
    "-r",
    "--load",
    metavar="R",
    help="The tasks in a worker's list: one number, or one each, as in '3,3,1' or '2*3,1'.",
)
@click.option(
    "-k", "--target", type=int, metavar="K", help="The tasks that end a round. The default is all."
)
@click.option("--tasks", type=int, metavar="M", help="The number of tasks. The default is N.")
@model_option
@click.option(
    "--placement",
    metavar="FILE",
    help="A task order whose workers keep their sets of tasks. It gives N and R.",
)
@click.option(
    "--holdout",
    type=float,
    metavar="SHARE",
    help="The share of a trace, from its end, that is kept for scoring. The default is 0.25, "
    "or 0 if the case is small enough to prove.",
)
@search_options
def order(
    workers: int | None,
    load: str | None,
    target: int | None,
    tasks: int | None,
    model: str,
    placement: str | None,
    holdout: float | None,
    output: str | None,
    seed: int,
    time_limit: float | None,
    work: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Find the task order with the least average completion time.

    The model gives the time of one task. Small cases end with a proof, and the rest at the limit.
    """
    clock = Budget(time_limit)
    require_outputs([output, report], [model, placement])
    if placement is None and (workers is None or load is None):
        raise InputError("give -n and -r, or --placement")
    loads = None if load is None else _parse_loads(load)

    from gcverify.formats.codes.order_file import write_order
    from gcverify.formats.codes.schemes import read_order
    from gcverify.formats.order_search import order_search_document
    from gcverify.render.order_search import order_search_summary
    from gcverify.search.orders.search import DEFAULT_SECONDS, search_order

    held = None if placement is None else read_order(placement)
    if held is not None and workers is None:
        workers = held.workers
    assert workers is not None
    times = load_model(model)
    if time_limit is None and work is None:
        time_limit = DEFAULT_SECONDS
    with progress_display() as progress:
        result, interrupted = until_interrupted(
            search_order,
            workers,
            loads,
            times,
            target=target,
            tasks=tasks,
            placement=held,
            holdout=holdout,
            seed=seed,
            time_limit=None if time_limit is None else max(0.0, time_limit - clock.elapsed),
            work=work,
            progress=progress,
        )
    summary = order_search_summary(result)
    if output is not None:
        write_order(result.order, output)
        summary.facts.append(("written to", display_name(output)))
    deliver(summary, order_search_document(result), as_json, report, interrupted=interrupted)


def _parse_loads(text: str) -> int | list[int]:
    loads: list[int] = []
    for term in re.split("[,;]", text):
        match = _LOADS.fullmatch(re.sub(r" *\* *", "*", term.strip()))
        if match is None:
            raise InputError(
                f"-r takes a whole number, or one per worker as in '3,3,1', not {quoted(text)}"
            )
        loads += [int(match[2])] * int(match[1] or 1)
    return loads[0] if text.strip().isdecimal() else loads
