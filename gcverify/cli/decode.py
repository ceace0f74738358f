"""`gcverify decode`."""

import re

import click

from gcverify.cli.output import (
    deliver,
    matrix_options,
    output_options,
    require_outputs,
    time_limit_option,
)
from gcverify.cli.progress import shared_limits
from gcverify.core.errors import InputError, quoted
from gcverify.formats.files import display_name, naming


@click.command()
@click.argument("file")
@click.option(
    "--replied",
    required=True,
    metavar="1,3,5-8",
    help="The workers that replied, counted from 1.",
)
@matrix_options
@time_limit_option
@output_options
def decode(
    file: str,
    replied: str,
    transpose: bool,
    variable: str | None,
    exact: bool,
    tolerance: float | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Give coefficients for a set of replies, or prove that there are none and approximate."""
    from gcverify.codes import decoding
    from gcverify.formats.codes.schemes import read_code
    from gcverify.formats.results import decoding_document
    from gcverify.render.codes import decoding_summary

    require_outputs([report], [file])
    with shared_limits(time_limit) as limits:
        code = read_code(
            file,
            transpose=transpose,
            variable=variable,
            exact=exact,
            tolerance=tolerance,
            **limits(),
        )
        with naming(file):
            workers = _parse_workers(replied, code.workers)
        result = decoding.decode(code, workers, **limits())
    deliver(
        decoding_summary(display_name(file), result), decoding_document(result), as_json, report
    )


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
