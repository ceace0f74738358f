"""The order search, as whole commands.

Name the tables to make: `auto`, `or-tools`, `engines`. All three take about nine minutes. With
`engines-by-work`, the engines get equal work instead of equal time, so a busy machine gives the
same table. `certificates` writes and verifies one for each case that the reports call certified,
and for a few more, in about five minutes.
"""

import json
import math
import sys
import tempfile
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import GCVERIFY, Run, duration, print_header, print_row, run_command
from gcverify.atlas.records import atlas_record
from gcverify.reports import order_cases
from gcverify.reports.stored_orders import stored_file

PLACEMENT = Path(__file__).parent.parent / "tests" / "faults" / "regular-200-placement.csv"
THREE_SPEEDS = "3*shifted-exp(1, 2); 2*shifted-exp(2, 1); shifted-exp(4, 0.5)"
EQUAL_SECONDS, EQUAL_WORK = 7, 5


@dataclass(frozen=True)
class Case:
    size: str
    label: str
    model: str
    seconds: int = EQUAL_SECONDS
    options: tuple[str, ...] = ()
    first_use: bool = False

    def run(self, engine: str, *, by_work: bool = False) -> tuple[Run, dict[str, Any]]:
        workers, load = self.size.split(", ")
        command = [*GCVERIFY, "search", "order", "-n", workers, "-r", load, "--model", self.model]
        command += ["--work", str(EQUAL_WORK)] if by_work else ["--time-limit", str(self.seconds)]
        command += ["--engine", engine, "--json", *self.options]
        run = run_command(command, first_use=self.first_use)
        return run, json.loads(run.output)


def half_slow(n: int) -> str:
    return f"{n // 2}*shifted-exp(1, 2); {n // 2}*shifted-exp(3, 0.5)"


def all_different(n: int) -> str:
    return "; ".join(
        f"shifted-exp({1 + 2 * (37 * i % n) / n}, {0.5 + 1.5 * (11 * i % n) / n})" for i in range(n)
    )


def write_racks(path: Path, n: int = 48, rounds: int = 8000) -> str:
    """A trace in which each rack of eight workers is three times slower in one round of twenty."""
    generator = np.random.default_rng(0)
    slowdowns = np.repeat(np.where(generator.random((rounds, n // 8)) < 0.05, 3, 1), 8, axis=1)
    times = 1 + np.arange(n) * 37 % n / n + generator.exponential(0.5, (rounds, n))
    np.savetxt(path, slowdowns * times, "%.4f", ",")
    return str(path)


SMALL = [
    Case("4, 3", "`exp(1)`, first use", "exp(1)", 29, first_use=True),
    Case("4, 3", "`exp(1)`", "exp(1)", 29),
    Case("4, 4", "`exp(1)`", "exp(1)", 29),
    Case("5, 3", "`exp(1)`", "exp(1)", 29),
    Case("6, 3", "three speeds", THREE_SPEEDS, 29),
]
TABLES = {
    "auto": [
        *SMALL,
        Case("6, 3", "`exp(1)`", "exp(1)", 599),
        Case("8, 3", "half slow", half_slow(8), 29),
        Case("32, 4", "half slow", half_slow(32), 29),
        Case("256, 8", "half slow", half_slow(256), 119),
    ],
    "or-tools": [
        *SMALL,
        Case("256, 4", "all different", all_different(256), 14),
        Case("1024, 4", "all different", all_different(1024), 59),
        Case("200, 8", "`exp(1)`, placed", "exp(1)", 24, ("--placement", str(PLACEMENT))),
    ],
}


def mean_text(result: dict[str, Any]) -> str:
    value = result["objective"]
    return f"{value:.4f} ± {result['error']:.4f}" if result["trials"] else f"{value:.6f}"


def measure(engine: str) -> None:
    print_header(
        "n, r", "workers", "found", "by", "bound", "published", "well placed", "time", "MB"
    )
    for case in TABLES[engine]:
        run, result = case.run(engine)
        means = {baseline["name"]: baseline["mean"] for baseline in result["baselines"]}
        print_row(
            *(case.size, case.label, mean_text(result), result["engine"]),
            "proved" if result["status"] == "optimal" else f"{result['lower_bound']:.3f}",
            f"{min(means['cyclic'], means['staircase']):.3f}",
            f"{min(means['cyclic-placed'], means['staircase-placed']):.3f}",
            *(duration(run.seconds), f"{run.megabytes:.0f}"),
        )


def compare_engines(folder: Path, *, by_work: bool) -> None:
    three_kinds = "32*exp(1); 32*exp(2); 32*shifted-exp(0.5, 4)"
    spread = "; ".join(f"exp({1 + i / 48:.4f})" for i in range(96))
    sends = ("--independent-tasks", "--send", "exp(2)")
    engines = ("or-tools", "annealing", "auto")
    print_header("n, r", "workers", *engines)
    for case in [
        Case("8, 3", "`exp(1)`", "exp(1)"),
        Case("96, 6", "three kinds", three_kinds),
        Case("96, 4", "exponential, rates 1 to 3", spread),
        Case("256, 4", "all different", all_different(256)),
        Case("64, 4", "all different, k = 48", all_different(64), options=("-k", "48")),
        Case("64, 4", "all different, with sends", all_different(64), options=sends),
        Case("200, 8", "`exp(1)`, placed", "exp(1)", options=("--placement", str(PLACEMENT))),
        Case("48, 3", "a trace of racks", write_racks(folder / "racks.csv")),
    ]:
        results = (case.run(engine, by_work=by_work)[1] for engine in engines)
        print_row(case.size, case.label, *map(mean_text, results))


def measure_certificates(path: Path) -> None:
    """CPU time, of whole commands. That of writing includes one unit of search."""
    stored = order_cases.certified_cases()
    six_rates = "; ".join(f"exp({rate})" for rate in (3, 2.5, 2, 1.5, 1, 0.5))
    close_rates = "; ".join(f"exp({1 + worker / 100})" for worker in range(6))
    others = [("exp(1)", 5, 5, 5), ("exp(1)", 7, 2, 7), ("exp(1)", 8, 2, 8)]
    others += [("3*exp(2); 2*exp(1)", 5, 3, 4), (six_rates, 6, 3, 6), (close_rates, 6, 3, 6)]
    print_header("n, r, k", "workers", "bound", "kB", "search and write", "verify")
    for case in [*stored, *map(order_cases.Case._make, others)]:
        model, n, r, k = map(str, case)
        search = [*GCVERIFY, "search", "order", "-n", n, "-r", r, "-k", k, "--model", model]
        written = run_command([*search, "--work", "1", "--certificate", str(path)])
        verified = run_command([*GCVERIFY, "verify", str(path), "--json"])
        bound = float(Fraction(json.loads(verified.output)["statement"]["lower_bound"]))
        if case in stored:
            assert math.isclose(bound, atlas_record(stored_file(case)).bound.lower_bound)
        print_row(
            *(f"{n}, {r}, {k}", f"`{model}`", f"{bound:.6f}", f"{path.stat().st_size / 1e3:,.0f}"),
            *(duration(run.cpu_seconds) for run in (written, verified)),
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or (*TABLES, "engines"):
        if name in TABLES:
            measure(name)
            continue
        with tempfile.TemporaryDirectory() as temporary:
            if name == "certificates":
                measure_certificates(Path(temporary, "proof.json"))
            else:
                compare_engines(Path(temporary), by_work=name == "engines-by-work")
