"""The library's calls under one deadline, with no answer that depends on the clock."""

from collections.abc import Iterable
from typing import Any, TypedDict, TypeVar

import gcverify as gc
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import Undecided

_Result = TypeVar("_Result", "gc.CheckResult", "gc.Decoding", "gc.ScheduleResult")


class Limits(TypedDict):
    time_limit: float


class Computer:
    """Where the library would return a partial or a sampled result, this raises `Undecided`."""

    def __init__(
        self, time_limit: float | None = None, progress: ProgressCallback | None = None
    ) -> None:
        self._budget = Budget(time_limit, progress)

    def begin(self, stage: str) -> None:
        self._budget.stage = stage
        self._budget.poll()

    def limits(self) -> Limits:
        """Reports progress too, so the calls that are given these need not."""
        self._budget.poll()
        return Limits(time_limit=self._budget.remaining)

    def check(self, code: gc.GradientCode, *, max_sets: int = 0) -> gc.CheckResult:
        return self._complete(gc.check(code, max_sets=max_sets, **self.limits()))

    def decodes(self, code: gc.GradientCode) -> bool:
        """Whether all the rows together do."""
        decoding = gc.decode(code, range(code.workers), **self.limits())
        return self._complete(decoding).verdict == "holds"

    def delay(self, scheme: gc.GradientCode | gc.TaskOrder, model: str, **options: Any) -> gc.Delay:
        delay = gc.evaluate_delay(scheme, model, **options, **self.limits())
        if delay.method == "monte-carlo":
            raise Undecided(f"only a sampled mean was in reach while {self._budget.stage}")
        return delay

    def schedule(self, name: str, ranks: int) -> gc.ScheduleResult:
        result = gc.check_schedule(gc.builtin_schedule(name, ranks), **self.limits())
        if not self._complete(result).correct:
            raise RuntimeError(f"{name} is wrong on {ranks} ranks")
        return result

    def cost_claim(self, name: str, ranks: Iterable[int], formula: str) -> gc.ScheduleRangeResult:
        result = gc.check_schedule_range(name, ranks, formula, **self.limits())
        self._require_no(result.reason)
        return result

    def _complete(self, result: _Result) -> _Result:
        self._require_no(result.reason)
        return result

    def _require_no(self, reason: str | None) -> None:
        if reason is not None:
            self._budget.poll()  # Its message names our stage and the whole time spent.
            raise Undecided(reason)
