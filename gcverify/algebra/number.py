"""Exact cyclotomic numbers as immutable Python values."""

from __future__ import annotations

import math
from fractions import Fraction
from numbers import Rational
from typing import Any, TypeAlias

from flint import acb, acb_poly, ctx, fmpq, fmpq_poly, fmpz

from gcverify.algebra.field import Element, Field, cyclotomic_field, height_bits
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted, require_integer
from gcverify.core.notebook import Displayed

Operand: TypeAlias = "Cyclotomic | int | Fraction"


class Cyclotomic(Displayed):
    """An exact element of a cyclotomic field: a rational polynomial in a root of unity.

    Numbers from different fields mix freely with each other, and with `int` and `Fraction`.
    `str` gives the form used in files, and `complex` or `float` the nearest floating-point value.

    Args:
        value: A rational number. Other numbers come from `root_of_unity` and `parse_number`.

    >>> w = Cyclotomic.root_of_unity(3)
    >>> print(1 / (1 - w))
    2/3 + 1/3*w3
    >>> w + w**2 == -1
    True
    """

    __slots__ = ("_element", "_order")
    _element: Element
    _order: int

    def __init__(self, value: int | Fraction = 0) -> None:
        if not isinstance(value, Rational):
            raise InputError(f"expected an int or a Fraction, not {quoted(value)}")
        self._element = fmpq_poly([int(value.numerator)], int(value.denominator))
        self._order = 1

    @staticmethod
    def root_of_unity(order: int, exponent: int = 1) -> Cyclotomic:
        """exp(2πi · exponent / order)."""
        order = require_integer("the order of a root of unity", order, 1, 10**15)
        return wrap(cyclotomic_field(order).root(exponent), order)

    @property
    def order(self) -> int:
        """The N of the root of unity in which this number is written; 1 if it is rational."""
        return self._order

    @property
    def coefficients(self) -> tuple[Fraction, ...]:
        """The coefficients of 1, ζ, ζ², ... for ζ = exp(2πi / order), without trailing zeros."""
        return tuple(as_fraction(value) for value in self._element.coeffs())

    def __add__(self, other: Operand) -> Cyclotomic:
        if not isinstance(other, Cyclotomic | Rational):
            return NotImplemented
        field, left, right = _in_common_field(self, other)
        return wrap(left + right, field.order)

    def __mul__(self, other: Operand) -> Cyclotomic:
        if not isinstance(other, Cyclotomic | Rational):
            return NotImplemented
        field, left, right = _in_common_field(self, other)
        return wrap(field.multiply(left, right), field.order)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Cyclotomic:
        return wrap(-self._element, self._order)

    def __sub__(self, other: Operand) -> Cyclotomic:
        return self + -other

    def __rsub__(self, other: Operand) -> Cyclotomic:
        return -self + other

    def __truediv__(self, other: Operand) -> Cyclotomic:
        if not isinstance(other, Cyclotomic | Rational):
            return NotImplemented
        return self * _as_number(other) ** -1

    def __rtruediv__(self, other: Operand) -> Cyclotomic:
        return self**-1 * other

    def __pow__(self, exponent: int) -> Cyclotomic:
        if not isinstance(exponent, int):
            return NotImplemented
        field = cyclotomic_field(self._order)
        base = field.inverse(self._element, Budget.unlimited()) if exponent < 0 else self._element
        result = field.root(0)
        for bit in f"{abs(exponent):b}":
            result = field.multiply(result, result)
            if bit == "1":
                result = field.multiply(result, base)
        return wrap(result, self._order)

    def __bool__(self) -> bool:
        return bool(self._element)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, float):
            return self._order == 1 and as_fraction(self._element[0]) == other
        if not isinstance(other, Cyclotomic | int | Fraction):
            return NotImplemented
        number = _as_number(other)
        if self._order != number._order and math.gcd(self._order, number._order) <= 2:
            return False  # The two fields share only Q, and rational numbers have order 1.
        _, left, right = _in_common_field(self, number)
        return bool(left == right)

    def __hash__(self) -> int:
        # The mean of the conjugates is the same in every field that holds the number.
        mean = fmpq(0)
        for exponent, coefficient in enumerate(self._element.coeffs()):
            order = fmpz(self._order // math.gcd(self._order, exponent))
            mean += coefficient * order.moebius_mu() / order.euler_phi()
        return hash(as_fraction(mean))

    def __complex__(self) -> complex:
        # Long coefficients may cancel almost wholly, so the precision grows until it is enough.
        precision = height_bits(self._element) + 2 * self._element.length() + 128
        while True:
            with ctx.workprec(precision):
                root = acb(fmpq(2, self._order)).exp_pi_i()
                value = acb_poly(self._element)(root)
                if not self or value.rel_accuracy_bits() >= 64:
                    real, imaginary = (
                        0.0 if part.contains(0) else float(part)
                        for part in (value.real, value.imag)
                    )
                    return complex(real, imaginary)
            precision *= 2

    def __float__(self) -> float:
        if (value := complex(self)).imag:
            raise TypeError(f"{quoted(str(self))} is not real")
        return value.real

    def __str__(self) -> str:
        return format_element(self._element, self._order)

    def __repr__(self) -> str:
        return f"<Cyclotomic {self}>"

    def _sympy_(self) -> Any:
        import sympy

        turn = 2 * sympy.pi * sympy.I / self._order
        terms = enumerate(self.coefficients)
        return sympy.Add(*(sympy.Rational(c) * sympy.exp(k * turn) for k, c in terms if c))

    def __reduce__(self) -> tuple[object, ...]:
        return _from_coefficients, (self.coefficients, self._order)


def wrap(element: Element, order: int) -> Cyclotomic:
    """The number that a reduced `element` of Q(ζ_order) stands for."""
    number = Cyclotomic.__new__(Cyclotomic)
    number._element = element
    number._order = 1 if element.is_constant() else order
    return number


def unwrap(number: Cyclotomic, field: Field | None = None) -> Element:
    """`number` as an element of its own field, or of a `field` that contains that one."""
    return number._element if field is None else field.embed(number._element, number._order)


def as_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def format_element(element: Element, order: int) -> str:
    """`element` in the form that files use, such as `1/2 - 3*w7^2`."""
    terms: list[str] = []
    for exponent, coefficient in enumerate(element.coeffs()):
        if not coefficient:
            continue
        term = str(abs(coefficient))
        if exponent:
            root = f"w{order}" if exponent == 1 else f"w{order}^{exponent}"
            term = root if term == "1" else f"{term}*{root}"
        if terms:
            terms.append(f"- {term}" if coefficient < 0 else f"+ {term}")
        else:
            terms.append(f"-{term}" if coefficient < 0 else term)
    return " ".join(terms) or "0"


def _from_coefficients(coefficients: tuple[Fraction, ...], order: int) -> Cyclotomic:
    return wrap(fmpq_poly([fmpq(c.numerator, c.denominator) for c in coefficients]), order)


def _as_number(value: Operand) -> Cyclotomic:
    return value if isinstance(value, Cyclotomic) else Cyclotomic(value)


def _in_common_field(left: Cyclotomic, right: Operand) -> tuple[Field, Element, Element]:
    right = _as_number(right)
    field = cyclotomic_field(math.lcm(left._order, right._order))
    return field, unwrap(left, field), unwrap(right, field)
