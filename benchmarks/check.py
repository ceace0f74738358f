"""`check` beside the first release and beside other libraries, on the same inputs.

Run `python -m benchmarks.check [release] [large] [peers]` in a git checkout. Sage is measured if
the `bench` extra is installed.
"""

import compileall
import importlib.util
import io
import json
import random
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

import networkx
import numpy as np
from scipy import sparse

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

ROOT = Path(__file__).parent.parent
RELEASE = "ca5896b"
_SECONDS_TIMED_ONCE = 2.5
_COMPARED_KEYS = ("stragglers", "profile", "minimal_set_sizes", "minimal_sets", "reason")


def shuffled(code: gc.GradientCode) -> gc.GradientCode:
    return gc.GradientCode(random.Random(0).sample(code.rows, code.workers))


def with_a_dependent_row(code: gc.GradientCode) -> gc.GradientCode:
    rows = list(code.rows)
    rows[len(rows) // 2] = tuple(a + 2 * b for a, b in zip(rows[1], rows[-3], strict=True))
    return gc.GradientCode(rows)


def random_code(workers: int, parts: int, entries: Sequence[int] = (0, 1, -1)) -> gc.GradientCode:
    generator = random.Random(0)
    return gc.GradientCode([generator.choices(entries, k=parts) for _ in range(workers)])


def checking(code: gc.GradientCode, folder: Path) -> list[str]:
    gc.write_code(code, folder / "code.json")
    return ["check", str(folder / "code.json"), "--json"]


def timed(arguments: list[str], tree: Path = ROOT, *, first_use: bool = False) -> Run:
    """A short command is run three times."""
    command = [*GCVERIFY, *arguments]
    run = run_command(command, first_use=first_use, folder=tree)
    if run.seconds < _SECONDS_TIMED_ONCE:
        again = run_command(command, 2, first_use=first_use, folder=tree)
        return min(run, again, key=lambda each: each.seconds)
    return run


def answer(run: Run) -> object:
    result = json.loads(run.output) if run.output.startswith("{") else None
    if result is not None and "results" in result:
        return f"{result['results'][0]['mean']:.9g}"
    if result is not None and result["reason"]:
        raise AssertionError("the check did not finish")
    return result and [result[key] for key in _COMPARED_KEYS]


def beside_the_release(folder: Path) -> None:
    release = folder / RELEASE
    archive = subprocess.check_output(["git", "archive", RELEASE, "gcverify"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release, filter="data")
    compileall.compile_dir(release, quiet=1)

    def compare(case: str, arguments: list[str], *, first_use: bool = False) -> None:
        ours, theirs = (timed(arguments, tree, first_use=first_use) for tree in (ROOT, release))
        if answer(ours) != answer(theirs):
            raise AssertionError(f"the release disagrees on {case}")
        times = duration(ours.seconds), f"{ours.megabytes:.0f} MB", duration(theirs.seconds)
        ratios = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
        print_row(case, *times, *(f"{ratio:.1f}" for ratio in ratios))

    def replaying(rounds: int) -> list[str]:
        times = np.random.default_rng(0).lognormal(size=(rounds, 64))
        np.savetxt(folder / "trace.csv", times, "%.6f", ",")
        gc.write_code(gc.fractional_code(64, 3), folder / "code.json")
        return ["delay", str(folder / "code.json"), "--model", str(folder / "trace.csv"), "--json"]

    for tree in (ROOT, release):  # So that both have their kernels compiled.
        for code in (gc.reed_solomon_code(20, 7), gc.cyclic_code(16, 7)):
            run_command([*GCVERIFY, *checking(code, folder)], folder=tree)
        run_command([*GCVERIFY, *replaying(100)], folder=tree)
    print_header("case", "gcverify", "peak memory", RELEASE, "ratio of times", "ratio of CPU")
    dependent = with_a_dependent_row(gc.circulant_code(26, 12))
    compare("circulant 26, 12 with a dependent row", checking(dependent, folder))
    compare("random 28 × 14 of 0 and ±1", checking(random_code(28, 14), folder))
    graph = networkx.random_regular_graph(8, 300, seed=0)
    sparse.save_npz(folder / "regular.npz", networkx.to_scipy_sparse_array(graph, dtype=np.int8))
    compare("8-regular graph, 300 workers", ["check", str(folder / "regular.npz"), "--json"])
    compare("`delay` on a CSV trace, 20,000 × 64", replaying(20_000))
    blocks = [gc.circulant_code(7, 3), gc.odd_cycle_code(5), gc.cyclic_code(9, 2)]
    for case, code in [
        ("circulant 24, 11", gc.circulant_code(24, 11)),
        ("circulant 28, 13", gc.circulant_code(28, 13)),
        ("circulant 32, 15, shuffled", shuffled(gc.circulant_code(32, 15))),
        ("circulant 128, 63", gc.circulant_code(128, 63)),
        ("cyclic-mds 256, 100", gc.cyclic_mds_code(256, 100)),
        ("reed-solomon 26, 11", gc.reed_solomon_code(26, 11)),
        ("circulant 21, 7 repeated 50 times", gc.repeat_code(gc.circulant_code(21, 7), 50)),
        ("odd-cycle 21, tiled 50 by 50", gc.repeat_code(gc.odd_cycle_code(21), 50, widen=50)),
        ("direct sum of 100 blocks", gc.direct_sum((blocks * 34)[:100])),
        ("cyclic 100, 2", gc.cyclic_code(100, 2)),
        ("cyclic-mds 100, 2", gc.cyclic_mds_code(100, 2)),
    ]:
        compare(case, checking(code, folder))
    for case, code in [
        ("circulant 24, 11", gc.circulant_code(24, 11)),
        ("reed-solomon 26, 11", gc.reed_solomon_code(26, 11)),
        ("Example 1", gc.read_code(ROOT / "examples" / "example-1.json")),
    ]:
        compare(f"{case}, first use", checking(code, folder), first_use=True)
    compare("`--help`", ["--help"])


def cost(run: Run) -> tuple[str, str, str]:
    return duration(run.seconds), duration(run.cpu_seconds), f"{run.megabytes:.0f} MB"


def large_codes(folder: Path) -> None:
    print_header("case", "minimal sets", "time", "CPU", "peak memory")
    for case, code in [
        ("random 32 × 16 of six digits (MDS)", random_code(32, 16, range(10**6))),
        ("random 32 × 16 of 0 and ±1", random_code(32, 16)),
        ("random 32 × 16 of 0, 1 and 10^20", random_code(32, 16, [0, 0, 0, 1, 1, 1, 10**20])),
        ("circulant 32, 15 with a dependent row", with_a_dependent_row(gc.circulant_code(32, 15))),
    ]:
        run = timed(checking(code, folder))
        count = json.loads(run.output)["minimal_set_count"]
        print_row(case, f"{count:,}", *cost(run))
    _, path, _ = checking(gc.reed_solomon_code(40, 14), folder)
    run = timed(["delay", path, "--model", "exp(1)", "--json"])
    case = f"`delay` on reed-solomon 40, 14 ({json.loads(run.output)['results'][0]['method']})"
    print_row(case, "", *cost(run))


def beside_other_libraries(folder: Path) -> None:
    print_header("matrix", "tool", "warm", "/ gcverify", "whole command", "/ gcverify")
    tools = ["FLINT", "SymPy", *(["Sage"] if importlib.util.find_spec("sage") else [])]
    for case, code in [
        ("17 × 8 of 0 and ±1", random_code(17, 8)),
        ("17 × 8 of 0 to 999 (MDS)", random_code(17, 8, range(1000))),
        ("circulant 13, 5 (MDS, over Q(w13))", gc.circulant_code(13, 5)),
    ]:
        # Of the three, only SymPy has roots of unity.
        compare_listings(case, code, tools if code.field_order == 1 else ["SymPy"], folder)


def compare_listings(case: str, code: gc.GradientCode, tools: list[str], folder: Path) -> None:
    whole = timed([*checking(code, folder), "--max-sets", "100000"]).seconds
    sets = gc.check(code, max_sets=100_000).minimal_sets or ()
    warm = best_time(lambda: gc.check(code, max_sets=100_000), 5)
    print_row(f"{case}, {len(sets):,} sets", "gcverify", duration(warm), "", duration(whole), "")
    rows = [[[int(c) for c in x.coefficients] or [0] for x in row] for row in code.rows]
    (folder / "rows.json").write_text(json.dumps([code.field_order, rows]))
    for tool in tools:
        command = [sys.executable, "-m", "benchmarks.peers", tool, str(folder / "rows.json")]
        run = run_command(command, folder=ROOT)
        result = json.loads(run.output)
        if sorted(map(tuple, result["sets"])) != sorted(sets):
            raise AssertionError(f"{tool} disagrees")
        cells = duration(result["seconds"]), f"{result['seconds'] / warm:,.0f}"
        print_row("", tool, *cells, duration(run.seconds), f"{run.seconds / whole:.1f}")


def main(names: list[str]) -> None:
    tables = {"release": beside_the_release, "large": large_codes, "peers": beside_other_libraries}
    compileall.compile_dir(ROOT / "gcverify", quiet=1)  # As installing the package would.
    for name in names or tables:
        with tempfile.TemporaryDirectory() as folder:
            tables[name](Path(folder))
        print()


if __name__ == "__main__":
    main(sys.argv[1:])
