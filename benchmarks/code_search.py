"""The code search on unequal workers, as whole commands, with the engines at equal time."""

import json

from benchmarks.measuring import GCVERIFY, duration, print_header, print_row, run_command

CLUSTER = "8*shifted-exp(1,2); 8*shifted-exp(2,1); 7*shifted-exp(3,0.5)"
ALL_DIFFERENT = "; ".join(
    f"shifted-exp({1 + 2 * (37 * i % 256) / 256}, {0.5 + 1.5 * (11 * i % 256) / 256})"
    for i in range(256)
)
CASES = [
    ("8 fast, 8 medium, 7 slow", "-n 23 --parts 92 -s 1 -r 16", CLUSTER, 10),
    ("8 fast, 8 medium, 7 slow", "-n 23 --parts 92 -s 2 -r 24", CLUSTER, 10),
    ("15 alike", "-n 15 --parts 30 -s 6 -r 16", "shifted-exp(1,1)", 10),
    ("256 all different", "-n 256 --parts 1024 -s 1 -r 24", ALL_DIFFERENT, 45),
]

if __name__ == "__main__":
    engines = ("or-tools", "annealing")
    print_header("workers", "options", "best known code", *engines, "bound", "time", "memory")
    for name, options, model, seconds in CASES:
        command = [*GCVERIFY, "search", "code", *options.split(), "--model", model, "--json"]
        runs = [
            run_command([*command, f"--time-limit={seconds}", f"--engine={e}"]) for e in engines
        ]
        results = [json.loads(run.output) for run in runs]
        known = min(each["objective"] for each in results[0]["baselines"])
        values = (known, *(each["objective"] for each in results), results[0]["lower_bound"])
        print_row(
            name,
            f"`{options}`",
            *(f"{value:.3f}" for value in values),
            duration(max(run.seconds for run in runs)),
            f"{max(run.megabytes for run in runs):.0f} MB",
        )
