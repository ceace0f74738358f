"""Times every candidate, the cheap ones first, and keeps them ranked."""

import math
from contextlib import suppress
from dataclasses import replace

from gcverify.codes.code import GradientCode
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, Undecided
from gcverify.orders.order import TaskOrder
from gcverify.planning.candidates import (
    Candidate,
    order_candidate,
    own_candidate,
    uncoded_candidates,
)
from gcverify.planning.code_options import CodeOptions
from gcverify.planning.iterations import IterationTimer
from gcverify.planning.request import SMALL_LOAD, Request
from gcverify.planning.result import PlanOption, RuledOut, are_tied
from gcverify.search.orders.problem import Problem, valid_problem
from gcverify.search.orders.racks import RackKeeper
from gcverify.search.orders.search import search_order
from gcverify.search.orders.seating import Seating
from gcverify.search.orders.starts import ODD_STEPS, filled

_SCORING_PER_WORK = 5e7
_RESCORING_PER_WORK = 8e7
_FEWEST_FINALISTS, _MAX_FINALISTS = 3, 8
_SHARE_OF_TIME_FOR_SEARCHES = 0.7


class Ranking:
    """`options` is whole wherever `fill` was stopped."""

    def __init__(self, request: Request, timer: IterationTimer, budget: Budget) -> None:
        self._request, self._timer, self._budget = request, timer, budget
        self._cluster = timer.cluster
        self._entries: dict[str, tuple[PlanOption, Candidate]] = {}
        self._ruled_out: dict[str, RuledOut] = {}
        self.warnings: list[str] = []
        self._codes = CodeOptions(request, timer, self.warnings.append, budget)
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
                published = options.get(f"{family}-order-r{load}")
                if published and _rank(published) < _rank(options[name]):
                    options[name] = replace(published, name=name, note=f"the {family} order")
        return sorted(options.values(), key=_rank)

    @property
    def ruled_out(self) -> list[RuledOut]:
        """Those that were not placed among the racks in any way that will do."""
        return [own for name, own in self._ruled_out.items() if name not in self._entries]

    def fill(self) -> None:
        request, budget = self._request, self._budget
        # However short the limit, there is an answer.
        uncoded = uncoded_candidates(self._cluster.speeds, request.load, request.target)
        with Budget.unlimited().shared() as unlimited:
            while not self._entries:
                self._enter(next(uncoded, None) or self._rack_safe_order(), unlimited)
        with budget.shared():
            for candidate in uncoded:
                self._enter(candidate, budget)
            for name, scheme in request.own.items():
                self._enter_own(name, scheme)
            self._enter_redundant()

    def _rack_safe_order(self) -> Candidate:
        """If there is none, then no code or order of this load can lose each rack."""
        problem, racks = self._problem(self._request.load), self._request.constraints.racks
        try:
            start = RackKeeper(problem, racks, self._cluster.times).start
        except InputError as error:
            cause = str(error).partition(": ")[2]
            raise InputError(f"no option can lose any one rack: {cause}") from None
        return order_candidate("greedy", problem.order(start))

    def _enter_redundant(self) -> None:
        request, budget = self._request, self._budget
        loads = range(2, request.load + 1)
        searched = list(filter(request.is_searched, loads))
        for load in loads[: SMALL_LOAD - 1]:
            self._enter_published(load)
            # The codes of larger loads can take long to build, and seldom beat a searched one.
            for candidate in self._codes.searched() if load == loads[0] else ():
                self._enter(candidate, budget)
        lists = None
        for load in loads:
            if load > SMALL_LOAD:
                self._enter_published(load)
            problem = self._problem(load)
            if load in searched:
                share = _SHARE_OF_TIME_FOR_SEARCHES / (len(searched) - searched.index(load))
                if self._can_lose_each_rack(problem):
                    lists = self._search(load, request.work / len(searched), share).orders
            lists = filled(problem, self._cluster.times.typical, lists)
            self._enter(order_candidate("searched", problem.order(lists)), budget)
        try:
            self._rescore_leaders()
        except Undecided:
            self.warnings.append("every option was timed, but time ran out to refine the leaders")

    def _can_lose_each_rack(self, problem: Problem) -> bool:
        with suppress(InputError):
            return bool(RackKeeper(problem, self._request.constraints.racks, self._cluster.times))
        return False

    def _enter(self, candidate: Candidate, budget: Budget, *, is_final: bool = False) -> None:
        budget.stage = f"timing {candidate.name}"
        budget.poll()
        operations, seed = _SCORING_PER_WORK * self._request.work_a_load, self._request.seed
        if is_final:
            operations, seed = _RESCORING_PER_WORK * self._request.work, seed ^ 1 << 63
        if objection := candidate.objection or self._request.constraints.to_racks(candidate):
            # The time of what would be run anyway shows what the constraints cost.
            is_timed = candidate.name.startswith(("own-", "uncoded-equal"))
            options = self._timer.options(candidate, operations, seed, budget) if is_timed else []
            mean = options[0].mean if options else None
            self._ruled_out[candidate.name] = RuledOut(candidate.name, objection, mean)
            return
        for option in self._timer.options(candidate, operations, seed, budget):
            # Routes differ only in their communication.
            if option.name == candidate.name or self._request.counts_communication:
                self._entries[option.name] = option, candidate
                self._budget.best = min(option.mean, self._budget.best or math.inf)

    def _enter_own(self, name: str, scheme: GradientCode | TaskOrder) -> None:
        request, budget = self._request, self._budget
        try:
            sizes = self._cluster.workers, request.load, request.target
            candidate = own_candidate(name, scheme, *sizes, budget)
            objection = request.constraints.to_rounding(scheme, budget)
            self._enter(replace(candidate, objection=objection), budget)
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
        for candidate in self._codes.published(load):
            self._enter(candidate, self._budget)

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
                racks=self._request.constraints.rack_names,
                independent_tasks=cluster.guiding.independent_tasks,
                send=cluster.guiding.send,
                holdout=0 if cluster.is_scored_where_fitted else None,
                seed=self._request.seed,
                work=work,
            )
        for baseline in found.baselines:
            if baseline.order and baseline.name.endswith("-placed"):
                candidate = order_candidate(baseline.name.removesuffix("-placed"), baseline.order)
                if candidate not in self._entries.get(candidate.name, ()):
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
