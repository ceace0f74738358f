"""What every search shares: its limits, its seed, its threads and its way of stopping.

A search plans by work, never by the clock. A unit of work is about a second on one core, but is
counted, not timed. The clock and Ctrl-C only stop the search, so a seed and an amount of work
reproduce a run on any number of cores.
"""

import math
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar

from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Interrupted, Undecided, require_integer
from gcverify.core.threads import core_count, run_in_slices

Status = Literal["optimal", "best-found"]
_Result = TypeVar("_Result")


class Search:
    """Set `budget.stage`, `budget.best` and `budget.bound` for the progress display."""

    def __init__(
        self,
        seed: int,
        time_limit: float | None,
        work: float | None,
        progress: ProgressCallback | None,
        default_seconds: float,
    ) -> None:
        if work is not None and not work >= 0:
            raise InputError(f"the work must be zero or more, not {work}")
        self.seed = require_integer("the seed", seed, 0, 2**64 - 1)
        self.budget = Budget(time_limit, progress, work=work, default_seconds=default_seconds)
        self.spent = 0.0
        self.stopped = threading.Event()
        """Tasks in other threads return soon after this is set."""
        self._work = math.inf if work is None else work
        self._interrupted = False

    def random(self, *purpose: object) -> random.Random:
        """A stream that depends only on the seed and on `purpose`."""
        return random.Random(repr((self.seed, *purpose)))

    def spend(self, units: float) -> None:
        """Count work that is done, and raise `Undecided` if no more may follow."""
        self.spent += units
        if self.spent >= self._work:
            raise Undecided("the work is used up")
        self.poll()

    def poll(self) -> None:
        by_clock = self.budget.elapsed / (self.budget.elapsed + self.budget.remaining + 1e-9)
        self.budget.poll(max(by_clock, self.spent / (self._work + 1e-9)) or None)

    def in_parallel(self, tasks: Sequence[Callable[[], _Result]]) -> list[_Result]:
        """The results of independent tasks, in order. They should release the GIL."""
        results: dict[int, _Result] = {}
        waiting = iter(list(enumerate(tasks)))

        def do_next() -> bool:
            index, task = next(waiting, (0, None))
            if task is not None:
                results[index] = task()
            return task is not None

        try:
            run_in_slices([do_next] * max(1, min(core_count(), len(tasks))), self.poll)
        except BaseException:
            self.stopped.set()
            raise
        return [results[index] for index in range(len(tasks))]

    @contextmanager
    def until_stopped(self) -> Iterator[None]:
        """Leave the block quietly at a limit or on Ctrl-C. Then call `finish` with the best."""
        try:
            yield
        except Undecided:
            pass
        except KeyboardInterrupt:
            self._interrupted = True
        finally:
            self.stopped.set()

    def finish(self, result: _Result) -> _Result:
        if self._interrupted:
            raise Interrupted(result)
        return result
