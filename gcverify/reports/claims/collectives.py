"""What Zhang's slides say about collectives."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

from gcverify.collectives.catalogue import builtin_schedule_names
from gcverify.collectives.cost import CollectiveCost
from gcverify.reports.claims.claim import (
    Claim,
    case_name,
    not_checkable,
    on_range,
    settled,
)
from gcverify.reports.complete import checked_cost, correct_schedule
from gcverify.reports.pages import span

RANKS = range(2, 49)
POWERS_OF_TWO = tuple(2**exponent for exponent in range(1, 9))
_COMPARED_RANKS = range(9, 25)
_RANKS_IN_THE_EXAMPLE = 4
_DERIVED = "schedule run on symbols, cost counted exactly"
_MST_COSTS = {
    "broadcast": "log2(p)*(alpha + n*beta)",
    "reduce": "log2(p)*(alpha + n*beta + n*gamma)",
    "scatter": "log2(p)*alpha + (p-1)/p*n*beta",
    "gather": "log2(p)*alpha + (p-1)/p*n*beta",
    "allgather": "2*log2(p)*alpha + log2(p)*n*beta + (p-1)/p*n*beta",
    "reduce-scatter": "2*log2(p)*alpha + log2(p)*n*(beta + gamma) + (p-1)/p*n*beta",
    "allreduce": "2*log2(p)*alpha + log2(p)*n*(2*beta + gamma)",
}
_DAMAGED_COSTS = (
    ("scatter", "log2(p) - alpha + (p-1)/p*n*beta"),
    ("gather", "log2(p) - alpha + (p-1)/p*n*beta"),
    ("gather", "log2(p)*alpha + (p-1)/p"),
    ("scatter", "log2(p)*(p-1)/alpha + (p-1)/p"),
    ("reduce-scatter", "2*log2(p)*(alpha + ((p-1)/p + log2(p))*n*beta + log2(p)*n*gamma)/p"),
)


def collective_claims() -> Iterator[Claim]:
    yield from _traffic()
    rounded_up = "ceil(log2(p))*(alpha + n*beta + n*gamma)"
    yield cost_claim("Cost of reduce", "mst-reduce", rounded_up, RANKS)
    yield _sums()
    for collective, formula in _MST_COSTS.items():
        yield cost_claim("Summary", f"mst-{collective}", formula, POWERS_OF_TWO)
    place = "*Ours:* the summary without its assumption that p is a power of two"
    yield cost_claim(place, "mst-broadcast", _MST_COSTS["broadcast"], RANKS)
    yield from _principles()
    for collective, formula in _DAMAGED_COSTS:
        why = f"The text is damaged here. The summary's formula for {collective} is tested above."
        yield not_checkable(f"Cost of {collective}", f"mst-{collective} costs `{formula}`.", why)
    yield not_checkable("Ring algorithms", "The diagrams and costs.", "Our text has none of them.")


def cost_claim(place: str, name: str, formula: str, ranks: Sequence[int]) -> Claim:
    result = checked_cost(name, ranks, formula)
    statement = f"{name} costs `{formula}`."
    scope = f"p = {span(ranks)}" + ", powers of two" * (ranks == POWERS_OF_TWO)
    if (fault := result.counterexample) is None:
        finding = f"True in all {len(result.costs)} cases."
        return Claim(place, statement, "holds-on-range", finding, _DERIVED, scope)
    cause = f"the cost is `{fault.actual}`" if fault.kind == "cost" else fault.message
    finding = f"It first fails at p = {fault.p}, where {cause}."
    return Claim(place, statement, "refuted", finding, _DERIVED, scope)


def _traffic() -> Iterator[Claim]:
    p, place = _RANKS_IN_THE_EXAMPLE, "Performance"
    traffic = {
        name: correct_schedule(name, p).traffic or 0 for name in builtin_schedule_names("allreduce")
    }
    served = traffic["parameter-server-allreduce"]
    statement = "Summing at one node and sending the sum back moves 6N."
    yield settled(place, statement, served == 6, f"It moves {served}N.", _DERIVED, f"p = {p}")
    yield on_range(
        place,
        "No allreduce moves less than 3N.",
        {name: moved >= 3 for name, moved in traffic.items()},
        _DERIVED,
        f"the built-in allreduces, p = {p}",
        f"The least is {min(traffic.values())}N.",
    )


def _sums() -> Claim:
    outcomes = {}
    for name, p in product(("mst-scatter", "mst-gather"), POWERS_OF_TWO):
        terms = " + ".join(f"alpha + n/2^{k}*beta" for k in range(1, p.bit_length()))
        outcomes[f"{name}, p = {p}"] = checked_cost(name, [p], terms).verdict == "holds"
    statement = "Each costs the sum of `alpha + n/2^k*beta` over k = 1..log2(p)."
    scope = f"p = {span(POWERS_OF_TWO)}, powers of two"
    return on_range("Cost of scatter, gather", statement, outcomes, _DERIVED, scope)


def _principles() -> Iterator[Claim]:
    run = cache(correct_schedule)

    def cost(name: str, p: int) -> CollectiveCost:
        derived = run(name, p).cost
        assert derived is not None
        return derived

    def cases(*collectives: str) -> Iterator[tuple[str, str, int]]:
        for collective, p in product(collectives, _COMPARED_RANKS):
            yield f"{collective}, {case_name(p=p)}", collective, p

    scope = f"p = {span(_COMPARED_RANKS)}"
    yield on_range(
        "Some facts",
        "A collective beats separate messages, *read as: MST against the root talking to each*.",
        {
            case: cost(f"mst-{c}", p).alpha < cost(f"parameter-server-{c}", p).alpha
            and cost(f"mst-{c}", p).beta < cost(f"parameter-server-{c}", p).beta
            for case, c, p in cases("broadcast", "reduce", "allreduce")
        },
        _DERIVED,
        scope,
    )
    yield on_range(
        "Low latency",
        "MST broadcast, reduce, scatter and gather take the fewest rounds possible, ⌈log2 p⌉.",
        {
            case: cost(f"mst-{c}", p).alpha == (p - 1).bit_length()
            for case, c, p in cases("broadcast", "reduce", "scatter", "gather")
        },
        _DERIVED,
        scope,
    )
    yield on_range(
        "Two families",
        "MST suits short vectors and the ring long ones, "
        f"*read as: from p = {_COMPARED_RANKS[0]} on, MST has no more rounds, "
        "and the ring a smaller nβ term*.",
        {
            case: cost(f"mst-{c}", p).alpha <= cost(f"ring-{c}", p).alpha
            and cost(f"ring-{c}", p).beta < cost(f"mst-{c}", p).beta
            for case, c, p in cases(
                "broadcast", "reduce", "allgather", "reduce-scatter", "allreduce"
            )
        },
        _DERIVED,
        f"broadcast, reduce, allgather, reduce-scatter and allreduce, {scope}",
        f"It needs enough ranks: at p = 5 allgather takes {cost('mst-allgather', 5).alpha} rounds "
        f"by MST and {cost('ring-allgather', 5).alpha} by the ring.",
    )
    yield on_range(
        "Large messages",
        "A ring fits a linear array with wormhole routing, and no two messages share a link.",
        {
            case: (conflicts := run(f"ring-{c}", p).link_conflicts) is not None
            and conflicts.count == 0
            for case, c, p in cases("allgather", "reduce-scatter", "allreduce")
        },
        "every message routed on full-duplex links",
        f"allgather, reduce-scatter and allreduce, {scope}",
    )
