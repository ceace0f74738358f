"""`gcverify collective fit` and `best`."""

import functools
from typing import Any

import click

from gcverify.cli import inputs
from gcverify.cli.collective_options import bytes_option, network_options, take_network
from gcverify.cli.command import Run, command
from gcverify.cli.files import INPUT, TABLE
from gcverify.cli.options import output_option, plot_option
from gcverify.formats.files import display_name, naming
from gcverify.render.description import Description, describe


@command()
@click.argument("file", type=TABLE)
@click.option("-p", "--ranks", type=int, metavar="P", help="The ranks, if the file does not say.")
@click.option("--algorithm", metavar="NAME", help="A built-in schedule, or point-to-point.")
@click.option(
    "--time-unit",
    type=click.Choice(["s", "ms", "us", "ns"]),
    help="For a table whose header gives none. The default is s.",
)
@output_option("Write a file for --network.")
@plot_option
def fit(
    run: Run,
    file: str,
    ranks: int | None,
    algorithm: str | None,
    time_unit: str | None,
    output: str | None,
    plot: str | None,
) -> Description:
    """Estimate alpha and beta from measured times.

    FILE is the output of nccl-tests, an OSU benchmark or the Intel MPI Benchmarks, or a table of
    bytes and seconds, or - for standard input.
    """
    from gcverify.collectives.fitting import fit_network
    from gcverify.formats.collectives.network_file import write_network
    from gcverify.render.plots.networks import plot_network_fit
    from gcverify.render.results.network_fit import assumption

    timings = inputs.timings(run, file, time_unit=time_unit, ranks=ranks, algorithm=algorithm)
    with naming(file):
        result = run.call(fit_network, timings, ranks, algorithm=algorithm)
    comment = f"fitted to {assumption(result)}, {result.median_error:.1%} off at the median"
    run.plot(functools.partial(plot_network_fit, name=display_name(file)), result, plot)
    run.write(functools.partial(write_network, comment=comment), result.network, output)
    return describe(result, display_name(file))


@command()
@click.argument("collective")
@click.argument("files", nargs=-1, type=INPUT, metavar="[FILE]...")
@click.option("-p", "--ranks", type=int, required=True, metavar="P", help="The number of ranks.")
@click.option("--root", type=int, default=0, metavar="R", help="The root; by default 0.")
@bytes_option
@network_options
@plot_option
def best(
    run: Run,
    collective: str,
    files: tuple[str, ...],
    ranks: int,
    root: int,
    size: float,
    plot: str | None,
    **options: Any,
) -> Description:
    """Rank the algorithms for a size and a network, and find the crossovers.

    COLLECTIVE is broadcast, reduce, scatter, gather, allgather, reduce-scatter, allreduce or
    all-to-all. Each FILE is a schedule of your own, in JSON or MSCCL XML, to rank with the rest.
    """
    from gcverify.collectives.ranking import rank_collective
    from gcverify.formats.collectives.schedule_file import read_schedule
    from gcverify.render.plots.networks import plot_ranking

    network = take_network(options)
    own = {display_name(file): read_schedule(file) for file in files}
    ranking = run.call(rank_collective, collective, ranks, size, network, schedules=own, root=root)
    run.plot(plot_ranking, ranking, plot)
    return describe(ranking)
