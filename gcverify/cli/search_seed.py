"""`gcverify search seed`."""

from typing import Any

import click

from gcverify.cli import inputs
from gcverify.cli.command import Run, command
from gcverify.cli.files import TABLE
from gcverify.cli.options import SEARCH_TIME, engine_option, search_options
from gcverify.render.description import Description, describe


@command("seed", default_time=SEARCH_TIME)
@click.option("-a", type=int, required=True, metavar="A", help="Workers, and parts.")
@click.option(
    "-b", type=int, required=True, metavar="B", help="The load; b - 1 stragglers are tolerated."
)
@click.option(
    "--objective",
    type=click.Choice(["replies", "largest", "smallest"]),
    default="replies",
    help="Minimise the expected replies (the default), or the size of the largest or the smallest "
    "minimal decodable set.",
)
@click.option("--real", is_flag=True, help="Allow only real entries.")
@click.option(
    "--model",
    type=TABLE,
    metavar="M",
    help="Minimise the delay under this model, such as 'pareto(1, 1.5)'.",
)
@click.option(
    "--copies", type=int, default=1, metavar="N1", help="With --model: copies of each worker."
)
@click.option("--confirm", is_flag=True, help="Have CP-SAT confirm the bound by a second method.")
@engine_option
@search_options
def search_seed(
    run: Run, a: int, b: int, model: str | None, output: str | None, **options: Any
) -> Description:
    """Find the a x a seed of load b that needs the fewest replies, with a lower bound."""
    from gcverify.atlas.searching import search_seed
    from gcverify.formats.codes.code_file import write_code

    times = None if model is None else inputs.model(run, model)
    result = run.call(search_seed, a, b, model=times, **options)
    run.write(write_code, result.code, output)
    return describe(result)
