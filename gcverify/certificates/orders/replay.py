"""Replays the tree of cases in a certificate of a task order. It makes no choice of its own."""

from fractions import Fraction
from typing import Any

from gcverify.certificates.evidence import StepFailed, read_integers
from gcverify.certificates.orders.bounds import UNITS, Beginning, Bounds, Claim
from gcverify.certificates.orders.statement import TOLERANCE, Case, Lists
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted

_LONG_SUMS_AT_ONCE = 2**15


def check_order(case: Case, bounds: Bounds, claim: Fraction, order: Lists) -> bool:
    """The order must meet the bound. Returns whether it does so exactly."""
    if any(not {*own} <= {*case.tasks_of(worker)} for worker, own in enumerate(order)):
        raise StepFailed("order", "the order does not keep to the placement")
    if len(set().union(*order)) < case.target:
        raise StepFailed("order", "the order never reaches the target")
    low, high = bounds.mean(order)
    if not claim <= low <= high <= claim * (1 + TOLERANCE):
        side = "below" if low < claim else "above"
        raise StepFailed("order", f"the order's mean, {float(low):.15g}, is {side} the bound")
    return claim == high


class Replay:
    """Shows that no order is below the claim, by showing that none is the first to be so."""

    def __init__(self, case: Case, bounds: Bounds, claim: Fraction, budget: Budget) -> None:
        self._case, self._bounds, self._budget = case, bounds, budget
        self._claim = Claim(bounds, claim)
        self.splits = 0

    def run(self, proof: object) -> None:
        if not isinstance(proof, dict):
            raise InputError(f'"proof" must be an object, not {quoted(proof)}')
        self._split(self._claim.rounded, proof, 0.0, 1.0)

    def _split(self, beginning: Beginning, node: dict[str, Any], done: float, share: float) -> None:
        """Each list of the next worker is split again, rearranged, or else must meet the bound."""
        self._budget.poll(done)
        self.splits += 1
        lists, bounds = beginning.lists, self._bounds
        if len(lists) + 2 > len(bounds.choices):
            reason = "a list of one of the last two workers cannot be split"
            raise StepFailed("split", f"{self._where(lists)}: {reason}")
        choices = bounds.choices[len(lists)]
        if unknown := [key for key in node if key not in choices.index]:
            reason = f"{quoted(unknown[0])} is not a list of worker {self._worker(len(lists))}"
            raise StepFailed("split", f"{self._where(lists)}: {reason}")
        self._require_bound(beginning, [i for key, i in choices.index.items() if key not in node])
        share /= max(1, sum(isinstance(step, dict) for step in node.values()))
        for key, step in node.items():
            tasks = choices.lists[choices.index[key]]
            if isinstance(step, dict):
                self._split(bounds.extended(beginning, tasks), step, done, share)
                done += share
            else:
                self._require_earlier_twin((*lists, tasks), step)

    def _require_bound(self, beginning: Beginning, chosen: list[int]) -> None:
        rounded = self._bounds.of_next_two(beginning, chosen).min(axis=0).tolist()
        doubtful = [i for i, bound in zip(chosen, rounded, strict=True) if bound < UNITS]
        size = _LONG_SUMS_AT_ONCE // len(self._bounds.choices[len(beginning.lists) + 1].lists)
        for start in range(0, len(doubtful), size):
            if start:
                self._budget.poll()
            self._require_bound_in_full(beginning, doubtful[start : start + size])

    def _require_bound_in_full(self, beginning: Beginning, doubtful: list[int]) -> None:
        in_full = self._claim.in_full(beginning.lists, doubtful)
        row, column = divmod(int(in_full.argmin()), len(doubtful))
        if in_full[row, column] < self._claim.goal:
            one, other = self._bounds.choices[len(beginning.lists) :][:2]
            lists = (*beginning.lists, one.lists[doubtful[column]], other.lists[row])
            bound = in_full[row, column] / self._bounds.durations.scale
            raise StepFailed("bound", f"{self._where(lists)}: the bound is only {bound:.15g}")

    def _require_earlier_twin(self, lists: Lists, step: object) -> None:
        """Like workers swap lists, and the tasks are renamed as they appear."""
        places = [place - 1 for place in read_integers(step, "a rearrangement in the proof")]
        workers, names = self._bounds.workers, dict[int, int]()
        if self._case.placement is not None:
            fault = "a placement allows no rearrangement"
        elif sorted(places) != list(range(len(lists))):
            fault = f"the rearrangement is not one of 1 to {len(lists)}"
        elif any(workers[place] != own for place, own in zip(places, workers, strict=False)):
            fault = "the rearrangement swaps workers that differ"
        elif lists <= tuple(
            tuple(names.setdefault(task, len(names)) for task in lists[place]) for place in places
        ):
            fault = "the rearranged lists do not come earlier"
        else:
            return
        raise StepFailed("symmetry", f"{self._where(lists)}: {fault}")

    def _worker(self, depth: int) -> int:
        return self._bounds.sequence[depth] + 1

    def _where(self, lists: Lists) -> str:
        given = [
            f"worker {self._worker(depth)} has {[task + 1 for task in own]}"
            for depth, own in enumerate(lists[: len(self._case.workers)])
        ]
        return f"where {', '.join(given)}" if given else "at the root"
