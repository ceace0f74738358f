"""Progress on stderr: a live bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from gcverify.cli.streams import tell
from gcverify.core.budget import Progress, ProgressCallback

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 10.0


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
            tell(f"[{now - started:.0f} s] {_described(progress)}{done}")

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
