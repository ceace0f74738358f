"""`gcverify collective list` and `export`."""

from typing import Any

import click

from gcverify.cli.collective_options import nodes_option, take_network, topology_option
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

    names = {each: builtin_schedule_names(each, hierarchical=True) for each in COLLECTIVES}
    facts = [(collective, ", ".join(group)) for collective, group in names.items()]
    headline = counted(sum(map(len, names.values())), "built-in schedule")
    data: dict[str, object] = {"verdict": "done", "schedules": names}
    return Description("collective-list", "done", headline, data, facts)


@command()
@click.argument("name")
@click.option("-p", "--ranks", type=int, required=True, metavar="P", help="The number of ranks.")
@click.option("--root", type=int, default=0, metavar="R", help="The root; by default 0.")
@nodes_option
@topology_option
@output_option("The JSON file to write.", required=True)
def export(run: Run, name: str, ranks: int, root: int, output: str, **options: Any) -> Description:
    """Write a built-in schedule as JSON, as a start for your own."""
    from gcverify.collectives.catalogue import builtin_schedule
    from gcverify.formats.collectives.schedule_file import write_schedule

    network = take_network(options, needs_figures=False)
    schedule = builtin_schedule(name, ranks, root=root, network=network)
    run.call(write_schedule, schedule, output)
    headline = f"wrote {schedule.name} on {counted(ranks, 'rank')} to {display_name(output)}"
    data = {"verdict": "done", "name": schedule.name, "p": ranks, "root": root, "output": output}
    return Description("collective-export", "done", headline, data)
