"""Results as JSON objects. Workers count from 1 here, and exact values are strings."""

import math
from collections.abc import Iterable
from fractions import Fraction

from flint import fmpq

from gcverify.algebra.number import Cyclotomic
from gcverify.codes.checking import CheckResult
from gcverify.codes.decoding import Decoding, Numbers
from gcverify.delay.result import Delay
from gcverify.orders.checking import OrderCheckResult


def from_one(indices: Iterable[int]) -> list[int]:
    return [index + 1 for index in indices]


def check_document(result: CheckResult) -> dict[str, object]:
    counterexample = result.counterexample
    sets, replies = result.minimal_sets, result.expected_replies
    return {
        "kind": "check-result",
        "version": 1,
        "verdict": result.verdict,
        "arithmetic": result.arithmetic,
        "workers": result.workers,
        "parts": result.parts,
        "load": result.load,
        "claimed_stragglers": result.claimed_stragglers,
        "stragglers": result.stragglers,
        "stragglers_at_least": result.stragglers_at_least,
        "stragglers_at_most": result.stragglers_at_most,
        "optimal": result.optimal,
        "profile": _counts(result.profile),
        "expected_replies": exact_text(replies),
        "minimal_set_count": result.minimal_set_count,
        "minimal_set_sizes": _counts(result.minimal_set_sizes),
        "minimal_sets": None if sets is None else [from_one(workers) for workers in sets],
        "counterexample": counterexample
        and {
            "stragglers": from_one(counterexample.stragglers),
            "witness": _texts(counterexample.witness),
        },
        "engine": result.engine,
        "reason": result.reason,
        "margin": result.margin and vars(result.margin),
        "sample": result.sample and vars(result.sample),
    }


def decoding_document(result: Decoding) -> dict[str, object]:
    return {
        "kind": "decode-result",
        "version": 1,
        "verdict": result.verdict,
        "arithmetic": result.arithmetic,
        "replied": from_one(result.replied),
        "coefficients": _texts(result.coefficients),
        "witness": _texts(result.witness),
        "reason": result.reason,
        "margin": result.margin and vars(result.margin),
        "residual": result.residual,
        "approximation": (closest := result.approximation)
        and {"coefficients": _texts(closest.coefficients), "error": closest.error},
    }


def order_check_document(result: OrderCheckResult) -> dict[str, object]:
    order = result.order
    counterexample = {
        "stragglers": from_one(result.fatal_stragglers),
        "witness": None,
        "lost_tasks": from_one(result.lost_tasks),
    }
    return {
        "kind": "order-check-result",
        "version": 1,
        "verdict": result.verdict,
        "arithmetic": "exact",
        "workers": order.workers,
        "tasks": order.tasks,
        "target": order.target,
        "load": order.load,
        "loads": list(result.loads),
        "coverage": list(result.coverage),
        "claimed_stragglers": result.claimed_stragglers,
        "stragglers": result.stragglers,
        "stragglers_at_least": result.stragglers_at_least,
        "stragglers_at_most": result.stragglers_at_most,
        "counterexample": counterexample if result.verdict == "refuted" else None,
        "reason": result.reason,
    }


def delay_document(result: Delay) -> dict[str, object]:
    """JSON has no infinity, so that is null."""
    document = {
        key: None if value == math.inf else value
        for key, value in vars(result).items()
        if key != "curve"
    }
    return {**document, "exact": exact_text(result.exact), "warnings": list(result.warnings)}


def exact_text(value: Fraction | None) -> str | None:
    """Python's own `str` refuses integers of over 4,300 digits."""
    return None if value is None else str(fmpq(value.numerator, value.denominator))


def _counts(counts: tuple[int, ...] | None) -> list[int] | None:
    return None if counts is None else list(counts)


def _texts(numbers: Numbers | None) -> list[object] | None:
    return None if numbers is None else list(map(_written_number, numbers))


def _written_number(number: Cyclotomic | complex) -> object:
    """Exact numbers are text, and a complex float is its real and its imaginary part."""
    if isinstance(number, Cyclotomic):
        return str(number)
    return [number.real, number.imag] if isinstance(number, complex) else number
