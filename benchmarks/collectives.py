"""`collective check` as schedules grow, beside the plain interpreter of the tests."""

import json
import sys
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks.measuring import GCVERIFY, best_time, duration, print_header, print_row, run_command
from gcverify.collectives.catalogue import builtin_schedule
from gcverify.collectives.checking import check_schedule
from gcverify.collectives.network import Network
from gcverify.collectives.ranking import rank_collective
from gcverify.formats.collectives.schedule_file import write_schedule

SHARED_XML = Path(__file__).parent.parent.parent / "shared" / "data" / "msccl"

# Imported by name because the tests carry no types.
oracle = import_module("tests.collectives.oracle")
programs = import_module("tests.collectives.programs")


def show_check(case: str, *arguments: str, repeats: int = 3) -> None:
    run = run_command([*GCVERIFY, "collective", "check", *arguments, "--json"], repeats)
    messages = json.loads(run.output)["messages"]
    each = f"{run.seconds / messages * 1e6:.3g} µs" if messages > 10_000 else ""
    print_row(case, f"{messages:,}", duration(run.seconds), each, f"{run.megabytes:.0f} MB")


def main() -> None:
    print_header("whole command", "messages", "time", "per message", "peak memory")
    for p in (128, 256, 512, 1024, 2048):
        show_check(f"ring-allreduce, p = {p}", "ring-allreduce", "-p", str(p))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "schedule"
        for p in (256, 512):
            write_schedule(builtin_schedule("ring-allreduce", p), path)
            show_check(f"the same from JSON, p = {p}", str(path), repeats=1)
        for p in (128, 256, 512):
            path.write_text(programs.ring_allreduce(p))
            show_check(f"the same from MSCCL XML, p = {p}", str(path), repeats=1)
    if files := sorted(SHARED_XML.glob("*.xml"), key=lambda file: file.stat().st_size):
        show_check(f"largest of {len(files)} real MSCCL files", str(files[-1]))

    print()
    print_header("in process", "gcverify", "baseline", "baseline / gcverify")
    schedule = builtin_schedule("ring-allreduce", 128)
    fast = best_time(partial(check_schedule, schedule), 3)
    plain = best_time(partial(oracle.rounds_are_right, schedule))
    baseline = f"whole multisets: {duration(plain)}"
    print_row("check ring-allreduce, p = 128", duration(fast), baseline, f"{plain / fast:.0f}")
    importing = run_command([sys.executable, "-c", "import sympy"], 3).seconds
    for p in (300, 4096):
        ranking = best_time(partial(rank_collective, "allreduce", p, 1e8, Network(1e-5, 1e-10)), 3)
        baseline = f"`import sympy`: {duration(importing)}"
        print_row(
            f"rank allreduce, p = {p}", duration(ranking), baseline, f"{importing / ranking:.2g}"
        )


if __name__ == "__main__":
    main()
