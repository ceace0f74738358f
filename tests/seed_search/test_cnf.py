"""The formula of a seed's bound: dratify accepts its refutation, and real seeds satisfy it."""

import signal
from fractions import Fraction

import pytest

import gcverify as gc
from gcverify.core.budget import Budget
from tests.conftest import ROOT

dratify = pytest.importorskip("dratify")
solvers = pytest.importorskip("pysat.solvers")
cnf = pytest.importorskip("gcverify.certificates.seeds.cnf")

CELLS = [(a, b) for a in range(1, 8) for b in range(1, a + 1)]


def is_refuted(formula, proof):
    return dratify.check_proof(dratify.parse_dimacs(formula), proof).ok


@pytest.mark.parametrize(("a", "b"), [*CELLS, (8, 5)])
def test_dratify_accepts_the_proof(a, b, tmp_path):
    gc.write_seed_cnf(gc.search_seed(a, b), tmp_path / "cnf", drat=tmp_path / "drat")
    assert is_refuted((tmp_path / "cnf").read_text(), (tmp_path / "drat").read_text())


def with_sorted_zeros(rows):
    while True:
        columns = sorted(zip(*rows, strict=True), key=lambda line: [each != 0 for each in line])
        moved = sorted(zip(*columns, strict=True), key=lambda line: [each != 0 for each in line])
        if moved == rows:
            return rows
        rows = moved


def satisfies(code, bound):
    """With this code's own zeros and undecodable sets."""
    rows = with_sorted_zeros(code.rows)
    minimal = list(map(set, gc.check(gc.GradientCode(rows)).minimal_sets))
    formula = cnf.SeedFormula(code.workers, code.load, bound, Budget())
    facts = [
        variable if entry == 0 else -variable
        for variables, row in zip(formula.is_zero, rows, strict=True)
        for variable, entry in zip(variables, row, strict=True)
    ]
    for members, variable in formula.fails.items():
        facts.append(-variable if any(each <= members for each in minimal) else variable)
    with solvers.Cadical195(bootstrap_with=formula.clauses) as solver:
        return solver.solve(facts)


@pytest.mark.parametrize(("a", "b"), [*CELLS, (8, 3), (8, 5), (9, 5)])
def test_a_seed_satisfies_the_formula_of_any_bound_above_its_value(a, b):
    for code in gc.search_seed(a, b).code, gc.cyclic_mds_code(a, b - 1):
        value = gc.check(code).expected_replies
        assert satisfies(code, value + Fraction(1, 10**6))
        assert not satisfies(code, value)


def test_a_false_bound_gets_no_proof_and_cannot_borrow_one():
    true, false = (cnf.SeedFormula(5, 3, Fraction(each, 10), Budget()) for each in (28, 29))
    with pytest.raises(gc.Undecided, match="satisfiable"):
        false.refutation()
    assert not is_refuted(false.dimacs(), true.refutation())


def test_ctrl_c_stops_the_solver_and_keeps_the_formula(tmp_path):
    def press(progress):
        if progress.stage == "refuting the formula":
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            gc.write_seed_cnf(
                gc.search_seed(11, 8), tmp_path / "cnf", drat=tmp_path / "drat", progress=press
            )
    finally:
        signal.signal(signal.SIGINT, before)
    assert [each.name for each in tmp_path.iterdir()] == ["cnf"]


def test_the_command_and_the_stored_sample(cli, tmp_path):
    result = cli("search", "seed", "-a", 5, "-b", 3, "--cnf", "cnf", "--drat", "drat", "--json")
    assert result["cnf"] == result["drat"] == {"written": True, "reason": None}
    stored = (ROOT / "tests" / "stored" / "seed-bound-1.cnf").read_text()
    assert (tmp_path / "cnf").read_text().splitlines()[:2] == stored.splitlines()[:2]
    assert is_refuted((tmp_path / "cnf").read_text(), (tmp_path / "drat").read_text())
    assert is_refuted(stored, (ROOT / "tests" / "stored" / "seed-bound-1.drat").read_text())
