"""`gcverify search run`."""

from typing import Any

import click

from gcverify.cli.output import deliver, output_options, require_outputs
from gcverify.cli.progress import progress_display
from gcverify.core.errors import until_interrupted
from gcverify.formats.files import display_name


@click.command()
@click.argument("recipe")
@click.option(
    "--scheduler", metavar="ADDRESS", help="Use this Dask cluster, such as tcp://127.0.0.1:8786."
)
@click.option(
    "--processes", type=int, metavar="N", help="Local processes. The default is one a core."
)
@click.option(
    "--run", "runs", multiple=True, metavar="NAME", help="Do only this run. It may be repeated."
)
@click.option("--results", metavar="FOLDER", help="Keep the results and the journal here instead.")
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="Stop after this long. The default is never.",
)
@output_options
def run(
    recipe: str, runs: tuple[str, ...], as_json: bool, report: str | None, **options: Any
) -> None:
    """Run the seed and order searches that a TOML recipe describes.

    Results are verified before they are kept, and only ever improve. However a campaign stops, the
    same command resumes it.
    """
    require_outputs([report], [recipe])

    from gcverify.campaigns.campaign import run_campaign
    from gcverify.render.campaigns import campaign_document, campaign_summary

    with progress_display() as progress:
        result, interrupted = until_interrupted(
            run_campaign, recipe, runs=runs or None, progress=progress, **options
        )
    summary = campaign_summary(display_name(recipe), result)
    deliver(summary, campaign_document(result), as_json, report, interrupted=interrupted)
