"""A plan, in words and as a picture."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

from gcverify.formats.files import FilePath
from gcverify.planning.result import Plan, PlanOption, are_tied
from gcverify.render.plots import new_figure, plot_format, save_figure
from gcverify.render.summary import Listing, Summary, counted

_TIES_NAMED = 5
_LINE_STYLES = ("-", "--", "-.", ":")
_HOW_KNOWN = {
    "exact": "exact under the model",
    "closed-form": "numerical, from a closed form",
    "quadrature": "numerical, by quadrature",
    "monte-carlo": "sampled, with a 95% interval",
    "replay": "replayed from the trace, with a 95% interval for further rounds",
}
_ROUTES = {
    "allreduce": "the workers sum their results by {}",
    "master": "results queue at the master, which returns the sum by {}",
    "reduce": "those that replied reduce among themselves, and return the sum by {}",
}


def plan_summary(plan: Plan) -> Summary:
    best = plan.best
    headline = f"run {best.name}, at {_with_error(best.mean, best.error)} an iteration"
    if best.mean == math.inf:
        headline = f"every mean is infinite; {best.name} has the least 99th percentile"
    if best.mean == best.p99 == math.inf:
        headline = "every mean is infinite, and so is every 99th percentile"
    breakdown = (
        f"{_seconds(best.wait.mean)} s waiting + {_seconds(best.combine)} s combining + "
        f"{_seconds(best.send_back)} s sending back"
    )
    facts = [
        *([("incomplete", f"{plan.reason}; other options may be faster")] if plan.reason else []),
        ("redundancy", _redundancy(plan)),
        ("breakdown", breakdown),
        ("route", _ROUTES[best.route].format(best.collective)),
        *_shares(best),
        ("p99", _with_error(best.p99, best.p99_error)),
        ("method", _HOW_KNOWN[best.method]),
        *_ties(plan),
        *_warnings(plan),
        *(("assumed", assumption) for assumption in plan.assumptions),
    ]
    spans = [(option.name, f"{low:.3g}", f"{high:.3g}") for option, low, high in _spans(plan)]
    listings = [
        _ranking(plan),
        Listing("Winner by gradient size", ("option", "from bytes", "to bytes"), spans),
    ]
    return Summary("best-found" if plan.reason else "done", headline, facts, listings)


def _ranking(plan: Plan) -> Listing:
    rows = []
    for above, own in itertools.pairwise((None, *plan.options)):
        assert own is not None
        parts = map(_seconds, (own.wait.mean, own.combine, own.send_back, own.p99))
        mark = ("~" if above and are_tied(above, own) else "") + ("!" if own.warnings else "")
        rows.append((own.name, _seconds(own.mean), f"{own.error:.2g}", *parts, own.method, mark))
    header = "option", "mean", "error", "wait", "combine", "back", "p99", "method", ""
    return Listing("Seconds (~ within error of the row above, ! with a warning)", header, rows)


def _redundancy(plan: Plan) -> str:
    plain, redundant = plan.best_uncoded, plan.best_redundant
    if redundant is None:
        return "was not reached" if plan.reason else "does not pay: a load of 1 leaves no room"
    if plan.redundancy_pays:
        if plain.mean == math.inf:
            return "pays: without it the mean is infinite"
        saving = 1 - redundant.mean / plain.mean
        return f"pays: {saving:.1%} less time than {plain.name}, at {_seconds(plain.mean)} s"
    if plan.redundancy_pays is None:
        times = (f"{own.name}: {_with_error(own.mean, own.error)}" for own in (redundant, plain))
        doubt = "was not tried in full" if plan.reason else "neither clearly wins nor loses"
        return f"{doubt} ({'; '.join(times)})"
    return f"does not pay: the best with it, {redundant.name}, takes {_seconds(redundant.mean)} s"


def _shares(option: PlanOption) -> Iterator[tuple[str, str]]:
    if option.shares and len(set(option.shares)) > 1:
        runs = [(len(list(run)), share) for share, run in itertools.groupby(option.shares)]
        text = "; ".join(f"{count} with {float(share):.3g}" for count, share in runs)
        yield "shares", f"in parts, worker by worker: {text}"
        if (task := Fraction(1, math.lcm(*(share.denominator for share in option.shares)))) < 1:
            yield "tasks", f"in the written order, each task is {task} of a part"


def _ties(plan: Plan) -> Iterator[tuple[str, str]]:
    if names := [option.name for option in plan.tied]:
        more = f" and {len(names) - _TIES_NAMED} more" if len(names) > _TIES_NAMED else ""
        yield "within error", ", ".join(names[:_TIES_NAMED]) + more


def _warnings(plan: Plan) -> Iterator[tuple[str, str]]:
    affected: dict[str, list[str]] = {}
    for option in plan.options:
        for warning in option.warnings:
            affected.setdefault(warning, []).append(option.name)
    for warning, (first, *others) in affected.items():
        rest = f" and {counted(len(others), 'other')}" if others else ""
        yield "warning", f"{first}{rest}: {warning}"
    for warning in plan.warnings:
        yield "warning", warning


def _spans(plan: Plan) -> Iterator[tuple[PlanOption, float, float]]:
    """Each winner, with the least and the greatest size of its run."""
    pairs = zip(plan.winners, plan.sizes, strict=True)
    for _, group in itertools.groupby(pairs, key=lambda pair: pair[0].name):
        run = list(group)
        yield run[0][0], run[0][1], run[-1][1]


def _seconds(value: float) -> str:
    return "infinite" if value == math.inf else f"{value:.5g}"


def _with_error(value: float, error: float) -> str:
    if value == math.inf:
        return "infinite"
    if error == math.inf:
        return f"{value:.5g} s, from too few rounds to give an error"
    return f"{value:.5g}" + (f" ± {error:.2g}" if error > 1e-7 * value else "") + " s"


def plot_plan(plan: Plan, path: FilePath) -> None:
    """Draw the winners' times against the gradient's size, as PNG, SVG or PDF.

    The background has the colour of the winner. The best option of each kind is drawn too.
    """
    plot_format(path)
    figure = new_figure(9.0, 5.5)
    axes = figure.add_subplot(
        xscale="log", xlabel="gradient, bytes", ylabel="mean iteration, seconds"
    )
    axes.set_title(f"{counted(plan.workers, 'worker')}, load up to {plan.load}", fontsize=11)
    axes.grid(alpha=0.25)
    first = int(plan.sizes[0] == 0)  # A logarithmic axis has no zero.
    sizes, winners = plan.sizes[first:], plan.winners[first:]
    of_kind = {option.kind: option for option in reversed(plan.options)}
    shown = {option.name: option for option in (*winners, *of_kind.values())}
    colours = {name: f"C{number % 10}" for number, name in enumerate(shown)}
    for number, (name, option) in enumerate(shown.items()):
        means = [mean for mean, _ in option.curve[first:]]
        label = name + (" (infinite mean)" if option.mean == math.inf else "")
        style = _LINE_STYLES[number % len(_LINE_STYLES)]
        axes.plot(sizes, means, style, color=colours[name], label=label)
    edges = [sizes[0], *(math.sqrt(a * b) for a, b in itertools.pairwise(sizes)), sizes[-1]]
    for winner, (low, high) in zip(winners, itertools.pairwise(edges), strict=True):
        axes.axvspan(low, high, color=colours[winner.name], alpha=0.13, linewidth=0)
    axes.set_xlim(sizes[0], sizes[-1])
    least = [winner.curve[place][0] for place, winner in enumerate(winners, first)]
    if 0 < min(least) <= max(least) < math.inf:
        axes.set(yscale="log", ylim=(min(least) / 1.3, max(least) * 3))
    if plan.size and plan.best.mean < math.inf:
        axes.plot(plan.size, plan.best.mean, "ko", label=f"best at {plan.size:.3g} bytes")
    figure.legend(loc="outside lower center", ncols=3, fontsize=9, title="shaded: the winner")
    save_figure(figure, path)
