"""What `plan_iteration` returns."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from gcverify.codes.code import GradientCode
from gcverify.collectives.network import Network
from gcverify.core.notebook import Displayed
from gcverify.delay.result import Delay, Method
from gcverify.orders.order import TaskOrder

Kind = Literal["uncoded", "gradient-code", "task-order"]
Route = Literal["allreduce", "master", "reduce"]
_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class PlanOption:
    """One way to run an iteration. Its `mean` is `wait.mean + combine + send_back`, in seconds."""

    name: str
    kind: Kind
    load: int
    """The most parts that a worker holds, rounded up."""
    route: Route
    """How the results are brought together."""
    scheme: GradientCode | TaskOrder = field(repr=False)
    """Row or list i is for worker i. An uncoded option is an order that repeats no task."""
    shares: tuple[Fraction, ...] | None
    """For an uncoded option: the parts that each worker computes."""
    mean: float
    error: float
    """The error of the wait plus that of `combine`. Where sampled, each is a 95% half-width."""
    method: Method
    p99: float
    p99_error: float
    wait: Delay = field(repr=False)
    """Until the workers have computed enough."""
    combine: float
    """From then until the sum exists. An allreduce counts here whole."""
    send_back: float
    collective: str
    """The algorithm of the allreduce, or of the broadcast that sends the sum back."""
    messages: float
    """The mean number of results that are brought together, repeats included."""
    message_bytes: float
    warnings: tuple[str, ...]
    curve: tuple[tuple[float, float], ...] = field(repr=False)
    """The mean and its error at each of the plan's `sizes`."""


@dataclass(frozen=True, kw_only=True)
class Plan(Displayed):
    """The ways to run an iteration, fastest on average first."""

    workers: int
    load: int
    target: int
    size: float
    network: Network
    options: tuple[PlanOption, ...]
    sizes: tuple[float, ...]
    """Gradient sizes in bytes, ascending, with `size` among them."""
    rounds_scored: int | None
    """For a trace: how many of its rounds, from its end, the times are of."""
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]
    reason: str | None
    """Why some options were not reached; None if all were."""

    @property
    def best(self) -> PlanOption:
        return self.options[0]

    @property
    def best_uncoded(self) -> PlanOption:
        return next(option for option in self.options if option.kind == "uncoded")

    @property
    def best_redundant(self) -> PlanOption | None:
        return next((option for option in self.options if option.kind != "uncoded"), None)

    @property
    def tied(self) -> tuple[PlanOption, ...]:
        """The other options that are within error of the best."""
        return tuple(option for option in self.options[1:] if are_tied(self.best, option))

    @property
    def redundancy_pays(self) -> bool | None:
        """Whether a code or an order here beats every uncoded option; None if that is not known."""
        plain, redundant = self.best_uncoded, self.best_redundant
        if redundant is None:
            return None if self.reason else False
        pays = redundant.mean < plain.mean
        loser = plain if pays else redundant
        # A heavy tail makes samples understate a mean, so such an option shows nothing by winning.
        is_clear = any(
            own.mean < loser.mean
            and not are_tied(own, loser)
            and (own.wait.trials is None or not own.wait.warnings)
            for own in self.options
        )
        return pays if is_clear and (pays or self.reason is None) else None

    @property
    def winners(self) -> tuple[PlanOption, ...]:
        """The fastest at each of `sizes`. Going out from `size`, only a clear lead changes it."""
        here = self.sizes.index(self.size)
        winners = [self.best] * len(self.sizes)
        for places in (range(here + 1, len(self.sizes)), range(here - 1, -1, -1)):
            leader = self.best
            for place in places:
                _, rank = min((own.curve[place][0], n) for n, own in enumerate(self.options))
                if not _overlap(*leader.curve[place], *self.options[rank].curve[place]):
                    leader = self.options[rank]
                winners[place] = leader
        return tuple(winners)


def are_tied(one: PlanOption, other: PlanOption) -> bool:
    return _overlap(one.mean, one.error, other.mean, other.error)


def _overlap(mean: float, error: float, other: float, other_error: float) -> bool:
    if math.inf in (mean, other):
        return mean == other
    return abs(mean - other) <= error + other_error + _ROUNDING * mean
