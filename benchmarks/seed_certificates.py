"""Writes and verifies the evidence of seeds' bounds. Run: python -m benchmarks.seed_certificates

Without arguments it repeats every cell that the reports call certified. Cells such as 9,5 select
others. With --record, those that pass are added to that list. With --drat it measures formulas and
DRAT proofs, which dratify checks.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TypeVar

import gcverify as gc
from benchmarks.measuring import duration, print_header, print_row
from gcverify.reports.trust import CERTIFIED, certified_bounds

_Result = TypeVar("_Result")
_DRAT_CELLS = [(a, b) for a in range(5, 9) for b in range(2, a - 1) if a % b and a % (a - b)]


def _timed(work: Callable[[], _Result]) -> tuple[_Result, str]:
    started = time.process_time()
    return work(), duration(time.process_time() - started)


def _size(path: Path) -> str:
    return f"{path.stat().st_size / 1000:,.1f} kB"


def _certificate(result: gc.SeedResult, folder: Path) -> tuple[str, ...]:
    path = folder / "bound.json"
    _, writing = _timed(lambda: gc.certify_seed(result, path))
    verification, verifying = _timed(lambda: gc.verify_certificate(path))
    if (verification.verdict, verification.lower_bound) != ("holds", result.exact):
        raise SystemExit(f"the certificate does not prove the seed best: {verification}")
    return _size(path), writing, verifying


def _drat(result: gc.SeedResult, folder: Path) -> tuple[str, ...]:
    from dratify import check_proof, parse_dimacs

    with suppress(ImportError):
        import_module("cdclkit")  # It registers a compiled engine with dratify.

    cnf, drat = folder / "bound.cnf", folder / "bound.drat"
    _, writing = _timed(lambda: gc.write_seed_cnf(result, cnf, drat=drat))
    check, checking = _timed(lambda: check_proof(parse_dimacs(cnf.read_text()), drat.read_text()))
    if not check.ok:
        raise SystemExit(f"dratify refuses the proof: {check}")
    return f"{_size(cnf)} + {_size(drat)}", writing, checking


def _record(cell: tuple[int, int], result: gc.SeedResult) -> None:
    bounds = {**certified_bounds(), cell: result.exact}
    listed = {f"{a},{b}": str(bound) for (a, b), bound in sorted(bounds.items())}
    CERTIFIED.write_text(json.dumps({"version": 1, "bounds": listed}, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*", type=lambda text: tuple(map(int, text.split(","))))
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--record", action="store_true")
    kinds.add_argument("--drat", action="store_true")
    options = parser.parse_args()
    print_header("seed", "bound", "size", "CPU time to write", "CPU time to check")
    with tempfile.TemporaryDirectory() as folder:
        gc.certify_seed(gc.search_seed(5, 3), Path(folder, "warm-up.json"))
        for a, b in options.cells or (_DRAT_CELLS if options.drat else certified_bounds()):
            result = gc.search_seed(a, b)
            figures = (_drat if options.drat else _certificate)(result, Path(folder))
            print_row((a, b), result.exact, *figures)
            if options.record:
                _record((a, b), result)


if __name__ == "__main__":
    main()
