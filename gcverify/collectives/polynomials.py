"""The value of a formula at one p: a polynomial in n, alpha, beta and gamma.

A coefficient is an exact fraction wherever possible. A logarithm that is irrational becomes a
rigorous interval, which can prove two numbers different but never equal. What the intervals
cannot settle raises `Undecided`.
"""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction

from flint import arb, fmpq

from gcverify.collectives.cost import CollectiveCost
from gcverify.core.errors import InputError, Undecided

VARIABLES = ("alpha", "n", "beta", "gamma")
MAX_TERMS = 64
MAX_DIGITS = 300
MAX_EXPONENT = 1_000

Number = Fraction | arb
Monomial = tuple[int, ...]
Polynomial = dict[Monomial, Number]

_ONE: Monomial = (0, 0, 0, 0)
_COST_TERMS: dict[Monomial, str] = {
    (1, 0, 0, 0): "alpha",
    (0, 1, 1, 0): "beta",
    (0, 1, 0, 1): "gamma",
}
_TOO_LARGE: int = 10**MAX_DIGITS


def constant(value: Number) -> Polynomial:
    return _collected([(_ONE, value)])


def variable(name: str) -> Polynomial:
    return {tuple(int(name == other) for other in VARIABLES): Fraction(1)}


def add(left: Polynomial, right: Polynomial) -> Polynomial:
    return _collected([*left.items(), *right.items()])


def subtract(left: Polynomial, right: Polynomial) -> Polynomial:
    return add(left, {monomial: -value for monomial, value in right.items()})


def multiply(left: Polynomial, right: Polynomial) -> Polynomial:
    return _collected(
        (tuple(a + b for a, b in zip(first, second, strict=True)), _times(x, y))
        for first, x in left.items()
        for second, y in right.items()
    )


def divide(left: Polynomial, right: Polynomial) -> Polynomial:
    if not right:
        raise InputError("division by zero")
    if len(right) > 1:
        raise InputError("a divisor cannot be a sum that holds n, alpha, beta or gamma")
    [(monomial, value)] = right.items()
    if isinstance(value, arb) and value.contains(0):
        raise Undecided("a divisor in the claim is too close to zero to tell")
    return multiply(left, {tuple(-degree for degree in monomial): 1 / value})


def power(base: Polynomial, exponent: Polynomial) -> Polynomial:
    count = _number(exponent, "an exponent")
    if abs(float(count)) > MAX_EXPONENT:
        raise InputError(f"an exponent is past the limit of {MAX_EXPONENT:,}")
    if isinstance(count, arb) or count.denominator != 1:
        return constant(_positive(base, "the base of a fractional power") ** _interval(count))
    result = constant(Fraction(1))
    for bit in f"{abs(count.numerator):b}":
        result = multiply(result, result)
        if bit == "1":
            result = multiply(result, base)
    return result if count >= 0 else divide(constant(Fraction(1)), result)


def log2(argument: Polynomial) -> Polynomial:
    interval = _positive(argument, "the argument of log2")
    value = argument[_ONE]
    if isinstance(value, Fraction) and (value.numerator * value.denominator).bit_count() == 1:
        return constant(Fraction(value.numerator.bit_length() - value.denominator.bit_length()))
    return constant(interval.log() / arb.const_log2())


def ceil(argument: Polynomial) -> Polynomial:
    return _rounded(_number(argument, "the argument of ceil"), math.ceil, arb.ceil)


def floor(argument: Polynomial) -> Polynomial:
    return _rounded(_number(argument, "the argument of floor"), math.floor, arb.floor)


def equals_cost(value: Polynomial, cost: CollectiveCost) -> bool:
    actual: Polynomial = {monomial: getattr(cost, name) for monomial, name in _COST_TERMS.items()}
    differences = subtract(value, actual).values()
    if any(isinstance(gap, Fraction) or not gap.contains(0) for gap in differences):
        return False
    if differences:
        raise Undecided(
            "the claim agrees with the cost as far as rounding shows, but its logarithms or "
            "powers do not reduce to fractions"
        )
    return True


def coefficients(value: Polynomial) -> dict[str, Fraction | float]:
    """Keyed as a cost is. A term that no cost has is keyed by its text, such as "1*beta"."""
    named: dict[str, Fraction | float] = dict.fromkeys(_COST_TERMS.values(), Fraction(0))
    for monomial, number in value.items():
        name = _COST_TERMS.get(monomial) or "*".join(["1", *_factors(monomial)])
        named[name] = float(number) if isinstance(number, arb) else number
    return named


def written(value: Polynomial) -> str:
    terms = []
    for monomial, number in sorted(value.items(), key=lambda term: term[0], reverse=True):
        factors = _factors(monomial)
        if isinstance(number, arb):
            factors.insert(0, f"{float(number):.10g}...")
        elif number != 1 or not factors:
            factors.insert(0, str(number))
        terms.append("*".join(factors))
    return " + ".join(terms).replace("+ -", "- ") or "0"


def _factors(monomial: Monomial) -> list[str]:
    pairs = zip(VARIABLES, monomial, strict=True)
    return [name if degree == 1 else f"{name}^{degree}" for name, degree in pairs if degree]


def _collected(terms: Iterable[tuple[Monomial, Number]]) -> Polynomial:
    total: Polynomial = {}
    for monomial, value in terms:
        total[monomial] = _exact(_plus(total[monomial], value) if monomial in total else value)
        if len(total) > MAX_TERMS:
            raise InputError(f"it expands to more than the limit of {MAX_TERMS} terms")
        if _too_large(total[monomial]):
            raise InputError(f"a number in it passes the limit of {MAX_DIGITS} digits")
    return {key: value for key, value in total.items() if isinstance(value, arb) or value}


def _exact(value: Number) -> Number:
    """An interval of no width, such as 4^(1/2), is a fraction after all."""
    if isinstance(value, arb) and value.is_exact() and value.is_finite():
        mantissa, exponent = value.man_exp()
        return int(mantissa) * Fraction(2) ** int(exponent)
    return value


def _too_large(value: Number) -> bool:
    if isinstance(value, arb):
        return not abs(value) < _TOO_LARGE
    return max(abs(value.numerator), value.denominator) >= _TOO_LARGE


def _interval(value: Number) -> arb:
    return value if isinstance(value, arb) else arb(fmpq(value.numerator, value.denominator))


def _plus(x: Number, y: Number) -> Number:
    if isinstance(x, Fraction) and isinstance(y, Fraction):
        return x + y
    return _interval(x) + _interval(y)


def _times(x: Number, y: Number) -> Number:
    if isinstance(x, Fraction) and isinstance(y, Fraction):
        return x * y
    return _interval(x) * _interval(y)


def _number(value: Polynomial, what: str) -> Number:
    if value.keys() - {_ONE}:
        raise InputError(f"{what} may depend on p only")
    return value.get(_ONE, Fraction(0))


def _positive(value: Polynomial, what: str) -> arb:
    interval = _interval(_number(value, what))
    if interval <= 0:
        raise InputError(f"{what} must be positive")
    if not interval > 0:
        raise Undecided(f"{what} is too close to zero to tell")
    return interval


def _rounded(
    value: Number, exactly: Callable[[Fraction], int], rigorously: Callable[[arb], arb]
) -> Polynomial:
    if isinstance(value, Fraction):
        return constant(Fraction(exactly(value)))
    whole = rigorously(value).unique_fmpz()
    if whole is None:
        raise Undecided("a number in the claim is too close to a whole number to round")
    return constant(Fraction(int(whole)))
