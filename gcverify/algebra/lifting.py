"""Inverses in number fields of high degree, by Newton lifting.

An extended gcd always pays for the resultant. The pivots of an elimination are quotients whose
inverses are far shorter than that, and lifting stops as soon as the true inverse appears. It
also returns to Python between steps, so time limits and Ctrl-C work.
"""

from flint import fmpq_poly, fmpz, fmpz_poly, nmod_poly

from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided

MAX_INVERSE_BITS = 1 << 26


def lifted_inverse(element: fmpq_poly, modulus: fmpz_poly, budget: Budget) -> fmpq_poly:
    """The inverse of a non-zero `element` modulo the monic irreducible `modulus`."""
    integral = element.numer()
    power, inverse = _inverse_modulo_a_prime(integral, modulus)
    while True:
        candidate = reconstruct(inverse, power, budget)
        if candidate is not None and candidate.numer() * integral % modulus == candidate.denom():
            return candidate * element.denom()
        if 2 * power.bit_length() * modulus.degree() > MAX_INVERSE_BITS:
            raise Undecided("an exact quotient needs millions of digits, which is past the limit")
        budget.poll()
        power *= power
        error = _reduce(2 - integral * inverse % modulus, power)
        budget.poll()
        inverse = _reduce(inverse * error % modulus, power)


def _inverse_modulo_a_prime(element: fmpz_poly, modulus: fmpz_poly) -> tuple[fmpz, fmpz_poly]:
    prime = 1 << 61
    while True:
        prime += 1
        if fmpz(prime).is_prime():
            gcd, inverse, _ = nmod_poly(element, prime).xgcd(nmod_poly(modulus, prime))
            if gcd.is_one():
                return fmpz(prime), fmpz_poly([int(residue) for residue in inverse.coeffs()])


def _reduce(polynomial: fmpz_poly, power: fmpz) -> fmpz_poly:
    """The coefficients of least absolute value modulo `power`."""
    half = power // 2
    return fmpz_poly([(value + half) % power - half for value in polynomial.coeffs()])


def reconstruct(residues: fmpz_poly, power: fmpz, budget: Budget) -> fmpq_poly | None:
    """A polynomial of short fractions with these residues, if there seems to be one."""
    bound = (power // 2).isqrt()
    denominator = fmpz(1)
    for residue in residues.coeffs():
        previous, remainder = power, residue * denominator % power
        previous_factor, factor = fmpz(0), fmpz(1)
        while remainder > bound:
            budget.poll()
            quotient, following = divmod(previous, remainder)
            previous, remainder = remainder, following
            previous_factor, factor = factor, previous_factor - quotient * factor
        denominator *= abs(factor)
        if denominator > bound:
            return None
    return fmpq_poly(_reduce(residues * denominator, power), denominator)
