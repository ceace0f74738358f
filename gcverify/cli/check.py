"""`gcverify check`."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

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
from gcverify.render.summary import Summary

if TYPE_CHECKING:
    from gcverify.codes.checking import CheckResult
    from gcverify.codes.code import GradientCode

_MAX_SETS_MEASURED_UNASKED = 100_000


@click.command()
@click.argument("file")
@click.option(
    "-s", "--stragglers", type=int, metavar="S", help="The claim to test, in place of the file's."
)
@click.option(
    "--max-sets",
    type=int,
    default=1_000,
    show_default=True,
    metavar="N",
    help="List this many of the smallest minimal sets. All are counted.",
)
@click.option("--certificate", metavar="OUT", help="Write evidence that `verify` can check.")
@click.option(
    "-k", "--target", type=int, metavar="K", help="For an order: the tasks that end a round."
)
@click.option(
    "--amplification",
    is_flag=True,
    help="Will it work in float32? Find the set that amplifies rounding error most.",
)
@click.option(
    "--approximate",
    is_flag=True,
    help="Give the mean and worst least-squares error for each number of stragglers.",
)
@click.option("--seed", type=int, default=0, metavar="N", help="Fixes any sample of sets.")
@kind_option
@matrix_options
@time_limit_option
@output_options
def check(
    file: str,
    stragglers: int | None,
    max_sets: int,
    certificate: str | None,
    target: int | None,
    amplification: bool,
    approximate: bool,
    seed: int,
    kind: str | None,
    transpose: bool,
    variable: str | None,
    exact: bool,
    tolerance: float | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Find the stragglers that a code or task order tolerates, and a code's decodable sets.

    FILE has a row per worker, as in [["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]]. It may be JSON,
    CSV or other text, .npy, .npz, .mat, a MATLAB literal, a LaTeX matrix, or - for standard input.
    Entries may use wN for exp(2*pi*i/N). Rounded decimals are judged numerically.
    """
    from gcverify.codes import checking
    from gcverify.codes.code import valid_claim
    from gcverify.formats.codes.schemes import read_scheme
    from gcverify.formats.results import check_document, order_check_document
    from gcverify.orders.checking import check_order
    from gcverify.orders.order import TaskOrder, with_target
    from gcverify.render.codes import check_summary
    from gcverify.render.orders import order_summary

    require_outputs([certificate, report], [file])
    with shared_limits(time_limit) as limits:
        scheme = read_scheme(
            file, kind, transpose, variable=variable, exact=exact, tolerance=tolerance, **limits()
        )
        with naming(file):
            valid_claim(stragglers, scheme.workers)
            if isinstance(scheme, TaskOrder):
                scheme = with_target(scheme, target)
                if certificate is not None:
                    raise InputError(
                        "this is a task order, and certificates are for gradient codes"
                    )
                if amplification or approximate:
                    raise InputError("this is a task order, which has no rounding error")
            elif target is not None:
                raise InputError("this is a gradient code, and -k is for task orders")
        if isinstance(scheme, TaskOrder):
            found, interrupted = until_interrupted(check_order, scheme, stragglers, **limits())
            summary, document = (
                order_summary(display_name(file), found),
                order_check_document(found),
            )
        else:
            result, interrupted = until_interrupted(
                checking.check, scheme, stragglers, max_sets=max_sets, seed=seed, **limits()
            )
            summary = check_summary(display_name(file), result, figures=report is not None)
            document = check_document(result)
            if not interrupted:
                _add_hints(result, transpose, approximate, summary, document)
                # A float matrix's owner will run it in floats, so that is answered unasked.
                unasked = (
                    result.arithmetic == "numerical"
                    and 0 < (result.minimal_set_count or 0) <= _MAX_SETS_MEASURED_UNASKED
                )
                wanted = {"amplification": amplification or unasked, "approximation": approximate}
                interrupted = _add_rounding(scheme, wanted, seed, limits, summary, document)
            if certificate is not None:
                obstacle = _certify(result, certificate, limits)
                interrupted |= obstacle == "interrupted"
                document["certificate"] = {"written": obstacle is None, "reason": obstacle}
                summary.facts.append(("certificate", _certificate_outcome(certificate, obstacle)))
    deliver(summary, document, as_json, report, interrupted=interrupted)


def _add_hints(
    result: "CheckResult",
    transposed: bool,
    approximate: bool,
    summary: Summary,
    document: dict[str, object],
) -> None:
    from gcverify.codes.checking import transpose_would_pass

    document["transpose_would_pass"] = transpose_would_pass(result)
    if document["transpose_would_pass"]:
        change = "drop" if transposed else "if the workers are its columns, add"
        summary.facts.append(("hint", f"the transpose would pass: {change} --transpose"))
    if not result.stragglers_at_most and not approximate:
        summary.facts.append(("hint", "--approximate shows how close the replies come"))


def _add_rounding(
    code: "GradientCode",
    wanted: dict[str, bool],
    seed: int,
    limits: Callable[[], Limits],
    summary: Summary,
    document: dict[str, object],
) -> bool:
    """Adds the `wanted` measures, or why they are missing. Returns whether Ctrl-C was pressed."""
    from gcverify.formats.results import from_one
    from gcverify.render.floats import amplification_facts, loss_listing

    for key in (key for key, is_wanted in wanted.items() if is_wanted):
        document[key] = None
        try:
            if key == "amplification":
                worst = gcverify.worst_amplification(code, seed=seed, **limits())
                summary.facts.extend(amplification_facts(worst))
                more = {"replied": from_one(worst.replied), "float32_error": worst.float32_error}
                document[key] = vars(worst) | more
            else:
                losses = gcverify.approximation_errors(code, seed=seed, **limits())
                summary.listings.append(loss_listing(losses))
                document[key] = [
                    vars(loss) | {"worst_stragglers": from_one(loss.worst_stragglers)}
                    for loss in losses
                ]
        except (Undecided, InputError) as stop:
            summary.facts.append((key, f"unknown: {stop}"))
            click.echo(f"Warning: no {key}: {stop}", err=True)
        except KeyboardInterrupt:
            return True
    return False


def _certify(result: "CheckResult", path: str, limits: Callable[[], Limits]) -> str | None:
    """Write the certificate, or say what prevents it."""
    from gcverify.certificates.writing import write_certificate
    from gcverify.codes.checking import NOT_CERTIFIABLE

    if result.arithmetic == "numerical":
        return NOT_CERTIFIABLE
    if result.reason is not None:
        return result.reason
    try:
        write_certificate(result.code, path, **limits())
    except Undecided as stop:
        return str(stop)
    except KeyboardInterrupt:
        return "interrupted"
    return None


def _certificate_outcome(path: str, obstacle: str | None) -> str:
    if obstacle is None:
        return f"{display_name(path)} written"
    outcome = f"{display_name(path)} not written: {obstacle}"
    if os.path.isfile(path):
        outcome += ". The file of that name is an older one"
    click.echo(f"Warning: {outcome}", err=True)
    return outcome
