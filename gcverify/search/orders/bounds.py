"""A lower bound for independent workers, at any size, that tightens Amiri and Gündüz's.

At each time t, the chance that the round is over is at most the lesser of two things.

- The chance that k results have arrived, repeats included. This alone gives the paper's bound.
- exp(−(m/r)·D(k/m ‖ p)) if p < k/m, where D is the relative entropy, p = 1 − exp(−H/m), and H sums
  the hazards at t of all places. A task is missing with chance exp(−its share of H), so by
  concavity the m tasks are done with a mean chance of at most p. No worker bears on more than r
  tasks, where r counts only places that can have delivered by t. Finner's form of Hölder's
  inequality then gives Chernoff's bound, with its exponent divided by r.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from gcverify.delay.distributions import Floats
from gcverify.delay.workers import Workers
from gcverify.search.orders.problem import Problem
from gcverify.search.orders.times import times_at_hazards

_COARSE_POINTS, _FINE_POINTS = 128, 2048
_MAX_HAZARDS = 1e7
_MAX_PRODUCTS = 1e8
_CERTAIN = 700.0
_ROUNDING = 1e-10


def concentration_bound(problem: Problem, workers: Workers, poll: Callable[[], None]) -> float:
    """The chance that a round is still going only falls, so a lower sum on any grid is a bound."""
    load = max(problem.loads)
    marks = times_at_hazards(workers, np.array([1e-9, 0.5, 30.0])).ravel()
    marks = np.clip(marks[marks > 0], 1e-280, 1e280)
    if not len(marks):
        return 0.0
    points = min(_FINE_POINTS, _MAX_HAZARDS / (len(workers.distinct) * load))
    counts_results = sum(problem.loads) * problem.target * points <= _MAX_PRODUCTS
    coarse = np.geomspace(marks.min() / 2, marks.max() * load, _COARSE_POINTS)
    going = _still_going(problem, workers, coarse, counts_results, poll)
    # The sum loses least when points go where both the fall and the step are large.
    needs = np.cumsum([0, *np.sqrt(np.abs(np.diff(going)) * np.diff(coarse))])
    grid = np.union1d(coarse, np.interp(np.linspace(0, needs[-1], int(points)), needs, coarse))
    going = _still_going(problem, workers, grid, counts_results, poll)
    return float(np.diff(grid, prepend=0) @ going) * (1 - _ROUNDING)


def _still_going(
    problem: Problem,
    workers: Workers,
    times: Floats,
    counts_results: bool,
    poll: Callable[[], None],
) -> Floats:
    loads, m, k = np.array(problem.loads), problem.tasks, problem.target
    total, reach, late = np.zeros(len(times)), np.ones(len(times)), []
    for place in range(1, loads.max() + 1):
        poll()
        hazards = workers.hazards(times / place)
        hazards[hazards > _CERTAIN] = (
            np.inf
        )  # They are capped, and a low one would raise the bound.
        counts = np.bincount(workers.kinds[loads >= place], minlength=len(hazards))
        own = (counts[counts > 0, None] * hazards[counts > 0]).sum(axis=0)
        total, reach = total + own, np.where(own > 0, place, reach)
        if counts_results:
            late.append(np.exp(-hazards))
    missing = np.exp(-total / m)
    with np.errstate(divide="ignore"):
        log_done = np.where(missing < 0.5, np.log1p(-missing), np.log(-np.expm1(-total / m)))
    entropy = k / m * (np.log(k / m) - log_done) + special.rel_entr(1 - k / m, missing)
    going = np.where(missing > 1 - k / m, -np.expm1(-np.maximum(entropy, 0) * m / reach), 0.0)
    if counts_results:
        going = np.maximum(going, _too_few_results(problem, workers, np.array(late)))
    return going


def _too_few_results(problem: Problem, workers: Workers, late: Floats) -> Floats:
    k = problem.target
    chances = np.zeros((k, late.shape[2]))
    chances[0] = 1
    for kind, load in zip(workers.kinds, problem.loads, strict=True):
        own = np.diff(late[:load, kind], axis=0, prepend=0, append=1) if load else [1.0]
        before, chances = chances, np.zeros_like(chances)
        for sent, chance in enumerate(own[:k]):
            chances[sent:] += chance * before[: k - sent]
    return np.asarray(chances.sum(axis=0))
