"""Proves a schedule right, derives its cost, and tests a claim about that cost."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from gcverify.collectives import polynomials
from gcverify.collectives.catalogue import algorithm_named, builtin_schedule
from gcverify.collectives.cost import (
    CollectiveCost,
    cost_of_rounds,
    link_conflicts,
    lower_bounds,
    traffic_of_rounds,
)
from gcverify.collectives.execution import find_fault
from gcverify.collectives.faults import ScheduleFault
from gcverify.collectives.formula import Formula
from gcverify.collectives.goals import ROOTED, valid_ranks
from gcverify.collectives.msccl.checking import check_program
from gcverify.collectives.msccl.program import MscclProgram
from gcverify.collectives.results import ScheduleRangeResult, ScheduleResult
from gcverify.collectives.schedule import Schedule, packed_rounds
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Interrupted, Undecided, quoted

_ALWAYS_WITHIN_LIMITS = 1_024  # Ranks, for every built-in schedule.


def check_schedule(
    schedule: Schedule | MscclProgram,
    claim: str | None = None,
    *,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> ScheduleResult:
    """Run `schedule` on symbols, and derive its cost. `claim` is a formula for that cost.

    >>> result = check_schedule(builtin_schedule("ring-allreduce", 8))
    >>> print(result.verdict, result.cost)
    holds 14*alpha + 7/4*n*beta + 7/8*n*gamma
    """
    if not isinstance(schedule, Schedule | MscclProgram):
        raise InputError(f"a Schedule or an MscclProgram is needed, not {quoted(schedule)}")
    budget = Budget(time_limit, progress)
    formula = None if claim is None else Formula(claim)
    result = ScheduleResult(
        "undecided",
        schedule.name,
        schedule.collective,
        schedule.ranks,
        "rounds" if isinstance(schedule, Schedule) else "critical-path",
        root=schedule.root if schedule.collective in ROOTED else None,
        claim=formula.text if formula else None,
    )
    try:
        if isinstance(schedule, Schedule):
            result = _check_rounds(schedule, result, budget)
        else:
            result = replace(result, modes=schedule.modes, warnings=schedule.warnings)
            result = check_program(schedule, result, budget)
        fault = result.counterexample
        result = replace(result, correct=fault is None)
        if fault is None and formula and result.cost:
            if not result.cost_is_tight:
                raise Undecided("no one formula gives this cost: the critical path depends on n")
            fault = _claim_fault(formula, schedule.ranks, result.cost)
    except Undecided as stop:
        return replace(result, reason=str(stop))
    except KeyboardInterrupt:
        raise Interrupted(replace(result, reason="interrupted")) from None
    return replace(result, verdict="refuted" if fault else "holds", counterexample=fault)


def check_schedule_range(
    algorithm: str | Callable[[int], Schedule],
    ranks: Iterable[int],
    claim: str | None = None,
    *,
    root: int = 0,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> ScheduleRangeResult:
    """Check an algorithm, and a formula for its cost, at each p in `ranks`, smallest first.

    `algorithm` is a built-in name, to which `root` applies, or a function from p to a schedule.
    "holds" covers those p only: it is not a proof for all p.

    >>> check_schedule_range("mst-broadcast", range(2, 9), "log2(p)*(alpha + n*beta)").verdict
    'refuted'
    """
    budget = Budget(time_limit, progress)
    formula = None if claim is None else Formula(claim)
    counts = tuple(sorted(set(map(valid_ranks, ranks))))
    if not counts:
        raise InputError("the range of p is empty")
    if callable(algorithm):
        name, build = getattr(algorithm, "__name__", "the algorithm"), algorithm
    else:
        name, build = (
            algorithm_named(algorithm).name,
            partial(builtin_schedule, algorithm, root=root),
        )
        if counts[-1] > _ALWAYS_WITHIN_LIMITS:
            build(counts[-1])  # Refuses now, rather than after all the smaller p.
    costs: dict[int, CollectiveCost] = {}
    bounds: dict[int, CollectiveCost] = {}
    result = ScheduleRangeResult(
        "undecided", name, counts, costs, bounds, formula.text if formula else None
    )
    try:
        for count in counts:
            budget.stage = f"checking p = {count}"
            budget.poll()
            try:
                schedule = build(count)
            except InputError as error:
                raise InputError(f"at p = {count}: {error}") from None
            if not isinstance(schedule, Schedule) or schedule.ranks != count:
                raise InputError(f"at p = {count}, {name} gave no Schedule on that many ranks")
            cost = cost_of_rounds(packed_rounds(schedule), schedule.chunks, budget)
            fault = find_fault(schedule, budget)
            if fault is None and formula:
                fault = _claim_fault(formula, count, cost)
            if fault is not None:
                return replace(result, verdict="refuted", counterexample=fault)
            bounds[count], costs[count] = lower_bounds(schedule.collective, count), cost
    except Undecided as stop:
        return replace(result, reason=str(stop))
    except KeyboardInterrupt:
        raise Interrupted(replace(result, reason="interrupted")) from None
    return replace(result, verdict="holds")


def _check_rounds(schedule: Schedule, known: ScheduleResult, budget: Budget) -> ScheduleResult:
    rounds = packed_rounds(schedule)
    budget.stage = "running the schedule on symbols"
    budget.poll()
    fault = find_fault(schedule, budget)
    budget.stage = "counting the cost"
    messages, traffic = traffic_of_rounds(rounds, schedule.chunks)
    return replace(
        known,
        counterexample=fault,
        cost=cost_of_rounds(rounds, schedule.chunks, budget),
        cost_is_tight=True,
        lower_bounds=lower_bounds(schedule.collective, schedule.ranks),
        messages=messages,
        traffic=traffic,
        link_conflicts=link_conflicts(rounds, schedule.ranks, budget),
    )


def _claim_fault(formula: Formula, ranks: int, cost: CollectiveCost) -> ScheduleFault | None:
    try:
        claimed = formula.at(ranks)
        if polynomials.equals_cost(claimed, cost):
            return None
    except Undecided as stop:
        raise Undecided(f"at p = {ranks}, {stop}") from None
    message = f"the claim gives {polynomials.written(claimed)}, but the schedule costs {cost}"
    coefficients = polynomials.coefficients(claimed)
    return ScheduleFault("cost", message, ranks, claimed=coefficients, actual=cost)
