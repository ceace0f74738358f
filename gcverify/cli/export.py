"""`gcverify export`."""

from typing import Any

import click

from gcverify.cli import inputs
from gcverify.cli.command import Run, command
from gcverify.cli.files import TABLE
from gcverify.cli.options import kind_option, matrix_options, output_option
from gcverify.formats.files import display_name
from gcverify.render.description import Description, fields


@command()
@click.argument("file", type=TABLE)
@output_option(
    "Its ending picks the format: .npy, .npz, .mat, .csv, .tsv, .txt, .m, .tex or .json.",
    required=True,
)
@kind_option
@matrix_options
def export(run: Run, file: str, output: str, **reading: Any) -> Description:
    """Write a code or a task order for NumPy, a spreadsheet, MATLAB or LaTeX.

    A code gets a row per worker. An order gets a column per worker, as in the paper on orders.
    """
    from gcverify.formats.codes.export import export_code, export_format
    from gcverify.orders.order import TaskOrder

    ending = export_format(output)
    scheme = inputs.scheme(run, file, **reading)
    rounded = export_code(scheme, output)
    if isinstance(scheme, TaskOrder):
        sizes, facts = fields(scheme, "workers tasks target"), []
        if ending != "json":
            facts.append(("matrix", "a column for each worker, with its first task at the top"))
            facts.append(("to read it", f"add --kind task-order --transpose -k {scheme.target}"))
    else:
        sizes = fields(scheme, "workers parts")
        shape = f"{scheme.workers:,} rows, one for each worker, and {scheme.parts:,} columns"
        facts = [("matrix", shape)]
    if rounded:
        facts.append(
            ("note", "the entries were rounded to doubles; .json and .tex keep them exact")
        )
    data = {"format": ending, **sizes, "rounded": rounded}
    code = None if isinstance(scheme, TaskOrder) else scheme
    return Description("export", "done", f"{display_name(output)} written", data, facts, code=code)
