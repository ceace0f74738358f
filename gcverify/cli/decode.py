"""`gcverify decode`."""

import re
from typing import Any

import click

from gcverify.cli import inputs
from gcverify.cli.command import Run, command
from gcverify.cli.files import TABLE
from gcverify.cli.options import matrix_options
from gcverify.core.errors import InputError, quoted
from gcverify.formats.files import display_name, naming
from gcverify.render.description import Description, describe


@command()
@click.argument("file", type=TABLE)
@click.option(
    "--replied",
    required=True,
    metavar="1,3,5-8",
    help="The workers that replied, counted from 1.",
)
@matrix_options
def decode(run: Run, file: str, replied: str, **reading: Any) -> Description:
    """Give coefficients for a set of replies, or prove that there are none and approximate."""
    from gcverify.codes import decoding

    code = inputs.code(run, file, **reading)
    with naming(file):
        workers = _parse_workers(replied, code.workers)
    return describe(run.call(decoding.decode, code, workers), display_name(file))


def _parse_workers(text: str, count: int) -> set[int]:
    """Workers counted from 0, from a list counted from 1. Braces, as `check` prints, may stay."""
    workers: set[int] = set()
    for item in text.strip("{}[] ").replace(",", " ").split():
        match = re.fullmatch(r"([0-9]{1,9})(?:(?:-|\.\.)([0-9]{1,9}))?", item)
        if match is None:
            raise InputError(f"--replied: {quoted(item)} is not a worker, or a range such as 5-8")
        first, last = int(match[1]), int(match[2] or match[1])
        if not 1 <= first <= last <= count:
            raise InputError(f"--replied: {quoted(item)} is not among the workers 1 to {count}")
        if twice := workers.intersection(range(first - 1, last)):
            raise InputError(f"--replied: worker {min(twice) + 1} is named twice")
        workers.update(range(first - 1, last))
    return workers
