"""`gcverify collective fit` and `best`."""

import click

from gcverify.cli.collective_options import (
    bytes_option,
    chosen_network,
    network_options,
    plot_option,
)
from gcverify.cli.output import deliver, output_options, require_outputs, time_limit_option
from gcverify.cli.progress import progress_display, shared_limits
from gcverify.formats.files import display_name, naming
from gcverify.render.plots import plot_format


@click.command()
@click.argument("file")
@click.option("-p", "--ranks", type=int, metavar="P", help="The ranks, if the file does not say.")
@click.option("--algorithm", metavar="NAME", help="A built-in schedule, or point-to-point.")
@click.option(
    "--time-unit",
    type=click.Choice(["s", "ms", "us", "ns"]),
    help="For a table whose header gives none. The default is s.",
)
@click.option("-o", "--output", metavar="OUT", help="Write a file for --network.")
@plot_option
@time_limit_option
@output_options
def fit(
    file: str,
    ranks: int | None,
    algorithm: str | None,
    time_unit: str | None,
    output: str | None,
    plot: str | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Estimate alpha and beta from measured times.

    FILE is the printed output of nccl-tests or an OSU benchmark, or two columns of bytes and
    seconds, or - for standard input.
    """
    from gcverify.collectives.fitting import fit_network
    from gcverify.formats.collective_results import fit_document
    from gcverify.formats.collectives.network_file import write_network
    from gcverify.formats.collectives.timings_file import read_timings
    from gcverify.render.networks import assumption, fit_summary, plot_network_fit

    require_outputs([output, plot, report], [file])
    if plot is not None:
        plot_format(plot)
    with shared_limits(time_limit) as limits:
        timings = read_timings(file, time_unit=time_unit)
        with naming(file):
            result = fit_network(timings, ranks, algorithm=algorithm, **limits())
    if plot is not None:
        plot_network_fit(result, plot, name=display_name(file))
    if output is not None:
        comment = f"fitted to {assumption(result)}, {result.median_error:.1%} off at the median"
        write_network(result.network, output, comment=comment)
    deliver(fit_summary(display_name(file), result), fit_document(result), as_json, report)


@click.command()
@click.argument("collective")
@click.option("-p", "--ranks", type=int, required=True, metavar="P", help="The number of ranks.")
@bytes_option
@network_options
@plot_option
@time_limit_option
@output_options
def best(
    collective: str,
    ranks: int,
    size: float,
    alpha: float | None,
    beta: float | None,
    gamma: float | None,
    network_file: str | None,
    plot: str | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Rank the algorithms for a size and a network, and find the crossovers.

    COLLECTIVE is broadcast, reduce, scatter, gather, allgather, reduce-scatter, allreduce or
    all-to-all.
    """
    from gcverify.collectives.ranking import rank_collective
    from gcverify.formats.collective_results import ranking_document
    from gcverify.render.networks import plot_ranking, ranking_summary

    require_outputs([plot, report], [network_file])
    if plot is not None:
        plot_format(plot)
    network = chosen_network(alpha, beta, gamma, network_file)
    with progress_display() as progress:
        ranking = rank_collective(
            collective, ranks, size, network, time_limit=time_limit, progress=progress
        )
    crossovers = ranking.crossovers()
    if plot is not None:
        plot_ranking(ranking, plot)
    summary = ranking_summary(ranking, crossovers)
    deliver(summary, ranking_document(ranking, crossovers), as_json, report)
