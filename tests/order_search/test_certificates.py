"""Certificates of task orders: their bounds against brute force, and the command."""

import itertools
import json
import random
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from scipy import stats

import gcverify as gc
from gcverify.atlas.records import atlas_record
from gcverify.certificates.orders import splitting
from gcverify.certificates.orders.bounds import Bounds, Claim
from gcverify.certificates.orders.checking import check_order_bound
from gcverify.certificates.orders.writing import certifiable_case, certificate_text
from gcverify.core.budget import Budget
from gcverify.reports.order_cases import certified_cases
from gcverify.reports.stored_orders import stored_file
from tests.conftest import ROOT
from tests.order_search.brute_force import exponential_mean, random_case

SEARCH = ("search", "order")
SLOW_CASES = [("exp(1)", 6, 3, target) for target in (4, 5)]  # The benchmark has these.
RATES = [[1], [1, 3], [1, 1 + Fraction(1, 10**20)], [1, Fraction(1, 10**13)], [2, Fraction(7, 3)]]


def certificate_of(arguments, model, start):
    case = certifiable_case(**arguments, model=model)
    return json.loads(certificate_text(case, start.orders, Budget())[2])


def exponentials(rates):
    return "; ".join(f"exp({rate})" for rate in rates)


@pytest.mark.parametrize("seed", range(40))
def test_from_the_worst_order_it_certifies_the_exact_optimum(seed):
    generator = random.Random(seed)
    arguments, orders = random_case(generator, 300)
    rates = [Fraction(generator.choice(RATES[seed % 5])) for _ in arguments["load"]]
    means = {order: exponential_mean(order, rates) for order in orders}
    document = certificate_of(arguments, exponentials(rates), max(means, key=means.get))
    proved = check_order_bound(document, Budget())
    assert proved.lower_bound == min(means.values())
    assert dict(proved.facts)["met by"].endswith("exactly")
    assert ("placement" in dict(proved.facts)["among"]) == (arguments["placement"] is not None)


@pytest.mark.parametrize("seed", range(6))
def test_shifted_times_agree_with_the_evaluator(seed):
    generator = random.Random(seed)
    arguments, orders = random_case(generator, 24)
    pool = ["shifted-exp(1, 2)", "shifted-exp(0.3, 0.5)", "exp(1)"]
    model = [pool[0], *(generator.choice(pool) for _ in arguments["load"][1:])]
    least = min(gc.evaluate_delay(order, model).mean for order in orders)
    proved = check_order_bound(certificate_of(arguments, model, orders[0]), Budget())
    assert float(proved.lower_bound) == pytest.approx(least, rel=1e-11)


@pytest.mark.parametrize("limit", ["durations._BITS_OF_AN_EXACT_SCALE", "splitting._LONGEST_EXACT"])
def test_past_a_limit_of_digits_the_bound_is_just_below_the_optimum(limit, monkeypatch):
    monkeypatch.setattr(f"gcverify.certificates.orders.{limit}", 0)
    rates = [Fraction(text) for text in ("1.2345", "2.7183", "0.5772")]
    arguments = {"workers": 3, "load": 2}
    document = certificate_of(arguments, exponentials(rates), gc.cyclic_order(3, 2))
    proved = check_order_bound(document, Budget())
    best = gc.TaskOrder([[task - 1 for task in own] for own in document["statement"]["order"]])
    assert 0 < 1 - proved.lower_bound / exponential_mean(best, rates) < 1e-13
    assert dict(proved.facts)["met by"].endswith("tolerance of 1e-12")


def test_the_bound_covers_short_lists_and_lists_with_a_task_twice():
    rates, lists = [Fraction(1), Fraction(3)], [[], [0], [1], [2]]
    lists += itertools.product(range(3), repeat=2)
    pairs = [pair for pair in itertools.product(lists, repeat=2) if len({*pair[0], *pair[1]}) > 1]
    orders = [gc.TaskOrder(pair, tasks=3, target=2) for pair in pairs]
    arguments = {"workers": 2, "load": 2, "tasks": 3, "target": 2}
    document = certificate_of(arguments, exponentials(rates), gc.cyclic_order(2, 2))
    least = min(exponential_mean(order, rates) for order in orders)
    assert check_order_bound(document, Budget()).lower_bound == least


@pytest.mark.parametrize("target", [2, 3, 4])
def test_each_bound_is_the_mean_if_the_remaining_workers_had_tasks_of_their_own(target):
    case = certifiable_case(4, [3, 1, 2, 2], "exp(1); exp(2); exp(1/3); exp(5)", target=target)
    bounds = Bounds(case, range(4), Budget())
    table = Claim(bounds, Fraction(100)).in_full(((2, 0, 1),), range(4))
    rates = [own.rate for own in case.workers]
    for (column, one), (row, other) in itertools.product(
        *(enumerate(own.lists) for own in bounds.choices[1:3])
    ):
        order = gc.TaskOrder([(2, 0, 1), one, other, (4, 5)], target=target)
        assert Fraction(table[row, column], bounds.durations.scale) == exponential_mean(
            order, rates
        )


@pytest.mark.parametrize(
    "stored", [case for case in certified_cases() if case not in SLOW_CASES], ids=str
)
def test_the_stored_orders_that_the_report_calls_certified_are(stored):
    record = atlas_record(stored_file(stored))
    arguments = {"workers": stored.workers, "load": stored.load, "target": stored.target}
    proved = check_order_bound(certificate_of(arguments, stored.model, record.scheme), Budget())
    assert proved.statement["order"] == [[t + 1 for t in own] for own in record.scheme.orders]
    assert proved.lower_bound == (
        record.score.exact or pytest.approx(record.bound.lower_bound, 1e-9)
    )


