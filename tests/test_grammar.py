import cmath
import math
import random
from fractions import Fraction

import pytest
import sympy

from gcverify import Cyclotomic, GradientCode, InputError, parse_number
from gcverify.algebra.grammar import EntryParser, read_written_form


def w(order):
    return cmath.exp(2j * math.pi / order)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2w6 + 1", 1 - 2 * w(6)),
        ("zeta5^2 ω5 E(5)**-1 omega_5", w(5) ** 3),
        ("w3 + w4*w5", w(3) + w(4) * w(5)),
        ("1/2 - 3*w7^2", 0.5 - 3 * w(7) ** 2),
        ("1/2w3", w(3) / 2),
        ("w6^2w3", w(6) ** 2 * w(3)),
        ("(1+i)(1-I)j", 2j),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2^-1*4", 2),
        ("2*-3", -6),
        ("1.5e-3 + .5 + 2.", 2.5015),
        ("2E(4)", 2j),
        ("−1 × 3", -3),
        ("exp(2*pi*i/7)", w(7)),
        ("exp(-i pi/3 + 2pi i)", w(6) ** -1),
        ("cos(pi/5) + sin(2π/9) + cos(0)", math.cos(math.pi / 5) + math.sin(2 * math.pi / 9) + 1),
        ("sqrt(10^40 * 8/3)", 1e20 * math.sqrt(8 / 3)),
        ("sqrt(1000003^2)", 1000003),
        ("w7^1000000007", w(7) ** 6),
        ("w1 + w2", 0),
        ("exp(2πi/3)", w(3)),
        ("(1/2)j + 1/(2j) + 1/2*i", 0.5j),
        ("Rational(1, 2) + Fraction(-1, 4) + S(1)/8 + Integer(2)", 2.375),
        ("1 - (-1)**(2/3)", 1 - w(3)),
        ("(-1)^(-1/5) (-1)^3", -1 / w(10)),
        ("3/2 - (I Sqrt[3])/2", 1 - w(3)),
        ("2 E^((2 I Pi)/7) Exp[I Pi] Cos[Pi/5]", -2 * w(7) * math.cos(math.pi / 5)),
        ("1.5*^-3 + 0.25` + 2.`16.*^1", 20.2515),
        ("np.float64(-0.5) + np.complex128(1+2j) + np.int64(3) * np.sqrt(4)", 6.5 + 2j),
        ("GoldenRatio", (1 + 5**0.5) / 2),
        ("tan(pi/7) + Cot[Pi/7]", math.tan(math.pi / 7) + 1 / math.tan(math.pi / 7)),
        ("sec(pi/5) csc(pi/9)", 1 / math.cos(math.pi / 5) / math.sin(math.pi / 9)),
        ("2√3/√(1 + 1)", 6**0.5),
        ("sqrt(sqrt(5)/8 - 5/8)", 1j * math.sin(math.pi / 5)),
        ("sqrt(2 - sqrt(3))", (2 - 3**0.5) ** 0.5),
    ],
)
def test_values(text, value):
    assert complex(parse_number(text)) == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize("radicand", range(-40, 41))
def test_square_roots_are_principal(radicand):
    root = parse_number(f"sqrt({radicand}/9)")
    assert root * root == Fraction(radicand, 9)
    assert complex(root) == pytest.approx(cmath.sqrt(radicand) / 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x + 1", "unknown symbol 'x'"),
        ("__import__('os')", "unknown symbol"),
        ("NaN", "unknown symbol 'NaN'"),
        ("1/0", "division by zero"),
        ("1/(1 + w3 + w3^2)", "division by zero"),
        ("0^-1", "division by zero"),
        ("w1000003", "from 1 to 10,000"),
        ("w0", "from 1 to 10,000"),
        ("w101 + w103", "order 10,403"),
        ("cos(pi/10^50)", "very high order"),
        ("sqrt(1000003)", "order above"),
        ("9^9^9^9", "too large"),
        ("(1 + w9973)^99999", "too large"),
        ("1/(10^9000 + w997)", "too large"),
        ("1e999999999", "too long"),
        pytest.param("(" * 5000 + "1" + ")" * 5000, "nested", id="parentheses"),
        pytest.param("2^" * 5000 + "1", "nested", id="tower"),
        pytest.param("sqrt(" * 5000, "nested", id="functions"),
        ("2^(1/3)", "whole number"),
        ("sqrt(w3)", "rational"),
        ("sqrt(1 + sqrt(2))", "cyclotomic"),
        ("tan(pi/2)", "division by zero"),
        ("Rational(1)", "takes 2 arguments"),
        ("Sqrt[3)", "unexpected"),
        ("cos(1)", "multiple of pi"),
        ("exp(pi)", "multiple of pi.i"),
        ("pi", "only inside"),
        ("1 + pi", "cannot be added"),
        ("1/2j", "ambiguous"),
        ("2j**2", "ambiguous"),
        ("0.1(6)", "repeating"),
        ("1e100000", "too large"),
        ("1 2", "unexpected '2'"),
        ("1,5", "unexpected ','"),
        ("(1", "missing"),
        ("1 +", "ends too early"),
        ("sqrt 2", "parentheses"),
        ("٣", "unexpected"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse_number(text)


@pytest.mark.parametrize("denominator", [5, 8, 10, 12, 20, 24])
def test_circular_functions_as_sympy_and_mathematica_print_them(denominator):
    for function in (sympy.cos, sympy.sin, sympy.tan):
        for numerator in (1, 3, 7):
            value = function(sympy.pi * numerator / denominator)
            expected = parse_number(f"{function}({numerator}*pi/{denominator})")
            assert parse_number(str(value)) == expected
            assert parse_number(sympy.mathematica_code(value)) == expected


def test_long_numbers_keep_every_digit():
    digits = "7" * 20_000
    assert str(parse_number(f"{digits} + 1 - 1")) == digits


def test_short_texts_cannot_fill_the_memory():
    with pytest.raises(InputError, match=r"row \d+, column \d+ .*more digits"):
        GradientCode([[f"w9973^9972*{100 * i + j}" for j in range(100)] for i in range(100)])


@pytest.mark.parametrize("seed", range(10))
def test_the_shortcut_agrees_with_the_grammar(seed):
    generator = random.Random(seed)
    pieces = ["w5", "w5", "w12", "^2", "^7", " + ", " - ", "-", "*", "/3", "/0", "2", "10", " "]
    taken = 0
    for _ in range(3000):
        text = "".join(generator.choices(pieces, k=generator.randint(1, 6)))
        try:
            quick = read_written_form(text)
        except InputError:
            continue
        if quick is not None:
            taken += 1
            assert EntryParser().parse_expression(text) == quick, text
            assert read_written_form(str(quick)) == quick
    assert taken > 50


def test_equal_numbers_of_different_fields_are_one_key():
    forms = ["w3", "w6^2", "w12^4", "exp(2 pi i/3)", "(sqrt(-3) - 1)/2"]
    assert len(set(map(parse_number, forms))) == 1
    assert {parse_number("w4^2/2"), Fraction(-1, 2), Cyclotomic(Fraction(-1, 2))} == {-0.5}
    assert parse_number("w9973") != parse_number("w9967")


def test_complex_survives_cancellation():
    value = complex(parse_number("(sqrt(2) - 1)^200"))
    assert value == pytest.approx((2**0.5 - 1) ** 200, rel=1e-12, abs=0)
