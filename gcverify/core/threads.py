"""Runs work on every core, in slices short enough for Ctrl-C."""

import atexit
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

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
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

    def repeat(task: Callable[[], bool]) -> None:
        try:
            while not stop.is_set() and task():
                pass
        except BaseException as error:
            outcomes.put(error)
        else:
            outcomes.put(None)

    poll()
    running, error = len(tasks), None
    try:
        for task in tasks:
            # An executor would be joined at exit before a compilation could be told to give up.
            threading.Thread(target=repeat, args=[task], name=_THREAD_NAME, daemon=True).start()
        while running and error is None:
            poll()
            with suppress(Empty):
                error = outcomes.get(timeout=_SECONDS_BETWEEN_POLLS)
                running -= 1
        if error is not None:
            raise error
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
