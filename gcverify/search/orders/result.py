"""What the order search returns."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from gcverify.core.notebook import Displayed
from gcverify.delay.result import Delay
from gcverify.orders.order import TaskOrder
from gcverify.search.control import Status

BoundSource = Literal["branch-and-bound", "concentration", "no-repeats"]
OptimalFor = Literal["model", "trace", "searched-rounds"]


@dataclass(frozen=True)
class OrderBaseline:
    """A scheme to compare with, scored in the same way as the order that was found."""

    name: str
    order: TaskOrder | None
    """None for the codes and for "no-repeats", which are not orders."""
    delay: Delay


@dataclass(frozen=True, kw_only=True)
class OrderSearchResult(Displayed):
    """The best order found, how long its rounds take, and how much better any order could be."""

    order: TaskOrder
    status: Status
    """With "optimal", the bound is within 1e-9 of the objective, and equals it if that is exact."""
    optimal_for: OptimalFor | None
    """What the proof covers. With "searched-rounds" the status is still "best-found"."""
    delay: Delay
    """From the evaluator, not from the search: on fresh samples or held-out rounds, if sampled."""
    lower_bound: float
    """No order has a lower mean: under the model, or over the rounds that were scored."""
    bound_source: BoundSource
    bound_confirmed: bool
    """Whether scoring every order in a second way gave the same optimum."""
    baselines: tuple[OrderBaseline, ...]
    rounds_searched: int | None
    """For a trace: how many of its rounds, from the first, the search saw."""
    rounds_held_out: int | None
    work: float
    warnings: tuple[str, ...]

    @property
    def objective(self) -> float:
        """The mean completion time. `delay` has its error and its method."""
        return self.delay.mean

    @property
    def exact(self) -> Fraction | None:
        return self.delay.exact
