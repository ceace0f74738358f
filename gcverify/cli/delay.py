"""`gcverify delay`."""

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

import gcverify
from gcverify.cli.output import (
    deliver,
    kind_option,
    matrix_options,
    output_options,
    require_outputs,
    time_limit_option,
)
from gcverify.cli.progress import Limits, shared_limits
from gcverify.core.errors import InputError, Undecided, until_interrupted
from gcverify.formats.files import display_name, naming
from gcverify.render.plots import plot_format

if TYPE_CHECKING:
    from gcverify import Delay, GradientCode, TaskOrder
    from gcverify.delay.model import Model

model_option = click.option(
    "--model",
    required=True,
    metavar="M",
    help="pareto(t0, xi), exp(rate), shifted-exp(shift, rate), weibull(scale, shape) or "
    "lognormal(mu, sigma); one per worker, as in '3*exp(2); 2*exp(0.5)'; "
    "a file from `fit`; or a trace.",
)


def load_model(model: str) -> "Model":
    from gcverify.delay.model import parse_model

    if os.path.exists(model) or model == "-" or ("(" not in model and "." in model):
        return gcverify.read_model(model)
    parse_model(model)  # So that a mistake in it is not blamed on a file.
    return model


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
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
    "--plot", metavar="OUT", help="Draw the distributions, or the sweep: .png, .svg or .pdf."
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
@time_limit_option
@output_options
def delay(
    files: tuple[str, ...],
    model: str,
    sweep: str | None,
    reed_solomon: bool,
    plot: str | None,
    kind: str | None,
    transpose: bool,
    variable: str | None,
    exact: bool,
    tolerance: float | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
    **options: Any,
) -> None:
    """Compute how long a round takes, for codes and task orders side by side.

    For a code, the model gives the time of a worker's whole reply. For an order, of one task.
    """
    from gcverify.formats.codes.schemes import read_scheme
    from gcverify.formats.results import delay_document
    from gcverify.render.delays import delay_summary, sweep_listing

    require_outputs([plot, report], [*files, model])
    if plot is not None:
        plot_format(plot)
    times = load_model(model)
    results: list[tuple[str, Delay]] = []
    curves: dict[str, dict[int, Delay]] = {}
    with shared_limits(time_limit) as limits:
        schemes = {
            file: read_scheme(
                file,
                kind,
                transpose,
                variable=variable,
                exact=exact,
                tolerance=tolerance,
                **limits(),
            )
            for file in dict.fromkeys(files)
        }
        kinds = {isinstance(scheme, gcverify.TaskOrder) for scheme in schemes.values()}
        _require_relevant(kinds, options, sweep, reed_solomon)
        work = _evaluations(files, schemes, times, options, bool(sweep), reed_solomon, limits)
        unfinished, interrupted = _gather(work, results, curves)
    summary = delay_summary(results)
    document: dict[str, object] = {
        "kind": "delay-result",
        "version": 1,
        "results": [{"file": name, **delay_document(result)} for name, result in results],
        "reason": unfinished,
    }
    if len(kinds) > 1:
        summary.facts.append(
            ("note", "the model times a code's whole reply, but one task of an order")
        )
    if unfinished is not None:
        summary.facts.append(("unfinished", unfinished))
    if sweep is not None:
        summary.listings.append(sweep_listing(sweep, curves))
        document["sweep"] = [
            {"name": name, "points": [{sweep: at, **delay_document(d)} for at, d in curve.items()]}
            for name, curve in curves.items()
        ]
    if plot is not None and sweep is not None:
        gcverify.plot_sweeps(curves, plot, parameter=sweep)
    elif plot is not None:
        gcverify.plot_delays(dict(results), plot)
    deliver(
        summary,
        document,
        as_json,
        report,
        interrupted=interrupted,
        undecided=unfinished is not None,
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


_Evaluation = tuple[str, "Delay | dict[int, Delay]", bool]
"""A name, its result or its sweep, and whether Ctrl-C cut that short."""


def _evaluations(
    files: tuple[str, ...],
    schemes: "dict[str, GradientCode | TaskOrder]",
    times: "Model",
    options: dict[str, Any],
    sweeps: bool,
    reed_solomon: bool,
    limits: Callable[[], Limits],
) -> Iterator[_Evaluation]:
    def own(scheme: object) -> dict[str, Any]:
        others = ("copies", "rule") if isinstance(scheme, gcverify.TaskOrder) else ("target",)
        return {key: value for key, value in options.items() if key not in others} | {**limits()}

    for file in files:
        with naming(file):
            scheme = schemes[file]
            yield (
                display_name(file),
                *until_interrupted(gcverify.evaluate_delay, scheme, times, **own(scheme)),
            )
    curves: dict[str, tuple[Any, dict[str, Any]]] = {
        display_name(file): (scheme, {}) for file, scheme in schemes.items() if sweeps
    }
    for scheme in schemes.values():
        if reed_solomon and isinstance(scheme, gcverify.GradientCode):
            for rule in ("earliest", "worst-case"):
                name = f"Reed-Solomon ({scheme.workers}, {scheme.load}/{scheme.parts}), {rule}"
                curves[name] = scheme, {"rule": rule, "reed_solomon": True}
    for name, (scheme, changes) in curves.items():
        yield name, *until_interrupted(gcverify.sweep_delay, scheme, times, **own(scheme) | changes)


def _gather(
    work: Iterator[_Evaluation],
    results: "list[tuple[str, Delay]]",
    curves: "dict[str, dict[int, Delay]]",
) -> tuple[str | None, bool]:
    """Keep what finishes. Returns why the rest did not, and whether that was Ctrl-C."""
    try:
        for name, outcome, interrupted in work:
            if isinstance(outcome, dict):
                curves[name] = outcome
            else:
                results.append((name, outcome))
            if interrupted:
                return "interrupted", True
    except (Undecided, KeyboardInterrupt) as stop:
        if not results:
            raise
        return str(stop) or "interrupted", isinstance(stop, KeyboardInterrupt)
    return None, False
