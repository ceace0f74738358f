from fractions import Fraction

import pytest

import gcverify as gc
from gcverify.codes.combinations import beside_blocks
from gcverify.core.budget import Budget
from gcverify.delay.model_text import parse_model
from gcverify.delay.workers import Workers
from gcverify.search.seeds.matroid_bound import Exploration
from gcverify.search.seeds.objective import Objective
from gcverify.search.seeds.theorems import theorem_bound, theorem_core

CELLS = sorted({(a, b) for a in range(3, 24, 2) for b in (2, a - 2)})


@pytest.mark.parametrize(("a", "b"), CELLS)
def test_the_constructions_meet_the_bounds_and_close_the_atlas(a, b):
    checked = gc.check(beside_blocks(theorem_core(a, b), b, a), b - 1)
    assert (checked.verdict, checked.optimal) == ("holds", True)
    entry = gc.atlas_entry(a, b)
    assert checked.expected_replies == theorem_bound(Objective(a, b, None, Budget())) == entry.exact
    assert entry.status == "optimal"


@pytest.mark.parametrize(("a", "b"), [cell for cell in CELLS if 5 <= cell[0] <= 9])
@pytest.mark.parametrize("model", ["exp(1)", "pareto(1, 0.6)"])
def test_the_matroid_search_agrees_under_other_models(a, b, model):
    objective = Objective(a, b, Workers(parse_model(model).distributions), Budget())
    exploration = Exploration(objective, 2 * objective.of_mds)
    exploration.advance(30)
    assert exploration.is_finished
    assert float(exploration.threshold) == pytest.approx(float(theorem_bound(objective)), rel=1e-9)


def test_large_cells_are_proved_at_once():
    result = gc.search_seed(101, 99, work=0)
    assert (result.status, result.bound_source, result.engine) == (
        "optimal",
        "formula",
        "construction",
    )
    assert result.exact == 2 + Fraction(51**2 - 1, 5050)
    assert gc.search_seed(201, 2, model="exp(1)", work=0).status == "optimal"


def test_the_theorems_are_not_used_for_other_numbers_of_parts():
    square = gc.search_code(5, 1, work=0.1, engine="or-tools")
    wide = gc.search_code(5, 1, parts=10, work=0.1, engine="or-tools")
    assert wide.lower_bound < square.lower_bound == 3.4
