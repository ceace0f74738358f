"""What may be claimed about an order: the best lower bound, and whether it is met."""

import math
from dataclasses import dataclass
from fractions import Fraction

from gcverify.delay.result import Delay
from gcverify.search.orders.proof import TOLERANCE, Prover
from gcverify.search.orders.result import BoundSource


@dataclass(frozen=True)
class Bound:
    value: float
    source: BoundSource
    is_final: bool = False
    """Whether it is as high as a bound can be, if its method is right."""
    exact: Fraction | None = None

    def is_met_by(self, delay: Delay) -> bool:
        if not self.is_final or delay.method == "monte-carlo" or delay.mean == math.inf:
            return False
        if self.exact is not None and delay.exact is not None:
            return self.exact == delay.exact
        is_precise = _numerical_error(delay) <= TOLERANCE * delay.mean
        return is_precise and math.isclose(self.value, delay.mean, rel_tol=TOLERANCE)

    def is_refuted_by(self, delay: Delay) -> bool:
        """A sampled mean can fall below a true bound, so it refutes nothing."""
        highest = delay.mean * (1 + TOLERANCE) + _numerical_error(delay)
        return delay.method != "monte-carlo" and self.value > highest


def proved_bound(prover: Prover) -> Bound:
    is_complete = prover.is_complete  # Read first, since a stopped thread may still be finishing.
    exact = prover.exact if is_complete else None
    value = prover.lower_bound if exact is None else float(exact)
    source = prover.source if is_complete or prover.source == "branch-and-bound" else "no-repeats"
    return Bound(value, source, is_complete, exact)


def bound_without_repeats(delay: Delay) -> Bound:
    """From the mean of a round with no repeats. A sampled mean is no bound, however low."""
    if delay.method == "monte-carlo" and delay.mean < math.inf:
        return Bound(0.0, "no-repeats")
    return Bound(delay.mean - _numerical_error(delay), "no-repeats", delay.method == "replay")


def _numerical_error(delay: Delay) -> float:
    """A replay's error is about further rounds. For its own rounds it has none."""
    return 0.0 if delay.method == "replay" else delay.error
