"""Generic verdicts and exceptions, held against `check` at the roots and at other points."""

import json
import pickle
import random
from itertools import product
from pathlib import Path

import pytest
import sympy
from flint import nmod_poly

import gcverify as gc
from gcverify.algebra.symbolic.entries import FunctionParser
from gcverify.algebra.symbolic.factoring import Factorizer
from gcverify.algebra.symbolic.ring import polynomial_ring
from gcverify.core.budget import Budget
from tests.conftest import EXAMPLES

LOSES = [["x", 1, 0], [0, 1, "x/(x-1)"], ["1-x", 0, 1]]
GAINS = [["x", 1, 0], [0, 1, -1], ["1/2", 0, 1]]


def family(rows, names="x", **options):
    return gc.GradientCode(rows, parameters=list(names), **options)


def answer(code, claim):
    result = gc.check(code, claim, max_sets=0)
    return result.stragglers if claim is None else result.verdict


def answer_at(code, values, claim):
    try:
        member = code.substitute(values)
    except gc.InputError:
        return "undefined"
    return answer(member, claim)


def vanishing(polynomials, values):
    row = family([[1, *polynomials]], values).substitute(values).rows[0][1:]
    return {text for text, value in zip(polynomials, row, strict=True) if not value}


def random_family(generator, names, pool):
    workers, parts = generator.randint(2, 5), generator.randint(2, 4)
    pool = [0, 1, 1, -1, 2] * generator.choice([1, 2]) + pool
    rows = [generator.choices(pool, k=parts) for _ in range(workers)]
    if generator.random() < 0.5:  # A coincidence that holds for all values.
        factor, other = generator.choice(pool), generator.choice([rows[1], [1] * parts])
        rows.append([f"({a}) + ({factor})*({b})" for a, b in zip(rows[0], other, strict=True)])
    return family(rows, names)


@pytest.mark.parametrize("claim", [1, None])
def test_both_directions(claim):
    loses, gains = gc.check(family(LOSES), claim), gc.check(family(GAINS), claim)
    assert (loses.verdict, loses.stragglers, loses.profile) == ("holds", 1, (0, 0, 3, 1))
    assert (loses.exceptions, loses.undefined_at) == (("x", "x - 1"), ("x - 1",))
    assert (gains.verdict, gains.stragglers) == ("refuted" if claim else "holds", 0)
    assert gains.exceptions == ("2*x - 1",)


@pytest.mark.parametrize("root", [1, "i", "w3"])
def test_one_parameter_is_exact_at_every_point(root):
    generator = random.Random(str(root))
    pool = ["x", "x", "1-x", f"x+{root}", "1/x", f"x^2*{root}", f"(x-{root})/(x+1)", root]
    points = [0, 1, -1, 2, -2, "1/2", root, f"-{root}", f"1-{root}", f"1/{root}"]
    changes = 0
    for _ in range(25):
        code, claim = random_family(generator, "x", pool), generator.choice([None, 0, 1, 2])
        result = gc.check(code, claim)
        generic = result.stragglers if claim is None else result.verdict
        assert result.profile == gc.check(code.substitute({"x": 10**9 + 7})).profile
        assert not result.unconfirmed_exceptions
        for point in points:
            found = answer_at(code, {"x": point}, claim)
            assert (found != generic) == bool(vanishing(result.exceptions, {"x": point}))
            assert (found == "undefined") == bool(vanishing(result.undefined_at, {"x": point}))
            changes += found not in (generic, "undefined")
    assert changes > 5


def test_irrational_exceptions_change_the_answer_at_their_roots_modulo_a_prime():
    generator, x, tried = random.Random(0), sympy.Symbol("x"), 0
    for _ in range(15):
        code = random_family(generator, "x", ["x", "x^2+1", "x^2-x-1", "x+3"])
        result = gc.check(code)
        for text in result.exceptions:
            polynomial = sympy.Poly(sympy.sympify(family([[text]]).rows[0][0]), x)
            assert polynomial.is_irreducible
            coefficients = list(map(int, reversed(polynomial.all_coeffs())))
            primes = sympy.primerange(10**9, 10**9 + 10**4)
            p, root = next((p, r) for p in primes for r, _ in nmod_poly(coefficients, p).roots())
            member = gc.GradientCode(code.substitute({"x": int(root)}).rows, field=f"GF({p})")
            assert answer(member, None) != result.stragglers
            tried += polynomial.degree() > 1
    assert tried > 5


