"""What an answer rests on. These need no NumPy, so exact results can name them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from gcverify.algebra.number import Cyclotomic

if TYPE_CHECKING:
    from gcverify.algebra.symbolic.fraction import RationalFunction

Verdict = Literal["holds", "refuted", "undecided"]
Numbers: TypeAlias = tuple[Cyclotomic, ...] | tuple[complex, ...] | tuple["RationalFunction", ...]
"""Exact numbers, floats where the arithmetic is numerical, or functions of the parameters."""


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """Stragglers that stop decoding, with the proof.

    Attributes:
        stragglers: The workers that do not reply.
        witness: One number for each part. Taken as the parts' gradients, they sum to 1 while every
            other worker replies 0, so no combination of those replies is the sum.

    >>> import gcverify as gc
    >>> code = gc.GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]])
    >>> found = gc.check(code, 2).counterexample
    >>> found.stragglers, [str(number) for number in found.witness]
    ((0, 2), ['1', '0', '0'])
    """

    stragglers: tuple[int, ...]
    witness: Numbers


@dataclass(frozen=True, kw_only=True)
class Margin:
    """How clear a numerical verdict was. Its numbers are backward errors, ‖λE − 1‖ / ‖λ‖.

    Attributes:
        tolerance: The error up to which a set was taken to decode.
        largest_accepted: The largest error that was taken for rounding.
        smallest_rejected: The smallest error that was not.

    >>> import gcverify as gc
    >>> code = gc.GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]])
    >>> margin = gc.check(code, tolerance=1e-6).margin
    >>> margin.largest_accepted < margin.tolerance < margin.smallest_rejected
    True
    """

    tolerance: float
    largest_accepted: float | None
    smallest_rejected: float | None


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Sets of stragglers that were drawn at random, because there were too many to try them all.

    Attributes:
        stragglers: The size of each set.
        trials: The number of sets drawn.
        failures: How many of them stopped decoding.
        too_close: How many were too close to call at the precision of the entries.

    >>> sample = Sample(stragglers=20, trials=1000, failures=3, too_close=0)
    >>> sample.failures / sample.trials
    0.003
    """

    stragglers: int
    trials: int
    failures: int
    too_close: int


@dataclass(frozen=True, kw_only=True)
class Approximation:
    """The nearest that a set of replies which does not decode comes to the full gradient.

    Attributes:
        coefficients: The least-squares weights λ, one for each worker.
        error: ‖λE − 1‖₂.

    >>> import gcverify as gc
    >>> gc.decode(gc.GradientCode([[1, 0], [0, 1]]), [0]).approximation
    Approximation(coefficients=(1.0, 0.0), error=1.0)
    """

    coefficients: tuple[complex, ...]
    error: float
