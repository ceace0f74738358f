"""The search as a Python user meets it."""

import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import gcverify as gc
from gcverify.core import budget
from gcverify.search.orders.search import search_order
from tests.delay.simulation import play_order
from tests.order_search.brute_force import mean_over
from tests.order_search.test_annealing import assert_valid, random_problem

UNEQUAL = "8*shifted-exp(1, 2); 8*shifted-exp(3, 0.5)"


def baselines_of(result):
    return {baseline.name: baseline for baseline in result.baselines}


def test_baselines_of_a_small_case():
    result = search_order(8, 3, "4*shifted-exp(1,2); 4*shifted-exp(3,0.5)", work=0.9)
    means = {name: own.delay.mean for name, own in baselines_of(result).items()}
    assert result.objective == pytest.approx(3.465714, abs=1e-6)
    assert [means["cyclic"], means["staircase"]] == pytest.approx([5.821263, 5.915061], abs=1e-6)
    assert means["staircase-placed"] == pytest.approx(3.465809, abs=1e-6)


def test_codes_are_scored_as_the_evaluator_scores_them():
    rows = baselines_of(search_order(4, 2, "exp(1)"))
    for name, code in (
        ("gradient", gc.circulant_code(4, 1)),
        ("fractional", gc.fractional_code(4, 1)),
    ):
        assert rows[f"{name}-code"].delay.exact == gc.evaluate_delay(code, "exp(1/2)").exact
    assert rows["no-redundancy"].delay.exact == Fraction(25, 12)
    times = np.random.default_rng(0).exponential(size=(50, 4))
    unequal = baselines_of(search_order(4, [3, 3, 2, 0], gc.Trace(times)))["gradient-code"]
    assert unequal.delay.mean == pytest.approx(np.sort(times[:, :3] * [3, 3, 2])[:, 1].mean())


def test_a_sampled_value_is_the_true_one_within_its_interval():
    result = search_order(16, 3, UNEQUAL, work=0.5)
    truth = gc.evaluate_delay(result.order, UNEQUAL)
    assert (result.status, result.delay.method) == ("best-found", "monte-carlo")
    assert abs(result.objective - truth.mean) < 2 * result.delay.error
    assert truth.lower_bound < result.lower_bound < truth.mean
    assert result.objective < baselines_of(result)["cyclic-placed"].delay.mean


def test_annealing_beats_the_start():
    model = [f"lognormal({worker / 10}, 0.6)" for worker in range(14)]
    start, found = (search_order(14, 3, model, work=work).order for work in (0, 0.5))
    assert gc.evaluate_delay(found, model).mean < 0.99 * gc.evaluate_delay(start, model).mean


@pytest.mark.parametrize("seed", range(12))
def test_never_worse_than_a_baseline_that_is_allowed(seed):
    problem = random_problem(random.Random(seed))
    result = search_order(
        problem.workers,
        problem.loads,
        stats.poisson(3, loc=1) if seed == 0 else "lognormal(0, 1)",
        tasks=problem.tasks,
        target=problem.target,
        placement=problem.placement and problem.order(problem.placement),
        work=seed % 3 * 0.05,
    )
    assert_valid(problem, result.order.orders)
    for baseline in result.baselines:
        if baseline.order and problem.allows(baseline.order.orders):
            assert result.objective <= baseline.delay.mean, baseline.name


@pytest.mark.parametrize(("workers", "model"), [(7, "exp(1)"), (16, UNEQUAL)])
def test_seed_and_work_repeat_a_run_on_any_cores(workers, model, monkeypatch):
    first = search_order(workers, 3, model, seed=5, work=0.2)
    monkeypatch.setattr(budget, "core_count", lambda: 1)
    assert search_order(workers, 3, model, seed=5, work=0.2) == first


@pytest.mark.parametrize("workers", [4, 16])
def test_held_out_rounds_score_the_order_and_are_not_searched(workers):
    times = np.random.default_rng(1).exponential(size=(200, workers)) + np.arange(workers) / 8
    result = search_order(workers, 3, gc.Trace(times), holdout=0.25, work=0.2)
    assert (result.status, result.rounds_searched, result.rounds_held_out) == (
        "best-found",
        150,
        50,
    )
    assert result.objective == pytest.approx(mean_over(result.order, times[150:]))
    assert result.lower_bound == pytest.approx(play_order(result.order, times[150:])[2].mean())
    if workers == 4:
        alone = search_order(workers, 3, gc.Trace(times[:150]))
        assert result.optimal_for == "searched-rounds"
        assert mean_over(result.order, times[:150]) == pytest.approx(alone.objective)


def test_an_order_without_repeats_is_optimal_at_any_size():
    result = search_order(100, 1, "exp(1)", work=1)
    assert (result.status, result.bound_source, result.work) == ("optimal", "no-repeats", 0)
    assert (
        abs(result.objective - sum(1 / count for count in range(1, 101))) < 2 * result.delay.error
    )


@pytest.mark.parametrize(("workers", "model"), [(8, "exp(1)"), (16, UNEQUAL)])
def test_ctrl_c_carries_the_best_so_far(workers, model):
    def interrupt(progress):
        if progress.stage.startswith("searching"):
            assert 0 < progress.bound < progress.best
            raise KeyboardInterrupt

    with pytest.raises(gc.Interrupted) as stop:
        search_order(workers, 3, model, work=3, progress=interrupt)
    result = stop.value.result
    assert result.status == "best-found"
    assert result.objective <= baselines_of(result)["staircase"].delay.mean
