"""`gcverify repair`."""

import click

import gcverify
from gcverify.cli.output import (
    deliver,
    output_options,
    require_outputs,
    time_limit_option,
    tolerance_option,
    transpose_option,
    variable_option,
)
from gcverify.cli.progress import shared_limits
from gcverify.formats.files import display_name, naming


@click.command()
@click.argument("file")
@click.option("-o", "--output", metavar="OUT", help="Write the exact code here, as JSON.")
@click.option(
    "-s", "--stragglers", type=int, metavar="S", help="The tolerance to keep, if it is unclear."
)
@transpose_option
@variable_option
@tolerance_option
@time_limit_option
@output_options
def repair(
    file: str,
    output: str | None,
    stragglers: int | None,
    transpose: bool,
    variable: str | None,
    tolerance: float | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Turn a floating-point code into a nearby exact one, and prove it."""
    from gcverify.render.floats import repair_summary

    require_outputs([output, report], [file])
    with shared_limits(time_limit) as limits:
        code = gcverify.read_code(
            file, transpose=transpose, variable=variable, tolerance=tolerance, **limits()
        )
        with naming(file):
            result = gcverify.repair(code, stragglers, **limits())
    summary = repair_summary(display_name(file), result)
    if result.code is not None and output is not None:
        gcverify.write_code(result.code, output)
        summary.facts.append(("written", display_name(output)))
    fields = {key: value for key, value in vars(result).items() if key != "code"}
    deliver(summary, {"kind": "repair-result", "version": 1, **fields}, as_json, report)
