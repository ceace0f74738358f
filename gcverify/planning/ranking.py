"""Times every candidate, the cheap ones first, and keeps them ranked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gcverify.codes.code import GradientCode
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, Undecided
from gcverify.delay.code_endings import code_ending
from gcverify.orders.order import TaskOrder
from gcverify.planning.candidates import (
    Candidate,
    code_builders,
    code_candidate,
    order_candidate,
    own_candidate,
    uncoded_candidates,
)
from gcverify.planning.iterations import IterationTimer
from gcverify.planning.result import PlanOption, are_tied
from gcverify.planning.seating import seated
from gcverify.search.orders.problem import Problem, valid_problem
from gcverify.search.orders.search import search_order
from gcverify.search.orders.seating import Seating
from gcverify.search.orders.starts import ODD_STEPS, filled

_SEATING_PER_WORK, _SCORING_PER_WORK = 5e7, 5e7
_RESCORING_PER_WORK = 8e7
_FEWEST_FINALISTS, _MAX_FINALISTS = 3, 8
_SMALL_LOAD = 8
_SHARE_OF_TIME_FOR_SEARCHES = 0.7


@dataclass(frozen=True)
class Request:
    """What a plan is asked for, besides the workers' times and the network."""

    load: int
    target: int
    own: Mapping[str, GradientCode | TaskOrder]
    counts_communication: bool
    work: float
    seed: int


