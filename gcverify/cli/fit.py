"""`gcverify fit`."""

import click

import gcverify
from gcverify.cli.output import (
    deliver,
    output_options,
    require_outputs,
    time_limit_option,
    variable_option,
)
from gcverify.cli.progress import shared_limits
from gcverify.formats.files import display_name, naming
from gcverify.render.plots import plot_format


@click.command()
@click.argument("trace")
@click.option("-o", "--output", metavar="OUT", help="Write the model here, for --model.")
@click.option(
    "--pooled/--per-worker",
    default=None,
    help="One distribution for all, or one each. The default is one each if they are unequal.",
)
@click.option(
    "--family",
    type=click.Choice(["shifted-exp", "pareto", "weibull", "lognormal"]),
    help="Use this family, not the one that fits best.",
)
@click.option("--plot", metavar="OUT", help="Draw the tails: .png, .svg or .pdf.")
@click.option("--transpose", is_flag=True, help="The trace has a row per worker, not a column.")
@variable_option
@time_limit_option
@output_options
def fit(
    trace: str,
    output: str | None,
    pooled: bool | None,
    family: str | None,
    plot: str | None,
    transpose: bool,
    variable: str | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Fit a model of the workers' times to a trace.

    TRACE has a row per round and a column per worker, or the columns round, worker and seconds.
    An empty cell is a worker that never replied.
    """
    from gcverify.formats.traces.model_file import fit_fields
    from gcverify.render.fits import fit_summary

    require_outputs([output, plot, report], [trace])
    if plot is not None:
        plot_format(plot)
    with shared_limits(time_limit) as limits:
        times = gcverify.read_trace(trace, transpose=transpose, variable=variable)
        with naming(trace):
            result = gcverify.fit_trace(times, pooled=pooled, family=family, **limits())
    if output is not None:
        gcverify.write_model(result, output)
    if plot is not None:
        gcverify.plot_fit(result, plot)
    for warning in result.warnings if as_json else ():
        click.echo(f"Warning: {warning}", err=True)
    document = {"kind": "fit-result", "version": 1, **fit_fields(result)}
    deliver(fit_summary(display_name(trace), result), document, as_json, report)
