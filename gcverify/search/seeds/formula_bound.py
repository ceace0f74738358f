"""A lower bound for any (a, b), from the supports alone: a set must hold every part to decode.

Counting. m workers miss a·C(z, m)/C(a, m) parts on average, where z = a − b, and never more than
z. So they miss some with chance at least (a/z)·C(z, m)/C(a, m), and surely if m·b < a. Seeds of
rank 2, which exist when z divides a, meet this.

Finner's inequality. Let each worker be late with chance q, independently. Each affects b parts,
so all parts are held with chance at most (1 − q^b)^(a/b). All-ones blocks meet this when b
divides a. At each time, the stronger of the two applies.
"""

import math
from fractions import Fraction

import numpy as np
from scipy import integrate, special

from gcverify.core.budget import Budget
from gcverify.delay.distributions import Floats
from gcverify.delay.quadrature import integrate_law
from gcverify.delay.workers import Workers
from gcverify.search.seeds.objective import Objective
from gcverify.search.seeds.theorems import theorem_bound

_MARGIN = 1e-8


def formula_bound(objective: Objective, budget: Budget) -> Fraction:
    """The best bound that needs no search."""
    return theorem_bound(objective) or covering_bound(objective, budget)


def covering_bound(objective: Objective, budget: Budget) -> Fraction:
    """This holds for any number of parts, if each has b holders and all loads are equal."""
    a, b = objective.a, objective.b
    if a % b == 0:
        return objective.of_core([1])
    counts = [
        math.comb(a, m) if m * b < a else -(-a * math.comb(a - b, m) // (a - b))
        for m in range(a - b + 1)
    ]
    shares = np.array([count / math.comb(a, m) for m, count in enumerate(counts)])
    if objective.workers is None:
        # Replies at uniform times on [0, 1] are 1/(a + 1) apart on average.
        integral, error, *_ = integrate.quad(
            lambda late: _waiting(a, b, shares, np.array([late]))[0],
            0,
            1,
            limit=200,
            full_output=True,
        )
        mixed = (a + 1) * (integral - error)
    else:
        delay = integrate_law(_BoundLaw(a, b, shares, objective.workers), budget)
        mixed = delay.mean - delay.error
    return max(objective.of_undecodable(counts), Fraction(mixed * (1 - _MARGIN)))


def _waiting(a: int, b: int, shares: Floats, late: Floats) -> Floats:
    """At least this chance that the replies do not decode, if each is late with chance `late`."""
    sizes = np.arange(len(shares))[:, None]
    at_most = special.betainc(a - sizes, sizes + 1, late)
    counting = -np.diff(shares, append=0) @ at_most
    with np.errstate(divide="ignore"):
        finner = -np.expm1(np.log1p(-(late**b)) * a / b)
    return np.asarray(np.maximum(counting, finner))


class _BoundLaw:
    load = 1

    def __init__(self, a: int, b: int, shares: Floats, workers: Workers) -> None:
        self.workers = workers
        self.tail_index = workers.distinct[0].tail_index * workers.copies * b
        self._cell = a, b, shares

    def survival(self, times: Floats) -> Floats:
        return _waiting(*self._cell, np.exp(-self.workers.hazards(times)[0]))