def test_verifying_loads_neither_a_search_nor_the_delay_package():
    sample = ROOT / "tests" / "stored" / "task-order-certificate-1.json"
    program = (
        f"import sys, gcverify; print(gcverify.verify_certificate({str(sample)!r}).verdict, "
        "[name for name in sys.modules if name.startswith(('gcverify.search', 'gcverify.delay', "
        "'gcverify.certificates.orders.splitting', 'numba', 'ortools', 'scipy'))])"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "holds []\n", run.stderr


def test_the_command_writes_a_certificate_and_an_order_with_its_record(cli):
    files = ("--certificate", "proof.json", "-o", "best.json")
    found = cli(*SEARCH, "-n", 4, "-r", 3, "--model", "exp(1)", *files, "--json")
    assert found["certificate"] == {"written": True, "reason": None}
    verified = cli("verify", "proof.json", "--json")
    assert verified["verdict"] == "holds"
    assert verified["lower_bound"] == 0.95
    assert verified["exact"] == found["certified_bound"] == found["exact"] == "19/20"
    assert verified["statement"]["order"] == found["orders"]
    record = json.loads(Path("best.json").read_text())["search"]
    keys = "objective exact lower_bound certified_bound status optimal_for bound_source"
    assert all(record[key] == found[key] for key in keys.split())
    assert record["model"] == "exp(1)"
    assert not gc.read_order("best.json").reading.skipped


def test_a_placement_is_part_of_what_is_certified(cli):
    gc.write_order(gc.cyclic_order(4, 3), "data.json")
    found = cli(
        *SEARCH, "--placement", "data.json", "--model", "exp(1)", "--certificate", "p", "--json"
    )
    assert (found["optimal_for"], found["certified_bound"]) == ("placement", found["exact"])
    assert Fraction(found["exact"]) > Fraction(19, 20)
    assert "only the orders that keep to the placement" in cli("verify", "p").stdout


def test_a_search_that_stopped_short_is_finished(tmp_path):
    early = gc.search_order(4, 3, "exp(1)", work=0)
    assert (early.status, len(early.warnings)) == ("best-found", 1)
    assert early.exact > Fraction(19, 20)
    best = gc.certify_order(early, tmp_path / "proof.json")
    assert (best.status, best.engine, best.warnings) == ("optimal", "branch-and-bound", ())
    assert best.exact == best.certified_bound == Fraction(19, 20)
    assert gc.evaluate_delay(best.order, "exp(1)").exact == best.exact


@pytest.mark.parametrize(("stop", "status"), [(KeyboardInterrupt, 130), (gc.Undecided("late"), 3)])
def test_a_stop_keeps_the_order_and_writes_no_certificate(cli, monkeypatch, stop, status):
    def stopped(*_):
        raise stop

    monkeypatch.setattr(splitting._Splitter, "proof", stopped)
    files = ("--certificate", "proof.json", "-o", "best.json")
    found = cli(*SEARCH, "-n", 3, "-r", 2, "--model", "exp(1)", *files, "--json", status=status)
    assert (found["certificate"]["written"], found["certified_bound"]) == (False, None)
    assert [path.name for path in Path().iterdir()] == ["best.json"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-n 6 -r 4", "14 times too large for a certificate"),
        ("-n 6 -r 6", "allows 16,384 states"),
        ("-n 256 -r 8", "allows 16 workers, and this case has 256"),
        ("-n 4 -r 3 --tasks 11", "allows 10 tasks"),
        ("-n 2 -r 5 --tasks 10", "720 possible lists"),
        ("-n 2 -r 2 --model pareto(1,2)", "needs a model of exp(rate)"),
        ("-n 2 -r 2 --model trace.csv", "needs a model of exp(rate)"),
        ("-n 2 -r 2 --independent-tasks", "keep one pace"),
        ("-n 2 -r 2 --racks 1,2", "cannot keep to racks"),
        ("-n 2 -r 2 --send exp(1)", "deliver at once"),
    ],
)
def test_a_case_that_cannot_be_certified_is_refused_before_the_search(
    cli, monkeypatch, arguments, message
):
    monkeypatch.delattr("gcverify.search.orders.search._Job")
    Path("trace.csv").write_text("1,2\n2,1\n")
    files = ("--certificate", "proof.json", "-o", "best.json")
    result = cli(*SEARCH, "--model", "exp(1)", *files, *arguments.split(), status=2)
    assert message in " ".join(result.stderr.split())
    assert [path.name for path in Path().iterdir()] == ["trace.csv"]


def test_the_python_call_refuses_what_it_cannot_certify(tmp_path):
    with pytest.raises(gc.InputError, match="a result of search_order"):
        gc.certify_order(gc.cyclic_order(3, 2), tmp_path / "proof.json")
    with pytest.raises(gc.InputError, match="model was text"):
        gc.certify_order(gc.search_order(2, 1, stats.gamma(2), work=0), tmp_path / "proof.json")
    sent = gc.search_order(2, 1, "exp(1)", send=gc.Trace([[1, 2]]), work=0)
    with pytest.raises(gc.InputError, match="deliver at once"):
        gc.certify_order(sent, tmp_path / "proof.json")
