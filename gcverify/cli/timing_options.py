"""The options that refine `--model`: a time for each task, and one for each message."""

import click

from gcverify.cli.files import TABLE
from gcverify.cli.options import Command


def timing_options(command: Command) -> Command:
    """Adds the parameters `independent_tasks` and `send`. Read the latter with `inputs.model`."""
    independent_tasks = click.option(
        "--independent-tasks",
        is_flag=True,
        help="Each task or part draws its own time. By default a worker keeps one pace a round.",
    )
    send = click.option(
        "--send",
        type=TABLE,
        metavar="M",
        help="The time for which each result or reply then travels, in any form of --model.",
    )
    return independent_tasks(send(command))
