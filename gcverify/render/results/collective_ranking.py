"""The algorithms for a collective, ranked."""

from gcverify.collectives.ranking import CollectiveRanking, Crossover
from gcverify.formats.collectives.network_file import network_fields
from gcverify.render.collectives import bytes_text, duration_text, network_text
from gcverify.render.description import Description, Listing, fields
from gcverify.render.words import counted


def describe(ranking: CollectiveRanking, name: str | None) -> Description:
    best, crossovers = ranking.options[0], ranking.crossovers()
    ties = [option.name for option in ranking.options[1:] if option.seconds == best.seconds]
    headline = (
        f"{best.name} is the fastest built-in for {bytes_text(ranking.size)} bytes on "
        f"{counted(ranking.ranks, 'rank')}"
    )
    facts = [
        ("network", network_text(ranking.network)),
        *([("tied with", ", ".join(ties))] if ties else []),
        ("lower bound", f"{duration_text(ranking.lower_bound)}, for any one-port schedule"),
        ("method", "costs counted from each schedule's rounds; times are modelled, not measured"),
    ]
    rows = [
        (
            duration_text(option.seconds),
            *map(str, (option.cost.alpha, option.cost.beta, option.cost.gamma)),
            option.name,
        )
        for option in ranking.options
    ]
    listings = [Listing("Ranking", ("time", "alpha", "n*beta", "n*gamma", "algorithm"), rows)]
    for each in crossovers:
        words = f"from {each.below} to {each.above} at {bytes_text(float(each.size))} bytes"
        facts.append(("crossover", f"{words}, where n = {each.formula}"))
    if not crossovers:
        facts.append(("crossover", "none: one algorithm is fastest at every size"))
    data = _data(ranking, crossovers)
    return Description("collective-best", "done", headline, data, facts, listings)


def _data(ranking: CollectiveRanking, crossovers: tuple[Crossover, ...]) -> dict[str, object]:
    return {
        "verdict": "done",
        "collective": ranking.collective,
        "p": ranking.ranks,
        "bytes": int(ranking.size) if ranking.size.is_integer() else ranking.size,
        "network": network_fields(ranking.network),
        "method": "costs counted from the rounds of each built-in schedule",
        "options": [
            {"name": each.name, "kind": "collective", "mean": each.seconds, "cost": each.cost}
            for each in ranking.options
        ],
        "lower_bound": ranking.lower_bound,
        "crossovers": [
            {"bytes": float(each.size), "exact": each.size, **fields(each, "below above formula")}
            for each in crossovers
        ],
    }