class Ranking:
    """`options` is whole wherever `fill` was stopped."""

    def __init__(self, request: Request, timer: IterationTimer, budget: Budget) -> None:
        self._request, self._timer, self._budget = request, timer, budget
        self._cluster = timer.cluster
        self._work_a_load = request.work / max(request.load - 1, 1)
        self._entries: dict[str, tuple[PlanOption, Candidate]] = {}
        self.warnings: list[str] = []
        if self._cluster.is_scored_where_fitted:
            self.warnings.append(
                "shares, rows and orders were fitted to the rounds that score them, so further "
                "rounds may be slower"
            )

    @property
    def options(self) -> list[PlanOption]:
        """Fastest first. Where a published order beats the searched one, the search yields it."""
        options = {name: option for name, (option, _) in self._entries.items()}
        for load in range(2, self._request.load + 1):
            name = f"searched-order-r{load}"
            for family in ODD_STEPS if name in options else ():
                published = options[f"{family}-order-r{load}"]
                if _rank(published) < _rank(options[name]):
                    options[name] = replace(published, name=name, note=f"the {family} order")
        return sorted(options.values(), key=_rank)

    def fill(self) -> None:
        request, budget = self._request, self._budget
        # However short the limit, there is an answer.
        first, *others = uncoded_candidates(self._cluster.speeds, request.load, request.target)
        with Budget.unlimited().shared() as unlimited:
            self._enter(first, unlimited)
        with budget.shared():
            for candidate in others:
                self._enter(candidate, budget)
            for name, scheme in request.own.items():
                self._enter_own(name, scheme)
            self._enter_redundant()

    def _enter_redundant(self) -> None:
        request, budget = self._request, self._budget
        loads = range(2, request.load + 1)
        # Late places are seldom reached, so most long lists only extend a shorter searched one.
        searched = [r for r in loads if r <= _SMALL_LOAD or r == loads[-1] or r.bit_count() == 1]
        for load in loads[: _SMALL_LOAD - 1]:
            self._enter_published(load)
        lists = None
        for load in loads:
            if load > _SMALL_LOAD:
                self._enter_published(load)
            problem = self._problem(load)
            if load in searched:
                share = _SHARE_OF_TIME_FOR_SEARCHES / (len(searched) - searched.index(load))
                lists = self._search(load, request.work / len(searched), share).orders
            else:
                lists = filled(problem, self._cluster.times.typical, lists)
            self._enter(order_candidate("searched", problem.order(lists)), budget)
        try:
            self._rescore_leaders()
        except Undecided:
            self.warnings.append("every option was timed, but time ran out to refine the leaders")

    def _enter(self, candidate: Candidate, budget: Budget, *, is_final: bool = False) -> None:
        budget.stage = f"timing {candidate.name}"
        budget.poll()
        operations, seed = _SCORING_PER_WORK * self._work_a_load, self._request.seed
        if is_final:
            operations, seed = _RESCORING_PER_WORK * self._request.work, seed ^ 1 << 63
        for option in self._timer.options(candidate, operations, seed, budget):
            # Routes differ only in their communication.
            if option.name == candidate.name or self._request.counts_communication:
                self._entries[option.name] = option, candidate
                self._budget.best = min(option.mean, self._budget.best or math.inf)

    def _enter_own(self, name: str, scheme: GradientCode | TaskOrder) -> None:
        request, budget = self._request, self._budget
        try:
            sizes = self._cluster.workers, request.load, request.target
            self._enter(own_candidate(name, scheme, *sizes, budget), budget)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    def _problem(self, load: int) -> Problem:
        return valid_problem(self._cluster.workers, load, None, self._request.target, None)

    def _enter_published(self, load: int) -> None:
        problem = self._problem(load)
        seating = Seating(problem, self._cluster.times)
        for family in ODD_STEPS:
            order = problem.order(seating.interleaved(family))
            self._enter(order_candidate(family, order), self._budget)
        self._enter_codes(load)

    def _enter_codes(self, load: int) -> None:
        cluster, budget, seed = self._cluster, self._budget, self._request.seed
        for family, build in code_builders(
            cluster.workers, load, self._timer.packing, seed
        ).items():
            try:
                code = build()
            except InputError as error:
                self.warnings.append(f"{family}-r{load} was left out: {error}")
                continue
            if len(set(cluster.kinds)) > 1:
                rounds = code_ending(code, budget).rounds
                budget.stage = f"placing the workers in {family}-r{load}"
                operations = _SEATING_PER_WORK * self._work_a_load
                generator = np.random.default_rng([seed, load])
                code = seated(code, rounds, cluster, operations, generator, budget)
            self._enter(code_candidate(family, code), budget)

    def _search(self, load: int, work: float, share_of_time: float) -> TaskOrder:
        """The order found. The published orders are entered again if it placed them better."""
        cluster, budget = self._cluster, self._budget
        budget.stage = f"searching for an order of load {load}"
        budget.poll()
        with budget.portion(share_of_time).shared():
            found = search_order(
                cluster.workers,
                load,
                cluster.guiding.tasks,
                target=self._request.target,
                independent_tasks=cluster.guiding.independent_tasks,
                send=cluster.guiding.send,
                holdout=0 if cluster.is_scored_where_fitted else None,
                seed=self._request.seed,
                work=work,
            )
        for baseline in found.baselines:
            if baseline.order and baseline.name.endswith("-placed"):
                candidate = order_candidate(baseline.name.removesuffix("-placed"), baseline.order)
                if candidate != self._entries[candidate.name][1]:
                    self._enter(candidate, budget)
        return found.order

    def _rescore_leaders(self) -> None:
        """On more and fresh trials, since the least of many noisy means flatters its option."""
        rescored: list[Candidate] = []
        while len(rescored) < _MAX_FINALISTS:
            entries = sorted(self._entries.values(), key=lambda entry: _rank(entry[0]))
            best, leader = entries[0]
            if len(rescored) >= _FEWEST_FINALISTS and leader in rescored:
                return
            waiting = (
                candidate
                for option, candidate in entries
                if option.method == "monte-carlo" and are_tied(best, option)
            )
            candidate = next((own for own in waiting if own not in rescored), None)
            if candidate is None:
                return
            rescored.append(candidate)
            self._enter(candidate, self._budget, is_final=True)


def _rank(option: PlanOption) -> tuple[float, float, bool, int, bool]:
    """Among equals the simplest comes first, and a searched order before a published one."""
    fallback = option.p99 if option.mean == math.inf else 0.0
    is_searched = option.name.startswith("searched-")
    return option.mean, fallback, option.kind != "uncoded", option.load, not is_searched