def test_several_parameters_miss_no_exception():
    generator, changes = random.Random(1), 0
    for _ in range(30):
        code = random_family(generator, "xy", ["x", "y", "x-y", "x*y", "1/(y+1)", "x+i*y"])
        claim = generator.choice([None, 0, 1])
        result = gc.check(code, claim)
        generic = result.stragglers if claim is None else result.verdict
        for x, y in product([0, 1, -1, 2], repeat=2):
            if answer_at(code, {"x": x, "y": y}, claim) != generic:
                assert vanishing(result.exceptions, {"x": x, "y": y})
                changes += 1
        for text, x, y in (("x", 0, 1009), ("y", 1009, 0), ("x - y", 1009, 1009)):
            is_confirmed = text in result.exceptions and text not in result.unconfirmed_exceptions
            assert (answer_at(code, {"x": x, "y": y}, claim) != generic) == is_confirmed
    assert changes > 30


def test_an_exception_at_one_point_of_the_plane_is_not_confirmed():
    result = gc.check(family([["x"], ["y"]], "xy"), 0)
    assert result.exceptions == result.unconfirmed_exceptions == ("x",)
    assert gc.check(family([["x"], ["y"]], "xy"), 1).unconfirmed_exceptions == ()


@pytest.mark.parametrize(
    ("order", "factors"),
    [
        (4, ["x + i*y", "x - i*y", "x^2 + y^3 + i", "x + i*y"]),
        (3, ["x - w3", "x - w3^2", "y^2 - 2", "x*y - w3*x + 10^30"]),
        (8, ["x^2 - sqrt(2)*y", "x^2 + sqrt(2)*y", "x^2 + y^2 + 1"]),
        (5, ["x - w5*y", "x - w5^2*y", "x - w5^3*y", "x - w5^4*y", "x - y", "y + w5/7"]),
    ],
)
def test_factors_over_a_cyclotomic_field(order, factors):
    ring, budget = polynomial_ring(("x", "y"), order), Budget()
    whole, *parts = (
        FunctionParser(ring.names, budget).parse(text).over(ring).numerator
        for text in ["*".join(f"({factor})" for factor in factors), *factors]
    )
    factorizer = Factorizer(ring, budget)
    for _ in ("new", "known"):
        found = [factorizer.irreducibles[f] for f in factorizer.factors(whole).elements()]
        assert sorted(map(str, found)) == sorted(map(str, parts))


def test_exceptions_are_irreducible_over_the_field_of_the_code():
    assert gc.check(family([["x^2 + 1"]])).exceptions == ("x^2 + 1",)
    assert gc.check(family([["i*x^2 + i"]])).exceptions == ("x + w4", "x - w4")
    assert gc.check(family([["(x^2 + 1)/(x - i)"]])).exceptions == ("x + w4",)


def test_coefficients_and_witnesses_are_identities():
    generator, verdicts = random.Random(2), set()
    for _ in range(12):
        code = random_family(generator, "xy", ["x", "y+w3", "x/(y-1)"])
        result = gc.decode(code, generator.sample(range(code.workers), 2))
        verdicts.add(result.verdict)
        values = {"x": 101, "y": 1013}
        rows = code.substitute(values).rows
        texts = list(map(str, result.coefficients or result.witness))
        (vector,) = family([texts], "xy").substitute(values).rows
        if result.verdict == "holds":
            assert {
                sum(map(gc.Cyclotomic.__mul__, vector, c)) for c in zip(*rows, strict=True)
            } == {1}
        else:
            assert sum(vector) == 1
            assert not any(sum(map(gc.Cyclotomic.__mul__, vector, rows[w])) for w in result.replied)
    assert verdicts == {"holds", "refuted"}


