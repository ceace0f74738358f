"""A round of `Decoder` beside `can_decode` at each reply. Run `python -m benchmarks.training`."""

import sys
import time
import timeit
from collections.abc import Callable

import numpy as np

import gcverify as gc
from benchmarks.measuring import duration, print_header, print_row

_WORKERS, _ROUNDS, _PLAIN_ROUNDS = 256, 40, 2
_SHOWN = (1, 2, 7, 12, 22, 64, 70, 95, 129, 175)


def cpu_time(work: Callable[[], None], repeats: int = 1) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=repeats, number=1))


def with_the_decoder(code: gc.GradientCode, arrivals: list[list[int]]) -> float:
    """The gradient has two numbers, so its own arithmetic is only the cost of NumPy's calls."""
    decoder, reply = gc.Decoder(code, 2), np.ones(2)

    def run() -> None:
        for workers in arrivals:
            number = decoder.start_round()
            for worker in workers:
                decoder.add(worker, reply, round=number)
            decoder.gradient()

    return cpu_time(run, 3) / len(arrivals)


def with_can_decode(code: gc.GradientCode, arrivals: list[list[int]]) -> float:
    code.can_decode(range(code.workers))

    def run() -> None:
        for workers in arrivals:
            count = next(m for m in range(1, len(workers) + 1) if code.can_decode(workers[:m]))
            code.coefficients(workers[:count])

    return cpu_time(run) / len(arrivals)


def main() -> None:
    """With `--all`, it times the decoder alone, for every s at which there is a code."""
    generator, is_all = np.random.default_rng(0), "--all" in sys.argv
    arrivals = [generator.permutation(_WORKERS).tolist() for _ in range(_ROUNDS)]
    print_header("stragglers", "`Decoder`", "`can_decode` at each reply", "ratio")
    for stragglers in range(_WORKERS) if is_all else _SHOWN:
        try:
            code = gc.best_code(_WORKERS, stragglers)
        except gc.InputError:
            continue
        ours = with_the_decoder(code, arrivals[:5] if is_all else arrivals)
        if is_all:
            print_row(stragglers, duration(ours), "", "")
        else:
            plain = with_can_decode(code, arrivals[:_PLAIN_ROUNDS])
            print_row(stragglers, duration(ours), duration(plain), f"{plain / ours:.0f}")


if __name__ == "__main__":
    main()
