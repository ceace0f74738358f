"""`gcverify build`."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import gcverify
from gcverify.cli.output import (
    Command,
    deliver,
    matrix_options,
    output_options,
    require_outputs,
    show,
    time_limit_option,
)
from gcverify.cli.progress import Limits, shared_limits
from gcverify.core.errors import InputError
from gcverify.formats.files import display_name, write_text
from gcverify.render.summary import markdown

if TYPE_CHECKING:
    from gcverify import GradientCode, TaskOrder

_Maker = Callable[..., "GradientCode | TaskOrder"]
_workers = click.option("-n", "--workers", type=int, required=True, metavar="N", help="Workers.")


@click.group()
def build() -> None:
    """Make a published code or task order, or combine codes.

    It goes to -o, or to standard output. A code has its tolerance as a claim for `check`.
    """


def _construction(name: str) -> Callable[[_Maker], click.Command]:
    """Turn a function of `limits` and its own options into a command that writes its result."""

    def register(make: _Maker) -> click.Command:
        @functools.wraps(make)
        def command(
            output: str | None,
            time_limit: float | None,
            as_json: bool,
            report: str | None,
            **options: Any,
        ) -> None:
            require_outputs([report], [options.get("file"), *options.get("files", ())])
            require_outputs([output], [report])
            with shared_limits(time_limit) as limits:
                scheme = make(limits=limits(), **options)
            _write(scheme, output, as_json, report)

        registered = build.command(name)(command)
        click.option("-o", "--output", metavar="OUT", help="The file to write.")(registered)
        return output_options(time_limit_option(registered))

    return register


def _classical_options(command: Command, *, stragglers_required: bool = True) -> Command:
    options = [
        _workers,
        click.option(
            "-s",
            "--stragglers",
            type=int,
            required=stragglers_required,
            metavar="S",
            help="Stragglers to tolerate.",
        ),
        click.option("--parts", type=int, metavar="K", help="Parts, if not as many as workers."),
        click.option("--real", is_flag=True, help="Insist on real entries."),
        click.option("--seed", type=int, default=0, metavar="N", help="Fixes any random draw."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _order_options(command: Command) -> Command:
    load = click.option(
        "-r", "--load", type=int, required=True, metavar="R", help="Tasks for each worker."
    )
    target = click.option(
        "-k", "--target", type=int, metavar="K", help="Tasks that end a round, if not all."
    )
    return _workers(load(target(command)))


@_construction("fractional")
@_classical_options
def fractional(workers: int, stragglers: int, parts: int | None, **_: object) -> "GradientCode":
    """Tandon et al.'s all-ones blocks; s + 1 must divide n."""
    return gcverify.fractional_code(workers, stragglers, parts=parts)


@_construction("cyclic")
@_classical_options
def cyclic(
    workers: int, stragglers: int, parts: int | None, seed: int, limits: Limits, **_: object
) -> "GradientCode":
    """Tandon et al.'s random cyclic code, with integer entries."""
    from gcverify.codes.constructions import cyclic_code_is_verified

    code = gcverify.cyclic_code(workers, stragglers, seed=seed, **limits)
    if not cyclic_code_is_verified(workers, stragglers):
        warning = "this random code is too large to verify; it fails with chance below 2^-64"
        click.echo(f"Warning: {warning}", err=True)
    return _widened(code, parts)


@_construction("cyclic-mds")
@_classical_options
def cyclic_mds(
    workers: int, stragglers: int, parts: int | None, real: bool, limits: Limits, **_: object
) -> "GradientCode":
    """Raviv et al.'s cyclic MDS code; --real needs n + s odd."""
    return _widened(gcverify.cyclic_mds_code(workers, stragglers, real=real, **limits), parts)


@_construction("reed-solomon")
@functools.partial(_classical_options, stragglers_required=False)
@click.option("-w", "--load", type=int, metavar="W", help="Parts for each worker, in place of -s.")
def reed_solomon(
    workers: int,
    stragglers: int | None,
    parts: int | None,
    load: int | None,
    real: bool,
    limits: Limits,
    **_: object,
) -> "GradientCode":
    """Halbawi et al.'s Reed-Solomon code, for any n, k and w."""
    _refuse_real(real)
    return gcverify.reed_solomon_code(workers, stragglers, parts=parts, load=load, **limits)


