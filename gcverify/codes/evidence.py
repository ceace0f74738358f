"""What a numerical answer rests on. These need no NumPy, so exact results can name them."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Margin:
    """How clear a numerical verdict was. All three are backward errors."""

    tolerance: float
    largest_accepted: float | None
    """The largest that was taken for rounding."""
    smallest_rejected: float | None
    """The smallest that was not."""


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Sets of `stragglers` stragglers, drawn at random where there were too many to try."""

    stragglers: int
    trials: int
    failures: int
    too_close: int


@dataclass(frozen=True, kw_only=True)
class Approximation:
    """The least-squares coefficients of a set that does not decode. `error` is ‖λE − 1‖₂."""

    coefficients: tuple[complex, ...]
    error: float
