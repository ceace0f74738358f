"""The compiled annealers against plain scoring."""

import random
import threading

import numpy as np
import pytest

from gcverify.search.orders import annealing_kernels
from gcverify.search.orders.annealing import SampledStates, anneal_on_table
from gcverify.search.orders.problem import valid_problem
from gcverify.search.orders.starts import filled, random_lists
from gcverify.search.orders.tiles import tilings
from tests.delay.simulation import play_order
from tests.order_search.brute_force import random_case
from tests.order_search.test_proofs import table_of


def assert_valid(problem, lists):
    assert tuple(len(set(tasks)) for tasks in lists) == tuple(map(len, lists)) == problem.loads
    assert problem.is_reached_by(lists)
    assert problem.allows(lists)


def random_problem(generator):
    workers, tasks = generator.randint(3, 40), generator.randint(4, 30)
    loads = [4, *(generator.randint(0, 4) for _ in range(workers - 1))]
    reach = min(tasks, sum(loads))
    problem = valid_problem(workers, loads, tasks, reach - generator.choice([0, 0, 1, 3]), None)
    if generator.random() < 0.3:
        placement = problem.order(random_lists(problem, generator))
        return valid_problem(workers, None, None, None, placement)
    return problem


@pytest.mark.parametrize("seed", range(25))
def test_incremental_changes_add_up_to_the_plain_one(seed):
    problem, generator = random_problem(random.Random(seed)), np.random.default_rng(seed)
    words = 2 * annealing_kernels.WORDS_PER_BLOCK
    times = generator.exponential(size=(problem.workers, 3 * 64))
    moments, weights = generator.exponential(2, words), generator.random(words)

    def plain(lists):
        ends = np.resize(play_order(problem.order(lists), times.T)[0], (words, 64))
        return (ends > moments[:, None]).sum(axis=1) @ weights

    start = random_lists(problem, random.Random(seed))
    states = SampledStates(problem, start, times, moments, weights)
    draws = generator.random((300, 5)) * [1, 1, 1, 1, 200]
    change, _ = states.move(draws)
    assert states.lists != start
    assert_valid(problem, states.lists)
    assert change == pytest.approx(plain(states.lists) - plain(start), abs=1e-6)


@pytest.mark.parametrize("seed", range(15))
def test_annealing_on_the_table_finds_the_optimum(seed):
    case, orders = random_case(random.Random(seed), 300)
    table, _ = table_of(case, "; ".join(f"shifted-exp({w}, 1)" for w in range(case["workers"])))
    means = {order.orders: table.mean(order.orders) for order in orders}
    assert list(map(table.quick_mean, means)) == pytest.approx(list(means.values()))
    start, generator = max(means, key=means.get), np.random.default_rng(seed)
    found = anneal_on_table(table, start, 0.005, generator, threading.Event())
    assert means[found] == pytest.approx(min(means.values()))


@pytest.mark.parametrize("seed", range(25))
def test_starts_and_tiles_are_orders(seed):
    problem = random_problem(random.Random(seed))
    typical = np.random.default_rng(seed).lognormal(size=problem.workers)
    assert_valid(problem, random_lists(problem, random.Random(seed)))
    for tiling in tilings(problem, typical):
        tile = filled(tiling.tile, typical[tiling.teams[0]])
        assert_valid(tiling.tile, tile)
        spread = tiling.spread(tile, typical)
        assert tuple(len(set(tasks)) for tasks in spread) == problem.loads
        assert set().union(*spread) <= set(range(problem.tasks))
