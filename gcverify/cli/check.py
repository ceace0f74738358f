"""`gcverify check`."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from gcverify.cli.output import (
    deliver,
    kind_option,
    output_options,
    require_outputs,
    time_limit_option,
    transpose_option,
    until_interrupted,
)
from gcverify.cli.progress import Limits, shared_limits
from gcverify.errors import InputError, Undecided
from gcverify.formats.files import display_name, naming

if TYPE_CHECKING:
    from gcverify.codes.checking import CheckResult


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
@kind_option
@transpose_option
@time_limit_option
@output_options
def check(
    file: str,
    stragglers: int | None,
    max_sets: int,
    certificate: str | None,
    target: int | None,
    kind: str | None,
    transpose: bool,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Find the stragglers that a code or task order tolerates, and a code's decodable sets.

    FILE is JSON with a row per worker, such as [["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]], or -
    for standard input. Entries may use wN for exp(2*pi*i/N).
    """
    from gcverify.codes import checking
    from gcverify.codes.code import valid_claim
    from gcverify.formats.results import check_document, order_check_document
    from gcverify.formats.schemes import read_scheme
    from gcverify.orders.checking import check_order
    from gcverify.orders.order import TaskOrder, with_target
    from gcverify.reporting.codes import check_summary
    from gcverify.reporting.orders import order_summary

    require_outputs([certificate, report], [file])
    with shared_limits(time_limit) as limits:
        scheme = read_scheme(file, kind, transpose, **limits())
        with naming(file):
            valid_claim(stragglers, scheme.workers)
            if isinstance(scheme, TaskOrder):
                scheme = with_target(scheme, target)
                if certificate is not None:
                    raise InputError(
                        "this is a task order, and certificates are for gradient codes"
                    )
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
                checking.check, scheme, stragglers, max_sets=max_sets, **limits()
            )
            summary = check_summary(display_name(file), result, figures=report is not None)
            document = check_document(result)
            if certificate is not None:
                obstacle = _certify(result, certificate, limits)
                interrupted |= obstacle == "interrupted"
                document["certificate"] = {"written": obstacle is None, "reason": obstacle}
                summary.facts.append(("certificate", _certificate_outcome(certificate, obstacle)))
    deliver(summary, document, as_json, report, interrupted=interrupted)


def _certify(result: "CheckResult", path: str, limits: Callable[[], Limits]) -> str | None:
    """Write the certificate, or say what prevents it."""
    from gcverify.certificates.writing import write_certificate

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
