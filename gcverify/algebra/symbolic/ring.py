"""The ring Q(ζ_N)[x, y, ...]. Its elements are bare FLINT polynomials, with ζ as the last variable.

They are reduced modulo Φ_N, so `==` and truth value on them are exact.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly, fmpz, nmod_mpoly, nmod_mpoly_ctx

from gcverify.algebra.field import Element, cyclotomic_field
from gcverify.algebra.number import format_element
from gcverify.core.budget import Budget

Polynomial = fmpq_mpoly
Monomial = tuple[int, ...]
"""The exponent of each parameter."""


class Ring:
    """Get one from `polynomial_ring`. Terms are in lexicographic order."""

    def __init__(self, names: tuple[str, ...], order: int) -> None:
        self.names = names
        self.field = cyclotomic_field(order)
        self.context = fmpq_mpoly_ctx.get(("v", len(names) + 1), "lex")
        *self.variables, self.root = self.context.gens()
        self.zero, self.one = self.context.constant(0), self.context.constant(1)
        self.modulus = self.constant(self.field.modulus)
        self.embeddings = [k for k in range(1, order + 1) if math.gcd(k, order) == 1]
        """The powers of ζ that are its conjugates."""

    def constant(self, element: Element) -> Polynomial:
        return self.from_terms({(0,) * len(self.names): element})

    def from_terms(self, terms: Mapping[Monomial, Element]) -> Polynomial:
        return self.context.from_dict(
            {
                (*monomial, power): value
                for monomial, element in terms.items()
                for power, value in enumerate(element.coeffs())
            }
        )

    def terms(self, polynomial: Polynomial) -> dict[Monomial, Element]:
        """The coefficient of each monomial, the leading one first."""
        terms: dict[Monomial, Element] = {}
        for exponents, value in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
            *monomial, power = map(int, exponents)
            terms.setdefault(tuple(monomial), fmpq_poly())[power] = value
        return terms

    def reduce(self, polynomial: Polynomial) -> Polynomial:
        return polynomial if self.field.degree == 1 else polynomial % self.modulus

    def degree(self, polynomial: Polynomial) -> int:
        """The total degree in the parameters."""
        if self.field.degree == 1:
            return int(polynomial.total_degree())
        return int(max((sum(exponents[:-1]) for exponents in polynomial.monoms()), default=-1))

    def is_constant(self, polynomial: Polynomial) -> bool:
        return max(polynomial.degrees()[:-1], default=0) <= 0

    def leading_inverse(self, polynomial: Polynomial, budget: Budget) -> Polynomial:
        """The constant that makes a non-zero `polynomial` monic."""
        leading, monomial = fmpq_poly(), polynomial.monomial(0)[:-1]
        for index in range(min(len(polynomial), self.field.degree)):
            if (exponents := polynomial.monomial(index))[:-1] == monomial:
                leading[int(exponents[-1])] = polynomial.coefficient(index)
        return self.constant(self.field.inverse(leading, budget))

    def monic(self, polynomial: Polynomial, budget: Budget) -> Polynomial:
        return self.reduce(polynomial * self.leading_inverse(polynomial, budget))

    def remainder(self, polynomial: Polynomial, monic: Polynomial) -> Polynomial:
        """Zero just if `monic` divides `polynomial`, since it and Φ_N are a Gröbner basis."""
        return self.reduce(polynomial % monic)

    def composed(self, polynomial: Polynomial, arguments: Sequence[Polynomial]) -> Polynomial:
        return self.reduce(polynomial.compose(*arguments, self.root))

    def with_root_raised(self, polynomial: Polynomial, power: int) -> Polynomial:
        """A conjugate, or the same polynomial where it was over a subfield."""
        return self.reduce(polynomial.inflate([*[1] * len(self.names), power]))

    def norm(self, polynomial: Polynomial, budget: Budget) -> Polynomial:
        """The product of the conjugates, which is over Q."""
        product = self.one
        for power in self.embeddings:
            budget.poll()
            product = self.reduce(product * self.with_root_raised(polynomial, power))
        return product

    def text(self, polynomial: Polynomial) -> str:
        """In the form that files use, such as `x^2 - (1 + w3)*y`."""
        text = ""
        for monomial, element in self.terms(polynomial).items():
            is_negative = next(value for value in element.coeffs() if value) < 0
            number = format_element(-element if is_negative else element, self.field.order)
            powers = zip(self.names, monomial, strict=True)
            factors = [name if n == 1 else f"{name}^{n}" for name, n in powers if n]
            if not factors:
                is_negative = False
                factors = [format_element(element, self.field.order)]
            elif number != "1":
                factors.insert(0, f"({number})" if " " in number else number)
            text += (" + -" if is_negative else " + ") + "*".join(factors)
        return text.removeprefix(" + ").replace("+ -", "- ") or "0"


@lru_cache(maxsize=64)
def polynomial_ring(names: tuple[str, ...], order: int) -> Ring:
    return Ring(names, order)


def common_denominator(*polynomials: Polynomial) -> fmpz:
    denominator = fmpz(1)
    for polynomial in polynomials:
        for value in polynomial.coeffs():
            denominator = denominator.lcm(value.q)
    return denominator


def modulo_prime(polynomial: Polynomial, prime: int) -> nmod_mpoly:
    """The prime must divide no denominator."""
    context = nmod_mpoly_ctx.get(polynomial.context().names(), modulus=prime, ordering="lex")
    denominator = common_denominator(polynomial)
    integral = polynomial * fmpq(denominator)
    residues = [int(value.p % prime) for value in integral.coeffs()]
    image = context.from_dict(dict(zip(integral.monoms(), residues, strict=True)))
    return image * pow(int(denominator), -1, prime)
