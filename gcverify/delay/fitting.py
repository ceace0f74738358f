"""`fit_trace`: the built-in distribution that best explains measured times."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, quoted
from gcverify.delay.diagnostics import (
    FEWEST_TIMES,
    NOTABLE_RATIO,
    find_correlation,
    find_inequality,
    named_workers,
)
from gcverify.delay.distributions import FAMILIES, Floats
from gcverify.delay.model import Trace, parse_model

_NOTABLE_DISTANCE = 0.05
_REJECTED_SCORE = 2.5
_SHAPE_QUANTILES = 500


@dataclass(frozen=True, kw_only=True)
class FittedDistribution:
    """`score` is the Anderson-Darling statistic, and `distance` the Kolmogorov-Smirnov one."""

    family: str
    parameters: tuple[float, float]
    model: str
    times: int
    score: float
    distance: float


@dataclass(frozen=True, kw_only=True)
class Fit:
    """`model` is text for `evaluate_delay`. Workers count from 0, except in `warnings`."""

    trace: Trace
    model: str
    pooled: bool
    fits: tuple[FittedDistribution, ...]
    """One if pooled, and otherwise one for each worker."""
    scores: Mapping[str, float]
    """Each family's mean score, best first."""
    missing: int
    unequal: bool
    slowest_worker: int
    slowdown: float | None
    """Its median time over that of the median worker."""
    correlated: bool
    correlation: float | None
    """The mean of Spearman's coefficient over the pairs of workers."""
    warnings: tuple[str, ...]


def _shifted_exp(times: Floats) -> tuple[float, float]:
    """The unbiased estimates. The likeliest shift would leave the fastest time no chance."""
    scale = (times.mean() - times[0]) * len(times) / (len(times) - 1)
    shift = times[0] - scale / len(times)
    return (shift, 1 / scale) if shift > 0 else (0.0, 1 / times.mean())


def _pareto(times: Floats) -> tuple[float, float]:
    logs = np.log(times)
    scale = (logs.mean() - logs[0]) * len(times) / (len(times) - 1)
    return times[0] * math.exp(-scale / len(times)), 1 / scale


def _lognormal(times: Floats) -> tuple[float, float]:
    return np.log(times).mean(), np.log(times).std()


def _weibull(times: Floats) -> tuple[float, float]:
    """Maximum likelihood, in logarithms: SciPy's own fit overflows on tightly clustered times."""
    logs = np.log(times / times[-1])

    def slope(shape: float) -> float:
        return float(np.average(logs, weights=np.exp(shape * logs)) - logs.mean() - 1 / shape)

    shape = optimize.brentq(slope, 1e-4, 1e18, maxiter=500)
    return times[-1] * np.exp(shape * logs).mean() ** (1 / shape), shape


_ESTIMATORS: dict[str, Callable[[Floats], tuple[float, float]]] = {
    "shifted-exp": _shifted_exp,
    "pareto": _pareto,
    "weibull": _weibull,
    "lognormal": _lognormal,
}


