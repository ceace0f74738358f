"""The numerical path beside NumPy's least squares. Run with `python -m benchmarks.floats`."""

import math
from itertools import combinations, islice
from typing import Any

import numpy as np

import gcverify as gc
from benchmarks.measuring import best_time, duration, print_header, print_row

_SETS_TIMED = 1_000


def least_squares(matrix: Any, replied: Any) -> Any:
    return np.linalg.lstsq(matrix[list(replied)].T, np.ones(matrix.shape[1]))[0]


def compare(task: str, ours: float, theirs: float) -> None:
    print_row(task, duration(ours), duration(theirs), f"{theirs / ours:.1f}")


def time_check(n: int, s: int) -> None:
    """NumPy is timed on a few of the sets of n − s and n − s − 1 workers, and scaled to all."""
    matrix = gc.cyclic_mds_code(n, s, real=True).to_numpy()
    code = gc.GradientCode(matrix)
    sets = list(islice(combinations(range(n), n - s), _SETS_TIMED))
    each = best_time(lambda: [least_squares(matrix, replied) for replied in sets], 3) / len(sets)
    ours = best_time(lambda: gc.check(code), 3)
    compare(f"`check`, n={n}, s={s}", ours, each * math.comb(n + 1, s + 1))


def time_loop(name: str, code: gc.GradientCode, s: int) -> None:
    generator, matrix = np.random.default_rng(0), code.to_numpy()
    sets = [generator.permutation(code.workers)[s:].tolist() for _ in range(_SETS_TIMED)]
    code.coefficients(range(code.workers))
    theirs = best_time(lambda: [least_squares(matrix, replied) for replied in sets], 3)
    first = best_time(lambda: list(map(code.can_decode, sets)))
    compare(f"`can_decode`, {name}, new set", first / len(sets), theirs / len(sets))
    again = best_time(lambda: list(map(code.coefficients, sets)), 3)
    compare(f"`coefficients`, {name}, cached", again / len(sets), theirs / len(sets))


def main() -> None:
    print_header("task", "gcverify", "`numpy.linalg.lstsq`", "ratio")
    time_check(20, 5)
    time_check(30, 3)
    exact = gc.cyclic_mds_code(20, 5, real=True)
    time_loop("exact n=20", exact, 5)
    time_loop("floats n=20", gc.GradientCode(exact.to_numpy()), 5)


if __name__ == "__main__":
    main()
