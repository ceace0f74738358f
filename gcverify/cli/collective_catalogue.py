"""`gcverify collective list` and `export`."""

import click

from gcverify.cli.output import deliver, output_options, require_outputs, time_limit_option
from gcverify.cli.progress import progress_display
from gcverify.formats.files import display_name
from gcverify.render.summary import Summary, counted


@click.command("list")
@output_options
def list_schedules(as_json: bool, report: str | None) -> None:
    """Name the built-in schedules."""
    from gcverify.collectives.catalogue import builtin_schedule_names
    from gcverify.collectives.goals import COLLECTIVES
    from gcverify.formats.collective_results import headed

    require_outputs([report])
    names = {collective: builtin_schedule_names(collective) for collective in COLLECTIVES}
    facts = [(collective, ", ".join(group)) for collective, group in names.items()]
    headline = counted(len(builtin_schedule_names()), "built-in schedule")
    document = headed("list", "done", schedules=names)
    deliver(Summary("done", headline, facts), document, as_json, report)


@click.command()
@click.argument("name")
@click.option("-p", "--ranks", type=int, required=True, metavar="P", help="The number of ranks.")
@click.option("--root", type=int, default=0, metavar="R", help="The root; by default 0.")
@click.option("-o", "--output", required=True, metavar="OUT", help="The JSON file to write.")
@time_limit_option
@output_options
def export(
    name: str,
    ranks: int,
    root: int,
    output: str,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Write a built-in schedule as JSON, as a start for your own."""
    from gcverify.collectives.catalogue import builtin_schedule
    from gcverify.formats.collective_results import headed
    from gcverify.formats.collectives.schedule_file import write_schedule

    require_outputs([output, report])
    schedule = builtin_schedule(name, ranks, root=root)
    with progress_display() as progress:
        write_schedule(schedule, output, time_limit=time_limit, progress=progress)
    headline = f"wrote {schedule.name} on {counted(ranks, 'rank')} to {display_name(output)}"
    document = headed("export", "done", name=schedule.name, p=ranks, root=root, output=output)
    deliver(Summary("done", headline), document, as_json, report)
