"""The fields Q(ζ_N) and GF(p), whose elements are bare FLINT polynomials.

`element % field.modulus` reduces one: modulo Φ_N, or to a constant from 0 to p − 1. Reduced
polynomials are unique, so `==` and truth value on them are exact.
"""

import re
from collections.abc import Hashable
from functools import lru_cache
from typing import cast

from flint import fmpq, fmpq_poly, fmpz, fmpz_poly

from gcverify.algebra.lifting import lifted_inverse
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted

MAX_ORDER = 10_000
MAX_PRIME_BITS = 62
# FLINT's extended gcd cannot be interrupted; up to this degree × bits it takes milliseconds.
_DIRECT_INVERSE_BITS = 4_000

Element = fmpq_poly
SparseRow = dict[int, Element]
"""The non-zero entries of a row, by column."""
ZERO = fmpq_poly([])
ONE = fmpq_poly([1])


def height_bits(element: Element) -> int:
    """The length of the longest integer needed to write `element`."""
    return int(max(element.numer().height_bits(), element.denom().bit_length()))


def size_bits(element: Element) -> int:
    """Roughly the memory that `element` takes."""
    return element.length() * (height_bits(element) + 64)


def element_key(element: Element) -> Hashable:
    """A hashable value that equal elements share, and no others."""
    return (element.denom(), *element.numer().coeffs())


def require_order(order: int) -> None:
    if order > MAX_ORDER:
        shown = f"order {order:,}" if order < 10**15 else "a very high order"
        raise InputError(f"roots of unity of {shown} are needed, past the limit of {MAX_ORDER:,}")


class Field:
    """Arithmetic in Q(ζ_order). Get one from `cyclotomic_field`."""

    characteristic = 0

    def __init__(self, order: int) -> None:
        self.order = order
        self.modulus = fmpq_poly(fmpz_poly.cyclotomic(order))
        self.degree: int = self.modulus.degree()

    def __str__(self) -> str:
        return "Q" if self.degree == 1 else f"Q(w{self.order})"

    def root(self, exponent: int) -> Element:
        return ONE.left_shift(exponent % self.order) % self.modulus

    def multiply(self, left: Element, right: Element) -> Element:
        return left * right % self.modulus

    def inverse(self, element: Element, budget: Budget) -> Element:
        if not element:
            raise ZeroDivisionError("division by zero")
        if element.is_constant():
            return fmpq_poly([fmpq(1) / element[0]])
        if self.degree <= 2 or self.degree * (height_bits(element) + 8) <= _DIRECT_INVERSE_BITS:
            inverse: Element = element.xgcd(self.modulus)[1]
            return inverse
        return lifted_inverse(element, self.modulus.numer(), budget)

    def embed(self, element: Element, order: int) -> Element:
        """`element` of the subfield Q(ζ_order), written in this field."""
        if order == self.order or element.is_constant():
            return element
        spread = element.numer().inflate(self.order // order)
        return fmpq_poly(spread, element.denom()) % self.modulus


class _PrimeModulus:
    def __init__(self, prime: int) -> None:
        self._prime = prime

    def __rmod__(self, integer: Element) -> Element:
        return fmpq_poly([integer[0].p % self._prime])


class PrimeField(Field):
    """Arithmetic in GF(prime). Its order is 1, so its elements are written as integers are."""

    def __init__(self, prime: int) -> None:
        super().__init__(1)
        self.characteristic = prime
        self.modulus = cast(fmpq_poly, _PrimeModulus(prime))

    def __str__(self) -> str:
        return f"GF({self.characteristic})"

    def inverse(self, element: Element, budget: Budget) -> Element:
        return fmpq_poly([pow(int(element[0].p), -1, self.characteristic)])

    def residue(self, number: Element) -> Element:
        """The element that a rational `number` stands for."""
        if not number.is_constant():
            raise InputError(f"over {self} an entry must be an integer or a fraction")
        if not number.denom() % self.characteristic:
            raise InputError(f"division by zero, since {self.characteristic} is 0 in {self}")
        inverse = pow(int(number.denom()), -1, self.characteristic)
        return fmpq_poly([number[0].p * inverse % self.characteristic])


_INFINITE_FIELD = r"QQ?|RR?|CC?|Q\(W[0-9]+\)|(THE)?(RATIONAL|REAL|COMPLEX|CYCLOTOMIC)(S|NUMBERS)?"


def named_prime_field(name: object) -> PrimeField | None:
    """The field that a name such as "GF(7)" stands for; None for the complex numbers or a part."""
    text = re.sub(r"[\s{}]", "", name).upper() if isinstance(name, str) else ""
    if name is None or re.fullmatch(_INFINITE_FIELD, text):
        return None
    if not (match := re.fullmatch(r"(?:GF|F)(?:\(([0-9]{1,40})\)|_?([0-9]{1,40}))", text)):
        raise InputError(f'the field must be "GF(p)" for a prime p, or "Q", not {quoted(name)}')
    size = int(match[1] or match[2])
    if size.bit_length() > MAX_PRIME_BITS:
        raise InputError(f"the size of a prime field must be below 2^{MAX_PRIME_BITS}")
    if not fmpz(size).is_prime():
        raise InputError(f"{size} is not a prime, and the only finite fields known are GF(p)")
    return PrimeField(size)


@lru_cache(maxsize=256)
def cyclotomic_field(order: int) -> Field:
    require_order(order)
    return Field(order)
