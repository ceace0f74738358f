"""Greatest common divisors of polynomials over a cyclotomic field.

The method is from Encarnación, "Computing GCDs of Polynomials over Algebraic Number Fields".
"""

from collections.abc import Iterator, Sequence

from flint import fmpq_poly, fmpz, fmpz_poly, nmod_mpoly

from gcverify.algebra import modular
from gcverify.algebra.lifting import reconstruct
from gcverify.algebra.symbolic.ring import Polynomial, Ring, common_denominator, modulo_prime
from gcverify.core.budget import Budget


def cofactors(
    ring: Ring, first: Polynomial, second: Polynomial, budget: Budget
) -> tuple[Polynomial, Polynomial, Polynomial]:
    """The monic gcd of two non-zero polynomials, and each of them divided by it."""
    if ring.is_constant(first) or ring.is_constant(second):
        return ring.one, first, second
    if ring.field.degree == 1:
        common = first.gcd(second)
        return common, first / common, second / common
    for common, left, right in _candidates(ring, first, second, budget):
        # No common divisor has a higher leading term than the gcd modulo a prime has.
        if ring.reduce(common * left) == first and ring.reduce(common * right) == second:
            return common, left, right
    raise AssertionError("the primes ran out")


def _candidates(
    ring: Ring, first: Polynomial, second: Polynomial, budget: Budget
) -> Iterator[Sequence[Polynomial]]:
    """The gcd and its cofactors, as more and more primes suggest them."""
    # With a leading coefficient that is a unit, the monic gcd has an image modulo the prime.
    units = common_denominator(first, second, ring.leading_inverse(first, budget))
    residues: dict[tuple[int, tuple[int, ...]], int] = {}
    product, lowest, primes = 1, None, 0
    for reduction in modular.reductions(ring.field.order, [fmpq_poly([1], units)]):
        budget.poll()
        prime = reduction.prime
        images = _images(ring, modulo_prime(first, prime), modulo_prime(second, prime), reduction)
        if images is None:
            yield ring.one, first, second
            continue
        # A prime that is unlucky under any embedding gives too high a leading term.
        leading = images[0].monomial(0)
        if lowest is None or leading < lowest:
            residues, product, lowest, primes = {}, 1, leading, 0
        if leading != lowest:
            continue
        latest = {
            (which, tuple(monomial)): int(value)
            for which, image in enumerate(images)
            for monomial, value in zip(image.monoms(), image.coeffs(), strict=True)
        }
        step = product * pow(product, -1, prime)
        product, primes = product * prime, primes + 1
        for key in residues.keys() | latest.keys():
            known = residues.get(key, 0)
            residues[key] = (known + (latest.get(key, 0) - known) * step) % product
        if primes.bit_count() > 1:
            continue
        values = reconstruct(fmpz_poly(list(residues.values())), fmpz(product), budget)
        if values is not None:
            terms = list(zip(residues, values.coeffs(), strict=False))
            yield [
                ring.context.from_dict({key[1]: value for key, value in terms if key[0] == which})
                for which in range(3)
            ]


def _images(
    ring: Ring, first: nmod_mpoly, second: nmod_mpoly, reduction: modular.Reduction
) -> list[nmod_mpoly] | None:
    """The gcd and cofactors under each embedding, interpolated in ζ. None if a gcd is 1."""
    prime, last = reduction.prime, len(ring.names)
    modulus = modulo_prime(ring.modulus, prime)
    totals = [modulus * 0] * 3
    for power in ring.embeddings:
        root = pow(reduction.root, power, prime)
        left, right = first.subs({last: root}), second.subs({last: root})
        common = left.gcd(right)
        if common.is_one():
            return None
        weight = modulus / (modulus.context().gen(last) - root)
        weight /= weight.subs({last: root})
        images = common, left / common, right / common
        totals = [total + weight * image for total, image in zip(totals, images, strict=True)]
    return totals
