"""Tests whether the workers of a trace are unequal, or correlated."""

import math

import numpy as np
from scipy import stats

from gcverify.delay.distributions import Floats
from gcverify.delay.model import Trace

FEWEST_TIMES = 5
_SIGNIFICANCE = 0.01
# With thousands of times anything is significant, so a warning also needs this much effect.
NOTABLE_RATIO = 1.1
_NOTABLE_CORRELATION = 0.05
_MAX_WORKERS_PAIRED = 2_000


def find_inequality(trace: Trace, samples: list[Floats]) -> tuple[bool, int, float | None]:
    """Whether the workers differ, the slowest, and by how much."""
    medians = np.array([np.median(times) if len(times) else np.nan for times in samples])
    slowest, typical = int(np.nanargmax(medians)), float(np.nanmedian(medians))
    slowdown = float(medians[slowest] / typical) if typical > 0 else None
    present = [times for times in samples if len(times)]
    if len(present) < 2 or trace.rounds < FEWEST_TIMES:
        return False, slowest, slowdown
    # Ranks within a round, so that a slow round hides nothing. A missing reply ranks last.
    count = len(present)
    ranks = stats.rankdata(trace.times[:, ~np.isnan(medians)], axis=1) - (count + 1) / 2
    with np.errstate(all="ignore"):
        deviations = ranks.sum(axis=0) / math.sqrt((ranks**2).sum() / count)
    # Friedman's test finds a spread of speeds. One slow host among hundreds needs its own test.
    spread = stats.chi2.sf((deviations**2).sum() * (1 - 1 / count), count - 1)
    outlier = 2 * count * stats.norm.sf(np.abs(deviations).max())
    means = np.array([times.mean() for times in present])
    is_notable = any(np.nanmax(v) > NOTABLE_RATIO * np.nanmin(v) for v in (medians, means))
    return bool(min(spread, outlier) < _SIGNIFICANCE / 2 and is_notable), slowest, slowdown


def find_correlation(trace: Trace) -> tuple[float | None, str | None]:
    """The mean rank correlation, and the evidence of dependence if there is any."""
    ranks = stats.rankdata(trace.times, axis=0) - (trace.rounds + 1) / 2
    lengths = np.linalg.norm(ranks, axis=0)
    varying = np.flatnonzero(lengths)
    count, freedom = len(varying), trace.rounds - 1
    if count < 2 or trace.rounds < FEWEST_TIMES:
        return None, None
    units = ranks[:, varying] / lengths[varying]
    concordance = float((units.sum(axis=1) ** 2).sum())
    mean = (concordance - count) / (count * (count - 1))
    is_common = stats.chi2.sf(freedom * concordance / count, freedom) < _SIGNIFICANCE / 2
    if is_common and mean > _NOTABLE_CORRELATION:
        return mean, f"mean rank correlation {mean:.2f}"
    if count <= _MAX_WORKERS_PAIRED and trace.rounds >= 2 * FEWEST_TIMES:
        pairs = np.triu(units.T @ units, 1)
        first, second = np.unravel_index(np.abs(pairs).argmax(), pairs.shape)
        rho = float(pairs[first, second])
        t = abs(rho) * math.sqrt((freedom - 1) / max(1 - rho**2, 1e-12))
        chance = count * (count - 1) * stats.t.sf(t, freedom - 1)
        if chance < _SIGNIFICANCE / 10 and abs(rho) > 4 * _NOTABLE_CORRELATION:
            pair = named_workers([int(varying[first]), int(varying[second])])
            return mean, f"rank correlation {rho:.2f} between {pair}"
    return mean, None


def named_workers(workers: list[int]) -> str:
    shown = ", ".join(str(worker + 1) for worker in workers[:8])
    more = f" and {len(workers) - 8} more" if len(workers) > 8 else ""
    return f"worker{'s' * (len(workers) > 1)} {shown}{more}"
