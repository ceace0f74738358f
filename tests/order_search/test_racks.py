"""`search order` with racks, against all the orders of small cases."""

import random

import numpy as np
import pytest

import gcverify as gc
from gcverify.codes.racks import valid_racks
from gcverify.search.orders.problem import valid_problem
from gcverify.search.orders.rack_starts import rack_safe_beginning
from gcverify.search.orders.starts import filled
from tests.order_search.brute_force import mean_over, random_case


def survives(lists, target, racks):
    left = (
        {task for own, rack in zip(lists, racks, strict=True) if rack != lost for task in own}
        for lost in racks
    )
    return min(map(len, left)) >= target


def case_with_racks(seed, most_orders):
    draw = random.Random(seed)
    case, orders = random_case(draw, most_orders)
    racks = draw.sample([0, 0, 1, 1, 2, 3], case["workers"])
    return case, racks, [own for own in orders if survives(own.orders, own.target, racks)]


@pytest.mark.parametrize("seed", range(60))
def test_a_request_is_refused_only_if_no_order_survives(seed):
    case, racks, safe = case_with_racks(seed, 300)
    problem, named = valid_problem(**case), valid_racks(racks, case["workers"])
    if safe:
        lists = filled(problem, np.ones(len(racks)), rack_safe_beginning(problem, named))
        assert problem.order(lists) in safe
    else:
        with pytest.raises(gc.InputError, match="no such order exists"):
            rack_safe_beginning(problem, named)


def test_small_cases_reach_the_best_order_that_survives():
    tried = 0
    for seed in range(40):
        case, racks, safe = case_with_racks(seed, 600)
        if safe:
            times = np.random.default_rng(seed).exponential(size=(8, len(racks)))
            result = gc.search_order(**case, model=gc.Trace(times), racks=racks, work=1)
            least = min(mean_over(order, times) for order in safe)
            assert result.order in safe
            assert result.lower_bound - 1e-9 <= least == pytest.approx(result.objective)
            tried += 1
    assert tried >= 10


@pytest.mark.parametrize("limit", [{"work": 0.3}, {"time_limit": 0}])
@pytest.mark.parametrize(("load", "target"), [(2, 24), (3, 24), (1, 16)])
def test_a_large_order_survives_wherever_the_search_stops(load, target, limit):
    racks, model = [worker // 8 for worker in range(24)], "8*exp(3); 16*exp(1)"
    result = gc.search_order(24, load, model, target=target, racks=racks, **limit)
    assert survives(result.order.orders, target, racks)
    for baseline in result.baselines:
        if baseline.order:
            assert (baseline.fatal_rack is None) == survives(baseline.order.orders, target, racks)


def test_the_command_says_what_its_bound_covers(cli):
    command = ("search", "order", "-n", 4, "-r", 2, "--racks", "a,a,b,b", "--model")
    assert "among all orders" in cli(*command, "exp(1)").stdout
    costly = cli(*command, "2*exp(9); 2*exp(1)", "--json")
    assert costly["status"] == "best-found"
    assert costly["lower_bound"] < costly["objective"]
    refusal = cli(*command[:6], "--racks", "3*a,b", "--model", "exp(1)", status=2)
    assert "without rack 'a', the loads add up to 2" in refusal.stderr
