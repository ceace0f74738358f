"""`gcverify delay`."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from gcverify.cli import inputs
from gcverify.cli.command import Run, command
from gcverify.cli.files import PLOT, TABLE
from gcverify.cli.options import kind_option, matrix_options, model_option
from gcverify.core.errors import InputError, Undecided
from gcverify.formats.files import display_name, naming
from gcverify.render.description import Description, describe

if TYPE_CHECKING:
    from gcverify.codes.code import GradientCode
    from gcverify.delay.model import Model
    from gcverify.delay.result import Delay
    from gcverify.orders.order import TaskOrder


@command()
@click.argument("files", type=TABLE, nargs=-1, required=True, metavar="FILE...")
@model_option
@click.option(
    "--copies", type=int, default=1, metavar="N1", help="For codes: copies of each worker."
)
@click.option(
    "--rule",
    type=click.Choice(["earliest", "worst-case"]),
    default="earliest",
    help="For codes: decode as soon as possible (the default), or wait for n - s distinct rows.",
)
@click.option(
    "-k", "--target", type=int, metavar="K", help="For orders: the tasks that end a round."
)
@click.option(
    "--sweep",
    type=click.Choice(["copies", "load"]),
    help="Also find the mean for each number of copies up to --copies, or each load of an order.",
)
@click.option(
    "--reed-solomon", is_flag=True, help="In a sweep over copies, add Halbawi et al.'s codes."
)
@click.option(
    "--plot",
    type=PLOT,
    metavar="OUT",
    help="Draw the distributions, or the sweep: .png, .svg or .pdf.",
)
@click.option(
    "--method",
    type=click.Choice(["auto", "quadrature", "monte-carlo"]),
    default="auto",
    help="The default is the most exact one within reach.",
)
@click.option("--trials", type=int, metavar="N", help="Trials for Monte Carlo, where that is used.")
@click.option("--seed", type=int, default=0, metavar="N", help="Fixes the trials.")
@kind_option
@matrix_options
def delay(
    run: Run,
    files: tuple[str, ...],
    model: str,
    sweep: str | None,
    reed_solomon: bool,
    plot: str | None,
    **options: Any,
) -> Description:
    """Compute how long a round takes, for codes and task orders side by side.

    For a code, the model gives the time of a worker's whole reply. For an order, of one task.
    """
    from gcverify.delay.comparison import DelayComparison
    from gcverify.orders.order import TaskOrder
    from gcverify.render.plots.delays import plot_delays, plot_sweeps

    times = inputs.model(run, model)
    keys = "kind", "transpose", "variable", "exact", "tolerance"
    reading = {key: options.pop(key) for key in keys}
    schemes = {file: inputs.scheme(run, file, **reading) for file in dict.fromkeys(files)}
    kinds = {isinstance(scheme, TaskOrder) for scheme in schemes.values()}
    _require_relevant(kinds, options, sweep, reed_solomon)
    work = _evaluations(run, files, schemes, times, options, bool(sweep), reed_solomon)
    results: list[tuple[str, Delay]] = []
    curves: dict[str, dict[int, Delay]] = {}
    with run.budget.until_stopped():
        for name, outcome in work:
            if isinstance(outcome, dict):
                curves[name] = outcome
            else:
                results.append((name, outcome))
            if run.is_interrupted:
                break
    run.is_interrupted |= run.budget.is_interrupted
    reason = "interrupted" if run.is_interrupted else run.budget.reason
    if not results:
        raise KeyboardInterrupt if run.is_interrupted else Undecided(reason)
    if sweep is None:
        run.plot(plot_delays, dict(results), plot)
    else:
        run.plot(functools.partial(plot_sweeps, parameter=sweep), curves, plot)
    return describe(
        DelayComparison(
            results=results, mixes_kinds=len(kinds) > 1, sweep=sweep, curves=curves, reason=reason
        )
    )


def _require_relevant(
    is_order: set[bool], options: dict[str, Any], sweep: str | None, reed_solomon: bool
) -> None:
    if False not in is_order and (options["copies"] != 1 or options["rule"] != "earliest"):
        raise InputError("--copies and --rule are for gradient codes, and no file holds one")
    if True not in is_order and options["target"] is not None:
        raise InputError("-k is for task orders, and no file holds one")
    if sweep is not None and is_order != {sweep == "load"}:
        raise InputError(
            "--sweep copies is for gradient codes alone, and --sweep load for task orders"
        )
    if sweep == "copies" and options["copies"] == 1:
        raise InputError("--sweep copies needs --copies, the number to sweep up to")
    if reed_solomon and sweep != "copies":
        raise InputError("--reed-solomon needs --sweep copies")


def _evaluations(
    run: Run,
    files: tuple[str, ...],
    schemes: "dict[str, GradientCode | TaskOrder]",
    times: "Model",
    options: dict[str, Any],
    sweeps: bool,
    reed_solomon: bool,
) -> "Iterator[tuple[str, Delay | dict[int, Delay]]]":
    """Each name with its result, and then each name with its sweep."""
    from gcverify.delay.evaluation import evaluate_delay
    from gcverify.delay.sweeps import sweep_delay
    from gcverify.orders.order import TaskOrder

    def own(scheme: object) -> dict[str, Any]:
        others = ("copies", "rule") if isinstance(scheme, TaskOrder) else ("target",)
        return {key: value for key, value in options.items() if key not in others}

    for file in files:
        with naming(file):
            scheme = schemes[file]
            yield display_name(file), run.call(evaluate_delay, scheme, times, **own(scheme))
    curves: dict[str, tuple[Any, dict[str, Any]]] = {
        display_name(file): (scheme, {}) for file, scheme in schemes.items() if sweeps
    }
    for scheme in schemes.values():
        if reed_solomon and not isinstance(scheme, TaskOrder):
            for rule in ("earliest", "worst-case"):
                name = f"Reed-Solomon ({scheme.workers}, {scheme.load}/{scheme.parts}), {rule}"
                curves[name] = scheme, {"rule": rule, "reed_solomon": True}
    for name, (scheme, changes) in curves.items():
        yield name, run.call(sweep_delay, scheme, times, **own(scheme) | changes)
