"""`check_order_bound`: reads a certificate of a task order, replays it, and says what it proves."""

from decimal import ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from itertools import groupby
from typing import Any

from gcverify.certificates.evidence import ProvedBound, StepFailed, read_fields, read_integers
from gcverify.certificates.orders import KIND, VERSION
from gcverify.certificates.orders.statement import Case, Lists, read_statement, spelled_statement
from gcverify.core.budget import Budget
from gcverify.formats.json_text import require_format


def check_order_bound(document: dict[str, Any], budget: Budget) -> ProvedBound:
    from gcverify.certificates.orders.bounds import Bounds  # These load NumPy.
    from gcverify.certificates.orders.replay import Replay, check_order

    require_format(document, KIND, VERSION)
    keys = ("kind", "version", "statement", "sequence", "proof")
    _, _, statement, sequence, proof = read_fields(document, keys, "the certificate")
    case, claim, order = read_statement(statement)
    sequence = [worker - 1 for worker in read_integers(sequence, '"sequence"')]
    if sorted(sequence) != list(range(len(case.workers))):
        raise StepFailed("sequence", "the sequence must name each worker once")
    budget.stage = "computing the durations of states"
    bounds = Bounds(case, sequence, budget)
    is_met_exactly = check_order(case, bounds, claim, order)
    budget.stage = "replaying the proof"
    replay = Replay(case, bounds, claim, budget)
    replay.run(proof)
    how = "exactly" if is_met_exactly else "to a relative tolerance of 1e-12"
    facts = [
        ("lower bound", f"no order has a mean completion time below {_number(claim)}"),
        ("among", _scope(case)),
        ("round", f"ends with {case.target} of {case.tasks} tasks; each worker keeps one pace"),
        ("model", _model(case)),
        ("met by", f"{_spelled(order)}, {how}"),
        ("cases split", f"{replay.splits:,}"),
    ]
    if bounds.durations.slack:
        facts.append(("durations", "enclosed between fractions, by ball arithmetic"))
    return ProvedBound(claim, spelled_statement(case, claim, order), tuple(facts))


def _number(claim: Fraction) -> str:
    """Rounded down, so that it stays a bound."""
    is_short = max(claim.as_integer_ratio()) < 10**12
    return f"{claim} ({_decimal(claim, 7):g})" if is_short else f"{_decimal(claim, 15):g}"


def _parameter(value: Fraction) -> str:
    return f"{_decimal(value, 20):g}" if _decimal(value, 20) == value else str(value)


def _decimal(value: Fraction, digits: int) -> Decimal:
    return Context(digits, ROUND_FLOOR).divide(value.numerator, value.denominator)


def _scope(case: Case) -> str:
    loads = [str(own.load) for own in case.workers]
    if case.placement is not None:
        return f"only the orders that keep to the placement {_spelled(case.placement)}"
    sizes = loads[0] if len(set(loads)) == 1 else ", ".join(loads)
    return f"all orders with n = {len(loads)} and loads of at most {sizes}"


def _model(case: Case) -> str:
    times = (
        f"shifted-exp({_parameter(own.shift)}, {_parameter(own.rate)})"
        if own.shift
        else f"exp({_parameter(own.rate)})"
        for own in case.workers
    )
    counted = ((len(list(alike)), time) for time, alike in groupby(times))
    return "; ".join(f"{count}*{time}" if count > 1 else time for count, time in counted)


def _spelled(lists: Lists) -> str:
    return ", ".join(str([task + 1 for task in own]) for own in lists)
