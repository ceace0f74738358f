"""The ways to run an iteration, ranked."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

from gcverify.planning.result import Plan, PlanOption, are_tied
from gcverify.render.description import Description, Listing, fields
from gcverify.render.words import counted

_TIES_NAMED = 5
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


def describe(plan: Plan, name: str | None) -> Description:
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
    verdict = "best-found" if plan.reason else "done"
    return Description(
        "plan", verdict, headline, _data(plan), facts, listings, warnings=plan.warnings
    )


def _data(plan: Plan) -> dict[str, object]:
    return {
        **fields(plan, "workers load target"),
        "bytes": plan.size,
        "network": plan.network,
        "options": list(map(_option_data, plan.options)),
        "tied": [option.name for option in plan.tied],
        "redundancy_pays": plan.redundancy_pays,
        "winners": [
            {"bytes": size, "name": winner.name, "mean": winner.curve[place][0]}
            for place, (size, winner) in enumerate(zip(plan.sizes, plan.winners, strict=True))
        ],
        **fields(plan, "rounds_scored assumptions reason"),
    }


def _option_data(option: PlanOption) -> dict[str, object]:
    return {
        **fields(option, "name kind load route mean error method p99 p99_error"),
        "wait": option.wait.mean,
        "wait_exact": option.wait.exact,
        "wait_error": option.wait.error,
        "wait_method": option.wait.method,
        **fields(option, "combine send_back collective messages message_bytes shares warnings"),
    }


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