def fit_trace(
    trace: Trace | ArrayLike,
    *,
    pooled: bool | None = None,
    family: str | None = None,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> Fit:
    """Fit one distribution to all workers, or one to each. By default, each if they are unequal.

    The family with the best Anderson-Darling score is chosen, unless `family` names one.
    """
    trace = trace if isinstance(trace, Trace) else Trace(trace)
    if family not in (None, *_ESTIMATORS):
        raise InputError(
            f"the family must be one of {', '.join(_ESTIMATORS)}, not {quoted(family)}"
        )
    budget = Budget(time_limit, progress)
    budget.stage = "fitting"
    families = [family] if family else list(_ESTIMATORS)
    samples = [np.sort(column[column < np.inf]) for column in trace.times.T]
    together = _candidates(np.sort(np.concatenate(samples)), families, budget)
    if not together:
        raise InputError(
            f"no distribution fits: that needs at least {FEWEST_TIMES} times that are not all "
            "equal, and for any family but shifted-exp, none that is 0"
        )
    unequal, slowest, slowdown = find_inequality(trace, samples)
    correlation, dependence = find_correlation(trace)
    pooled = not unequal if pooled is None else pooled
    warnings = []
    if unequal:
        ratio = f": worker {slowest + 1} takes {slowdown:.3g} times as long as the median one"
        warnings.append(
            "the workers are unequal"
            + (ratio if (slowdown or 0) >= NOTABLE_RATIO else "")
            + (", which a pooled model hides" if pooled else "")
        )
    if dependence:
        warnings.append(
            f"the workers are correlated ({dependence}), but a model takes them as independent; "
            "give the trace itself to --model to keep that"
        )
    if missing := int(np.isinf(trace.times).sum()):
        warnings.append(
            f"{missing:,} of {trace.times.size:,} replies never came; the model is of those that "
            "did, so it is optimistic"
        )
    if silent := [worker for worker, times in enumerate(samples) if not len(times)]:
        warnings.append(
            f"no reply ever came from {named_workers(silent)}, so the pooled fit stands in"
        )
    if len(families) > 1 and (zeros := int((trace.times == 0).sum())):
        warnings.append(f"{zeros:,} of the times are 0, which only shifted-exp allows")
    each = [together] if pooled else [_candidates(times, families, budget) for times in samples]
    chosen, scores = _choose([candidates for candidates in each if candidates] or [together])
    own = dict(zip((w for w, candidates in enumerate(each) if candidates), chosen, strict=False))
    stand_ins: dict[int, FittedDistribution | None] = {}
    if unfitted := [w for w in range(len(each)) if w not in own and w not in silent]:
        shape = _common_shape(samples)
        stand_ins = {w: _stand_in(samples[w], shape, families, budget) for w in unfitted}
        warnings.append(
            f"too few distinct times to fit {named_workers(unfitted)}, so only the median is "
            "measured, and the spread is that of all the workers"
        )
    fits = tuple(own.get(w) or stand_ins.get(w) or _best(together) for w in range(len(each)))
    if poor := [worker for worker, fit in own.items() if _is_poor(fit, len(own))]:
        whom = "the pooled times" if pooled else named_workers(poor)
        warnings.append(f"the model fits {whom} poorly; replaying the trace is safer")
    runs = [(model, len(list(run))) for model, run in groupby(fit.model for fit in fits)]
    text = "; ".join(model if count == 1 else f"{count}*{model}" for model, count in runs)
    return Fit(
        trace=trace,
        model=text,
        pooled=pooled,
        fits=fits,
        scores=scores,
        missing=missing,
        unequal=unequal,
        slowest_worker=slowest,
        slowdown=slowdown,
        correlated=dependence is not None,
        correlation=correlation,
        warnings=tuple(warnings),
    )


def _candidates(
    times: Floats, families: list[str], budget: Budget
) -> dict[str, FittedDistribution]:
    """`times` ascend. Families whose parameters would be out of range are left out."""
    fits = {}
    if len(times) < FEWEST_TIMES or times[-1] <= times[0] * (1 + 1e-12):
        return {}
    for name in (name for name in families if times[0] > 0 or name == "shifted-exp"):
        budget.poll()
        first, second = (float(f"{value:.9g}") for value in _ESTIMATORS[name](times))
        with suppress(InputError):
            fits[name] = _scored(name, first, second, times)
    return fits


def _scored(family: str, first: float, second: float, times: Floats) -> FittedDistribution:
    model = f"{family}({first!r}, {second!r})"
    parse_model(model)
    count, steps = len(times), np.arange(len(times))
    with np.errstate(all="ignore"):
        hazards = np.clip(FAMILIES[family].hazard(first, second, times), 1e-12, 1e12)
    below = -np.expm1(-hazards)
    return FittedDistribution(
        family=family,
        parameters=(first, second),
        model=model,
        times=count,
        score=float(-count - np.mean((2 * steps + 1) * (np.log(below) - hazards[::-1]))),
        distance=float(np.abs(below - (steps + 0.5) / count).max() + 0.5 / count),
    )


def _common_shape(samples: list[Floats]) -> Floats:
    """Quantiles of all the times, each over its worker's median."""
    relative = [times / np.median(times) for times in samples if len(times) and np.median(times)]
    steps = (np.arange(_SHAPE_QUANTILES) + 0.5) / _SHAPE_QUANTILES
    return np.quantile(np.concatenate(relative or [np.zeros(1)]), steps)


def _stand_in(
    times: Floats, shape: Floats, families: list[str], budget: Budget
) -> FittedDistribution | None:
    """For a worker with too few distinct times: the common shape, at its own median."""
    if not (scaled := _candidates(shape * np.median(times), families, budget)):
        return None
    best = _best(scaled)
    return _scored(best.family, *best.parameters, times)


def _best(candidates: dict[str, FittedDistribution]) -> FittedDistribution:
    return min(candidates.values(), key=lambda fit: fit.score)


def _choose(
    each: list[dict[str, FittedDistribution]],
) -> tuple[tuple[FittedDistribution, ...], dict[str, float]]:
    """Short traces cannot tell families apart, so workers share one unless it is rejected."""
    means = {
        name: float(np.mean(found))
        for name in _ESTIMATORS
        if (found := [candidates[name].score for candidates in each if name in candidates])
    }
    scores = dict(sorted(means.items(), key=lambda item: item[1]))
    fits = []
    for candidates in each:
        usual = next(candidates[name] for name in scores if name in candidates)
        fits.append(_best(candidates) if usual.score > _REJECTED_SCORE else usual)
    return tuple(fits), scores


def _is_poor(fit: FittedDistribution, fits: int) -> bool:
    return (
        fit.distance > _NOTABLE_DISTANCE and stats.kstwo.sf(fit.distance, fit.times) < 0.05 / fits
    )
