"""What the delay evaluator returns."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

Method = Literal["exact", "closed-form", "quadrature", "monte-carlo", "replay"]
Rule = Literal["earliest", "worst-case"]


@dataclass(frozen=True, kw_only=True)
class Delay:
    """How long a round takes.

    Every error is absolute. For "monte-carlo" and "replay" it is the half-width of a 95%
    confidence interval; otherwise it estimates the numerical error.
    """

    mean: float
    """`math.inf` if the mean is infinite."""
    exact: Fraction | None = None
    """The mean, where it is known as a rational number."""
    method: Method
    error: float
    median: float
    median_error: float
    p99: float
    p99_error: float
    trials: int | None = None
    """The number of trials, or of rounds replayed."""
    lower_bound: float | None = None
    """For a task order: the mean if no result were a repeat. No order of its loads is faster."""
    lower_bound_error: float | None = None
    messages: float | None = None
    """For a task order: the mean number of results sent by the end, repeats included."""
    messages_error: float | None = None
    warnings: tuple[str, ...] = ()
    curve: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    """Times, each with the chance that the round lasts longer."""
