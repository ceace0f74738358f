"""Certificates of every kind, as files: respelled, malformed, or asking for too much."""

import json
import random
import re
from fractions import Fraction

import pytest

import gcverify as gc
from gcverify.certificates.orders import bounds as order_bounds, replay
from gcverify.certificates.orders.bounds import Bounds, Claim
from gcverify.certificates.orders.statement import Case, Worker, spelled_statement
from gcverify.core.budget import Budget
from tests.conftest import ROOT

CODE, SEED, ORDER = (
    f"{kind}-certificate-1" for kind in ("gradient-code", "seed-bound", "task-order")
)
SAMPLES = [CODE, "gradient-code-certificate-2", SEED, ORDER]


def stored(name):
    return json.loads((ROOT / "tests" / "stored" / f"{name}.json").read_text())


@pytest.fixture
def verify(tmp_path):
    def run(document):
        (tmp_path / "proof.json").write_text(json.dumps(document))
        return gc.verify_certificate(tmp_path / "proof.json")

    return run


def respelled(value, spell):
    if isinstance(value, dict):
        return {key: respelled(item, spell) for key, item in value.items()}
    if isinstance(value, list):
        return [respelled(item, spell) for item in value]
    is_whole = type(value) is int or (isinstance(value, str) and re.fullmatch("[0-9]+", value))
    return spell(value) if is_whole else value


@pytest.mark.parametrize("spell", [float, str, int])
@pytest.mark.parametrize("name", SAMPLES)
def test_whole_numbers_may_be_floats_or_text(name, spell, verify):
    clean, result = verify(stored(name)), verify(respelled(stored(name), spell))
    assert (result.verdict, result) == ("holds", clean)
    assert json.dumps(result.statement) == json.dumps(stored(name)["statement"])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_statement_of_the_wrong_shape_is_bad_input_and_not_refuted(name, verify):
    may_be_null = ("stragglers", "expected_replies", "minimal_sets", "placement")
    for key in stored(name)["statement"]:
        wrong = ["n/a", float("nan"), 2.5, {}, [None], 1 if key == "optimal" else True]
        for value in wrong if key in may_be_null else [*wrong, None]:
            document = stored(name)
            document["statement"][key] = value
            with pytest.raises(gc.InputError, match=key.removesuffix("s")):
                verify(document)


def test_a_false_null_in_a_statement_is_refuted(verify):
    for key in ("stragglers", "expected_replies", "minimal_sets"):
        document = stored(CODE)
        document["statement"][key] = None
        assert verify(document).failed_step == key


def test_a_bound_just_above_a_whole_number_is_not_read_as_that_number(verify):
    document = stored(SEED)
    document["statement"]["lower_bound"] = "2.0"
    assert verify(document).lower_bound == 2
    document["statement"]["lower_bound"] = "2.00000000000000000001"
    with pytest.raises(gc.InputError, match="expected a fraction"):
        verify(document)


def test_a_relabelling_that_is_no_word_is_bad_input(verify):
    document = stored(SEED)
    document["supports"][0]["next"][0][1] = 12345
    with pytest.raises(gc.InputError, match="support 1, next: expected a word"):
        verify(document)


def test_a_refutation_cannot_open_cases_without_end(verify):
    document = stored(SEED) | {"supports": [{"columns": [], "refutation": [1] * 2000}]}
    with pytest.raises(gc.InputError, match="step 1000: at most 1,000 cases"):
        verify(document)


@pytest.mark.parametrize("shift", [0, 1])
def test_workers_that_are_all_idle_are_bad_input(shift, verify):
    case = Case((Worker(Fraction(shift), Fraction(1), 0),), 1, 1, None)
    with pytest.raises(gc.InputError, match="every load is 0"):
        verify(stored(ORDER) | {"statement": spelled_statement(case, Fraction(1), ((),))})


def test_long_rates_do_not_make_long_sums(verify):
    """Exact durations would have 700,000 bits here, and their sums would take tens of gigabytes."""
    rng, order = random.Random(0), (tuple(range(6)),) * 3
    rates = [Fraction(rng.getrandbits(600), rng.getrandbits(600)) for _ in order]
    case = Case(tuple(Worker(Fraction(0), rate, 6) for rate in rates), 6, 6, None)
    bounds = Bounds(case, range(3), Budget())
    assert bounds.durations.scale.bit_length() < 200
    statement = spelled_statement(case, bounds.mean(order)[0], order)
    forged = stored(ORDER) | {"statement": statement, "sequence": [1, 2, 3], "proof": {}}
    assert verify(forged).failed_step == "bound"


def test_no_list_is_skipped_when_long_sums_are_done_in_batches(verify, monkeypatch):
    """Every list of a worker ties here, so each is added up in full."""
    monkeypatch.setattr(replay, "_LONG_SUMS_AT_ONCE", 4 * 6)
    batches, in_full = [], replay.Claim.in_full
    monkeypatch.setattr(
        replay.Claim, "in_full", lambda *given: batches.append(given[-1]) or in_full(*given)
    )
    case = Case((Worker(Fraction(0), Fraction(1), 3),) * 2, 3, 3, None)
    order = (0, 1, 2), (2, 1, 0)
    statement = spelled_statement(case, Bounds(case, [0, 1], Budget()).mean(order)[0], order)
    result = verify(stored(ORDER) | {"statement": statement, "sequence": [1, 2], "proof": {}})
    assert (result.verdict, batches) == ("holds", [[0, 1, 2, 3], [4, 5]])


def test_a_long_sum_is_the_same_in_pieces_and_stops_between_them(monkeypatch):
    case, budget = Case((Worker(Fraction(0), Fraction(1), 2),) * 4, 4, 4, None), Budget()
    claim, lists = Claim(Bounds(case, range(4), budget), Fraction(9)), ((0, 1), (2, 3))
    at_once = claim.in_full(lists, range(12)).tolist()
    monkeypatch.setattr(order_bounds, "_ADDITIONS_BETWEEN_POLLS", 3 * 16 * 9)
    assert claim.in_full(lists, range(12)).tolist() == at_once
    budget.end_in(0)
    with pytest.raises(gc.Undecided):
        claim.in_full(lists, range(12))
