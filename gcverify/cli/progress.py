"""Progress on stderr: a live bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypedDict

import click

from gcverify.core.budget import Budget, Progress, ProgressCallback

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 10.0


class Limits(TypedDict):
    time_limit: float | None
    progress: ProgressCallback


@contextmanager
def shared_limits(time_limit: float | None) -> Iterator[Callable[[], Limits]]:
    """One deadline and one display for a command's calls, each of which gets `**limits()`."""
    budget = Budget(time_limit)
    with progress_display() as progress:
        # While nearly all of the default remains, calls keep the defaults of their own.
        yield lambda: Limits(
            time_limit=None if time_limit is None and budget.elapsed < 5 else budget.remaining,
            progress=progress,
        )


@contextmanager
def progress_display() -> Iterator[ProgressCallback]:
    started = time.monotonic()
    next_report = started + _QUIET_SECONDS
    bar: ProgressCallback | None = None

    def report(progress: Progress) -> None:
        nonlocal next_report, bar
        now = time.monotonic()
        if now < next_report:
            return
        if sys.stderr.isatty():
            bar = bar or stack.enter_context(_live_bar(started))
            bar(progress)
        else:
            next_report = now + _SECONDS_BETWEEN_LINES
            done = "" if progress.fraction is None else f", about {progress.fraction:.0%} done"
            click.echo(f"[{now - started:.0f} s] {_described(progress)}{done}", err=True)

    with ExitStack() as stack:
        yield report


def _described(progress: Progress) -> str:
    values = (("best", progress.best), ("bound", progress.bound))
    return progress.stage + "".join(
        f", {name} {value:.6g}" for name, value in values if value is not None
    )


@contextmanager
def _live_bar(started: float) -> Iterator[ProgressCallback]:
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True
    ) as display:
        task = display.add_task("")

        def update(report: Progress) -> None:
            display.tasks[0].total = None if report.fraction is None else 1.0
            description = f"{time.monotonic() - started:.0f} s: {_described(report)}"
            display.update(task, description=description, completed=report.fraction)

        yield update
