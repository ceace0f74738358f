"""`search_order`: takes the problem through baselines, search, and a final scoring."""

import math
import statistics
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from numbers import Real

from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Undecided, quoted
from gcverify.delay.model import Independent, Model, Trace, require_workers, resolve_model
from gcverify.delay.result import Delay
from gcverify.delay.workers import Workers
from gcverify.orders.order import TaskOrder
from gcverify.search.control import Search
from gcverify.search.orders import verdict
from gcverify.search.orders.baselines import Baselines
from gcverify.search.orders.bounds import concentration_bound
from gcverify.search.orders.large import LargeSearch
from gcverify.search.orders.problem import Lists, Problem, valid_problem
from gcverify.search.orders.proof import list_counts
from gcverify.search.orders.result import OptimalFor, OrderSearchResult
from gcverify.search.orders.scoring import Scorer
from gcverify.search.orders.small import SmallSearch
from gcverify.search.orders.starts import filled
from gcverify.search.orders.states import fits_in_a_table
from gcverify.search.orders.times import Times
from gcverify.search.orders.verdict import Bound

DEFAULT_SECONDS = 60.0
_MAX_EFFORT = 128.0
_DEFAULT_HOLDOUT = 0.25
_MAX_ORDERS_WITHOUT_HOLDOUT = 120**6
_SECONDS_TO_WRITE = 0.5
_SECONDS_AFTER_CTRL_C = 1.0
_SECONDS_OF_GRACE = 0.2


def search_order(
    workers: int,
    load: int | Iterable[int] | None,
    model: Model,
    *,
    target: int | None = None,
    tasks: int | None = None,
    placement: TaskOrder | None = None,
    holdout: float | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    work: float | None = None,
    progress: ProgressCallback | None = None,
) -> OrderSearchResult:
    """The task order with the least mean completion time that can be found within the limits.

    `load` is one number, or one for each worker. `model` gives the time of one task, as for
    `evaluate_delay`. There are as many `tasks` as workers, and the `target` is all of them, unless
    these are given. With a `placement`, each worker keeps its set of tasks and only their order is
    searched; `load` may then be None. `holdout` is the share of a trace's rounds, from its end,
    that is kept for scoring: by default a quarter, or none if the case is small enough to prove.

    The search stops at a proof, after `time_limit` seconds (60 unless `work` is given), or after
    `work` units of about a core-second, which makes it repeatable. On Ctrl-C it raises
    `Interrupted`, which carries the result so far.

    >>> result = search_order(4, 3, "exp(1)")
    >>> result.status, result.exact
    ('optimal', Fraction(19, 20))
    """
    search = Search(seed, time_limit, work, progress, DEFAULT_SECONDS)
    problem = valid_problem(workers, load, tasks, target, placement)
    times = resolve_model(model)
    require_workers(times, problem.workers)
    job = _Job(problem, times, holdout, search, _effort(work, time_limit))
    result = None
    with search.until_stopped():
        with suppress(Undecided):
            job.search()
        result = job.conclude(math.inf)
    return search.finish(result or job.conclude(_SECONDS_AFTER_CTRL_C))


def _effort(work: float | None, time_limit: float | None) -> float:
    """Sets the sizes of samples. A time limit is rounded, since a command's start-up varies it."""
    if work is not None:
        return min(work, _MAX_EFFORT)
    seconds = min(DEFAULT_SECONDS if time_limit is None else time_limit, _MAX_EFFORT)
    return 2.0 ** round(math.log2(max(seconds, 0.1)))


def _held_out_rounds(problem: Problem, model: Independent | Trace, holdout: float | None) -> int:
    if not isinstance(model, Trace):
        if holdout is not None:
            raise InputError("rounds can be held out only from a trace")
        return 0
    if holdout is None:
        is_provable = (
            fits_in_a_table(problem.core, Times(model, 1))
            and math.prod(list_counts(problem.core)) <= _MAX_ORDERS_WITHOUT_HOLDOUT
        )
        return (
            0 if is_provable else min(math.ceil(_DEFAULT_HOLDOUT * model.rounds), model.rounds - 1)
        )
    if not (isinstance(holdout, Real) and 0 <= holdout < 1):
        raise InputError(f"the holdout must be at least 0 and below 1, not {quoted(holdout)}")
    held_out = max(round(holdout * model.rounds), int(holdout > 0))
    if held_out == model.rounds:
        raise InputError(f"a holdout of {holdout:g} leaves no round of the trace to search")
    return int(held_out)


