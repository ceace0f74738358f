"""`check` beside SymPy's DomainMatrix over the same field."""

import json
import math
import random
import sys
import tempfile
from itertools import combinations
from pathlib import Path

from sympy import QQ
from sympy.polys.matrices import DomainMatrix

import gcverify as gc
from benchmarks.measuring import (
    GCVERIFY,
    Run,
    best_time,
    duration,
    print_header,
    print_row,
    run_command,
)

EXAMPLE = Path(__file__).parent.parent / "examples" / "example-1.json"


def sympy_seconds(n: int, s: int) -> float:
    """SymPy is spared most of the job: one elimination per set, of sizes n−s−1 and n−s only."""
    field = QQ.cyclotomic_field(n)
    rows = [
        [field([QQ(c.numerator, c.denominator) for c in entry.coefficients[::-1]]) for entry in row]
        for row in gc.circulant_code(n, s).rows
    ]

    def decodable(size: int) -> int:
        count = 0
        for chosen in combinations(rows, size):
            system = DomainMatrix([*chosen, [field.one] * n], (size + 1, n), field).transpose()
            count += size not in system.rref()[1]
        return count

    def analyse() -> None:
        if (decodable(n - s - 1), decodable(n - s)) != (0, math.comb(n, s)):
            raise AssertionError("SymPy disagrees")

    return best_time(analyse)


def check_command(code: gc.GradientCode, repeats: int = 3, *, first_use: bool = False) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "code.json"
        gc.write_code(code, path)
        run = run_command([*GCVERIFY, "check", str(path), "--json"], repeats, first_use=first_use)
    result = json.loads(run.output)
    if result["reason"] or result["stragglers"] != code.stragglers:
        raise AssertionError("the check did not finish as expected")
    return run


def shuffled(code: gc.GradientCode) -> gc.GradientCode:
    """So that no theorem spares the walk."""
    rows = random.Random(0).sample(code.rows, code.workers)
    return gc.GradientCode(rows, stragglers=code.stragglers)


def main() -> None:
    print_header("case", "gcverify", "peak memory", "baseline", "baseline / gcverify")

    code = gc.circulant_code(16, 6)
    warm, sympy = best_time(lambda: gc.check(code), 20), sympy_seconds(16, 6)
    baseline = f"SymPy, same code: {duration(sympy)}"
    print_row("circulant 16, 6, in process", duration(warm), "", baseline, f"{sympy / warm:,.0f}")

    def show(case: str, run: Run, name: str, seconds: float) -> None:
        cells = duration(run.seconds), f"{run.megabytes:.0f} MB", f"{name}: {duration(seconds)}"
        print_row(case, *cells, f"{seconds / run.seconds:.2g}")

    small = "SymPy, circulant 13, 5", sympy_seconds(13, 5)
    code = gc.circulant_code(24, 11)
    show("circulant 24, 11", check_command(code), *small)
    show("circulant 24, 11, first use", check_command(code, first_use=True), *small)
    blocks = [gc.circulant_code(7, 3), gc.odd_cycle_code(5), gc.cyclic_code(9, 2)]
    for case, code in [
        ("circulant 28, 13", gc.circulant_code(28, 13)),
        ("circulant 32, 15, shuffled", shuffled(gc.circulant_code(32, 15))),
        ("circulant 128, 63", gc.circulant_code(128, 63)),
        ("cyclic-mds 256, 100", gc.cyclic_mds_code(256, 100)),
        ("reed-solomon 26, 11 (degenerate)", gc.reed_solomon_code(26, 11)),
        ("circulant 21, 7 repeated 50 times", gc.repeat_code(gc.circulant_code(21, 7), 50)),
        ("odd-cycle 21, tiled 50 by 50", gc.repeat_code(gc.odd_cycle_code(21), 50, widen=50)),
        ("direct sum of 100 blocks", gc.direct_sum((blocks * 34)[:100])),
        ("cyclic 100, 2", gc.cyclic_code(100, 2)),
        ("cyclic-mds 100, 2", gc.cyclic_mds_code(100, 2)),
    ]:
        show(case, check_command(code), *small)

    importing = "`import sympy`", run_command([sys.executable, "-c", "import sympy"], 5).seconds
    show("Example 1, first use", check_command(gc.read_code(EXAMPLE), first_use=True), *importing)
    show("`--help`", run_command([*GCVERIFY, "--help"], 5), *importing)


if __name__ == "__main__":
    main()
