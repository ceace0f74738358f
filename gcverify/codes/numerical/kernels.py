"""The compiled twin of `judging.judge_plainly`, by modified Gram-Schmidt.

Beside what is left of each row it keeps the combination of basis rows that was taken off, so a
backward error is the ratio of two lengths.
"""

import math

import numpy as np

from gcverify.codes.numerical.float_code import LARGEST_RESIDUAL, Array
from gcverify.core.compiled import inlined, kernel


@inlined
def _squared_length(vectors: Array, row: int, count: int) -> float:
    total = 0.0
    for column in range(count):
        total += vectors[row, column].real ** 2 + vectors[row, column].imag ** 2
    return total


@inlined
def _target_error(squared_residual: float, squared_length: float, tolerance: float) -> float:
    error = math.sqrt(squared_residual / squared_length) if squared_length > 0 else math.inf
    return error if squared_residual <= LARGEST_RESIDUAL**2 else max(error, 1.5 * tolerance)


@kernel
def _least_needed(
    gram: Array,
    weights: Array,
    is_kept: Array,
    size: int,
    squared_residual: float,
    tolerance: float,
) -> tuple[int, float]:
    """The basis row whose removal leaves the smallest backward error, and that error."""
    least, least_error = -1, math.inf
    for i in range(size):
        if is_kept[i]:
            step, length = weights[i] / gram[i, i].real, 0.0
            for j in range(size):
                if is_kept[j] and j != i:
                    changed = weights[j] - step * gram[j, i]
                    length += changed.real**2 + changed.imag**2
            growth = (step.real**2 + step.imag**2) * gram[i, i].real
            error = _target_error(squared_residual + growth, length, tolerance)
            if error < least_error:
                least, least_error = i, error
    return least, least_error


@kernel
def judge_sets(
    system: Array,
    orders: Array,
    forced: Array,
    counts: Array,
    minimise: bool,
    tolerance: float,
    clear: float,
    decodes: Array,
    support: Array,
    accepted: Array,
    rejected: Array,
    residuals: Array,
    used: Array,
    start: int,
    stop: int,
) -> None:
    target, width = system.shape[0] - 1, system.shape[1]
    left = np.empty_like(system)
    taken = np.empty((target + 1, width), system.dtype)
    gram = np.empty((width, width), system.dtype)  # The inverse of the basis's Gram matrix.
    squares, waiting = np.empty(target + 1), np.empty(target + 1, np.int64)
    basis, is_kept = np.empty(width, np.int64), np.empty(width, np.bool_)
    for index in range(start, stop):
        count, size, seen = counts[index], 0, 0
        for place in range(count + 1):
            row = waiting[place] = orders[index, place] if place < count else target
            for column in range(width):
                left[row, column] = system[row, column]
            squares[row] = _squared_length(left, row, width)
        error, doubt, lowest, highest = math.inf, math.inf, math.inf, 0.0
        while seen < count and error > tolerance:
            if seen >= forced[index]:
                for place in range(seen + 1, count):
                    if squares[waiting[place]] > squares[waiting[seen]]:
                        waiting[seen], waiting[place] = waiting[place], waiting[seen]
            row = waiting[seen]
            seen += 1
            row_error = math.sqrt(squares[row] / (1 + _squared_length(taken, row, size)))
            if row_error < clear or size == width:
                if row_error > tolerance:
                    doubt = min(doubt, row_error)
                else:
                    highest = max(highest, row_error)
                continue
            lowest = min(lowest, row_error, math.inf if minimise else error)
            basis[size], is_kept[size], taken[row, size] = row, True, -1
            inverse = 1 / squares[row]
            for place in range(seen, count + 1):
                other = waiting[place]
                overlap = np.conj(left[row, 0]) * left[other, 0]
                for column in range(1, width):
                    overlap += np.conj(left[row, column]) * left[other, column]
                overlap *= inverse
                for column in range(width):
                    left[other, column] -= overlap * left[row, column]
                taken[other, size] = 0
                for column in range(size + 1):
                    taken[other, column] -= overlap * taken[row, column]
                squares[other] = _squared_length(left, other, width)
            size += 1
            if minimise:
                for i in range(size):
                    gram[i, size - 1] = gram[size - 1, i] = 0
                for i in range(size):
                    scaled = taken[row, i] * inverse
                    for j in range(size):
                        gram[i, j] += scaled * np.conj(taken[row, j])
            error = _target_error(squares[target], _squared_length(taken, target, size), tolerance)
        decodes[index], used[index] = error <= tolerance, seen
        if error > tolerance:
            lowest = min(lowest, doubt, error)
        elif minimise:
            weights = taken[target]
            while True:
                i, without = _least_needed(gram, weights, is_kept, size, squares[target], tolerance)
                if without > tolerance:
                    break
                is_kept[i], error, pivot = False, without, gram[i, i].real
                squares[target] += (weights[i].real ** 2 + weights[i].imag ** 2) / pivot
                for j in range(size):
                    if is_kept[j]:
                        factor = gram[j, i] / pivot
                        weights[j] -= factor * weights[i]
                        for column in range(size):
                            gram[j, column] -= factor * gram[i, column]
            highest, lowest = error, min(lowest, without)
        else:
            highest, lowest = error, min(lowest, doubt)
        for i in range(size):
            support[index, basis[i]] = is_kept[i]
        accepted[index], rejected[index] = highest, lowest
        residuals[index] = math.sqrt(squares[target])