def test_a_symbolic_counterexample():
    code = family(GAINS)
    found = gc.check(code, 1).counterexample
    replies = (code.to_sympy() * sympy.Matrix(found.witness)).applyfunc(sympy.cancel)
    assert sympy.cancel(sum(sympy.Matrix(found.witness))) == 1
    assert [w for w in range(3) if replies[w]] == list(found.stragglers)


def test_a_family_survives_every_copy(tmp_path):
    code = family([["(y + w3)/(2*x*y - 1)", "-x/3", "1/(2*x)"], [7, "-w3*y - 1 - w3", 0]], "yx")
    gc.write_code(code, tmp_path / "code.json")
    assert json.loads((tmp_path / "code.json").read_text())["version"] == 2
    assert gc.read_code(tmp_path / "code.json") == pickle.loads(pickle.dumps(code)) == code
    assert gc.GradientCode(code.to_sympy(), parameters=["y", "x"]) == code
    assert gc.GradientCode.from_networkx(code.to_networkx()) == code
    assert code.substitute({"x": "i"}).substitute({"y": 2}) == code.substitute({"x": "i", "y": 2})
    both = gc.direct_sum([gc.repeat_code(family(LOSES), 2), family([["t"], [1]], "t")])
    assert gc.check(both, 1).exceptions == ("t", "x - 1")


def test_sympy_symbols_are_parameters():
    x = sympy.Symbol("x", positive=True)
    rows = [[x, 1, 0], [0, 1, x / (x - 1)], [1 - x, 0, 1]]
    assert gc.GradientCode(sympy.Matrix(rows)) == gc.GradientCode(rows) == family(LOSES)


@pytest.mark.parametrize(
    ("entry", "names", "message"),
    [
        ("x", list("abcdefx"), "limit of 6"),
        ("x^41", ["x"], "limit of 40"),
        ("((x+1)^40)^40", ["x"], "limit of 40"),
        ("(a+b+c+d+f+x)^40", list("abcdfx"), "2,000 terms"),
        ("(x+10^2000)^9", ["x"], "2,500 digits"),
        ("x*w97", ["x"], "degree over 32"),
        ("sqrt(x)", ["x"], "rational in it"),
        ("2^x", ["x"], "whole number"),
        ("1/(x-x)", ["x"], "division by zero"),
        ("xy", ["x", "y"], "the parameters are x, y"),
        ("0.3333333*x", ["x"], "write a fraction"),
        ("2e+1", ["e"], "ambiguous"),
        ("i", ["i"], "cannot be a parameter"),
        ("x", ["x", "x"], "twice"),
        ("x", ["x y"], "needs a name"),
        ("x", "x", "list of names"),
        ("__import__('os')", ["x"], "unknown symbol"),
    ],
)
def test_limits_and_mistakes(entry, names, message):
    with pytest.raises(gc.InputError, match=message):
        gc.GradientCode([[entry]], parameters=names)


def test_out_of_time_is_undecided():
    result = gc.check(family(LOSES), 1, time_limit=0)
    assert (result.verdict, result.exceptions, result.profile) == ("undecided", None, None)


def test_commands(cli):
    file = EXAMPLES / "family.json"
    result = cli("check", file, "--json")
    assert (result["exceptions"], result["exceptions_exact"]) == (["x", "x - 1"], True)
    assert cli("check", file, "--set", "x=0", "--json", status=1)["exceptions"] is None
    assert "undefined" in cli("check", file, "--set", "x=1", status=2).stderr
    assert "not a parameter" in cli("check", file, "--set", "y=1", status=2).stderr
    decoded = cli("decode", file, "--replied", "1,2", "--json")
    assert decoded["coefficients"] == ["1/x", "(x - 1)/x", "0"]
    assert "--set x=" in cli("check", file, "--certificate", "proof.json", status=2).stderr
    assert not Path("proof.json").exists()
    assert cli("delay", file, "--set", "x=2", "--model", "exp(1)", "--json")["results"][0]["mean"]
