"""Reading large CSV files, beside `numpy.loadtxt` on the same files. Times are those of the CPU."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import duration, print_header, print_row
from gcverify.formats.codes.schemes import read_code
from gcverify.formats.traces.trace_file import read_trace


def cpu_time(read: Callable[[Path], object], path: Path) -> float:
    started = time.process_time()
    read(path)
    return time.process_time() - started


def main() -> None:
    generator = np.random.default_rng(0)
    cases: list[tuple[str, Callable[[Path], object], np.ndarray, str]] = [
        ("2,000 × 2,000, whole numbers", read_code, generator.integers(-9, 10, (2000, 2000)), "%d"),
        ("2,000 × 2,000, decimals", read_code, generator.normal(size=(2000, 2000)), "%.6f"),
        ("trace of 20,000 × 64", read_trace, 1 + generator.exponential(size=(20_000, 64)), "%.6f"),
    ]
    print_header("file", "size", "gcverify", "numpy.loadtxt")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for case, read, numbers, form in cases:
            np.savetxt(path, numbers, form, ",")
            ours, theirs = cpu_time(read, path), cpu_time(partial(np.loadtxt, delimiter=","), path)
            print_row(case, f"{path.stat().st_size / 1e6:.0f} MB", duration(ours), duration(theirs))


if __name__ == "__main__":
    main()
