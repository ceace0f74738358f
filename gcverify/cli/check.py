"""`gcverify check`."""

import time

import click

from gcverify.cli.output import (
    deliver,
    output_options,
    require_outputs,
    time_limit_option,
    transpose_option,
)
from gcverify.cli.progress import progress_display
from gcverify.errors import Interrupted, Undecided
from gcverify.formats.files import display_name, naming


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
@transpose_option
@time_limit_option
@output_options
def check(
    file: str,
    stragglers: int | None,
    max_sets: int,
    certificate: str | None,
    transpose: bool,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Find the stragglers that a code tolerates, and its decodable sets.

    FILE is JSON with a row per worker, such as [["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]], or -
    for standard input. Entries may use wN for exp(2*pi*i/N).
    """
    from gcverify.codes import checking
    from gcverify.codes.code import valid_claim
    from gcverify.formats.code_file import read_code
    from gcverify.formats.results import check_document
    from gcverify.reporting.codes import check_summary

    require_outputs([certificate, report], [file])
    code = read_code(file, transpose=transpose)
    with naming(file):
        valid_claim(stragglers, code.workers)
    started = time.monotonic()
    interrupted = False
    with progress_display() as progress:
        try:
            result = checking.check(
                code, stragglers, max_sets=max_sets, time_limit=time_limit, progress=progress
            )
        except Interrupted as stop:
            result, interrupted = stop.result, True
        obstacle = result.reason
        if certificate is not None and obstacle is None:
            from gcverify.certificates.writing import write_certificate

            left = time_limit and max(0.0, time_limit - (time.monotonic() - started))
            try:
                write_certificate(code, certificate, time_limit=left, progress=progress)
            except Undecided as stop:
                obstacle = str(stop)
            except KeyboardInterrupt:
                obstacle, interrupted = "interrupted", True
    summary = check_summary(display_name(file), result, figures=report is not None)
    document = check_document(result)
    if certificate is not None:
        outcome = "written" if obstacle is None else f"not written: {obstacle}"
        document["certificate"] = {"written": obstacle is None, "reason": obstacle}
        summary.facts.append(("certificate", f"{display_name(certificate)} {outcome}"))
        if obstacle is not None:
            click.echo(f"Warning: {display_name(certificate)} {outcome}", err=True)
    deliver(summary, document, as_json, report, interrupted=interrupted)
