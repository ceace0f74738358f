"""The order search against its targets, as whole commands. It takes about four minutes."""

import json
import resource
from dataclasses import dataclass

from benchmarks.measuring import GCVERIFY, duration, print_header, print_row, run_command


@dataclass(frozen=True)
class Case:
    workers: int
    load: int
    label: str
    model: str
    seconds: int
    most: float | None = None
    """The value to reach. Without one, the target is a proof."""
    first_use: bool = False


def half_slow(workers: int) -> str:
    return f"{workers // 2}*shifted-exp(1, 2); {workers // 2}*shifted-exp(3, 0.5)"


THREE_SPEEDS = "3*shifted-exp(1, 2); 2*shifted-exp(2, 1); shifted-exp(4, 0.5)"
CASES = [
    Case(4, 3, "`exp(1)`, first use", "exp(1)", 30, first_use=True),
    Case(4, 3, "`exp(1)`", "exp(1)", 30),
    Case(4, 4, "`exp(1)`", "exp(1)", 30),
    Case(5, 3, "`exp(1)`", "exp(1)", 30),
    Case(6, 3, "`exp(1)`", "exp(1)", 600),
    Case(6, 3, "three speeds", THREE_SPEEDS, 30, 3.069948),
    Case(8, 3, "half slow", half_slow(8), 30, 3.465714),
    Case(32, 4, "half slow", half_slow(32), 30, 4.06),
    Case(256, 8, "half slow", half_slow(256), 120, 4.88),
]


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(case: Case) -> None:
    command = [*GCVERIFY, "search", "order", "--json", "--model", case.model]
    command += [
        "-n",
        str(case.workers),
        "-r",
        str(case.load),
        "--time-limit",
        str(case.seconds - 1),
    ]
    before = processor_seconds()
    run = run_command(command, first_use=case.first_use)
    result = json.loads(run.output)
    means = {baseline["name"]: baseline["mean"] for baseline in result["baselines"]}
    value, error = result["objective"], result["error"]
    is_reached = result["status"] == "optimal" if case.most is None else value + error <= case.most
    print_row(
        f"{case.workers}, {case.load}",
        case.label,
        f"{value:.4f} ± {error:.4f}" if result["trials"] else f"{value:.6f}",
        "optimal" if result["status"] == "optimal" else f"{result['lower_bound']:.3f}",
        f"{means['no-repeats']:.3f}",
        f"{min(means['cyclic'], means['staircase']):.3f}",
        f"{min(means['cyclic-placed'], means['staircase-placed']):.3f}",
        f"{duration(run.seconds)} ({duration(processor_seconds() - before)})",
        f"{run.megabytes:.0f}",
        f"{case.most or 'proof'} in {case.seconds} s: "
        + ("met" if is_reached and run.seconds <= case.seconds else "missed"),
    )


if __name__ == "__main__":
    print_header(
        *("n, r", "workers", "found", "bound", "paper's bound", "published", "well placed"),
        *("wall (CPU)", "MB", "target"),
    )
    for each in CASES:
        measure(each)
