"""Parameters and equivalence. Run with `python -m benchmarks.symbolic`."""

import math
import random
import time
import timeit
from collections.abc import Callable
from functools import partial

import gcverify as gc
from benchmarks.measuring import duration, print_header, print_row


def cpu_time(work: Callable[[], object]) -> float:
    return timeit.timeit(work, timer=time.process_time, number=1)


def reed_solomon(nodes: list[str], s: int) -> list[list[str]]:
    """Column j is the polynomial that vanishes at all nodes but those from j to j + s."""
    n = len(nodes)
    return [
        ["*".join(f"({x} - ({nodes[r]}))" for r in range(n) if (r - j) % n > s) for j in range(n)]
        for x in nodes
    ]


def dense(parts: int, constant: str) -> list[list[str]]:
    generator, terms = random.Random(0), ("x", "y", "x*y", constant)
    return [
        ["+".join(f"({generator.randint(-3, 3)})*{term}" for term in terms) for _ in range(parts)]
        for _ in range(10)
    ]


def time_family(name: str, rows: list[list[str]]) -> None:
    results = []
    code = gc.GradientCode(rows, parameters=["x", "y"])
    seconds = cpu_time(lambda: results.append(gc.check(code)))
    print_row(
        f"`check`, {name}", duration(seconds), f"{len(results[0].exceptions or ())} exceptions"
    )


def disguised(code: gc.GradientCode) -> gc.GradientCode:
    generator = random.Random(0)
    parts = generator.sample(range(code.parts), code.parts)
    rows = generator.sample(code.rows, code.workers)
    return gc.GradientCode([[row[j] * (i + 2) for j in parts] for i, row in enumerate(rows)])


def require_equivalent(first: gc.GradientCode, second: gc.GradientCode) -> None:
    if gc.equivalent(first, second).verdict != "holds":
        raise AssertionError("a disguised code was not recognised")


def main() -> None:
    print_header("task", "time", "result")
    gc.check(gc.circulant_code(10, 4), engine="compiled")
    rational = ["x", "y", "x + y", "x*y + 1", *map(str, range(6))]
    time_family("Reed-Solomon 10, 4, over Q", reed_solomon(rational, 4))
    roots = ["x", "y", *(f"w10^{power}" for power in range(8))]
    time_family("Reed-Solomon 10, 4, over Q(w10)", reed_solomon(roots, 4))
    time_family("dense 10 × 5, over Q(w5)", dense(5, "w5"))
    seeds = [e.code for b in range(1, 25) if math.gcd(24, b) == 1 and (e := gc.atlas_entry(24, b))]
    for name, codes in (
        (f"the slowest of the {len(seeds)} seeds of 24 workers", seeds),
        ("circulant 24, 11", [gc.circulant_code(24, 11)]),
    ):
        seconds = max(cpu_time(partial(require_equivalent, c, disguised(c))) for c in codes)
        print_row(f"`equivalent`, {name}", duration(seconds), "holds")


if __name__ == "__main__":
    main()
