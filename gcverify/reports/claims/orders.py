"""Amiri and Gündüz's statements about task orders."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, product

from gcverify.orders.order import cyclic_order, staircase_order
from gcverify.reports.claims.claim import Claim, case_name, not_checkable, on_range
from gcverify.reports.complete import unsampled_delay
from gcverify.reports.order_cases import MODELS, SWEPT_WORKERS, Case, load_sweep
from gcverify.reports.pages import percent, span
from gcverify.reports.stored_orders import TOLERANCE, ScoredCase

Lists = Sequence[Sequence[int]]
_THEOREM_SIZES = range(2, 5)
_CYCLIC_SIZES = range(2, 17)
_ENUMERATED_WORKERS = 3
_UNSAMPLED = "means computed without sampling"
_SWEPT = f"n = k = {SWEPT_WORKERS}, [equal and skewed workers](orders.md)"
_LOST = "The text that we have lacks this part."


def order_claims(cases: Mapping[Case, ScoredCase]) -> Iterator[Claim]:
    yield _distinct_entries()
    yield from _theorem_1()
    yield _cyclic_places()
    yield _closed_form(cases)
    yield from _comparisons(cases)
    yield from _tightness(cases)
    yield not_checkable("Examples 1, 2", "Worked task orders.", "Their matrices are missing.")
    yield not_checkable("Sections V, VI", "The bound's proof, and the figures.", _LOST)


def _theorem_terms(lists: Lists, target: int) -> Iterator[tuple[int, list[int | None]]]:
    """Each coefficient of Theorem 1, with every worker's first place that meets its set."""
    spare = len(lists) - target
    for size in range(spare + 1, len(lists) + 1):
        coefficient = (-1) ** (size - spare - 1) * math.comb(size - 1, spare)
        for tasks in combinations(range(len(lists)), size):
            places = ([j for j, task in enumerate(row, 1) if task in tasks] for row in lists)
            yield coefficient, [min(each, default=None) for each in places]


def _distinct_entries() -> Claim:
    def mean(lists: Lists) -> Fraction:
        total = Fraction(0)
        for coefficient, places in _theorem_terms(lists, n):
            rate = sum(Fraction(1, place) for place in places if place)
            total += Fraction(coefficient, rate)
        return total

    n, outcomes = _ENUMERATED_WORKERS, {}
    for load in range(2, n + 1):
        means = {
            lists: mean(lists)
            for lists in combinations_with_replacement(product(range(n), repeat=load), n)
            if len(set().union(*lists)) == n
        }
        least = min(means.values())
        optima = (lists for lists, value in means.items() if value == least)
        outcomes[case_name(r=load)] = all(len(set(row)) == load for each in optima for row in each)
    statement = "An optimal order gives no worker the same task twice."
    scope = f"n = k = {n}, r = 2..{n}, `exp(1)`"
    return on_range("Section II", statement, outcomes, "every order scored exactly", scope)


def _theorem_1() -> Iterator[Claim]:
    generator = random.Random(1)
    general, complete = {}, {}
    for n in _THEOREM_SIZES:
        for load in range(1, n + 1):
            drawn = [[int(generator.random() * n) for _ in range(load)] for _ in range(n)]
            orders: dict[str, Lists] = {
                "cyclic": cyclic_order(n, load).orders,
                "staircase": staircase_order(n, load).orders,
                "random": drawn,
            }
            for (name, lists), target in product(orders.items(), range(1, n + 1)):
                case = case_name(order=name, n=n, r=load, k=target)
                general[case] = _chance_by_theorem(lists, target) == _chance_by_cases(lists, target)
                if target == n:
                    complete[case] = general[case]
    method = "exact sum over what each worker may have finished"
    scope = (
        f"cyclic, staircase and random orders, n = {span(_THEOREM_SIZES)}, every r, "
        "unequal workers, one t"
    )
    statement = (
        "P(T > t) sums, over sets of m > n − k tasks, (−1)^(m−n+k−1)·C(m − 1, n − k) times the "
        "chance that none of the set is done."
    )
    yield on_range("Theorem 1", statement, general, method, f"{scope}, every k")
    statement = "With k = n this is plain inclusion and exclusion."
    yield on_range("Remark 2", statement, complete, method, scope)


def _not_reached(worker: int, place: int) -> Fraction:
    """P(place·T > 1) when P(T > t) = 1/(1 + (worker + 1)·t), which keeps every chance rational."""
    return Fraction(place, place + worker + 1)


def _chance_by_theorem(lists: Lists, target: int) -> Fraction | int:
    return sum(
        coefficient * math.prod(_not_reached(i, place) for i, place in enumerate(places) if place)
        for coefficient, places in _theorem_terms(lists, target)
    )


