import math
import random
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

import gcverify as gc
from tests.delay.simulation import (
    FAMILIES,
    assert_distribution,
    assert_mean,
    draw,
    play_order,
    random_order,
    random_workers,
)

SIX = "3*shifted-exp(1,2); 2*shifted-exp(2,1); shifted-exp(4,0.5)"
EIGHT = "4*shifted-exp(1,2); 4*shifted-exp(3,0.5)"
THIRTY_TWO = "16*shifted-exp(1,2); 16*shifted-exp(3,0.5)"


@pytest.mark.parametrize(
    ("n", "r", "model", "cyclic", "staircase", "tolerance"),
    [
        (4, 3, "exp(1)", Fraction(15649, 15708), Fraction(229, 231), 0),
        (4, 4, "exp(1)", Fraction(26219, 35700), Fraction(383, 525), 0),
        (5, 3, "exp(1)", 1.105804, 1.128470, 5e-7),
        (6, 3, SIX, 4.973540, 4.119413, 5e-7),
        (8, 3, EIGHT, 5.821263, 5.915061, 5e-7),
        (32, 4, THIRTY_TWO, 8.14, 8.06, 0.01),
    ],
)
def test_reference_values(n, r, model, cyclic, staircase, tolerance):
    for build, value in ((gc.cyclic_order, cyclic), (gc.staircase_order, staircase)):
        delay = gc.evaluate_delay(build(n, r), model)
        assert delay.trials is None
        assert abs((delay.exact or delay.mean) - value) <= tolerance


def test_the_published_orders():
    assert gc.cyclic_order(4, 3).orders == ((0, 1, 2), (1, 2, 3), (2, 3, 0), (3, 0, 1))
    assert gc.staircase_order(4, 3).orders == ((0, 1, 2), (1, 0, 3), (2, 3, 0), (3, 2, 1))


