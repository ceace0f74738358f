"""`gcverify export`."""

from typing import Any

import click

from gcverify.cli import inputs
from gcverify.cli.command import Run, command
from gcverify.cli.files import TABLE
from gcverify.cli.options import matrix_options, output_option
from gcverify.formats.files import display_name
from gcverify.render.description import Description


@command()
@click.argument("file", type=TABLE)
@output_option(
    "Its ending picks the format: .npy, .npz, .mat, .csv, .tsv, .txt, .m, .tex or .json.",
    required=True,
)
@matrix_options
def export(run: Run, file: str, output: str, **reading: Any) -> Description:
    """Write a code for NumPy, a spreadsheet, MATLAB or LaTeX, with a row per worker."""
    from gcverify.formats.codes.export import export_code, export_format

    ending = export_format(output)
    code = inputs.code(run, file, **reading)
    rounded = export_code(code, output)
    facts = [("matrix", f"{code.workers:,} rows, one for each worker, and {code.parts:,} columns")]
    if rounded:
        facts.append(
            ("note", "the entries were rounded to doubles; .json and .tex keep them exact")
        )
    data = {"format": ending, "workers": code.workers, "parts": code.parts, "rounded": rounded}
    return Description("export", "done", f"{display_name(output)} written", data, facts)
