import math
import random
import tomllib

import pytest

import gcverify as gc
from tests.conftest import ROOT
from tests.seed_search.test_search import OPTIMA

CELLS = [(a, b) for a in range(1, 25) for b in range(1, a + 1) if math.gcd(a, b) == 1]
RUNS = tomllib.loads((ROOT / "searches" / "atlas.toml").read_text())["runs"]
REACHED = {
    (10, 7): 2.8195,
    (11, 6): 3.6684,
    (12, 7): 3.746,
    (13, 5): 5.0305,
    (13, 8): 3.1419,
    (21, 8): 5.4004,
    (21, 13): 4.0464,
}


@pytest.mark.parametrize(("a", "b"), CELLS)
def test_every_entry_is_verified_again(a, b):
    best, real = gc.atlas_entry(a, b), gc.atlas_entry(a, b, real=True)
    for entry in {best, real}:
        checked = gc.check(entry.code, max_sets=0)
        assert (checked.workers, checked.load, checked.stragglers) == (a, b, b - 1)
        assert (checked.optimal, checked.expected_replies) == (True, entry.exact)
        assert entry.lower_bound <= float(entry.exact) <= a - b + 1
        assert (entry.status == "optimal") == (entry.lower_bound == float(entry.exact))
        assert entry.engine in ("annealing", "branch-and-bound", "construction")
        assert entry.bound_recipe in RUNS
        assert entry.recipe in (*RUNS, f"({a - b}, {b}) and a block")
    assert best.exact <= real.exact
    assert all(complex(number).imag == 0 for row in real.code.rows for number in row)


def test_the_reference_values():
    for cell, value in OPTIMA.items():
        assert (gc.atlas_entry(*cell).status, str(gc.atlas_entry(*cell).exact)) == (
            "optimal",
            value,
        )
    for cell, value in REACHED.items():
        assert gc.atlas_entry(*cell).exact <= value + 5e-5
    assert gc.atlas_entry(6, 4) is gc.atlas_entry(25, 2) is None


@pytest.mark.parametrize("n", range(1, 19))
def test_best_is_never_worse_than_the_classical_codes(n):
    for s in range(n):
        checked = gc.check(gc.best_code(n, s), max_sets=0)
        assert (checked.workers, checked.stragglers, checked.optimal) == (n, s, True)
        rivals = [gc.reed_solomon_code(n, s), gc.cyclic_mds_code(n, s)]
        rivals += [gc.fractional_code(n, s)] if n % (s + 1) == 0 else []
        assert all(
            checked.expected_replies <= gc.check(code, max_sets=0).expected_replies
            for code in rivals
        )


@pytest.mark.parametrize(("n", "s"), [(1050, 399), (1000, 6), (1000, 36), (54, 49), (56, 49)])
def test_best_at_scale(n, s):
    for real in (False, True):
        checked = gc.check(gc.best_code(n, s, real=real), max_sets=0)
        assert (checked.workers, checked.parts, checked.stragglers, checked.optimal) == (
            n,
            n,
            s,
            True,
        )


@pytest.mark.parametrize(("n", "s"), [(64, 32), (84, 42), (65, 32)])
def test_a_classical_core_keeps_its_digits(n, s):
    code = gc.best_code(n, s)
    if (n + s) % 2 == 0:  # The sets of a real one are too many to count.
        checked = gc.check(code, max_sets=0)
        assert (checked.stragglers, checked.expected_replies) == (s, n - s)
    replied = random.Random(1).sample(range(n), n - s)
    assert (abs(code.coefficients(replied)) @ abs(code.to_numpy())).max() < 1e5


def test_the_command_names_the_search_for_a_missing_core(cli):
    assert cli("build", "best", "-n", 14, "-s", 7, "--parts", 7, "-o", "best.json").stderr == ""
    assert cli("check", "best.json", "--json")["parts"] == 7
    assert "search seed -a 27 -b 25" in cli("build", "best", "-n", 52, "-s", 24).stderr
    assert "at most 128" in cli("build", "best", "-n", 1000, "-s", 302, status=2).stderr
    assert "multiple of 7" in cli("build", "best", "-n", 14, "-s", 7, "--parts", 8, status=2).stderr


def test_searched_bounds_up_to_ten_workers_are_confirmed():
    entries = filter(None, (gc.atlas_entry(a, b) for a in range(1, 11) for b in range(1, a + 1)))
    assert all(each.bound_source == "formula" or each.bound_confirmed for each in entries)
