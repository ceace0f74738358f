"""`plan_iteration`: times every candidate, the cheap ones first, and ranks them."""

import math
from dataclasses import replace

import numpy as np

from gcverify.budget import Budget, Progress, ProgressCallback
from gcverify.codes.analysis.blocks import split_into_blocks
from gcverify.codes.code import table_of
from gcverify.collectives.network import Network, require_amount
from gcverify.delay.model import Model, Trace, require_workers, resolve_model
from gcverify.delay.rounds import CodeRounds
from gcverify.errors import InputError, Interrupted, Undecided, quoted, require_integer
from gcverify.planning.assumptions import assumptions
from gcverify.planning.candidates import (
    Candidate,
    code_builders,
    code_candidate,
    order_candidate,
    uncoded_candidates,
)
from gcverify.planning.cluster import Cluster
from gcverify.planning.communication import Communication, sizes_around
from gcverify.planning.result import Plan, PlanOption, are_tied
from gcverify.planning.seating import seated
from gcverify.planning.timing import Timer
from gcverify.search.orders.problem import valid_problem
from gcverify.search.orders.search import search_order
from gcverify.search.orders.seating import Seating
from gcverify.search.orders.starts import ODD_STEPS

MAX_WORKERS = 256
DEFAULT_SECONDS = 55.0  # With starting and writing, a command then takes under a minute.
_DEFAULT_WORK = 8.0
_MOST_DEFAULT_WORK_A_LOAD = 2.0
_SEATING_PER_WORK, _SCORING_PER_WORK = 5e7, 5e7
_OPERATIONS_OF_A_FINALIST = 4e8
_FINALISTS = 4
_SHARE_OF_TIME_FOR_SEARCHES = 0.7


def plan_iteration(
    workers: int,
    load: int,
    model: Model,
    size: float,
    network: Network,
    *,
    target: int | None = None,
    packing: bool = True,
    holdout: float | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    work: float | None = None,
    progress: ProgressCallback | None = None,
) -> Plan:
    """Rank the ways to run an iteration, with and without redundancy, by their mean time.

    The data is in as many parts as there are `workers`, and each can hold `load` of them. `model`
    gives the seconds for one part, in any form that `evaluate_delay` takes. The gradient has `size`
    bytes. `target` parts are enough for a round, all by default. Without `packing`, a complex code
    sends twice the bytes. `holdout` is the share of a trace, from its end, that scores the options.

    `work` scales the searches and the samples. After `time_limit` seconds (55 unless `work` is
    given) the plan has the options reached and a `reason`. On Ctrl-C, `Interrupted` carries it.

    >>> plan_iteration(4, 1, "exp(1)", 1e6, Network(0, 0)).best.wait.exact
    Fraction(25, 12)
    """
    if time_limit is None:
        time_limit = DEFAULT_SECONDS if work is None else math.inf
    budget = Budget(time_limit, progress)
    n = require_integer("the number of workers", workers, 1, MAX_WORKERS)
    load = require_integer(f"the load, with {n} parts,", load, 1, n)
    k = n if target is None else require_integer(f"the target, with {n} parts,", target, 1, n)
    seed = require_integer("the seed", seed, 0, 2**64 - 1)
    size = require_amount("the size in bytes", size)
    if not isinstance(network, Network):
        raise InputError(f"a Network is needed, not {quoted(network)}")
    if work is None:
        work = min(_DEFAULT_WORK, _MOST_DEFAULT_WORK_A_LOAD * (load - 1))
    work_a_load = require_amount("the work", work) / max(load - 1, 1)
    times = resolve_model(model)
    require_workers(times, n)
    cluster = Cluster(times, n, load, holdout)
    sizes = sizes_around(size, network, float(np.median(cluster.times.typical)))
    timer = Timer(cluster.scoring, Communication(network, size, sizes), packing)
    contest = _Contest(cluster, timer, k, work_a_load, seed, budget, progress)
    stop: BaseException | None = None
    try:
        contest.run(load)
    except (Undecided, KeyboardInterrupt) as error:
        if not contest.ranking:
            raise
        stop = error
    plan = Plan(
        workers=n,
        load=load,
        target=k,
        size=size,
        network=network,
        options=tuple(contest.ranking),
        sizes=sizes,
        rounds_scored=cluster.scoring.rounds if isinstance(cluster.scoring, Trace) else None,
        assumptions=tuple(assumptions(cluster, k, packing)),
        warnings=tuple(contest.warnings),
        reason=None if stop is None else str(stop) or "interrupted",
    )
    if isinstance(stop, KeyboardInterrupt):
        raise Interrupted(plan)
    return plan


