"""The search for the set that magnifies rounding most, where the sets are too many to try."""

import random

import numpy as np
import pytest

import gcverify as gc
from gcverify.codes import checking
from gcverify.codes.numerical import worst_sets
from tests.codes.oracle import random_code


def exact_factor(code, replied):
    weights = [abs(complex(weight)) for weight in gc.decode(code, replied).coefficients]
    return (np.array(weights) @ abs(code.to_numpy())).max()


@pytest.mark.parametrize("step", [1, 3, 5])
def test_the_search_finds_the_worst_run_in_any_step(step):
    rows = gc.circulant_code(14, 6).rows
    code = gc.GradientCode([rows[step * worker % 14] for worker in range(14)])
    every, searched = gc.worst_amplification(code), gc.worst_amplification(code, max_sets=0)
    assert (every.method, searched.method) == ("all-sets", "sampled")
    assert searched.factor == pytest.approx(every.factor)


@pytest.mark.parametrize("seed", range(25))
def test_the_factor_is_that_of_the_set_named(seed):
    code = random_code(random.Random(seed))
    if not (sets := gc.check(code).minimal_sets):
        with pytest.raises(gc.InputError, match="cannot decode"):
            gc.worst_amplification(code)
        return
    for max_sets in (0, 1000):
        found = gc.worst_amplification(code, max_sets=max_sets)
        assert found.replied in sets
        assert found.factor == pytest.approx(exact_factor(code, found.replied))
    if found.method == "all-sets":
        assert found.factor == pytest.approx(max(exact_factor(code, each) for each in sets))


def test_a_large_core_beside_blocks_loses_every_digit_of_float32():
    code = gc.direct_sum([gc.cyclic_mds_code(41, 22, real=True), gc.fractional_code(23, 22)])
    found = gc.worst_amplification(code, max_sets=2000)
    assert found.factor >= exact_factor(code, range(22, 64)) * (1 - 1e-9) > 4.23 * 2**24
    assert found.float32_error > 4.23
    assert gc.worst_amplification(gc.best_code(64, 22), max_sets=2000).float32_error < 0.01


def test_a_set_that_doubles_underrate_is_measured_precisely(monkeypatch):
    monkeypatch.setattr(worst_sets, "_OPERATIONS_A_SEARCH", 0)
    # Without workers 0 to s − 1, λ_i is Π(1 − ω^(i−r)) over them, divided by a row's sum.
    n, s = 128, 64
    code = gc.cyclic_mds_code(n, s)
    gaps = np.arange(s, n)[:, None] - np.arange(s)
    weights = abs(1 - np.exp(2j * np.pi * gaps / n)).prod(axis=1) / abs(complex(sum(code.rows[0])))
    expected = (weights @ abs(code.to_numpy()[s:])).max()
    assert gc.worst_amplification(code, max_sets=0).factor >= expected * (1 - 1e-9) > 1e16


def test_counting_leaves_time_for_the_amplification(cli, monkeypatch):
    limits, check = [], checking.check

    def recorded(*arguments, **options):
        limits.append(options["time_limit"])
        return check(*arguments, **options)

    monkeypatch.setattr(checking, "check", recorded)
    gc.write_code(gc.circulant_code(6, 2), "code.json")
    assert cli("check", "code.json", "--amplification", "--time-limit", 1000, "--json")[
        "amplification"
    ]
    assert limits[0] <= 500
