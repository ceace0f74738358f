"""What a check of one schedule found."""

from fractions import Fraction

from gcverify.collectives.cost import CollectiveCost, LinkConflicts
from gcverify.collectives.results import ScheduleResult
from gcverify.render.collectives import TERMS, add_fault, fault_data
from gcverify.render.description import Description, Listing
from gcverify.render.words import counted

_MODELS = {
    "rounds": "a round costs alpha, plus beta times its longest message, plus gamma times its "
    "longest reduction; a rank sends one message and receives one a round",
    "critical-path": "the longest chain of steps; a send costs alpha plus beta times its length, "
    "an addition gamma times its length, and blocks do not compete for links, so the one-port "
    "lower bounds do not apply",
}


def describe(result: ScheduleResult, name: str | None) -> Description:
    headline = f"{name or result.name} {_headline(result)}"
    data = {("p" if key == "ranks" else key): value for key, value in vars(result).items()}
    data["counterexample"] = fault_data(result.counterexample)
    description = Description(
        "collective-check", result.verdict, headline, data, warnings=result.warnings
    )
    facts = description.facts
    if result.claim:
        facts.append(("claim", result.claim))
    add_fault(description, result.counterexample, result.reason)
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
            description.listings.append(_beside_bounds(result.cost, result.lower_bounds))
    return description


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
    for field, term in TERMS.items():
        value: Fraction = getattr(cost, field)
        bound: Fraction = getattr(bounds, field)
        rows.append((term, str(value), str(bound), "yes" if value == bound else "no"))
    return Listing("Coefficients", ("term", "schedule", "lower bound", "met"), rows)
