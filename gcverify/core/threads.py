"""Runs work on every core, in slices short enough for Ctrl-C."""

import atexit
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait

_SECONDS_BETWEEN_POLLS = 0.02
_THREAD_NAME = "gcverify slices"
_is_exiting = threading.Event()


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

    def repeat(task: Callable[[], bool], outcome: Future[None]) -> None:
        try:
            while not stop.is_set() and task():
                pass
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    poll()
    running: set[Future[None]] = {Future() for _ in tasks}
    try:
        for pair in zip(tasks, running, strict=True):
            # An executor would be joined at exit before a compilation could be told to give up.
            threading.Thread(target=repeat, args=pair, name=_THREAD_NAME, daemon=True).start()
        while running:
            poll()
            finished, running = wait(running, _SECONDS_BETWEEN_POLLS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
    finally:
        stop.set()


def give_up_at_exit() -> None:
    """For long slices: ends one whose result nobody waits for, so that the program can end."""
    if _is_exiting.is_set() and threading.current_thread().name == _THREAD_NAME:
        raise SystemExit


@atexit.register
def _finish_slices() -> None:
    _is_exiting.set()
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME:
            thread.join()
