"""The mean duration of each state, as an integer. A state counts each worker's results so far."""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx, fmpq
from numpy.typing import NDArray

from gcverify.certificates.orders.statement import Worker
from gcverify.core.budget import Budget

_BITS_OF_AN_EXACT_SCALE = 2**15
_BITS_AFTER_THE_POINT, _BITS_OF_A_BALL = 128, 640

_Arrival = tuple[Fraction, Fraction]
"""The shift and the rate of the time at which a result arrives."""


class Durations(NamedTuple):
    """Each duration times `scale` is at least its entry of `least`, and at most `slack` more.

    The last state, in which every worker has finished, never ends. Its entry means nothing.
    """

    least: NDArray[Any]
    scale: int
    slack: int


def state_durations(workers: Sequence[Worker], budget: Budget) -> Durations:
    """Differences of the mean time for which no worker has passed its count in a state."""
    arrivals = [
        [(own.shift * place, own.rate / place) for place in range(1, own.load + 1)] + [None]
        for own in workers
    ]
    *awaited, _ = ([own for own in state if own] for state in itertools.product(*arrivals))
    rates = [sum((rate for _, rate in state), Fraction(0)) for state in budget.polling(awaited)]
    if not any(own.shift for own in workers) and (scale := _exact_scale(rates)):
        waits, error = [scale // rate.numerator * rate.denominator for rate in rates], 0
    else:
        scale, enclose = math.ceil(rates[0]) << _BITS_AFTER_THE_POINT, cache(_first_arrival)
        ranges = [enclose(tuple(sorted(state)), scale) for state in budget.polling(awaited)]
        waits, error = [low for low, _ in ranges], max(high - low for low, high in ranges)
    table = np.array([*waits, 0], object).reshape([own.load + 1 for own in workers])
    for axis in range(table.ndim):
        table = np.diff(table, axis=axis, prepend=0)
    error <<= table.ndim  # An entry is a sum of at most 2^n waits, with signs.
    return Durations(np.maximum(table - error, 0).ravel(), scale, 2 * error)


def _exact_scale(rates: Sequence[Fraction]) -> int | None:
    """A common denominator of the mean waits, unless it is too long to compute with."""
    scale = 1
    for numerator in {rate.numerator for rate in rates}:
        scale = math.lcm(scale, numerator)
        if scale.bit_length() > _BITS_OF_AN_EXACT_SCALE:
            return None
    return scale


def _first_arrival(arrivals: tuple[_Arrival, ...], scale: int) -> tuple[int, int]:
    """Integers around `scale` times the mean of the first of these arrivals, sorted by shift.

    From one shift to the next, the chance that none has come falls at a constant rate.
    """
    with ctx.workprec(_BITS_OF_A_BALL):
        mean, late, rate = _ball(arrivals[0][0]), arb(1), arb(0)
        for (start, own), following in itertools.zip_longest(arrivals, arrivals[1:]):
            rate += _ball(own)
            stays = (-rate * _ball(following[0] - start)).exp() if following else arb(0)
            mean += late * (1 - stays) / rate
            late *= stays
        mean *= scale
        low, high = mean.lower().floor().unique_fmpz(), mean.upper().ceil().unique_fmpz()
    assert low is not None
    assert high is not None
    return int(low), int(high)


def _ball(number: Fraction) -> arb:
    return arb(fmpq(number.numerator, number.denominator))
