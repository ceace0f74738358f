"""Times every candidate, the cheap ones first, and keeps them ranked."""

import math
from dataclasses import replace

import numpy as np

from gcverify.codes.analysis.blocks import split_into_blocks
from gcverify.codes.code import table_of
from gcverify.core.budget import Budget, Progress, ProgressCallback
from gcverify.core.errors import InputError, Undecided
from gcverify.delay.rounds import CodeRounds
from gcverify.orders.order import TaskOrder
from gcverify.planning.candidates import (
    Candidate,
    code_builders,
    code_candidate,
    order_candidate,
    uncoded_candidates,
)
from gcverify.planning.cluster import Cluster
from gcverify.planning.result import PlanOption, are_tied
from gcverify.planning.seating import seated
from gcverify.planning.timing import Timer
from gcverify.search.orders.problem import Problem, valid_problem
from gcverify.search.orders.search import search_order
from gcverify.search.orders.seating import Seating
from gcverify.search.orders.starts import ODD_STEPS, filled

_SEATING_PER_WORK, _SCORING_PER_WORK = 5e7, 5e7
_RESCORING_PER_WORK = 8e7
_FEWEST_FINALISTS, _MAX_FINALISTS = 3, 8
_SMALL_LOAD = 8
_SHARE_OF_TIME_FOR_SEARCHES = 0.7


class Contest:
    """`ranking` is whole wherever `run` was stopped."""

    def __init__(
        self,
        cluster: Cluster,
        timer: Timer,
        target: int,
        load: int,
        work: float,
        seed: int,
        budget: Budget,
        progress: ProgressCallback | None,
    ) -> None:
        self._cluster, self._timer, self._target, self._load = cluster, timer, target, load
        self._work, self._work_a_load = work, work / max(load - 1, 1)
        self._seed, self._budget, self._progress = seed, budget, progress
        self._entries: dict[str, tuple[PlanOption, Candidate]] = {}
        self.warnings: list[str] = []
        if cluster.is_scored_where_fitted:
            self.warnings.append(
                "shares, rows and orders were fitted to the rounds that score them, so further "
                "rounds may be slower"
            )

    @property
    def ranking(self) -> list[PlanOption]:
        def key(option: PlanOption) -> tuple[float, float, bool, int]:
            fallback = option.p99 if option.mean == math.inf else 0.0
            return option.mean, fallback, option.kind != "uncoded", option.load

        return sorted((option for option, _ in self._entries.values()), key=key)

    def run(self) -> None:
        most_load = self._load
        # However short the limit, there is an answer.
        for candidate in uncoded_candidates(self._cluster.speeds, most_load, self._target):
            self._enter(candidate, self._budget if self._entries else Budget.unlimited())
        loads = range(2, most_load + 1)
        # Late places are seldom reached, so most long lists only extend a shorter searched one.
        searched = [r for r in loads if r <= _SMALL_LOAD or r == most_load or r.bit_count() == 1]
        for load in loads[: _SMALL_LOAD - 1]:
            self._enter_published(load)
        lists = None
        for load in loads:
            if load > _SMALL_LOAD:
                self._enter_published(load)
            problem = self._problem(load)
            if load in searched:
                share = _SHARE_OF_TIME_FOR_SEARCHES / (len(searched) - searched.index(load))
                work = self._work / len(searched)
                lists = self._search(load, work, share * self._budget.remaining).orders
            else:
                lists = filled(problem, self._cluster.times.typical, lists)
            self._enter(order_candidate("searched", problem.order(lists)), self._budget)
        try:
            self._rescore_leaders()
        except Undecided:
            self.warnings.append("every option was timed, but time ran out to refine the leaders")

    def _enter(self, candidate: Candidate, budget: Budget, *, is_final: bool = False) -> None:
        budget.stage = f"timing {next(iter(candidate.names.values()))}"
        budget.poll()
        operations, seed = _SCORING_PER_WORK * self._work_a_load, self._seed
        if is_final:
            operations, seed = _RESCORING_PER_WORK * self._work, seed ^ 1 << 63
        for option in self._timer.options(candidate, operations, seed, budget):
            self._entries[option.name] = option, candidate
            self._budget.best = min(option.mean, self._budget.best or math.inf)

    def _problem(self, load: int) -> Problem:
        return valid_problem(self._cluster.workers, load, None, self._target, None)

    def _enter_published(self, load: int) -> None:
        problem = self._problem(load)
        seating = Seating(problem, self._cluster.times)
        for family in ODD_STEPS:
            order = problem.order(seating.interleaved(family))
            self._enter(order_candidate(family, order), self._budget)
        self._enter_codes(load)

    def _enter_codes(self, load: int) -> None:
        cluster, budget = self._cluster, self._budget
        builders = code_builders(cluster.workers, load, self._timer.packing, self._seed, budget)
        for family, build in builders.items():
            try:
                code = build()
            except InputError as error:
                self.warnings.append(f"{family}-r{load} was left out: {error}")
                continue
            if not cluster.is_uniform:
                rounds = CodeRounds(
                    split_into_blocks(table_of(code), budget), code.workers, 1, budget
                )
                budget.stage = f"placing the workers in {family}-r{load}"
                generator = np.random.default_rng([self._seed, load])
                code = seated(
                    code, rounds, cluster, _SEATING_PER_WORK * self._work_a_load, generator, budget
                )
            self._enter(code_candidate(family, code), budget)

    def _search(self, load: int, work: float, seconds: float) -> TaskOrder:
        """The order found. The published orders are entered again if it placed them better."""
        cluster, budget = self._cluster, self._budget
        budget.stage = stage = f"searching for an order of load {load}"
        budget.poll()

        def report(progress: Progress) -> None:
            if self._progress is not None:
                self._progress(replace(progress, stage=stage, best=budget.best, bound=None))

        found = search_order(
            cluster.workers,
            load,
            cluster.guiding,
            target=self._target,
            holdout=0 if cluster.is_scored_where_fitted else None,
            seed=self._seed,
            time_limit=seconds,
            work=work,
            progress=report,
        )
        for baseline in found.baselines:
            if baseline.order and baseline.name.endswith("-placed"):
                candidate = order_candidate(baseline.name.removesuffix("-placed"), baseline.order)
                if candidate != self._entries[candidate.names["master"]][1]:
                    self._enter(candidate, budget)
        return found.order

    def _rescore_leaders(self) -> None:
        """On more and fresh trials, since the least of many noisy means flatters its option."""
        rescored: list[Candidate] = []
        while len(rescored) < _MAX_FINALISTS:
            ranking = self.ranking
            if len(rescored) >= _FEWEST_FINALISTS and self._entries[ranking[0].name][1] in rescored:
                return
            waiting = [
                self._entries[option.name][1]
                for option in ranking
                if option.method == "monte-carlo" and are_tied(ranking[0], option)
            ]
            candidate = next((own for own in waiting if own not in rescored), None)
            if candidate is None:
                return
            rescored.append(candidate)
            self._enter(candidate, self._budget, is_final=True)
