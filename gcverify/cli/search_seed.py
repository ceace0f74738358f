"""`gcverify search seed`."""

from typing import Any

import click

import gcverify
from gcverify.cli.delay import load_model
from gcverify.cli.output import deliver, require_outputs
from gcverify.cli.progress import progress_display
from gcverify.cli.search_options import search_options
from gcverify.core.errors import until_interrupted
from gcverify.formats.files import display_name


@click.command("seed")
@click.option("-a", type=int, required=True, metavar="A", help="Workers, and parts.")
@click.option(
    "-b", type=int, required=True, metavar="B", help="The load; b - 1 stragglers are tolerated."
)
@click.option("--real", is_flag=True, help="Allow only real entries.")
@click.option(
    "--model", metavar="M", help="Minimise the delay under this model, such as 'pareto(1, 1.5)'."
)
@click.option(
    "--copies", type=int, default=1, metavar="N1", help="With --model: copies of each worker."
)
@click.option("--confirm", is_flag=True, help="Have CP-SAT confirm the bound by a second method.")
@search_options
def search_seed(
    a: int,
    b: int,
    model: str | None,
    output: str | None,
    as_json: bool,
    report: str | None,
    **options: Any,
) -> None:
    """Find the a x a seed of load b that needs the fewest replies, with a lower bound."""
    from gcverify.formats.seed_results import seed_document
    from gcverify.render.seeds import seed_summary

    require_outputs([output, report], [model])
    times = None if model is None else load_model(model)
    with progress_display() as progress:
        result, interrupted = until_interrupted(
            gcverify.search_seed, a, b, model=times, progress=progress, **options
        )
    summary = seed_summary(result, "expected replies" if model is None else "expected delay")
    if output is not None:
        gcverify.write_code(result.code, output)
        summary.facts.append(("written to", display_name(output)))
    deliver(summary, seed_document(result), as_json, report, interrupted=interrupted)
