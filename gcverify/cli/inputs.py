"""Every table that a command reads passes through here, with the table options of its `Run`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from gcverify.cli.command import Run

if TYPE_CHECKING:
    from gcverify.codes.code import GradientCode
    from gcverify.collectives.fitting import Timings
    from gcverify.delay.model import Model, Trace
    from gcverify.orders.order import TaskOrder


def code(run: Run, path: str, **options: Any) -> GradientCode:
    from gcverify.formats.codes.schemes import read_code

    return read_code(path, **options, **run.table)


def order(run: Run, path: str, **options: Any) -> TaskOrder:
    from gcverify.formats.codes.schemes import read_order

    return read_order(path, **options, **run.table)


def scheme(run: Run, path: str, **options: Any) -> GradientCode | TaskOrder:
    from gcverify.formats.codes.schemes import read_scheme

    return read_scheme(path, time_limit=None, progress=None, **options, **run.table)


def trace(run: Run, path: str, **options: Any) -> Trace:
    from gcverify.formats.traces.trace_file import read_trace

    return read_trace(path, **options, **run.table)


def model(run: Run, text: str) -> Model:
    """What `--model` names: a file, or a distribution."""
    from gcverify.delay.model import parse_model
    from gcverify.formats.traces.model_file import read_model

    if os.path.exists(text) or text == "-" or ("(" not in text and "." in text):
        return read_model(text, **run.table)
    parse_model(text)  # So that a mistake in it is not blamed on a file.
    return text


def timings(run: Run, path: str, **options: Any) -> Timings:
    from gcverify.formats.collectives.timings_file import read_timings

    return read_timings(path, **options, **run.table)
