"""Results about collectives as JSON objects. Exact values are strings."""

from dataclasses import asdict
from fractions import Fraction

from gcverify.collectives.cost import CollectiveCost
from gcverify.collectives.faults import ScheduleFault
from gcverify.collectives.fitting import NetworkFit
from gcverify.collectives.ranking import CollectiveRanking, Crossover
from gcverify.collectives.results import ScheduleRangeResult, ScheduleResult
from gcverify.formats.collectives.network_file import network_fields

Document = dict[str, object]


def headed(command: str, verdict: str, **fields: object) -> Document:
    return {"kind": f"collective-{command}-result", "version": 1, "verdict": verdict, **fields}


def schedule_document(result: ScheduleResult) -> Document:
    return headed(
        "check",
        result.verdict,
        name=result.name,
        collective=result.collective,
        p=result.ranks,
        root=result.root,
        model=result.model,
        correct=result.correct,
        cost=_cost(result.cost),
        cost_is_tight=result.cost_is_tight,
        lower_bounds=_cost(result.lower_bounds),
        messages=result.messages,
        traffic=None if result.traffic is None else str(result.traffic),
        busiest_rank=None if result.busiest_rank is None else str(result.busiest_rank),
        link_conflicts=result.link_conflicts and asdict(result.link_conflicts),
        modes=result.modes,
        claim=result.claim,
        counterexample=_fault(result.counterexample),
        warnings=result.warnings,
        reason=result.reason,
    )


def range_document(result: ScheduleRangeResult) -> Document:
    costs = [
        {"p": ranks, "cost": _cost(cost), "lower_bounds": _cost(result.lower_bounds[ranks])}
        for ranks, cost in result.costs.items()
    ]
    return headed(
        "range",
        result.verdict,
        name=result.name,
        ranks=result.ranks,
        scope="each p in costs was checked; a range is not a proof for all p",
        claim=result.claim,
        costs=costs,
        counterexample=_fault(result.counterexample),
        reason=result.reason,
    )


def fit_document(fit: NetworkFit) -> Document:
    return headed(
        "fit",
        "done",
        **network_fields(fit.network),
        algorithm=fit.algorithm,
        p=fit.ranks,
        source=fit.source,
        method="least squares on relative errors",
        median_error=fit.median_error,
        worst_error=fit.worst_error,
        points=[dict(zip(("bytes", "measured", "fitted"), row, strict=True)) for row in fit.points],
        notes=fit.notes,
    )


def ranking_document(ranking: CollectiveRanking, crossovers: tuple[Crossover, ...]) -> Document:
    return headed(
        "best",
        "done",
        collective=ranking.collective,
        p=ranking.ranks,
        bytes=int(ranking.size) if ranking.size.is_integer() else ranking.size,
        network=network_fields(ranking.network),
        method="costs counted from the rounds of each built-in schedule",
        options=[
            {
                "name": each.name,
                "kind": "collective",
                "mean": each.seconds,
                "cost": _cost(each.cost),
            }
            for each in ranking.options
        ],
        lower_bound=ranking.lower_bound,
        crossovers=[
            {
                "bytes": float(each.size),
                "exact": str(each.size),
                "below": each.below,
                "above": each.above,
                "formula": each.formula,
            }
            for each in crossovers
        ],
    )


def _cost(cost: CollectiveCost | None) -> dict[str, str] | None:
    return None if cost is None else {name: str(value) for name, value in vars(cost).items()}


def _fault(fault: ScheduleFault | None) -> Document | None:
    if fault is None:
        return None
    claimed = {
        name: str(value) if isinstance(value, Fraction) else value
        for name, value in (fault.claimed or {}).items()
    } or None
    keys = "rank", "block", "step", "waits_for"
    cycle = fault.cycle and [dict(zip(keys, wait, strict=True)) for wait in fault.cycle]
    return {**vars(fault), "cycle": cycle, "claimed": claimed, "actual": _cost(fault.actual)}
