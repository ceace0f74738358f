"""`gcverify export`."""

from typing import Any

import click

import gcverify
from gcverify.cli.output import (
    deliver,
    matrix_options,
    output_options,
    require_outputs,
    time_limit_option,
)
from gcverify.cli.progress import shared_limits
from gcverify.formats.files import display_name
from gcverify.render.summary import Summary


@click.command()
@click.argument("file")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    help="Its ending picks the format: .npy, .npz, .mat, .csv, .tsv, .txt, .m, .tex or .json.",
)
@matrix_options
@time_limit_option
@output_options
def export(
    file: str,
    output: str,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
    **reading: Any,
) -> None:
    """Write a code for NumPy, a spreadsheet, MATLAB or LaTeX, with a row per worker."""
    from gcverify.formats.codes.export import export_format

    require_outputs([output, report], [file])
    ending = export_format(output)
    with shared_limits(time_limit) as limits:
        code = gcverify.read_code(file, **reading, **limits())
    rounded = gcverify.export_code(code, output)
    facts = [("matrix", f"{code.workers:,} rows, one for each worker, and {code.parts:,} columns")]
    if rounded:
        facts.append(
            ("note", "the entries were rounded to doubles; .json and .tex keep them exact")
        )
    sizes = {"workers": code.workers, "parts": code.parts}
    document = {
        "kind": "export-result",
        "version": 1,
        "format": ending,
        **sizes,
        "rounded": rounded,
    }
    deliver(Summary("done", f"{display_name(output)} written", facts), document, as_json, report)
