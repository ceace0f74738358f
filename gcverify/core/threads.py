"""Runs work on every core, in slices short enough for Ctrl-C."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

_SECONDS_BETWEEN_POLLS = 0.02


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_in_slices(tasks: Sequence[Callable[[], bool]], poll: Callable[[], None]) -> None:
    """Call each task, in a thread of its own, for as long as it returns True.

    The calling thread only polls, so it answers Ctrl-C and time limits even while numba compiles.
    An exception from `poll` or from a task stops the other tasks after their current slice.
    """
    stop = threading.Event()

    def repeat(task: Callable[[], bool]) -> None:
        while not stop.is_set() and task():
            pass

    poll()
    pool = ThreadPoolExecutor(len(tasks))
    try:
        running = {pool.submit(repeat, task) for task in tasks}
        while running:
            poll()
            finished, running = wait(running, _SECONDS_BETWEEN_POLLS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
    finally:
        stop.set()
        pool.shutdown(wait=False)
