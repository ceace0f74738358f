"""The seed search from scratch: value, bound and time, beside the MDS seed."""

import math
import time

import gcverify as gc
from benchmarks.measuring import duration, print_header, print_row

PROVED = [
    (5, 2),
    (5, 3),
    (7, 2),
    (7, 3),
    (7, 4),
    (7, 5),
    (8, 3),
    (8, 5),
    (9, 2),
    (9, 4),
    (9, 5),
    (9, 7),
    (10, 7),
]
OPEN = [(11, 6), (12, 7), (13, 5), (13, 8), (21, 8), (21, 13), (22, 15)]
LARGE = [(64, 5), (64, 33), (64, 37), (64, 61)]


def measure(a: int, b: int, seconds: float) -> None:
    first_seen: dict[float, float] = {}
    started = time.perf_counter()

    def watch(progress: gc.Progress) -> None:
        first_seen.setdefault(progress.best or math.inf, time.perf_counter() - started)

    result = gc.search_seed(a, b, time_limit=seconds, progress=watch)
    total = time.perf_counter() - started
    value = result.exact if result.status == "optimal" else f"{result.objective:.4f}"
    bound = (
        "met" if result.status == "optimal" else f"{math.floor(result.lower_bound * 1e4) / 1e4:.4f}"
    )
    found = duration(first_seen.get(result.objective, total))
    print_row(f"({a}, {b})", a - b + 1, value, bound, found, duration(total))


if __name__ == "__main__":
    gc.search_seed(7, 4)  # Compiles the kernels.
    print_header("cell", "MDS", "value", "bound", "found after", "stopped after")
    for cells, limit in ((PROVED, 60), (OPEN, 10), (LARGE, 20)):
        for cell in cells:
            measure(*cell, limit)
