"""Results as JSON objects. Workers count from 1 here, and exact values are strings."""

from collections.abc import Iterable

from gcverify.algebra.number import Cyclotomic
from gcverify.codes.checking import CheckResult
from gcverify.codes.decoding import Decoding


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
        "expected_replies": None if replies is None else str(replies),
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
    }


def decoding_document(result: Decoding) -> dict[str, object]:
    return {
        "kind": "decode-result",
        "version": 1,
        "verdict": result.verdict,
        "arithmetic": "exact",
        "replied": from_one(result.replied),
        "coefficients": _texts(result.coefficients),
        "witness": _texts(result.witness),
        "reason": result.reason,
    }


def _counts(counts: tuple[int, ...] | None) -> list[int] | None:
    return None if counts is None else list(counts)


def _texts(numbers: tuple[Cyclotomic, ...] | None) -> list[str] | None:
    return None if numbers is None else [str(number) for number in numbers]
