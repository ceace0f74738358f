"""The algorithms for a collective, ranked."""

from collections import Counter
from dataclasses import astuple

from gcverify.collectives.ranking import CollectiveRanking, Crossover, TimedAlgorithm
from gcverify.formats.collectives.network_file import network_fields
from gcverify.render.collectives import bound_fact, bytes_text, duration_text, network_facts
from gcverify.render.description import Description, Listing, fields
from gcverify.render.words import counted


def describe(ranking: CollectiveRanking, name: str | None) -> Description:
    best, crossovers = ranking.options[0], ranking.crossovers()
    ties = [option.name for option in ranking.options[1:] if option.seconds == best.seconds]
    has_own = not all(option.built_in for option in ranking.options)
    headline = (
        f"{best.name} is the fastest {'of those ranked' if has_own else 'built-in'} for "
        f"{bytes_text(ranking.size)} bytes on {counted(ranking.ranks, 'rank')}"
    )
    is_shared = ranking.network.has_shared_links
    facts = [
        *network_facts(ranking.network),
        *([("hierarchy", _hierarchy(ranking.nodes))] if ranking.nodes else []),
        *([("tied with", ", ".join(ties))] if ties else []),
        bound_fact(ranking.lower_bound, ranking.one_port),
        ("method", "costs counted from each schedule's rounds; times are modelled, not measured"),
    ]
    terms = ("latency", "s a byte") if is_shared else ("alpha", "n*beta", "n*gamma")
    rows = [
        (duration_text(option.seconds), *_terms(option, is_shared), option.name)
        for option in ranking.options
    ]
    listings = [Listing("Ranking", ("time", *terms, "algorithm"), rows, whole=True)]
    for each in crossovers:
        words = f"from {each.below} to {each.above} at {bytes_text(float(each.size))} bytes"
        facts.append(("crossover", words if is_shared else f"{words}, where n = {each.formula}"))
    if not crossovers:
        facts.append(("crossover", "none: one algorithm is fastest at every size"))
    data = _data(ranking, crossovers)
    return Description(
        "collective-best", "done", headline, data, facts, listings, warnings=ranking.warnings
    )


def _terms(option: TimedAlgorithm, is_shared: bool) -> tuple[str, ...]:
    if is_shared:
        return duration_text(float(option.latency)), f"{float(option.seconds_a_byte):.4g}"
    return tuple(map(str, astuple(option.cost)))


def _hierarchy(nodes: tuple[int, ...]) -> str:
    sizes = Counter(nodes).values()
    span = f"{min(sizes)}" + (f" to {max(sizes)}" if max(sizes) > min(sizes) else "")
    return f"{len(sizes):,} nodes of {span} ranks"


def _data(ranking: CollectiveRanking, crossovers: tuple[Crossover, ...]) -> dict[str, object]:
    return {
        "verdict": "done",
        "collective": ranking.collective,
        "p": ranking.ranks,
        "bytes": int(ranking.size) if ranking.size.is_integer() else ranking.size,
        "network": network_fields(ranking.network),
        "method": "costs counted from the rounds of each schedule",
        "options": [
            {"name": each.name, "kind": "collective", "mean": each.seconds}
            | fields(each, "cost latency seconds_a_byte built_in")
            for each in ranking.options
        ],
        **fields(ranking, "lower_bound one_port nodes"),
        "crossovers": [
            {"bytes": float(each.size), "exact": each.size, **fields(each, "below above formula")}
            for each in crossovers
        ],
    }
