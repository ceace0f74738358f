"""What a check of a schedule found, in words."""

from fractions import Fraction

from gcverify.collectives.cost import CollectiveCost, LinkConflicts
from gcverify.collectives.faults import ScheduleFault
from gcverify.collectives.results import ScheduleRangeResult, ScheduleResult
from gcverify.render.summary import Listing, Summary, counted

_MODELS = {
    "rounds": "a round costs alpha, plus beta times its longest message, plus gamma times its "
    "longest reduction; a rank sends one message and receives one a round",
    "critical-path": "the longest chain of steps; a send costs alpha plus beta times its length, "
    "an addition gamma times its length, and blocks do not compete for links, so the one-port "
    "lower bounds do not apply",
}
_TERMS = {"alpha": "alpha", "beta": "n*beta", "gamma": "n*gamma"}


def schedule_summary(name: str, result: ScheduleResult) -> Summary:
    summary = Summary(result.verdict, f"{name} {_headline(result)}")
    facts = summary.facts
    if result.claim:
        facts.append(("claim", result.claim))
    _add_fault(summary, result.counterexample, result.reason)
    if result.modes:
        facts.append(("buffers", " and ".join(result.modes).replace("-", " ")))
    if result.cost is not None:
        caveat = "" if result.correct else ", as written"
        if not result.cost_is_tight:
            caveat += ", at most: no one chain has all three terms"
        facts += [("cost", f"{result.cost}{caveat}"), ("model", _MODELS[result.model])]
    if result.messages is not None:
        facts.append(("traffic", f"{result.traffic}*n in {counted(result.messages, 'message')}"))
    if result.busiest_rank:
        floor = f"{result.busiest_rank}*n*beta at least if its blocks share one link"
        facts.append(("busiest rank", f"sends {result.busiest_rank}*n, which takes {floor}"))
    if result.link_conflicts is not None:
        facts.append(("linear array", _conflicts(result.link_conflicts)))
    if result.correct:
        method = "run on symbols, counting every contribution exactly"
        if result.modes:
            method += "; no deadlock, race or shared connection, so every order ends alike"
        facts.append(("method", method))
        if result.cost and result.lower_bounds:
            summary.listings.append(_beside_bounds(result.cost, result.lower_bounds))
    facts += [("warning", warning) for warning in result.warnings]
    return summary


def range_summary(name: str, result: ScheduleRangeResult) -> Summary:
    subject = "is correct" + (" and costs what is claimed" if result.claim else "")
    headline = f"{name} {subject} for {_span(result.ranks)}"
    if fault := result.counterexample:
        what = "the claim about " if fault.kind == "cost" else ""
        headline = f"{what}{name} first fails at p = {fault.p}"
    elif result.reason:
        headline = f"{name} was not checked for all of {_span(result.ranks)}"
    summary = Summary(result.verdict, headline)
    if result.claim:
        summary.facts.append(("claim", result.claim))
    _add_fault(summary, fault, result.reason)
    if result.costs:
        scope = f"{_span(tuple(result.costs))} passed, each run on symbols"
        summary.facts.append(("scope", f"{scope}; a range is not a proof for all p"))
        rows = [
            (str(ranks), *_cells(cost), *_cells(result.lower_bounds[ranks]))
            for ranks, cost in result.costs.items()
        ]
        header = ("p", *_TERMS.values(), *(f"least {term}" for term in _TERMS.values()))
        summary.listings.append(Listing("Coefficients and their lower bounds", header, rows))
    return summary


def _headline(result: ScheduleResult) -> str:
    task = f"{result.collective} on {counted(result.ranks, 'rank')}"
    if result.root is not None:
        task += f" with root {result.root}"
    if result.correct is None:
        return f"was not fully checked as {task}"
    if not result.correct:
        return f"is not a correct {task}"
    endings = {
        "holds": ", at the claimed cost",
        "refuted": ", but not at the claimed cost",
        "undecided": ", but the claim is not settled",
    }
    return f"computes {task}" + (endings[result.verdict] if result.claim else "")


def _add_fault(summary: Summary, fault: ScheduleFault | None, reason: str | None) -> None:
    if reason:
        summary.facts.append(("unfinished", reason))
    if fault is None:
        return
    summary.facts.append(("fault", f"{fault.kind}: {fault.message}"))
    if fault.cycle:
        following = (*fault.cycle[1:], fault.cycle[0])
        rows = [
            (*map(str, wait), f"rank {rank}, block {block}")
            for wait, (rank, block, _, _) in zip(fault.cycle, following, strict=True)
        ]
        header = "rank", "block", "step", "waits for", "from"
        summary.listings.append(Listing("Cycle of waits", header, rows))


def _conflicts(conflicts: LinkConflicts) -> str:
    if conflicts.link is None:
        return "no link conflicts with wormhole routing"
    return (
        f"{counted(conflicts.count, 'link conflict')} with wormhole routing, up to "
        f"{conflicts.worst:,} messages on a link; the first is in round {conflicts.round}, from "
        f"rank {conflicts.link[0]} to rank {conflicts.link[1]}"
    )


def _beside_bounds(cost: CollectiveCost, bounds: CollectiveCost) -> Listing:
    rows = []
    for field, term in _TERMS.items():
        value: Fraction = getattr(cost, field)
        bound: Fraction = getattr(bounds, field)
        rows.append((term, str(value), str(bound), "yes" if value == bound else "no"))
    return Listing("Coefficients", ("term", "schedule", "lower bound", "met"), rows)


def _cells(cost: CollectiveCost) -> tuple[str, ...]:
    return str(cost.alpha), str(cost.beta), str(cost.gamma)


def _span(ranks: tuple[int, ...]) -> str:
    if len(ranks) > 1 and ranks[-1] - ranks[0] + 1 == len(ranks):
        return f"p = {ranks[0]}..{ranks[-1]}"
    return "p = " + ", ".join(map(str, ranks))