class _Job:
    """`conclude` gives a whole result wherever `search` was stopped."""

    def __init__(
        self,
        problem: Problem,
        model: Independent | Trace,
        holdout: float | None,
        search: Search,
        effort: float,
    ) -> None:
        self._problem, self._search, self._effort = problem, search, effort
        self._held_out = _held_out_rounds(problem, model, holdout)
        searched: Workers | Trace
        if isinstance(model, Trace):
            searched = Trace(model.times[: -self._held_out]) if self._held_out else model
            model = Trace(model.times[-self._held_out :]) if self._held_out else model
        else:
            searched = Workers(model.of_workers(problem.workers))
        self._times = Times(searched, max(problem.loads))
        self._is_small = fits_in_a_table(problem.core, self._times)
        scoring_seed = search.random("scoring").getrandbits(64)
        self._scorer = Scorer(problem, model, self._is_small, effort, scoring_seed)
        self._baselines = Baselines(problem, self._times, search)
        self._start = filled(problem.core, self._times.typical)
        self._engine: SmallSearch | LargeSearch | None = None
        self._concentration = 0.0
        self._seconds_kept = 0.0

    def search(self) -> None:
        core, times = self._problem.core, self._times
        search, budget = self._search, self._search.budget
        if verdict.never_repeats(self._start, core.target):
            return
        budget.stage = "preparing"
        if isinstance(times.source, Workers):
            self._concentration = concentration_bound(core, times, search.poll)
            budget.bound = self._concentration
        if self._is_small:
            self._engine = SmallSearch(core, times, search, self._start)
        else:
            fits_trace = not self._held_out
            self._engine = LargeSearch(core, times, search, self._start, self._effort, fits_trace)
        budget.stage = "placing the workers in the published orders"
        self._baselines.seat_workers(self._engine, self._effort)
        for lists in self._baselines.candidates:
            search.poll()
            self._engine.offer(lists)
        budget.stage = "scoring the baselines"
        self._baselines.scored(self._scorer, budget, search.poll)
        if not self._held_out:
            papers = verdict.bound_without_repeats(self._scorer.without_repeats(budget))
            budget.bound = max(self._concentration, papers.value)
        self._seconds_kept = 2 * statistics.median(self._scorer.seconds)
        budget.end_in(budget.remaining - self._seconds_kept - _SECONDS_TO_WRITE)
        self._engine.run()

    def conclude(self, most_seconds: float) -> OrderSearchResult:
        problem, engine, scorer = self._problem, self._engine, self._scorer
        proved = verdict.proved_bound(engine.proof) if engine and engine.proof else None
        found = filled(problem, self._times.typical, engine.best if engine else self._start)
        seconds = self._search.budget.remaining + self._seconds_kept
        budget = Budget(min(max(seconds, _SECONDS_OF_GRACE), most_seconds))
        scorer.of_lists(found, budget)
        baselines = self._baselines.scored(scorer, budget, lambda: None)
        best = found
        if not verdict.never_repeats(found, problem.target):
            candidates = [found, *self._baselines.candidates]
            best = min(candidates, key=lambda lists: _mean(scorer.of_lists(lists, budget)))
        delay = scorer.of_lists(best, budget)
        bound, optimal_for = self._claim(best, delay, proved, scorer.without_repeats(budget))
        if self._held_out and not optimal_for and proved and proved.is_final and best == found:
            optimal_for = "searched-rounds" if delay.mean < math.inf else None
        source = self._times.source
        return OrderSearchResult(
            order=problem.order(best),
            status="optimal" if optimal_for in ("model", "trace") else "best-found",
            optimal_for=optimal_for,
            delay=delay,
            lower_bound=min(bound.value, delay.mean),
            bound_source=bound.source,
            bound_confirmed=bound is proved and engine is not None and engine.is_confirmed,
            baselines=tuple(baselines),
            rounds_searched=source.rounds if isinstance(source, Trace) else None,
            rounds_held_out=self._held_out if isinstance(source, Trace) else None,
            work=self._search.spent,
            warnings=tuple(self._warnings(best, delay, bound)),
        )

    def _warnings(self, best: Lists, delay: Delay, bound: Bound) -> Iterator[str]:
        yield from delay.warnings
        if bound.value > delay.mean + delay.error and delay.method == "monte-carlo":
            yield f"the true mean is at least {bound.value:.6g}, which the trials understate"
        is_fitted = not (self._held_out or verdict.never_repeats(best, self._problem.target))
        if is_fitted and isinstance(self._times.source, Trace):
            yield (
                "the order was fitted to the rounds that score it, so further rounds may be "
                "slower; hold some out to see"
            )

    def _claim(
        self, best: Lists, delay: Delay, proved: Bound | None, unrepeated: Delay
    ) -> tuple[Bound, OptimalFor | None]:
        scope: OptimalFor = "trace" if isinstance(self._times.source, Trace) else "model"
        if verdict.never_repeats(best, self._problem.target):
            # The order is optimal, but a sampled mean may lie above the true one.
            is_sampled = delay.method == "monte-carlo"
            return verdict.bound_without_repeats(delay) if is_sampled else Bound(
                delay.mean, "no-repeats"
            ), scope
        bounds = [
            verdict.bound_without_repeats(unrepeated),
            Bound(self._concentration, "concentration"),
        ]
        if proved and not self._held_out:
            bounds.insert(0, proved)
        for bound in bounds:
            if bound.is_refuted_by(delay):
                raise AssertionError(f"{bound} is above the mean of an order, {delay.mean}")
        met = [bound for bound in bounds if bound.is_met_by(delay) and not self._held_out]
        return (met[0], scope) if met else (max(bounds, key=lambda bound: bound.value), None)


def _mean(delay: Delay) -> Fraction | float:
    return delay.mean if delay.exact is None else delay.exact
