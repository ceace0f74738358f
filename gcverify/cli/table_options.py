"""The options of every command that reads a table."""

import os
import re
from dataclasses import replace
from typing import Any

import click

from gcverify.cli.files import TABLE
from gcverify.core.errors import InputError, quoted
from gcverify.formats.files import STANDARD_INPUT
from gcverify.formats.text.layout import AUTOMATIC, Column, TableLayout

_OF_LONG_TRACES = {
    "round_column": "the column of rounds",
    "worker_column": "the column of workers",
    "task_column": "the column of tasks, if each has its own time",
    "time_column": "the column of times",
    "start_column": "a column of starts to subtract from the times",
}
_PLACES = re.compile(r"([0-9]{1,5})(?: *- *([0-9]{1,5}))?")


def table_options(*, for_traces: bool) -> list[click.Option]:
    """Every command with a `TABLE` parameter gets these, and `inputs` hands them to the readers."""
    return [
        click.Option(
            ["--header/--no-header"],
            default=None,
            help="Whether a table's first row, after any titles, names the columns.",
        ),
        click.Option(
            ["--label-column"],
            metavar="C|none",
            help="The column that labels the rows. C is a name, or a number from 1.",
        ),
        click.Option(["--columns"], metavar="C,...", help="The columns of data, as in a,b or 2-5."),
        click.Option(
            ["--empty-rows/--no-empty-rows"],
            default=None,
            help="Whether an empty row is an idle worker, or a round without replies.",
        ),
        *(
            click.Option(
                [f"--{name.replace('_', '-')}"], metavar="C", help=f"In a long trace, {what}."
            )
            for name, what in _OF_LONG_TRACES.items()
            if for_traces
        ),
        click.Option(
            ["--table"],
            metavar="FILE",
            help="The file that these options describe, where several are tables.",
        ),
    ]


def layout_for(path: str, given: dict[str, Any], *, is_trace: bool) -> TableLayout:
    """What the options say of this file. Those of long traces are for any trace."""
    label, columns = given["label_column"], given["columns"]
    layout = TableLayout(
        header=given["header"],
        label_column=False if label and label.lower() == "none" else _column(label),
        columns=columns and [c for term in columns.split(",") for c in _columns(term)],
        empty_rows=given["empty_rows"],
    )
    chosen = given["table"]
    if chosen is not None or layout != AUTOMATIC:
        layout = layout if _is_same(path, _described_file(chosen)) else AUTOMATIC
    if is_trace and (chosen is None or _is_same(path, chosen)):
        long: dict[str, Any] = {name: _column(given[name]) for name in _OF_LONG_TRACES}
        layout = replace(layout, **long)
    return layout


def _described_file(chosen: str | None) -> str:
    context = click.get_current_context()
    values = (context.params[str(p.name)] for p in context.command.params if p.type is TABLE)
    names = (name for value in values for name in (value if isinstance(value, tuple) else [value]))
    paths = {name for name in names if name and (name == STANDARD_INPUT or os.path.exists(name))}
    if chosen is not None:
        if not any(_is_same(path, chosen) for path in paths):
            raise InputError(f"--table {quoted(chosen)} is not among the files that are read")
        return chosen
    paths = {path for path in paths if not path.lower().endswith(".json")} or paths
    if len(paths) > 1:
        raise InputError(
            "several files are tables; give --table FILE for the one that the options describe"
        )
    return min(paths, default="")


def _is_same(path: str, other: str) -> bool:
    return os.path.abspath(path) == os.path.abspath(other)


def _column(text: str | None) -> Column | None:
    if text is None:
        return None
    first, *more = _columns(text)
    return text if more else first


def _columns(term: str) -> list[Column]:
    places = _PLACES.fullmatch(term.strip())
    if places is None:
        return [term]
    first, last = int(places[1]), int(places[2] or places[1])
    if not 1 <= first <= last:
        raise InputError(f"columns count from 1 and upwards, so there is no {quoted(term)}")
    return list(range(first - 1, last))