def _chance_by_cases(lists: Lists, target: int) -> Fraction | int:
    def finished(worker: int, count: int) -> Fraction:
        at_most = 1 if count == len(lists[worker]) else _not_reached(worker, count + 1)
        return at_most - _not_reached(worker, count)

    return sum(
        math.prod(finished(worker, count) for worker, count in enumerate(counts))
        for counts in product(*(range(len(row) + 1) for row in lists))
        if len({task for row, c in zip(lists, counts, strict=True) for task in row[:c]}) < target
    )


def _cyclic_places() -> Claim:
    outcomes = {
        case_name(n=n, r=load): all(
            len(set(place)) == n for place in zip(*cyclic_order(n, load).orders, strict=True)
        )
        for n in _CYCLIC_SIZES
        for load in range(1, n + 1)
    }
    statement = "In the cyclic order, no two workers have a task at the same place."
    scope = f"n = {span(_CYCLIC_SIZES)}, every r"
    return on_range("Section IV-A", statement, outcomes, "inspection", scope)


def _closed_form(cases: Mapping[Case, ScoredCase]) -> Claim:
    outcomes = {}
    for case in load_sweep(MODELS["skewed"]):
        each = cases[case]
        for build, delay in ((cyclic_order, each.cyclic), (staircase_order, each.staircase)):
            order = build(case.workers, case.load)
            integral = unsampled_delay(order, case.model, method="quadrature")
            if delay.method == "closed-form":
                name = case_name(order=f"`{build.__name__}`", r=case.load)
                outcomes[name] = math.isclose(delay.mean, integral.mean, rel_tol=TOLERANCE)
    return on_range(
        "Corollary 1, Section IV-B",
        "For shifted exponential times, Theorem 1 gives both orders' means in closed form.",
        outcomes,
        f"our own closed form against numerical integration, to {TOLERANCE:g} relative",
        f"n = k = {SWEPT_WORKERS}, every r, [skewed workers](orders.md)",
    )


def _comparisons(cases: Mapping[Case, ScoredCase]) -> Iterator[Claim]:
    bounded = {
        case_name(model=f"`{case.model}`", n=case.workers, r=case.load, k=case.target): (
            each.no_repeats <= each.best.mean * (1 + TOLERANCE)
        )
        for case, each in cases.items()
        if each.is_optimal
    }
    statement = "No order beats the mean of the k-th earliest result, repeats counted."
    scope = "the [proved optima](orders.md#proved-optima)"
    yield on_range("Section V", statement, bounded, _UNSAMPLED, scope)
    beats_coded, beats_uncoded, sends_more = {}, {}, {}
    for name, model in MODELS.items():
        uncoded, *others = load_sweep(model)
        for case in others:
            each, key = cases[case], case_name(workers=name, r=case.load)
            both = each.cyclic, each.staircase
            beats_coded[key] = all(d.mean < each.coded * (1 - TOLERANCE) for d in both)
            beats_uncoded[key] = all(
                d.mean < cases[uncoded].cyclic.mean * (1 - TOLERANCE) for d in both
            )
            sends_more[key] = all((d.messages or 0) > case.workers * (1 + TOLERANCE) for d in both)
    for statement, outcomes in (
        ("Both orders beat coding, *read as: a gradient code that waits for n − s*.", beats_coded),
        ("Both orders beat uncoded work, *read as: one task a worker*.", beats_uncoded),
        ("They pay with more messages, *read as: more than one a worker*.", sends_more),
    ):
        scope = f"r = 2..{SWEPT_WORKERS}, {_SWEPT}"
        yield on_range("Abstract", statement, outcomes, _UNSAMPLED, scope)


def _tightness(cases: Mapping[Case, ScoredCase]) -> Iterator[Claim]:
    gaps = {
        name: [cases[case].published / cases[case].no_repeats - 1 for case in load_sweep(model)]
        for name, model in MODELS.items()
    }
    lost = f"{_LOST} In our settings, the better published order is above the bound by"
    ends = "; ".join(
        f"{percent(gap[0])} at r = 1 and {percent(gap[-1])} at r = n for {name} workers"
        for name, gap in gaps.items()
    )
    statement = "The lower bound is tight at low and high loads."
    yield not_checkable("Section I", statement, f"{lost} {ends}.", _UNSAMPLED, _SWEPT)
    widest = " and ".join(f"{percent(max(gap))} for {name} workers" for name, gap in gaps.items())
    statement = "The gap between the bounds is small for skewed workers."
    yield not_checkable("Abstract", statement, f"{lost} up to {widest}.", _UNSAMPLED, _SWEPT)
