"""What a check of an algorithm at many numbers of ranks found."""

from gcverify.collectives.cost import CollectiveCost
from gcverify.collectives.results import ScheduleRangeResult
from gcverify.render.collectives import TERMS, add_fault, fault_data
from gcverify.render.description import Description, Listing, fields


def describe(result: ScheduleRangeResult, name: str | None) -> Description:
    name = name or result.name
    subject = "is correct" + (" and costs what is claimed" if result.claim else "")
    headline = f"{name} {subject} for {_span(result.ranks)}"
    if fault := result.counterexample:
        what = "the claim about " if fault.kind == "cost" else ""
        headline = f"{what}{name} first fails at p = {fault.p}"
    elif result.reason:
        headline = f"{name} was not checked for all of {_span(result.ranks)}"
    description = Description("collective-range", result.verdict, headline, _data(result))
    if result.claim:
        description.facts.append(("claim", result.claim))
    add_fault(description, fault, result.reason)
    if result.costs:
        scope = f"{_span(tuple(result.costs))} passed, each run on symbols"
        description.facts.append(("scope", f"{scope}; a range is not a proof for all p"))
        rows = [
            (str(ranks), *_cells(cost), *_cells(result.lower_bounds[ranks]))
            for ranks, cost in result.costs.items()
        ]
        header = ("p", *TERMS.values(), *(f"least {term}" for term in TERMS.values()))
        description.listings.append(Listing("Coefficients and their lower bounds", header, rows))
    return description


def _data(result: ScheduleRangeResult) -> dict[str, object]:
    return {
        **fields(result, "verdict name ranks"),
        "scope": "each p in costs was checked; a range is not a proof for all p",
        "claim": result.claim,
        "costs": [
            {"p": ranks, "cost": cost, "lower_bounds": result.lower_bounds[ranks]}
            for ranks, cost in result.costs.items()
        ],
        "counterexample": fault_data(result.counterexample),
        "reason": result.reason,
    }


def _cells(cost: CollectiveCost) -> tuple[str, ...]:
    return str(cost.alpha), str(cost.beta), str(cost.gamma)


def _span(ranks: tuple[int, ...]) -> str:
    if len(ranks) > 1 and ranks[-1] - ranks[0] + 1 == len(ranks):
        return f"p = {ranks[0]}..{ranks[-1]}"
    return "p = " + ", ".join(map(str, ranks))
