"""The schemes that a plan compares."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from gcverify.atlas.best import best_code, missing_core_advice
from gcverify.codes import constructions
from gcverify.codes.code import GradientCode
from gcverify.core.budget import Budget
from gcverify.delay.distributions import Floats
from gcverify.orders.order import TaskOrder
from gcverify.planning.result import Kind, Route

_SLICES_OF_A_PART = 32
_MAX_MINORS_OF_A_RANDOM_CODE = 200_000


@dataclass(frozen=True)
class Candidate:
    """A scheme, and the name of its option by each route that it can take."""

    names: dict[Route, str]
    kind: Kind
    load: int
    scheme: GradientCode | TaskOrder
    shares: tuple[Fraction, ...] | None = None


def order_candidate(family: str, order: TaskOrder) -> Candidate:
    return Candidate({"master": f"{family}-order-r{order.load}"}, "task-order", order.load, order)


def code_candidate(family: str, code: GradientCode) -> Candidate:
    name = f"{family}-r{code.load}"
    return Candidate({"master": name, "reduce": f"{name}-reduce"}, "gradient-code", code.load, code)


def uncoded_candidates(speeds: Floats, load: int, target: int) -> Iterator[Candidate]:
    n = len(speeds)
    lists, equal = [[worker] for worker in range(n)], (Fraction(1),) * n
    yield Candidate({"allreduce": "uncoded-equal"}, "uncoded", 1, TaskOrder(lists), equal)
    known = {equal}
    for name, slices in (("uncoded-whole-parts", 1), ("uncoded-proportional", _SLICES_OF_A_PART)):
        counts = _dealt_by_speed(speeds, n * slices, load * slices)
        shares = tuple(Fraction(count, slices) for count in counts)
        if shares not in known:
            known.add(shares)
            tasks, common = itertools.count(), math.gcd(slices, *counts)
            order = TaskOrder([[next(tasks) for _ in range(count // common)] for count in counts])
            yield Candidate({"allreduce": name}, "uncoded", math.ceil(max(shares)), order, shares)
    counts = _dealt_by_speed(speeds, target, load)
    if target < n and max(counts) > 1:
        tasks = itertools.count()
        order = TaskOrder([[next(tasks) for _ in range(c)] for c in counts], tasks=n, target=target)
        shares = tuple(map(Fraction, counts))
        yield Candidate({"allreduce": "uncoded-fastest"}, "uncoded", max(counts), order, shares)
    names: dict[Route, str] = {"master": "uncoded-master"}
    if target < n:
        names["reduce"] = "uncoded-reduce"
    yield Candidate(names, "uncoded", 1, TaskOrder(lists, target=target), equal)


def _dealt_by_speed(speeds: Floats, pieces: int, most: int) -> list[int]:
    """Each piece goes to the worker with room that would finish it first."""
    counts = [0] * len(speeds)
    finishes = sorted((1 / speed, worker) for worker, speed in enumerate(speeds.tolist()))
    for _ in range(pieces):
        _, worker = heapq.heappop(finishes)
        counts[worker] += 1
        if counts[worker] < most:
            heapq.heappush(finishes, ((counts[worker] + 1) / float(speeds[worker]), worker))
    return counts


def code_builders(
    n: int, load: int, packing: bool, seed: int, budget: Budget
) -> dict[str, Callable[[], GradientCode]]:
    """By family. A builder raises `InputError` if its code is past a limit."""
    s = load - 1
    builders: dict[str, Callable[[], GradientCode]] = {}
    if n % load == 0:
        builders["fractional"] = lambda: constructions.fractional_code(n, s)
    builders["best-seed"] = lambda: best_code(n, s, time_limit=budget.remaining)
    if not packing and not missing_core_advice(n, s, True) and is_complex(best_code(n, s)):
        builders["best-real-seed"] = lambda: best_code(n, s, real=True)
    builders["cyclic-mds"] = lambda: constructions.cyclic_mds_code(
        n, s, real=(n + s) % 2 == 1, time_limit=budget.remaining
    )
    builders["reed-solomon"] = lambda: constructions.reed_solomon_code(
        n, s, time_limit=budget.remaining
    )
    if math.comb(n + 1, load) <= _MAX_MINORS_OF_A_RANDOM_CODE:
        builders["cyclic-code"] = lambda: constructions.cyclic_code(
            n, s, seed=seed, time_limit=budget.remaining
        )
    return builders


def is_complex(code: GradientCode) -> bool:
    return code.field_order > 2 and bool(np.iscomplexobj(code.to_numpy()))
