"""`gcverify verify`."""

import click

from gcverify.cli.output import (
    deliver,
    matrix_options,
    output_options,
    require_outputs,
    time_limit_option,
)
from gcverify.cli.progress import shared_limits
from gcverify.core.budget import Budget
from gcverify.formats.files import display_name, naming


@click.command()
@click.argument("certificate")
@click.option(
    "--code", "code_file", metavar="FILE", help="Also confirm that it is about this matrix."
)
@matrix_options
@time_limit_option
@output_options
def verify(
    certificate: str,
    code_file: str | None,
    transpose: bool,
    variable: str | None,
    exact: bool,
    tolerance: float | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Confirm a certificate from `check`, by independent means."""
    from gcverify.certificates.verification import verify_certificate
    from gcverify.codes.code import precision_of
    from gcverify.formats.codes.schemes import read_code
    from gcverify.render.codes import verification_summary

    require_outputs([report], [certificate, code_file])
    with shared_limits(time_limit) as limits:
        code = (
            None
            if code_file is None
            else read_code(
                code_file,
                transpose=transpose,
                variable=variable,
                exact=exact,
                tolerance=tolerance,
                **limits(),
            )
        )
        if code is not None and code_file is not None and precision_of(code):
            from gcverify.codes.checking import require_exact

            with naming(code_file):
                require_exact(code, Budget(**limits()))
        result = verify_certificate(certificate, code=code, **limits())
    document = {"kind": "verify-result", "version": 1, "arithmetic": "exact", **vars(result)}
    deliver(
        verification_summary(display_name(certificate), result, code.stragglers if code else None),
        document,
        as_json,
        report,
    )
