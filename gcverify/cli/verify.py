"""`gcverify verify`."""

import click

from gcverify.cli.output import deliver, output_options, require_outputs, time_limit_option
from gcverify.cli.progress import progress_display
from gcverify.formats.files import display_name


@click.command()
@click.argument("certificate")
@click.option(
    "--code", "code_file", metavar="FILE", help="Also confirm that it is about this matrix."
)
@time_limit_option
@output_options
def verify(
    certificate: str,
    code_file: str | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Confirm a certificate from `check`, by independent means."""
    from gcverify.certificates.verification import verify_certificate
    from gcverify.formats.code_file import read_code
    from gcverify.reporting.codes import verification_summary

    require_outputs([report], [certificate, code_file])
    code = None if code_file is None else read_code(code_file)
    with progress_display() as progress:
        result = verify_certificate(
            certificate, code=code, time_limit=time_limit, progress=progress
        )
    document = {"kind": "verify-result", "version": 1, "arithmetic": "exact", **vars(result)}
    deliver(verification_summary(display_name(certificate), result), document, as_json, report)
