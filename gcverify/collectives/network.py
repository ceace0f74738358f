"""A network in the alpha-beta-gamma model."""

from dataclasses import dataclass
from fractions import Fraction
from numbers import Real

from gcverify.core.errors import InputError, quoted

# Far outside any real figure, and near enough that products and quotients stay finite floats.
SMALLEST_AMOUNT, LARGEST_AMOUNT = 1e-50, 1e50


def require_amount(name: str, value: object) -> float:
    """Return `value` as a float that is zero or more, or refuse it by `name`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {quoted(value)}")
    if value != 0 and (value < SMALLEST_AMOUNT or not value <= LARGEST_AMOUNT):
        raise InputError(
            f"{name} must be 0 or from {SMALLEST_AMOUNT:g} to {LARGEST_AMOUNT:g}, "
            f"not {quoted(value)}"
        )
    return abs(float(value))


def as_written(value: float) -> Fraction:
    """The decimal that a person wrote, so that ties are ties."""
    return Fraction(repr(value))


@dataclass(frozen=True)
class Network:
    """A message of n bytes takes alpha + n·beta seconds, and adding it takes n·gamma more."""

    alpha: float
    beta: float
    gamma: float = 0.0

    def __post_init__(self) -> None:
        for name in ("alpha", "beta", "gamma"):
            object.__setattr__(self, name, require_amount(name, getattr(self, name)))
