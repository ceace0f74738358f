"""`plan` for 64 workers, as whole commands."""

import json

from benchmarks.measuring import GCVERIFY, duration, print_header, print_row, run_command
from benchmarks.order_search import half_slow

NETWORK = ["--alpha", "1e-5", "--beta", "1e-10"]
MODELS = {"equal": "shifted-exp(1, 1)", "half slow": half_slow(64)}
CASES = [("equal", 4, "10MB"), ("half slow", 8, "100GB"), ("half slow", 64, "10MB")]


def measure(workers: str, load: int, size: str) -> None:
    command = [*GCVERIFY, "plan", "-n", "64", "-r", str(load), "--model", MODELS[workers]]
    run = run_command([*command, "--bytes", size, *NETWORK, "--json"])
    plan = json.loads(run.output)
    best = plan["options"][0]
    print_row(
        workers,
        load,
        size,
        len(plan["options"]),
        f"`{best['name']}`, {best['mean']:.4g} s",
        f"{duration(run.seconds)} ({duration(run.cpu_seconds)})",
        f"{run.megabytes:.0f}",
        plan["reason"] or "complete",
    )


if __name__ == "__main__":
    print_header("workers", "r", "bytes", "options", "winner", "wall (CPU)", "MB", "plan")
    for case in CASES:
        measure(*case)
