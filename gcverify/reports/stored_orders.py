"""The orders that ship in the package, scored afresh beside the published ones."""

import json
import math
from dataclasses import dataclass
from importlib import resources
from typing import Any

import gcverify as gc
from gcverify.formats.json_text import require_format
from gcverify.reports.computing import Computer
from gcverify.reports.order_cases import Case

FILE_NAME = "orders.json"
KIND = "order-results"
VERSION = 1
TOLERANCE = 1e-8
"""Relative. The evaluator and the proofs each promise 1e-9."""


@dataclass(frozen=True, kw_only=True)
class ScoredCase:
    """The status and the bound are the search's. Every mean is computed on use."""

    order: gc.TaskOrder
    is_optimal: bool
    lower_bound: float
    bound_source: str
    bound_confirmed: bool
    best: gc.Delay
    cyclic: gc.Delay
    staircase: gc.Delay
    placed: gc.Delay
    """The better published order, with its lists given to the workers in the best way found."""
    no_repeats: float
    """Amiri and Gündüz's lower bound."""
    coded: float
    """The mean wait for n − r + 1 workers to finish all r tasks, as a gradient code needs."""

    @property
    def published(self) -> float:
        return min(self.cyclic.mean, self.staircase.mean)


def stored_records() -> dict[Case, dict[str, Any]]:
    document = json.loads((resources.files(__package__) / FILE_NAME).read_bytes())
    require_format(document, KIND, VERSION)
    return {Case(*(record[key] for key in Case._fields)): record for record in document["results"]}


def scored_cases(computer: Computer) -> dict[Case, ScoredCase]:
    computer.begin("scoring the stored orders")
    return {case: scored(case, record, computer) for case, record in stored_records().items()}


def scored(case: Case, record: dict[str, Any], computer: Computer) -> ScoredCase:
    model, n, load, target = case
    order, placed = (
        gc.TaskOrder([[task - 1 for task in row] for row in record[key]], tasks=n, target=target)
        for key in ("orders", "placed")
    )
    best = computer.delay(order, model)
    cyclic = computer.delay(gc.cyclic_order(n, load, target=target), model)
    assert cyclic.lower_bound is not None
    result = ScoredCase(
        order=order,
        is_optimal=record["status"] == "optimal",
        lower_bound=record["lower_bound"],
        bound_source=record["bound_source"],
        bound_confirmed=record["bound_confirmed"],
        best=best,
        cyclic=cyclic,
        staircase=computer.delay(gc.staircase_order(n, load, target=target), model),
        placed=computer.delay(placed, model),
        no_repeats=cyclic.lower_bound,
        coded=load * computer.delay(gc.circulant_code(n, load - 1), model).mean,
    )
    fastest = min(best.mean, result.published, result.placed.mean)
    meets_bound = math.isclose(best.mean, result.lower_bound, rel_tol=TOLERANCE)
    if (
        (order.workers, order.load <= load) != (n, True)
        or fastest < result.lower_bound * (1 - TOLERANCE)
        or (result.is_optimal and not meets_bound)
    ):
        raise RuntimeError(f"the stored order for {case} contradicts its record")
    return result