class _Contest:
    """`ranking` is whole wherever `run` was stopped."""

    def __init__(
        self,
        cluster: Cluster,
        timer: Timer,
        target: int,
        work_a_load: float,
        seed: int,
        budget: Budget,
        progress: ProgressCallback | None,
    ) -> None:
        self._cluster, self._timer, self._target, self._work = cluster, timer, target, work_a_load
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

    def run(self, most_load: int) -> None:
        # However short the limit, there is an answer.
        for candidate in uncoded_candidates(self._cluster.speeds, most_load, self._target):
            self._enter(candidate, self._budget if self._entries else Budget.unlimited())
        loads = range(2, most_load + 1)
        for load in loads:
            self._enter_published_orders(load)
            self._enter_codes(load)
        for load in loads:
            share = _SHARE_OF_TIME_FOR_SEARCHES / (most_load + 1 - load)
            self._enter_searched_orders(load, share * self._budget.remaining)
        self._rescore_leaders()

    def _enter(self, candidate: Candidate, budget: Budget, *, is_final: bool = False) -> None:
        budget.stage = f"timing {next(iter(candidate.names.values()))}"
        budget.poll()
        operations, seed = _SCORING_PER_WORK * self._work, self._seed
        if is_final:
            operations, seed = max(4 * operations, _OPERATIONS_OF_A_FINALIST), seed ^ 1 << 63
        for option in self._timer.options(candidate, operations, seed, budget):
            self._entries[option.name] = option, candidate
            self._budget.best = min(option.mean, self._budget.best or math.inf)

    def _enter_published_orders(self, load: int) -> None:
        problem = valid_problem(self._cluster.workers, load, None, self._target, None)
        seating = Seating(problem, self._cluster.times)
        for family in ODD_STEPS:
            order = problem.order(seating.interleaved(family))
            self._enter(order_candidate(family, order), self._budget)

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
                    code, rounds, cluster, _SEATING_PER_WORK * self._work, generator, budget
                )
            self._enter(code_candidate(family, code), budget)

    def _enter_searched_orders(self, load: int, seconds: float) -> None:
        cluster, budget = self._cluster, self._budget
        budget.stage = stage = f"searching for an order of load {load}"
        budget.poll()

        def report(progress: Progress) -> None:
            if self._progress is not None:
                self._progress(replace(progress, stage=stage, best=budget.best, bound=None))

        found = search_order(
            cluster.workers,
            load,
            cluster.guiding,  # type: ignore[arg-type]  # A resolved model passes through.
            target=self._target,
            holdout=0 if cluster.is_scored_where_fitted else None,
            seed=self._seed,
            time_limit=seconds,
            work=self._work,
            progress=report,
        )
        self._enter(order_candidate("searched", found.order), budget)
        for baseline in found.baselines:
            if baseline.order and baseline.name.endswith("-placed"):
                candidate = order_candidate(baseline.name.removesuffix("-placed"), baseline.order)
                if candidate != self._entries[candidate.names["master"]][1]:
                    self._enter(candidate, budget)

    def _rescore_leaders(self) -> None:
        """On more and fresh trials, since the least of many noisy means flatters its option."""
        rescored: list[Candidate] = []
        while len(rescored) < _FINALISTS:
            ranking = self.ranking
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
