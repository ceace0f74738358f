"""A fitted network and a ranking of algorithms, in words and in pictures."""

import math
from typing import TYPE_CHECKING

import numpy as np

from gcverify.collectives.fitting import POINT_TO_POINT, NetworkFit
from gcverify.collectives.network import Network
from gcverify.collectives.ranking import CollectiveRanking, Crossover, time_line
from gcverify.formats.files import FilePath
from gcverify.render.plots import new_figure, plain_label, plot_format, save_figure
from gcverify.render.summary import Listing, Summary, counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LINE_STYLES = ("-", "--", "-.", ":")


def assumption(fit: NetworkFit) -> str:
    if fit.algorithm == POINT_TO_POINT:
        return "single messages from point to point"
    return f"{fit.algorithm} on {fit.ranks} ranks"


def fit_summary(name: str, fit: NetworkFit) -> Summary:
    alpha, beta = fit.network.alpha, fit.network.beta
    bandwidth = f", or {1e-9 / beta:.4g} GB/s" if beta else ""
    facts = [
        ("alpha", f"{alpha:.4g} s, or {_duration(alpha)}"),
        ("beta", f"{beta:.4g} s a byte{bandwidth}"),
        ("assumed", assumption(fit)),
        ("method", "least squares on relative errors, so that every size weighs the same"),
        ("error", f"{fit.median_error:.1%} at the median, {fit.worst_error:.1%} at worst"),
        *(("note", note) for note in fit.notes),
    ]
    rows = [
        (_bytes(size), _duration(measured), _duration(fitted), f"{fitted / measured - 1:+.1%}")
        for size, measured, fitted in fit.points
    ]
    header = "bytes", "measured", "fitted", "error"
    listing = Listing("Times", header, rows, whole=len(rows) <= 40)
    return Summary("done", f"fitted {counted(len(rows), 'size')} of {name}", facts, [listing])


def ranking_summary(ranking: CollectiveRanking, crossovers: tuple[Crossover, ...]) -> Summary:
    best = ranking.options[0]
    ties = [option.name for option in ranking.options[1:] if option.seconds == best.seconds]
    headline = (
        f"{best.name} is the fastest built-in for {_bytes(ranking.size)} bytes on "
        f"{counted(ranking.ranks, 'rank')}"
    )
    facts = [
        ("network", _network(ranking.network)),
        *([("tied with", ", ".join(ties))] if ties else []),
        ("lower bound", f"{_duration(ranking.lower_bound)}, for any one-port schedule"),
        ("method", "costs counted from each schedule's rounds; times are modelled, not measured"),
    ]
    rows = [
        (
            _duration(option.seconds),
            *map(str, (option.cost.alpha, option.cost.beta, option.cost.gamma)),
            option.name,
        )
        for option in ranking.options
    ]
    listings = [Listing("Ranking", ("time", "alpha", "n*beta", "n*gamma", "algorithm"), rows)]
    for each in crossovers:
        words = f"from {each.below} to {each.above} at {_bytes(float(each.size))} bytes"
        facts.append(("crossover", f"{words}, where n = {each.formula}"))
    if not crossovers:
        facts.append(("crossover", "none: one algorithm is fastest at every size"))
    return Summary("done", headline, facts, listings)


def plot_ranking(ranking: CollectiveRanking, path: FilePath) -> None:
    """Draw each algorithm's time against the size, with the crossovers, as PNG, SVG or PDF."""
    plot_format(path)
    crossovers = [float(crossover.size) for crossover in ranking.crossovers()]
    marked = [size for size in (ranking.size, *crossovers) if size] or [1.0]
    sizes = np.geomspace(min(marked) / 300, max(marked) * 300, 400)
    title = f"{ranking.collective} on {counted(ranking.ranks, 'rank')}"
    figure, axes = _time_axes(f"{title}\n{_network(ranking.network)}")
    for index, option in enumerate(ranking.options):
        start, slope = map(float, time_line(option.cost, ranking.network))
        # Styles differ so that equal curves both stay visible.
        style = _LINE_STYLES[index % len(_LINE_STYLES)]
        axes.plot(sizes, start + slope * sizes, style, label=option.name)
        if not (start or slope):
            axes.set_yscale("linear")
    for size in crossovers:
        axes.axvline(size, color="grey", linewidth=0.8)
        axes.annotate(
            f"crossover at {_bytes(size)} bytes",
            (size, 0.98),
            (-2, 0),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            rotation=90,
            ha="right",
            va="top",
            fontsize=8,
        )
    if ranking.size:
        label = f"fastest at {_bytes(ranking.size)} bytes"
        axes.plot(ranking.size, ranking.options[0].seconds, "ko", label=label)
    figure.legend(loc="outside lower center", ncols=3, fontsize=9)
    save_figure(figure, path)


def plot_network_fit(fit: NetworkFit, path: FilePath, *, name: str = "measured") -> None:
    """Draw the measured times, labelled `name`, beside the fitted line, as PNG, SVG or PDF."""
    plot_format(path)
    sizes, measured, fitted = np.array(fit.points).T
    figure, axes = _time_axes(f"Fit to {assumption(fit)}\n{_network(fit.network)}")
    smooth = np.geomspace(sizes[sizes > 0][0], sizes[-1], 400)
    axes.plot(sizes[sizes > 0], measured[sizes > 0], "o", label=plain_label(name))
    label = f"fitted, {fit.median_error:.1%} off at the median"
    axes.plot(smooth, np.interp(smooth, sizes, fitted), label=label)
    axes.legend(loc="upper left")
    save_figure(figure, path)


def _time_axes(title: str) -> tuple["Figure", "Axes"]:
    figure = new_figure()
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel="bytes", ylabel="seconds")
    axes.set_title(title, fontsize=11)
    axes.grid(alpha=0.25)
    return figure, axes


def _network(network: Network) -> str:
    return (
        f"alpha {network.alpha:.4g} s, beta {network.beta:.4g} s a byte, "
        f"gamma {network.gamma:.4g} s a byte"
    )


def _duration(seconds: float) -> str:
    thousands = min(3, max(0, -math.floor(math.log10(seconds) / 3))) if seconds else 0
    return f"{seconds * 1000**thousands:.4g} {('s', 'ms', 'us', 'ns')[thousands]}"


def _bytes(size: float) -> str:
    return f"{size:,.0f}" if 100 <= size < 1e18 else f"{size:.4g}"
