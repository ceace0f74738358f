"""The built-in families of times, and the wrapper that gives SciPy's the same interface.

Each is described by its hazard H(t) = −log P(T > t). Hazards add up under a minimum, keep their
precision far into the tail, and turn a standard exponential draw into a time.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gcverify.core.errors import InputError

_FAR_TAIL = math.log(1e-5)
_MAX_DEVIATIONS = 30

Floats = NDArray[np.float64]
Formula = Callable[[Any, Any, Floats], Floats]
"""A function of the two parameters, which may be columns, and of an array."""


@dataclass(frozen=True)
class Family:
    name: str
    hazard: Formula
    hazard_rate: Formula
    time_at_hazard: Formula
    """May overwrite its array: fresh ones would take longer than drawing the numbers does."""


def _lognormal_hazard(mu: Any, sigma: Any, t: Floats) -> Floats:
    return np.asarray(-special.log_ndtr((mu - np.log(t)) / sigma))


def _lognormal_hazard_rate(mu: Any, sigma: Any, t: Floats) -> Floats:
    mills_ratio = special.erfcx((np.log(t) - mu) / (sigma * math.sqrt(2))) * math.sqrt(math.pi / 2)
    return np.asarray(1 / (mills_ratio * sigma * t))


PARETO = Family(
    "pareto",
    lambda t0, xi, t: xi * np.maximum(np.log(t) - np.log(t0), 0),
    lambda t0, xi, t: xi / t * (t > t0),
    lambda t0, xi, h: np.multiply(np.exp(np.multiply(h, 1 / xi, h), h), t0, h),
)
SHIFTED_EXP = Family(
    "shifted-exp",
    lambda shift, rate, t: rate * np.maximum(t - shift, 0),
    lambda shift, rate, t: rate * (t > shift),
    lambda shift, rate, h: np.add(np.multiply(h, 1 / rate, h), shift, h),
)
WEIBULL = Family(
    "weibull",
    lambda scale, shape, t: np.exp(shape * (np.log(t) - np.log(scale))),
    lambda scale, shape, t: shape / t * np.exp(shape * (np.log(t) - np.log(scale))),
    lambda scale, shape, h: np.multiply(np.power(h, 1 / shape, h), scale, h),
)
LOGNORMAL = Family(
    "lognormal",
    _lognormal_hazard,
    _lognormal_hazard_rate,
    lambda mu, sigma, h: np.exp(mu - sigma * special.ndtri_exp(-h)),
)
FAMILIES = {family.name: family for family in (PARETO, SHIFTED_EXP, WEIBULL, LOGNORMAL)}


def _log_normal_mass(low: Any, high: Any) -> Floats:
    """log P(low < Z < high), taken in the nearer tail, where it keeps its digits."""
    is_right = low > 0
    near, far = np.where(is_right, -low, high), np.where(is_right, -high, low)
    log_near = special.log_ndtr(near)
    return np.asarray(log_near + np.log(-np.expm1(special.log_ndtr(far) - log_near)))


@lru_cache(maxsize=1024)
def _truncated_normals(low: float, high: float) -> Family:
    def log_mass_past(mu: Any, sigma: Any, t: Any) -> Floats:
        return _log_normal_mass((np.clip(t, low, high) - mu) / sigma, (high - mu) / sigma)

    def hazard_rate(mu: Any, sigma: Any, t: Floats) -> Floats:
        log_density = -(((t - mu) / sigma) ** 2) / 2 - np.log(sigma * math.sqrt(2 * math.pi))
        rate = np.exp(log_density - log_mass_past(mu, sigma, t))
        return np.where((low < t) & (t < high), rate, 0)

    def time_at_hazard(mu: Any, sigma: Any, h: Floats) -> Floats:
        # Mirrored where the range lies left of the mean, since only small chances keep digits.
        side = np.where(high < mu, 1.0, -1.0)
        end, share = np.where(side > 0, low, high), np.where(side > 0, -np.expm1(-h), np.exp(-h))
        mass = np.exp(log_mass_past(mu, sigma, low))
        chance = np.minimum(special.ndtr(side * (end - mu) / sigma) + share * mass, 1)
        return np.asarray(np.clip(mu + side * sigma * special.ndtri(chance), low, high))

    return Family(
        "truncated-normal",
        lambda mu, sigma, t: log_mass_past(mu, sigma, low) - log_mass_past(mu, sigma, t),
        hazard_rate,
        time_at_hazard,
    )


@dataclass(frozen=True)
class BuiltIn:
    """A member of one of `FAMILIES`, or a truncated normal, with exact parameters."""

    name: str
    parameters: tuple[Fraction, Fraction]
    limits: tuple[float, float] | None = None
    """Where a normal distribution is truncated."""
    has_atoms = False

    @property
    def family(self) -> Family:
        return _truncated_normals(*self.limits) if self.limits else FAMILIES[self.name]

    @property
    def corners(self) -> tuple[float, ...]:
        """The times at which the density jumps."""
        if self.limits:
            return tuple(limit for limit in self.limits if limit < math.inf)
        return (float(self.parameters[0]),) if self.family in (PARETO, SHIFTED_EXP) else ()

    @property
    def tail_index(self) -> Fraction | float:
        """The ξ for which P(T > t) falls as t^−ξ; infinite if it falls faster than any power."""
        return self.parameters[1] if self.family is PARETO else math.inf


def truncated_normal(
    mu: Fraction, sigma: Fraction, low: Fraction = Fraction(0), high: Fraction | float = math.inf
) -> BuiltIn:
    if high - low < sigma / 1000:
        raise InputError("high must be above low, by a thousandth of sigma at least")
    if max(low - mu, mu - high) > _MAX_DEVIATIONS * sigma:
        raise InputError(f"the range must come within {_MAX_DEVIATIONS} times sigma of mu")
    return BuiltIn("truncated-normal", (mu, sigma), (float(low), float(high)))


@dataclass(frozen=True)
class Frozen:
    """A frozen `scipy.stats` distribution. Any negative time counts as zero."""

    frozen: Any
    parameters = (Fraction(0), Fraction(0))

    @cached_property
    def family(self) -> Family:
        frozen = self.frozen
        return Family(
            "scipy",
            lambda _a, _b, t: -self._log_survival(t),
            lambda _a, _b, t: np.exp(frozen.logpdf(t) - self._log_survival(t)),
            lambda _a, _b, h: np.maximum(frozen.isf(np.exp(-h)), 0),
        )

    @cached_property
    def has_atoms(self) -> bool:
        return self._is_discrete or bool(self.frozen.cdf(0) > 1e-13)

    @cached_property
    def corners(self) -> tuple[float, ...]:
        return tuple(float(end) for end in self.frozen.support() if 0 < end < math.inf)

    @cached_property
    def tail_index(self) -> Fraction | float:
        """Measured as the slope of the tail, as far out as SciPy can compute it."""
        if self.frozen.support()[1] < math.inf:
            return math.inf
        scale = math.ceil(self.frozen.median() + 1) if self._is_discrete else self.frozen.isf(0.01)
        with np.errstate(all="ignore"):
            for reach in (1e40, 1e15, 1e6, 1e2):
                times = float(scale) * reach ** np.arange(1, 4)
                # SciPy would find a discrete tail by adding up everything before it.
                logs = (
                    self.frozen.logpmf(times) + np.log(times)
                    if self._is_discrete
                    else self._log_survival(times)
                )
                if np.isfinite(logs).all():
                    near, far = (-np.diff(logs) / math.log(reach)).tolist()
                    if not 0 < far < min(50, 1.2 * near):  # A slope that keeps growing is no power.
                        return math.inf
                    simple = Fraction(far).limit_denominator(1000)
                    return simple if abs(simple - far) < 1e-11 else Fraction(far)
        return math.inf

    @property
    def _is_discrete(self) -> bool:
        return not hasattr(self.frozen.dist, "pdf")

    def _log_survival(self, times: Floats) -> Floats:
        result = np.array(self.frozen.logsf(times), np.float64)
        if self._has_noisy_tail and (is_far := ~(result > _FAR_TAIL)).any():
            result[is_far] = self._integrated_tail(times[is_far])
        return result

    @cached_property
    def _has_noisy_tail(self) -> bool:
        """Many of SciPy's survival functions are 1 − cdf, which has no digits left far out."""
        if self.has_atoms or self.frozen.support()[1] < math.inf:
            return False
        far = self.frozen.isf(np.array([1e-12, 1e-13]))
        return bool((np.abs(self.frozen.logsf(far) - self._integrated_tail(far)) > 1e-7).any())

    def _integrated_tail(self, times: Floats) -> Floats:
        """From the density, by Gauss-Laguerre in log time, scaled to the rate of decay there."""
        nodes, weights = special.roots_laguerre(32)
        log_density = self.frozen.logpdf
        with np.errstate(all="ignore"):
            decay = (log_density(times) - log_density(times * (1 + 1e-7))) / 1e-7 - 1
            decay = np.maximum(np.nan_to_num(decay, nan=1.0), 0.05)[:, None]
            later = times[:, None] * np.exp(nodes / decay)
            terms = log_density(later) + np.log(later / decay * weights) + nodes
            return np.asarray(special.logsumexp(np.where(terms < np.inf, terms, -np.inf), axis=1))


Distribution = BuiltIn | Frozen


@dataclass(frozen=True)
class Independent:
    """Independent times: one distribution for any number of workers, or one for each."""

    distributions: tuple[Distribution, ...]
    is_shared: bool
    warnings: tuple[str, ...] = field(default=(), compare=False)
    """What the fit that made this model said against it."""
    names: tuple[str, ...] | None = field(default=None, compare=False)

    @property
    def common(self) -> Distribution | None:
        """The distribution that all workers have, if they are identical."""
        return self.distributions[0] if len(set(self.distributions)) == 1 else None

    def of_workers(self, workers: int) -> Sequence[Distribution]:
        return self.distributions * workers if self.is_shared else self.distributions