@pytest.mark.parametrize("seed", range(45))
def test_deterministic_methods_match_a_simulation_and_each_other(seed):
    generator = random.Random(seed)
    order = random_order(generator)
    families, methods = [
        (["exp"], {"exact"}),
        (["shifted-exp"], {"closed-form"}),
        (list(FAMILIES), {"quadrature", "closed-form", "exact"}),
    ][seed % 3]
    texts, frozen = random_workers(generator, order.workers, families)
    delay = gc.evaluate_delay(order, "; ".join(texts))
    assert delay.method in methods
    assert delay.error < 1e-9 * delay.mean
    ends, sent, unrepeated = play_order(order, draw(frozen))
    assert_distribution(delay, ends)
    assert_mean(delay.messages, sent)
    assert_mean(delay.lower_bound, unrepeated)
    twin = gc.evaluate_delay(order, frozen if seed < 12 else texts, method="quadrature")
    for key in ("mean", "median", "p99", "messages", "lower_bound"):
        assert getattr(twin, key) == pytest.approx(getattr(delay, key), rel=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_replay_matches_the_definition_with_ties_and_missing_replies(seed):
    generator = random.Random(seed)
    order = random_order(generator)
    times = np.array(
        [generator.choices([0, 1, 2, 3, 4.5], k=order.workers) for _ in range(150)], float
    )
    if seed % 3 == 0:
        times[::7, -1] = np.inf
    ends, sent, unrepeated = play_order(order, times)
    delay = gc.evaluate_delay(order, gc.Trace(times))
    assert (delay.method, delay.trials, delay.median) == ("replay", 150, np.median(ends))
    assert (delay.mean, delay.messages, delay.lower_bound) == pytest.approx(
        (ends.mean(), sent.mean(), unrepeated.mean())
    )


@pytest.mark.parametrize("target", [16, 11, 5])
def test_sixteen_unequal_workers_keep_nine_digits(target):
    generator = random.Random(target)
    order = gc.TaskOrder([[i, *generator.sample(range(16), 3)] for i in range(16)], target=target)
    for template in ("exp({1:.1f})", "shifted-exp({0:.3f}, {1:.3f})"):
        model = [template.format(generator.random(), 1 + generator.random()) for _ in range(16)]
        summed, integrated = (
            gc.evaluate_delay(order, model, method=m) for m in ("auto", "quadrature")
        )
        assert summed.mean == pytest.approx(integrated.mean, rel=1e-9)


def test_very_different_scales():
    order = gc.cyclic_order(3, 2)
    model = "shifted-exp(1, 1e6); shifted-exp(0.7, 1e-3); exp(1e-7)"
    summed, integrated = (gc.evaluate_delay(order, model, method=m) for m in ("auto", "quadrature"))
    assert summed.method == "closed-form"
    assert integrated.mean == pytest.approx(summed.mean, rel=1e-9)
    single = gc.evaluate_delay(gc.cyclic_order(3, 1), model, target=2)
    assert single.messages == pytest.approx(2, rel=1e-8)


@pytest.mark.parametrize("rate", ["1e12", "1e15", "1e20"])
def test_nearly_constant_workers(rate):
    order = gc.cyclic_order(4, 3)
    for template in ("shifted-exp(1, {})", "2*shifted-exp(1, {}); 2*exp(1)"):
        limit, delay = (
            gc.evaluate_delay(order, template.format(r), trials=20_000) for r in ("1e6", rate)
        )
        assert abs(delay.mean - limit.mean) < 1e-5 + 2 * delay.error
        assert abs(delay.lower_bound - limit.lower_bound) < 1e-5
        if template[0] != "2":  # Elsewhere the results that tie with the last one count too.
            assert abs(delay.messages - limit.messages) < 1e-5 + 2 * delay.messages_error


def test_sampling_sees_an_infinite_mean_that_the_supports_hide():
    order = gc.TaskOrder([[0, 3], [1], [2]], target=3)
    code = gc.GradientCode([[1, 2, 3], [5, 1, 7], [2, 9, 4]], stragglers=2)
    for scheme in (order, code):
        assert (
            gc.evaluate_delay(scheme, "pareto(1, 0.6)", method="monte-carlo", trials=100).mean
            == math.inf
        )


def test_the_tails_decide_whether_the_mean_is_finite():
    order = gc.cyclic_order(4, 2)
    for method in ("auto", "monte-carlo"):
        infinite = gc.evaluate_delay(
            order, "2*pareto(1, 1/2); 2*exp(1)", method=method, trials=1000
        )
        assert infinite.mean == math.inf
        assert infinite.median < infinite.p99 < math.inf
        apart = "pareto(1, 1/2); exp(1); pareto(1, 1/2); exp(1)"
        assert gc.evaluate_delay(order, apart, method=method, trials=1000).mean < math.inf


@pytest.mark.parametrize("seed", range(120))
def test_check_order_matches_brute_force(seed):
    generator = random.Random(seed)
    workers, tasks = generator.randint(1, 9), generator.randint(3, 10)
    lists = [generator.choices(range(tasks), k=generator.randint(1, 4)) for _ in range(workers)]
    order = gc.TaskOrder(lists, tasks=tasks, target=generator.randint(1, tasks))

    def is_fatal(absent):
        return len({t for w in range(workers) if w not in absent for t in lists[w]}) < order.target

    fewest = next(
        m for m in range(workers + 1) if any(map(is_fatal, combinations(range(workers), m)))
    )
    result = gc.check_order(order)
    assert result.stragglers == (fewest - 1 if fewest else None)
    assert result.verdict == ("holds" if fewest else "refuted")
    assert len(result.fatal_stragglers) == fewest
    assert is_fatal(result.fatal_stragglers)
    assert gc.check_order(order, fewest).verdict == "refuted"


def test_check_order_out_of_time_keeps_true_bounds():
    order = gc.cyclic_order(64, 4, target=50)
    assert gc.check_order(order).stragglers == 17
    partial = gc.check_order(order, 10, time_limit=0)
    assert (partial.verdict, partial.stragglers) == ("undecided", None)
    assert partial.stragglers_at_least <= 17 <= partial.stragglers_at_most
    assert gc.check_order(order, 3, time_limit=0).verdict == "holds"
