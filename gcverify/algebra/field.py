"""The field Q(ζ_N). Its elements are bare FLINT polynomials in ζ_N, reduced modulo Φ_N.

Reduced polynomials are unique, so `==` and truth value on them are exact.
"""

from collections.abc import Hashable
from functools import lru_cache

from flint import fmpq, fmpq_poly, fmpz_poly

from gcverify.algebra.lifting import lifted_inverse
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError

MAX_ORDER = 10_000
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

    def __init__(self, order: int) -> None:
        self.order = order
        self.modulus = fmpq_poly(fmpz_poly.cyclotomic(order))
        self.degree: int = self.modulus.degree()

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


@lru_cache(maxsize=256)
def cyclotomic_field(order: int) -> Field:
    require_order(order)
    return Field(order)
