"""The options that all commands share, and how a result reaches the user."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

import click

from gcverify.core.errors import InputError
from gcverify.formats.files import STANDARD_INPUT, display_name, require_writable, write_text
from gcverify.render.summary import Summary, markdown, terminal_body

STATUS_OF_VERDICT = {
    "holds": 0,
    "built": 0,
    "done": 0,
    "delay": 0,
    "optimal": 0,
    "best-found": 0,
    "refuted": 1,
    "undecided": 3,
}
BAD_INPUT = 2
INTERNAL_ERROR = 70
INTERRUPTED = 130
_COLOUR_OF_STATUS = {0: "green", 1: "red", 3: "yellow"}

Command = TypeVar("Command", bound=Callable[..., object])

time_limit_option = click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="Stop after this long, with what is known. The default is 600; 'inf' lifts it.",
)
kind_option = click.option(
    "--kind",
    type=click.Choice(["gradient-code", "task-order"]),
    help="What a bare table is. The default is a gradient code.",
)
transpose_option = click.option(
    "--transpose", is_flag=True, help="The file has a column per worker, not a row."
)
variable_option = click.option(
    "--variable", metavar="NAME", help="The array to read, where a .mat or .npz file has several."
)
tolerance_option = click.option(
    "--tolerance",
    type=float,
    metavar="T",
    help="Judge numerically, as if each row could be off by this share of its length.",
)


def matrix_options(command: Command) -> Command:
    """Adds the parameters `transpose`, `variable`, `exact` and `tolerance`."""
    exact = click.option("--exact", is_flag=True, help="Read decimals as exact fractions.")
    return transpose_option(variable_option(exact(tolerance_option(command))))


def output_options(command: Command) -> Command:
    """Adds the parameters `as_json` and `report`."""
    report = click.option("--report", metavar="FILE.md", help="Also write the result as Markdown.")
    as_json = click.option(
        "--json", "as_json", is_flag=True, callback=_remember_json, help="Print one JSON object."
    )
    return as_json(report(command))


def _remember_json(context: click.Context, _: click.Parameter, wanted: bool) -> bool:
    context.meta["json"] = wanted
    return wanted


def require_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Before any work, refuse outputs that cannot be written or would destroy another file."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in outputs:
        if path is None:
            continue
        if path in ("", STANDARD_INPUT):
            raise InputError(f"an output needs the name of a file, not {path!r}")
        if os.path.realpath(path) in taken:
            raise InputError(f"{display_name(path)}: this command already uses that file")
        taken.add(os.path.realpath(path))
        require_writable(path)


def deliver(
    summary: Summary,
    document: dict[str, object],
    as_json: bool,
    report: str | None,
    *,
    interrupted: bool = False,
    undecided: bool = False,
) -> None:
    """Write the report, print the result, and exit with its status."""
    if report is not None:
        write_text(report, markdown(summary))
    status = STATUS_OF_VERDICT["undecided" if undecided else summary.verdict]
    if as_json:
        show(json.dumps(document))
    else:
        verdict = click.style(f"{summary.verdict.upper()}:", _COLOUR_OF_STATUS[status], bold=True)
        show(f"{verdict} {summary.headline}\n{terminal_body(summary)}".rstrip())
    raise click.exceptions.Exit(INTERRUPTED if interrupted else status)


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        click.echo(text.encode(encoding, "replace").decode(encoding))
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader such as `head` that stops early does not change the verdict.
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"standard output cannot be written: {error.strerror}") from None
