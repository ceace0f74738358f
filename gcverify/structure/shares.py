"""How much of a block's decoding its minimal sets of each size do, exactly."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq_poly

from gcverify.algebra.number import as_fraction
from gcverify.core.bitsets import mask_of
from gcverify.core.budget import Budget

MAX_GROUPS = 24
_NONE = MAX_GROUPS + 1


def decoding_shares(
    minimal_sets: Iterable[Sequence[int]], weights: Sequence[int], budget: Budget
) -> dict[int, Fraction]:
    """By size, the chance that it is that of the smallest set at hand when decoding first works.

    The sets are of groups, a group has `weights` workers, and workers reply in random order.
    """
    smallest = np.full(1 << len(weights), _NONE, np.uint8)
    for groups in minimal_sets:
        smallest[mask_of(groups)] = len(groups)
    for group in range(len(weights)):
        budget.poll()
        halves = smallest.reshape(-1, 2, 1 << group)
        np.minimum(halves[:, 0], halves[:, 1], out=halves[:, 1])
    # A set's shape, which is how many groups of each weight it has, is numbered in mixed radix.
    kinds = Counter(weights)
    bases = [count + 1 for count in kinds.values()]
    steps = {weight: math.prod(bases[:index]) for index, weight in enumerate(kinds)}
    shapes = np.zeros(1, np.min_scalar_type(math.prod(bases)))
    for weight in weights:
        shapes = np.concatenate([shapes, shapes + steps[weight]])
    endings: Counter[tuple[int, int]] = Counter()
    for group, weight in enumerate(weights):
        budget.poll()
        halves = smallest.reshape(-1, 2, 1 << group)
        completes = (halves[:, 0] == _NONE) & (halves[:, 1] != _NONE)
        before = shapes.reshape(-1, 2, 1 << group)[:, 0][completes].astype(np.int64)
        counts = np.bincount(before * _NONE + halves[:, 1][completes])
        for key in np.flatnonzero(counts).tolist():
            endings[key // _NONE, key % _NONE] += weight * int(counts[key])
    shares: dict[int, Fraction] = {}
    one = fmpq_poly([1])
    for (shape, size), last_workers in endings.items():
        budget.poll()
        # The last worker replies at a moment when each other one is still silent with chance z.
        arrived = {w: shape // steps[w] % (count + 1) for w, count in kinds.items()}
        silent = sum(weights) - 1 - sum(w * count for w, count in arrived.items())
        factors = ((one - one.left_shift(w)) ** count for w, count in arrived.items())
        chance = as_fraction(math.prod(factors, start=one.left_shift(silent)).integral()(1))
        shares[size] = shares.get(size, 0) + last_workers * chance
    return dict(sorted(shares.items()))
