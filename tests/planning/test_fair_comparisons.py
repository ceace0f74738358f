import math

import numpy as np
import pytest

import gcverify as gc


@pytest.mark.parametrize("straggler", [math.inf, 500.0])
def test_a_straggler_before_the_holdout_is_not_forgotten(straggler):
    times = np.random.default_rng(0).uniform(1, 1.1, (40, 3))
    times[3, 1] = straggler
    plan = gc.plan_iteration(3, 2, gc.Trace(times), 0, gc.Network(0, 0), work=0)
    equal = next(option for option in plan.options if option.name == "uncoded-equal")
    assert "earlier round" in equal.warnings[-1]
    assert (equal.mean == math.inf) == (straggler == math.inf)
    assert plan.redundancy_pays is not False


def test_a_low_target_does_not_flatter_redundancy():
    model = "shifted-exp(1, 10); 3*shifted-exp(10, 10)"
    plan = gc.plan_iteration(4, 2, model, 0, gc.Network(0, 0), target=2, work=0)
    assert plan.best_uncoded.mean == pytest.approx(2.2)
    assert not plan.redundancy_pays
