"""`gcverify build`."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import gcverify
from gcverify.cli.output import Command, deliver, output_options, require_outputs, show
from gcverify.cli.progress import progress_display
from gcverify.errors import InputError
from gcverify.formats.files import display_name, write_text

if TYPE_CHECKING:
    from gcverify.codes.code import GradientCode

_workers = click.option("-n", "--workers", type=int, required=True, metavar="N", help="Workers.")


@click.group()
def build() -> None:
    """Make a published code, or combine codes.

    The code goes to -o, or to standard output, with its tolerance as a claim for `check`.
    """


def _construction(name: str) -> Callable[[Callable[..., "GradientCode"]], click.Command]:
    """Turn a function that returns a code into a command that writes it."""

    def register(make: Callable[..., "GradientCode"]) -> click.Command:
        @functools.wraps(make)
        def command(output: str | None, as_json: bool, report: str | None, **options: Any) -> None:
            require_outputs([report], [options.get("file"), *options.get("files", ())])
            require_outputs([output], [report])
            _write(make(**options), output, as_json, report)

        registered = build.command(name)(command)
        click.option("-o", "--output", metavar="OUT", help="The file to write.")(registered)
        return output_options(registered)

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


@_construction("fractional")
@_classical_options
def fractional(workers: int, stragglers: int, parts: int | None, **_: object) -> "GradientCode":
    """Tandon et al.'s all-ones blocks; s + 1 must divide n."""
    return gcverify.fractional_code(workers, stragglers, parts=parts)


@_construction("cyclic")
@_classical_options
def cyclic(
    workers: int, stragglers: int, parts: int | None, seed: int, **_: object
) -> "GradientCode":
    """Tandon et al.'s random cyclic code, with integer entries."""
    from gcverify.codes.constructions import cyclic_code_is_verified

    with progress_display() as progress:
        code = gcverify.cyclic_code(workers, stragglers, seed=seed, progress=progress)
    if not cyclic_code_is_verified(workers, stragglers):
        warning = "this random code is too large to verify; it fails with chance below 2^-64"
        click.echo(f"Warning: {warning}", err=True)
    return _widened(code, parts)


@_construction("cyclic-mds")
@_classical_options
def cyclic_mds(
    workers: int, stragglers: int, parts: int | None, real: bool, **_: object
) -> "GradientCode":
    """Raviv et al.'s cyclic MDS code; --real needs n + s odd."""
    with progress_display() as progress:
        code = gcverify.cyclic_mds_code(workers, stragglers, real=real, progress=progress)
    return _widened(code, parts)


@_construction("reed-solomon")
@functools.partial(_classical_options, stragglers_required=False)
@click.option("-w", "--load", type=int, metavar="W", help="Parts for each worker, in place of -s.")
def reed_solomon(
    workers: int,
    stragglers: int | None,
    parts: int | None,
    load: int | None,
    real: bool,
    **_: object,
) -> "GradientCode":
    """Halbawi et al.'s Reed-Solomon code, for any n, k and w."""
    _refuse_real(real)
    with progress_display() as progress:
        return gcverify.reed_solomon_code(
            workers, stragglers, parts=parts, load=load, progress=progress
        )


@_construction("circulant")
@_classical_options
def circulant(
    workers: int, stragglers: int, parts: int | None, real: bool, **_: object
) -> "GradientCode":
    """The circulant Reed-Solomon code, which needs n - s replies."""
    _refuse_real(real)
    with progress_display() as progress:
        return _widened(gcverify.circulant_code(workers, stragglers, progress=progress), parts)


@_construction("odd-cycle")
@_workers
def odd_cycle(workers: int) -> "GradientCode":
    """Lee, Tjuawinata and Kiah's seed of load 2, for odd n."""
    return gcverify.odd_cycle_code(workers)


@_construction("repeat")
@click.argument("file")
@click.option("--copies", type=int, required=True, metavar="N1", help="Copies of each worker.")
@click.option("--widen", type=int, default=1, metavar="K1", help="Copies of each part.")
def repeat(file: str, copies: int, widen: int) -> "GradientCode":
    """The repetition scheme on the seed in FILE."""
    return gcverify.repeat_code(gcverify.read_code(file), copies, widen=widen)


@_construction("sum")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def direct_sum(files: tuple[str, ...]) -> "GradientCode":
    """The direct sum of the codes in the files."""
    return gcverify.direct_sum(map(functools.cache(gcverify.read_code), files))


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


def _write(code: "GradientCode", output: str | None, as_json: bool, report: str | None) -> None:
    from gcverify.formats.code_file import code_text
    from gcverify.reporting.codes import describe_matrix
    from gcverify.reporting.summary import Summary, markdown
    from gcverify.reporting.support_picture import support_picture

    text = code_text(code)
    summary = Summary(
        "built", display_name(output or "a code"), [("matrix", describe_matrix(code))]
    )
    if code.stragglers is not None:
        summary.facts.append(("stragglers", f"{code.stragglers} claimed, for `check` to prove"))
    if report is not None:
        summary.figures.append(support_picture(code))
        write_text(report, markdown(summary))
    if output is None:
        show(text.rstrip())
        return
    write_text(output, text)
    document = {
        "kind": "build-result",
        "version": 1,
        "workers": code.workers,
        "parts": code.parts,
        "load": code.load,
        "stragglers": code.stragglers,
    }
    deliver(summary, document, as_json, None)
