"""`gcverify collective list` and `export`."""

import click

from gcverify.cli.command import Run, command
from gcverify.cli.options import output_option
from gcverify.formats.files import display_name
from gcverify.render.description import Description
from gcverify.render.words import counted


@command("list")
def list_schedules(run: Run) -> Description:
    """Name the built-in schedules."""
    from gcverify.collectives.catalogue import builtin_schedule_names
    from gcverify.collectives.goals import COLLECTIVES

    names = {collective: builtin_schedule_names(collective) for collective in COLLECTIVES}
    facts = [(collective, ", ".join(group)) for collective, group in names.items()]
    headline = counted(len(builtin_schedule_names()), "built-in schedule")
    data: dict[str, object] = {"verdict": "done", "schedules": names}
    return Description("collective-list", "done", headline, data, facts)


@command()
@click.argument("name")
@click.option("-p", "--ranks", type=int, required=True, metavar="P", help="The number of ranks.")
@click.option("--root", type=int, default=0, metavar="R", help="The root; by default 0.")
@output_option("The JSON file to write.", required=True)
def export(run: Run, name: str, ranks: int, root: int, output: str) -> Description:
    """Write a built-in schedule as JSON, as a start for your own."""
    from gcverify.collectives.catalogue import builtin_schedule
    from gcverify.formats.collectives.schedule_file import write_schedule

    schedule = builtin_schedule(name, ranks, root=root)
    run.call(write_schedule, schedule, output)
    headline = f"wrote {schedule.name} on {counted(ranks, 'rank')} to {display_name(output)}"
    data = {"verdict": "done", "name": schedule.name, "p": ranks, "root": root, "output": output}
    return Description("collective-export", "done", headline, data)
