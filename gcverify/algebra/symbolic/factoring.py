"""Irreducible factors of polynomials over a cyclotomic field.

The method is from Trager, "Algebraic Factoring and Rational Function Integration".
"""

import math
import random
from collections import Counter
from collections.abc import Iterator

from flint import nmod_poly

from gcverify.algebra import modular
from gcverify.algebra.symbolic.gcd import cofactors
from gcverify.algebra.symbolic.ring import Polynomial, Ring, common_denominator, modulo_prime
from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided

# FLINT's factoring cannot be interrupted, and takes seconds at this size.
_MAX_NORM_TERMS = 50_000


class Factorizer:
    """Factors polynomials that share many factors, and numbers each monic irreducible once."""

    def __init__(self, ring: Ring, budget: Budget) -> None:
        self._ring, self._budget = ring, budget
        self.irreducibles: list[Polynomial] = []
        self._numbers: dict[str, int] = {}
        self._images: list[nmod_poly] = []
        self._reduction = next(modular.reductions(ring.field.order))
        generator = random.Random(0)
        self._line = [(generator.getrandbits(60), generator.getrandbits(60)) for _ in ring.names]

    def factors(self, polynomial: Polynomial) -> Counter[int]:
        """The multiplicity of each factor of a non-zero polynomial, by place in `irreducibles`."""
        self._budget.poll()
        found: Counter[int] = Counter()
        if self._ring.field.degree > 1:
            found, polynomial = self._without_known_factors(polynomial)
        for piece, power in polynomial.factor()[1]:
            for factor in self._split(piece, 0):
                found[self._number(factor)] += power
        return found

    def _number(self, factor: Polynomial) -> int:
        factor = self._ring.monic(factor, self._budget)
        number = self._numbers.setdefault(str(factor), len(self.irreducibles))
        if number == len(self.irreducibles):
            self.irreducibles.append(factor)
            if self._ring.field.degree > 1:
                self._images.append(self._on_a_line(factor))
        return number

    def _on_a_line(self, polynomial: Polynomial) -> nmod_poly:
        """A multiple of the polynomial's values along one line, modulo one prime."""
        prime = self._reduction.prime
        image = modulo_prime(polynomial * common_denominator(polynomial), prime)
        context = image.context()
        line = (context.gen(0) * slope + offset for slope, offset in self._line)
        values = nmod_poly([], prime)
        for monomial, value in image.compose(*line, context.constant(self._reduction.root)).terms():
            values[int(monomial[0])] = value
        return values

    def _without_known_factors(self, polynomial: Polynomial) -> tuple[Counter[int], Polynomial]:
        """The line only suggests factors. A division proves them, and a miss only costs time."""
        image, product = self._on_a_line(polynomial), self._ring.one
        found: Counter[int] = Counter()
        for number, divisor in enumerate(self._images):
            while image and divisor.degree() > 0 and not image % divisor:
                image //= divisor
                found[number] += 1
                product = self._ring.reduce(product * self.irreducibles[number])
        common, _, rest = cofactors(self._ring, product, polynomial, self._budget)
        return (found, rest) if common == product else (Counter(), polynomial)

    def _split(self, polynomial: Polynomial, shift: int) -> Iterator[Polynomial]:
        """The irreducible factors, with repeats, of one that FLINT could not split further."""
        ring, budget = self._ring, self._budget
        degree = ring.degree(polynomial)
        if degree < 1:
            return
        if degree == 1 or ring.field.degree == 1 or self._is_irreducible_on_a_line(polynomial):
            yield polynomial
            return
        used = sum(power > 0 for power in polynomial.degrees()[:-1])
        if math.comb(degree * ring.field.degree + used, used) > _MAX_NORM_TERMS:
            raise Undecided(
                f"a polynomial of degree {degree} is too large to factor over {ring.field}"
            )
        # All but a few shifts by multiples of ζ give the factors distinct, irreducible norms.
        moves = [(x, shift ** (i + 1) * ring.root) for i, x in enumerate(ring.variables)]
        rest = ring.composed(polynomial, [x + move for x, move in moves])
        norms = [norm for norm, _ in ring.norm(rest, budget).factor()[1]]
        for norm in sorted(norms, key=ring.degree):
            while not (split := cofactors(ring, rest, norm, budget))[0].is_one():
                common, rest, _ = split
                factor = ring.composed(common, [x - move for x, move in moves])
                if ring.degree(factor) * ring.field.degree == ring.degree(norm):
                    yield factor
                else:
                    yield from self._split(factor, shift + 1)

    def _is_irreducible_on_a_line(self, polynomial: Polynomial) -> bool:
        """A quick, sufficient sign: a factor would stay one on a line that keeps the degree."""
        ring = self._ring
        line = [
            (2 * i * i + 1) * ring.variables[0] + (i + 1) * ring.root + 3 * i * i + 2
            for i in range(len(ring.names))
        ]
        norm = ring.norm(ring.composed(polynomial, line), self._budget)
        full_degree = ring.degree(polynomial) * ring.field.degree
        return any(ring.degree(factor) == full_degree for factor, _ in norm.factor()[1])
