import math
import random
from fractions import Fraction

import pytest

from gcverify.collectives.catalogue import builtin_schedule
from gcverify.collectives.checking import check_schedule
from gcverify.collectives.formula import Formula
from gcverify.collectives.polynomials import coefficients
from gcverify.core.errors import InputError

TREE = builtin_schedule("mst-broadcast", 5)  # Costs 3 alpha + 3 n beta.


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("ceil(log2(p)) * (alpha + n*beta)", "holds"),
        ("(floor(log2(p − 1)) + 1)(α + nβ)", "holds"),  # noqa: RUF001
        ("log2(2^ceil(log2(p))) n (alpha/n + beta) + 0 gamma", "holds"),
        ("-(-3)*alpha + 0.3e1*n**2*beta/n", "holds"),
        ("(-2^2 + 7) alpha + 2^-1 * 6 n beta", "holds"),
        ("(1 + (p-1)^(1/2)) (alpha + n beta)", "holds"),
        ("log2(p) * (alpha + n*beta)", "refuted"),
        ("3*alpha + 3*beta", "refuted"),
        ("3*alpha + 3*n*beta + 1e-200*n*gamma", "refuted"),
        ("3*alpha + 3*n*beta + 1", "refuted"),
        ("(3 + log2(p)/1e40) (alpha + n beta)", "undecided"),
        ("ceil(log2(p) - log2(p) + 3) (alpha + n beta)", "undecided"),
    ],
)
def test_claims(claim, verdict):
    result = check_schedule(TREE, claim)
    assert (result.verdict, result.correct) == (verdict, True)


def test_a_refuted_claim_gives_both_values():
    fault = check_schedule(TREE, "log2(p)*alpha + p/2*n*beta + beta").counterexample
    assert (fault.p, fault.actual.alpha) == (5, 3)
    expected = {"alpha": pytest.approx(math.log2(5)), "beta": Fraction(5, 2), "gamma": 0}
    assert fault.claimed == {**expected, "1*beta": 1}


def test_rounded_logarithms_are_exact_beside_powers_of_two():
    formula = Formula("ceil(log2(p))*alpha + floor(log2(p))*n*beta")
    for p in (2**bits + off for bits in range(2, 13) for off in (-1, 0, 1)):
        value = coefficients(formula.at(p))
        assert (value["alpha"], value["beta"]) == ((p - 1).bit_length(), p.bit_length() - 1)


@pytest.mark.parametrize(
    ("claim", "complaint"),
    [
        ("", "ends too early"),
        ("alpha +", "character 8: it ends too early"),
        ("(alpha", r"'\)' is missing"),
        ("log(p)", "unknown name 'log'"),
        ("__import__('os')", "unknown name"),
        ("alpha 2", "unexpected '2'"),
        ("log2 p", "parentheses"),
        ("alpha/(p-5)", "at p = 5: division by zero"),
        ("log2(p-5)", "must be positive"),
        ("ceil(n)", "p only"),
        ("1/(n+1)", "divisor"),
        ("9^9^9^9", "limit"),
        ("(1+n+alpha+beta+gamma)^999", "limit"),
        ("log2(3)^999^1 * log2(3)^999", "limit"),
        ("(" * 900 + "p" + ")" * 900, "nested"),
        ("p+" * 2000 + "p", "longer"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_formulas_are_refused(claim, complaint):
    with pytest.raises(InputError, match=complaint):
        check_schedule(TREE, claim)


def test_any_text_gets_a_verdict_or_a_refusal():
    rng, outcomes = random.Random(2), set()
    pieces = "p n alpha beta 0 2 .5 999 + - * / ^ ( ) ) log2( ceil( floor( log2(p)".split()  # noqa: SIM905
    for _ in range(4000):
        try:
            claim = " ".join(rng.choices(pieces, k=rng.randint(1, 7)))
            outcomes.add(check_schedule(builtin_schedule("mst-reduce", 3), claim).verdict)
        except InputError:
            outcomes.add("refused")
    assert {"refuted", "refused"} <= outcomes <= {"refuted", "refused", "undecided"}
