"""The options that every search takes."""

import click

from gcverify.cli.output import Command, output_options


def search_options(command: Command) -> Command:
    """Adds the parameters `output`, `seed`, `time_limit`, `work`, `as_json` and `report`."""
    options = [
        click.option("-o", "--output", metavar="OUT", help="Write the best found to this file."),
        click.option("--seed", type=int, default=0, metavar="N", help="Fixes the random choices."),
        click.option(
            "--time-limit",
            type=float,
            metavar="SECONDS",
            help="Stop after this long. The default is a minute or less.",
        ),
        click.option(
            "--work",
            type=float,
            metavar="UNITS",
            help="Stop after so much work (about a core-second a unit), for a repeatable run.",
        ),
    ]
    command = output_options(command)
    for option in reversed(options):
        command = option(command)
    return command
