"""Rational functions as immutable Python values."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from gcverify.algebra.field import ZERO
from gcverify.algebra.number import Cyclotomic, unwrap, wrap
from gcverify.algebra.symbolic.gcd import cofactors
from gcverify.algebra.symbolic.ring import (
    Monomial,
    Polynomial,
    Ring,
    common_denominator,
    polynomial_ring,
)
from gcverify.core.budget import Budget

Terms = dict[Monomial, Cyclotomic]


class RationalFunction:
    """A quotient of polynomials in named parameters, in lowest terms and with a monic denominator.

    `str` gives the form used in files, and `sympy.sympify` an expression to compute with.
    """

    def __init__(self, ring: Ring, numerator: Polynomial, denominator: Polynomial) -> None:
        self.ring, self.numerator, self.denominator = ring, numerator, denominator

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.ring.names

    @property
    def order(self) -> int:
        """The N of the root of unity in which the coefficients are written; 1 if rational."""
        has_root = max(self.numerator.degrees()[-1], self.denominator.degrees()[-1]) > 0
        return self.ring.field.order if has_root else 1

    def over(self, ring: Ring) -> RationalFunction:
        """The same function, in a ring of the same parameters whose field holds its own."""
        if ring.field.order == self.ring.field.order:
            return self
        power = ring.field.order // self.order
        top, bottom = (ring.with_root_raised(p, power) for p in (self.numerator, self.denominator))
        return RationalFunction(ring, top, bottom)

    def substituted(self, values: Mapping[str, Cyclotomic]) -> tuple[Terms, Terms]:
        """The non-zero terms of the numerator and the denominator, in the other parameters."""

        def terms(polynomial: Polynomial) -> Terms:
            result: Terms = {}
            for monomial, element in self.ring.terms(polynomial).items():
                powers = list(zip(self.ring.names, monomial, strict=True))
                value = math.prod(
                    (values[name] ** power for name, power in powers if name in values),
                    start=wrap(element, self.order),
                )
                rest = tuple(power for name, power in powers if name not in values)
                result[rest] = value + result.get(rest, 0)
            return {monomial: value for monomial, value in result.items() if value}

        return terms(self.numerator), terms(self.denominator)

    def __bool__(self) -> bool:
        return bool(self.numerator)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RationalFunction):
            top, bottom = self.substituted({})
            constant = top.pop((0,) * len(self.ring.names), wrap(ZERO, 1))
            return not top and not any(map(any, bottom)) and constant == other
        return self.ring.names == other.ring.names and self.substituted({}) == other.substituted({})

    def __hash__(self) -> int:
        return hash(self.substituted({})[0].get((0,) * len(self.ring.names), 0))

    def __str__(self) -> str:
        if self.denominator.is_one():
            return self.ring.text(self.numerator)
        scale = common_denominator(self.numerator, self.denominator)
        top, bottom = (self.ring.text(p * scale) for p in (self.numerator, self.denominator))
        top = f"({top})" if " " in top else top
        return f"{top}/({bottom})" if " " in bottom or "*" in bottom else f"{top}/{bottom}"

    def __repr__(self) -> str:
        return f"<RationalFunction {self}>"

    def __reduce__(self) -> tuple[object, ...]:
        return from_terms, (self.ring.names, *self.substituted({}))

    def _sympy_(self) -> Any:
        import sympy

        symbols = list(map(sympy.Symbol, self.ring.names))
        top, bottom = (
            sympy.Add(*(c._sympy_() * sympy.Mul(*map(pow, symbols, m)) for m, c in terms.items()))
            for terms in self.substituted({})
        )
        return top / bottom


def lowest_terms(
    ring: Ring, numerator: Polynomial, denominator: Polynomial, budget: Budget
) -> RationalFunction:
    numerator, denominator = ring.reduce(numerator), ring.reduce(denominator)
    if not numerator or denominator.is_one():
        return RationalFunction(ring, numerator, ring.one)
    _, numerator, denominator = cofactors(ring, numerator, denominator, budget)
    scale = ring.leading_inverse(denominator, budget)
    return RationalFunction(ring, ring.reduce(numerator * scale), ring.reduce(denominator * scale))


def from_terms(names: tuple[str, ...], numerator: Terms, denominator: Terms) -> RationalFunction:
    ring = polynomial_ring(
        names, math.lcm(*(value.order for value in (*numerator.values(), *denominator.values())))
    )
    top, bottom = (
        ring.from_terms({monomial: unwrap(value, ring.field) for monomial, value in terms.items()})
        for terms in (numerator, denominator)
    )
    return lowest_terms(ring, top, bottom, Budget())


def combined(
    operator: str, left: RationalFunction, right: RationalFunction, budget: Budget
) -> RationalFunction:
    """The sum, difference, product or quotient of two functions of one ring."""
    a, b, c, d = left.numerator, left.denominator, right.numerator, right.denominator
    if operator in "*/":
        top, bottom = (a * c, b * d) if operator == "*" else (a * d, b * c)
    else:
        c = c if operator == "+" else -c
        top, bottom = (a + c, b) if b == d else (a * d + c * b, b * d)
    return lowest_terms(left.ring, top, bottom, budget)
