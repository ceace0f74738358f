"""Time limits and progress reports for long work."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from gcverify.errors import InputError, Undecided

DEFAULT_TIME_LIMIT = 600.0
_SECONDS_BETWEEN_REPORTS = 0.2


@dataclass(frozen=True)
class Progress:
    """What long work is doing, and the fraction of that stage done, where it is known."""

    stage: str
    fraction: float | None = None
    best: float | None = None
    """In a search: the best value so far."""
    bound: float | None = None
    """In a search: no value below this is possible."""


ProgressCallback = Callable[[Progress], None]


class Budget:
    """A deadline that long work polls, and through which it reports progress."""

    def __init__(self, time_limit: float | None = None, progress: ProgressCallback | None = None):
        if time_limit is not None and not time_limit >= 0:
            raise InputError(f"the time limit must be zero or more seconds, not {time_limit}")
        self._started = time.monotonic()
        self._limit = DEFAULT_TIME_LIMIT if time_limit is None else time_limit
        self._progress = progress
        self._next_report = self._started + _SECONDS_BETWEEN_REPORTS
        self.stage = "working"
        self.best: float | None = None
        self.bound: float | None = None

    @classmethod
    def unlimited(cls, progress: ProgressCallback | None = None) -> "Budget":
        return cls(math.inf, progress)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def remaining(self) -> float:
        return max(0.0, self._limit - self.elapsed)

    def portion(self, fraction: float) -> "Budget":
        """A budget for part of the time that remains, so that a fallback has the rest."""
        return Budget(fraction * self.remaining, self._progress)

    def end_in(self, seconds: float) -> None:
        """Move the deadline to `seconds` from now."""
        self._limit = self.elapsed + seconds

    def poll(self, fraction: float | None = None) -> None:
        """Report progress when that is due, and raise `Undecided` once time is up."""
        now = time.monotonic()
        if now - self._started >= self._limit:
            raise Undecided(f"time ran out after {now - self._started:.1f} s while {self.stage}")
        if self._progress is not None and now >= self._next_report:
            self._next_report = now + _SECONDS_BETWEEN_REPORTS
            self._progress(Progress(self.stage, fraction, self.best, self.bound))
