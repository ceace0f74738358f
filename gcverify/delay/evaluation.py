"""`evaluate_delay`: picks the best method that is within reach."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

from gcverify.codes.analysis.analysis import Analysis
from gcverify.codes.analysis.blocks import Block, split_into_blocks
from gcverify.codes.analysis.spectrum import find_spectrum
from gcverify.codes.checking import check, needs_numerics
from gcverify.codes.code import GradientCode, matrix_of, table_of
from gcverify.codes.numerical.analysis import TOO_CLOSE, USUAL_SECONDS, NumericalAnalysis
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Interrupted, Undecided, quoted, require_integer
from gcverify.delay import closed_forms
from gcverify.delay.code_diagram import MAX_SETS_LISTED, code_diagram
from gcverify.delay.diagram import order_diagram
from gcverify.delay.distributions import Distribution
from gcverify.delay.laws import DiagramLaw, ReplyCountLaw
from gcverify.delay.model import (
    MAX_MODEL_WORKERS,
    Independent,
    Model,
    Trace,
    require_workers,
    resolve_model,
)
from gcverify.delay.quadrature import PROMISED_ERROR, integrate_law
from gcverify.delay.result import Delay, Rule
from gcverify.delay.rounded_rounds import RoundedRounds
from gcverify.delay.rounds import NEVER_DECODES, CodeRounds, OrderRounds, Rounds
from gcverify.delay.sampling import replay, simulate
from gcverify.delay.workers import Workers
from gcverify.orders.order import TaskOrder, unchecked_order, with_target

MethodChoice = Literal["auto", "quadrature", "monte-carlo"]

MAX_TRIALS = 10**12
_MAX_NODES_WALKED = 250_000_000
_GROUPS_ALWAYS_WALKED = 30
_MAX_CLOSE_CALLS = 0.001


def evaluate_delay(
    scheme: GradientCode | TaskOrder,
    model: Model,
    *,
    copies: int = 1,
    rule: Rule = "earliest",
    target: int | None = None,
    method: MethodChoice = "auto",
    trials: int | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> Delay:
    """How long a round of `scheme` takes when the workers' times follow `model`.

    `model` is text such as `"pareto(1, 1.5)"` or `"3*exp(2); 2*exp(1)"`, a frozen `scipy.stats`
    distribution, a list of those with one per worker, or a `Trace`. For a code the time is that
    of a worker's whole reply, and for a task order that of one task.

    For a code, `copies` applies the repetition scheme, and the "worst-case" `rule` waits for n − s
    distinct rows, where "earliest" decodes as soon as it can. For an order, `target` replaces its
    own. `trials` and `seed` are for Monte Carlo, which "auto" uses only past the other methods.

    >>> from gcverify import cyclic_order
    >>> evaluate_delay(cyclic_order(4, 3), "exp(1)").exact
    Fraction(15649, 15708)
    """
    budget = Budget(time_limit, progress)
    return evaluate(scheme, model, copies, rule, target, Settings(method, trials, seed, budget))


@dataclass(frozen=True)
class Settings:
    method: MethodChoice
    trials: int | None
    seed: int
    budget: Budget

    def __post_init__(self) -> None:
        if self.method not in ("auto", "quadrature", "monte-carlo"):
            raise InputError(
                f"the method must be auto, quadrature or monte-carlo, not {quoted(self.method)}"
            )
        require_integer("the seed", self.seed, 0, 2**64 - 1)
        if self.trials is not None:
            require_integer("the number of trials", self.trials, 100, MAX_TRIALS)

    def best_of(
        self,
        workers: Workers,
        deterministic: Callable[[Budget], Delay],
        sampled: Callable[[], Delay],
    ) -> Delay:
        if self.method == "quadrature":
            if workers.has_atoms:
                raise InputError("quadrature needs continuous distributions of positive times")
            return deterministic(self.budget)
        if self.method == "auto" and not workers.has_atoms:
            try:
                return deterministic(self.budget.portion(0.5))
            except Undecided:
                pass
        return sampled()


def evaluate(
    scheme: GradientCode | TaskOrder,
    model: Model,
    copies: int,
    rule: Rule,
    target: int | None,
    settings: Settings,
) -> Delay:
    times = resolve_model(model)
    copies = require_integer("the number of copies", copies, 1, MAX_MODEL_WORKERS)
    if rule not in ("earliest", "worst-case"):
        raise InputError(f"the rule must be earliest or worst-case, not {quoted(rule)}")
    if isinstance(times, Trace) and settings.method != "auto":
        raise InputError("a trace is replayed, so no other method can be chosen")
    if isinstance(scheme, TaskOrder):
        if copies != 1 or rule != "earliest":
            raise InputError(
                "copies and the worst-case rule are for gradient codes, not task orders"
            )
        require_workers(times, scheme.workers)
        result = _order_with_bound(with_target(scheme, target), times, settings)
    else:
        if target is not None:
            raise InputError("a target is for task orders, not gradient codes")
        code = (_RoundedCode if needs_numerics(scheme, settings.budget) else _Code)(
            scheme, settings.budget
        )
        require_workers(times, scheme.workers * copies)
        result = (
            code.earliest(times, copies, settings)
            if rule == "earliest"
            else code.worst_case(times, copies, settings)
        )
        result = code.qualified(result)
    if result.trials is None and result.error > PROMISED_ERROR * result.mean:
        result = _warned(result, "the integral did not reach nine digits; see its error")
    return result


def _warned(result: Delay, warning: str) -> Delay:
    return replace(result, warnings=(*result.warnings, warning))


def _exactly(result: Delay, mean: Fraction) -> Delay:
    return replace(result, mean=float(mean), exact=mean, method="exact", error=0.0)


def _order_with_bound(order: TaskOrder, times: Independent | Trace, settings: Settings) -> Delay:
    held = len(set().union(*order.orders))
    if held < order.target:
        raise InputError(
            f"the target of {order.target:,} tasks is out of reach: the workers hold only {held:,}"
        )
    result = _order_delay(order, times, settings, messages=True)
    numbers = iter(range(sum(map(len, order.orders))))
    unrepeated = unchecked_order(
        [[next(numbers) for _ in tasks] for tasks in order.orders], order.target
    )
    try:
        bound = _order_delay(unrepeated, times, replace(settings, method="auto"), messages=False)
    except Undecided as stop:
        return _warned(result, f"no lower bound: {stop}")
    except KeyboardInterrupt:
        raise Interrupted(_warned(result, "no lower bound: interrupted")) from None
    if bound.mean == math.inf:
        result = replace(result, mean=math.inf, error=0.0)
    if bound.trials is None and bound.error > PROMISED_ERROR * bound.mean:
        result = _warned(result, "the lower bound did not reach nine digits; see its error")
    # Where the two are equal, rounding must not lift the bound over the mean.
    lowest = min(bound.mean, result.mean) if result.trials is None else bound.mean
    return replace(result, lower_bound=lowest, lower_bound_error=bound.error)


def _order_delay(
    order: TaskOrder, times: Independent | Trace, settings: Settings, *, messages: bool
) -> Delay:
    if isinstance(times, Trace):
        return replay(OrderRounds(order), times, settings.budget)
    distributions = times.of_workers(order.workers)
    workers = Workers(distributions)

    def deterministic(budget: Budget) -> Delay:
        budget.stage = "building the decision diagram"
        law = DiagramLaw(order_diagram(order, budget), workers, budget)
        result = integrate_law(law, budget, messages=messages)
        if (
            not messages
            or settings.method != "auto"
            or not closed_forms.theorem_1_applies(order, distributions)
        ):
            return result
        with suppress(Undecided):  # The integral stands if there is no time for the sum.
            result = _by_theorem_1(order, distributions, result, budget)
        return result

    return settings.best_of(
        workers,
        deterministic,
        lambda: simulate(
            OrderRounds(order), workers, settings.trials, settings.seed, settings.budget
        ),
    )


def _by_theorem_1(
    order: TaskOrder, distributions: Sequence[Distribution], result: Delay, budget: Budget
) -> Delay:
    budget.stage = "summing Theorem 1"
    if not any(distribution.parameters[0] for distribution in distributions):
        rates = [distribution.parameters[1] for distribution in distributions]
        if (exact := closed_forms.exponential_order_mean(order, rates, budget)) is not None:
            return _exactly(result, exact)
    mean, error = closed_forms.shifted_order_mean(order, distributions, budget)
    is_precise = error < PROMISED_ERROR / 2 * result.mean
    return replace(result, mean=mean, error=error, method="closed-form") if is_precise else result


class _Code:
    """The delays of one code."""

    def __init__(self, code: GradientCode, budget: Budget) -> None:
        self._table = table_of(code)
        self._code, self._budget = code, budget
        self._proved: int | None = None

    def earliest(self, times: Independent | Trace, copies: int, settings: Settings) -> Delay:
        n = self._code.workers
        if isinstance(times, Trace):
            return replay(self._rounds(copies), times, self._budget)
        common = times.common
        workers = Workers([common] * n, copies) if common else Workers(times.distributions)
        separate_copies = 1 if common else copies

        def deterministic(budget: Budget) -> Delay:
            analysis = self.analysis(0 if common else MAX_SETS_LISTED, budget)
            if common and analysis.counts:
                chances = closed_forms.reply_chances(analysis.counts.profile)
                return _reply_count_delay(chances, workers, settings, budget)
            budget.stage = "building the decision diagram"
            diagram = code_diagram(analysis.tallies, n, copies, budget)
            return integrate_law(DiagramLaw(diagram, workers, budget), budget)

        def sampled() -> Delay:
            fewest_slow = ((self._code.stragglers or 0) + 1) * separate_copies
            rounds = self._rounds(separate_copies)
            return simulate(
                rounds, workers, settings.trials, settings.seed, self._budget, fewest_slow
            )

        return settings.best_of(workers, deterministic, sampled)

    def worst_case(self, times: Independent | Trace, copies: int, settings: Settings) -> Delay:
        n, warnings = self._code.workers, []
        try:
            stragglers = self._tolerated(self._budget.portion(0.5))
        except Undecided:
            if self._code.stragglers is None or self._code.stragglers >= n:
                raise Undecided(
                    "the worst case needs the tolerance, which is too costly to prove"
                ) from None
            stragglers = self._code.stragglers
            warnings.append(
                f"the claim of {stragglers} stragglers is too costly to prove, and was assumed"
            )
        common = None if isinstance(times, Trace) else times.common
        if common and not common.has_atoms and settings.method != "monte-carlo":
            chances = [Fraction(count == n - stragglers) for count in range(n + 1)]
            result = _reply_count_delay(chances, Workers([common], copies), settings, self._budget)
        else:
            # Waiting for so many distinct rows is a task order with one task a worker.
            rows = unchecked_order([[row] for row in range(n)] * copies, n - stragglers)
            result = _order_delay(rows, times, settings, messages=False)
        return replace(
            result, messages=None, messages_error=None, warnings=(*result.warnings, *warnings)
        )

    def qualified(self, result: Delay) -> Delay:
        """`result`, with whatever must be said of how the code was judged."""
        if self._proved is None or self._proved >= (self._code.stragglers or 0):
            return result
        return _warned(
            result, f"the code tolerates {self._proved} stragglers, fewer than it claims"
        )

    def analysis(self, max_sets: int, budget: Budget) -> Analysis:
        """Raises `Undecided` at once if the walk is out of reach."""
        if max(len(block.groups) for block in self._blocks) > _GROUPS_ALWAYS_WALKED:
            nodes = sum(
                math.comb(len(block.groups), rank)
                for block, rank in zip(self._blocks, self._modular.ranks, strict=True)
                if not ((spectrum := find_spectrum(block, budget)) and spectrum.is_uniform)
            )
            if nodes > _MAX_NODES_WALKED:
                raise Undecided("the code has too many sets of replies to count")
        analysis = Analysis(self._table, max_sets, budget, None)
        analysis.prepare()
        if not analysis.fatal_workers:
            raise InputError(NEVER_DECODES)
        analysis.count()
        self._proved = analysis.tolerated
        return analysis

    def _tolerated(self, budget: Budget) -> int:
        return self.analysis(0, budget).tolerated

    def _rounds(self, copies: int) -> Rounds:
        if copies == 1:
            return self._modular
        return CodeRounds(self._blocks, self._code.workers, copies, self._budget)

    @cached_property
    def _blocks(self) -> list[Block]:
        return split_into_blocks(self._table, self._budget)

    @cached_property
    def _modular(self) -> CodeRounds:
        return CodeRounds(self._blocks, self._code.workers, 1, self._budget)


class _RoundedCode(_Code):
    """The delays of a code whose decodable sets are judged numerically."""

    def __init__(self, code: GradientCode, budget: Budget) -> None:
        super().__init__(code, budget)
        self._played: RoundedRounds | None = None
        whole = NumericalAnalysis(matrix_of(code), 0, budget)
        whole.prepare()
        if not whole.fatal_workers:
            raise InputError(NEVER_DECODES)
        if whole.tolerated < 0:
            raise Undecided(TOO_CLOSE)
        self._image = whole.image

    def qualified(self, result: Delay) -> Delay:
        warning = (
            "the matrix is rounded, so its decodable sets were judged numerically, at a tolerance "
            f"of {self._image.tolerance:.2g}"
        )
        if self._played is not None and (close_calls := self._played.close_calls):
            if close_calls > _MAX_CLOSE_CALLS * self._played.played:
                raise Undecided(TOO_CLOSE)
            warning += f"; {close_calls:,} rounds had a set too close to call"
        return _warned(result, warning)

    def analysis(self, max_sets: int, budget: Budget) -> Analysis:
        analysis = NumericalAnalysis(matrix_of(self._code), max_sets, budget)
        analysis.prepare()
        analysis.count()
        return analysis

    def _tolerated(self, budget: Budget) -> int:
        result = check(self._code, 0, max_sets=0, time_limit=min(budget.remaining, USUAL_SECONDS))
        if result.stragglers is None:
            raise Undecided(result.reason)
        return result.stragglers

    def _rounds(self, copies: int) -> Rounds:
        self._played = RoundedRounds(self._image, self._blocks, copies)
        return self._played


def _reply_count_delay(
    chances: list[Fraction], workers: Workers, settings: Settings, budget: Budget
) -> Delay:
    law, exact = ReplyCountLaw(chances, workers), None
    if law.tail_index > 1 and settings.method == "auto":
        exact = closed_forms.mean_of_reply_counts(
            chances, workers.distinct[0], workers.copies, budget
        )
    result = integrate_law(law, budget, mean=exact is None)
    if law.tail_index <= 1:
        return replace(result, method="exact")
    return result if exact is None else _exactly(result, exact)