@_construction("circulant")
@_classical_options
def circulant(
    workers: int, stragglers: int, parts: int | None, real: bool, limits: Limits, **_: object
) -> "GradientCode":
    """The circulant Reed-Solomon code, which needs n - s replies."""
    _refuse_real(real)
    return _widened(gcverify.circulant_code(workers, stragglers, **limits), parts)


@_construction("best")
@_classical_options
def best(
    workers: int, stragglers: int, parts: int | None, real: bool, limits: Limits, **_: object
) -> "GradientCode":
    """The best code known, from the atlas of seeds."""
    from gcverify.atlas.best import missing_core_advice

    code = gcverify.best_code(workers, stragglers, parts=parts, real=real, **limits)
    if advice := missing_core_advice(workers, stragglers, real):
        click.echo(f"Note: a classical core was used, since {advice}", err=True)
    return code


@_construction("odd-cycle")
@_workers
def odd_cycle(workers: int, **_: object) -> "GradientCode":
    """Lee, Tjuawinata and Kiah's seed of load 2, for odd n."""
    return gcverify.odd_cycle_code(workers)


@_construction("repeat")
@click.argument("file")
@click.option("--copies", type=int, required=True, metavar="N1", help="Copies of each worker.")
@click.option("--widen", type=int, default=1, metavar="K1", help="Copies of each part.")
@matrix_options
def repeat(file: str, copies: int, widen: int, limits: Limits, **reading: Any) -> "GradientCode":
    """The repetition scheme on the seed in FILE."""
    return gcverify.repeat_code(gcverify.read_code(file, **reading, **limits), copies, widen=widen)


@_construction("sum")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@matrix_options
def direct_sum(files: tuple[str, ...], limits: Limits, **reading: Any) -> "GradientCode":
    """The direct sum of the codes in the files."""
    codes = {file: gcverify.read_code(file, **reading, **limits) for file in dict.fromkeys(files)}
    return gcverify.direct_sum(codes[file] for file in files)


@_construction("cyclic-order")
@_order_options
def cyclic_order(workers: int, load: int, target: int | None, **_: object) -> "TaskOrder":
    """Amiri and Gunduz's cyclic task order."""
    return gcverify.cyclic_order(workers, load, target=target)


@_construction("staircase-order")
@_order_options
def staircase_order(workers: int, load: int, target: int | None, **_: object) -> "TaskOrder":
    """Amiri and Gunduz's staircase task order."""
    return gcverify.staircase_order(workers, load, target=target)


def _widened(code: "GradientCode", parts: int | None) -> "GradientCode":
    if parts is None:
        return code
    if parts < 1 or parts % code.parts:
        raise InputError(
            f"--parts must be a multiple of n = {code.parts} for this code; reed-solomon takes any"
        )
    return gcverify.repeat_code(code, 1, widen=parts // code.parts)


def _refuse_real(real: bool) -> None:
    if real:
        raise InputError("this code is complex; for real entries use cyclic, or cyclic-mds --real")


def _write(
    scheme: "GradientCode | TaskOrder", output: str | None, as_json: bool, report: str | None
) -> None:
    from gcverify.formats.codes.code_file import code_text
    from gcverify.formats.codes.order_file import order_text
    from gcverify.render.codes import built_code_summary
    from gcverify.render.orders import built_order_summary

    name = display_name(output or "standard output")
    if isinstance(scheme, gcverify.TaskOrder):
        text, summary = order_text(scheme), built_order_summary(name, scheme)
        keys = ["workers", "tasks", "target", "load"]
    else:
        text, summary = (
            code_text(scheme),
            built_code_summary(name, scheme, figures=report is not None),
        )
        keys = ["workers", "parts", "load", "stragglers"]
    if report is not None:
        write_text(report, markdown(summary))
    if output is None:
        show(text.rstrip())
        return
    write_text(output, text)
    document = {"kind": "build-result", "version": 1, **{key: getattr(scheme, key) for key in keys}}
    deliver(summary, document, as_json, None)
