"""Maps from Q(ζ_N) onto prime fields, and how many of them it takes to prove a zero.

For a prime p ≡ 1 (mod N), sending ζ to an element of order N is a ring map from Z[ζ] to GF(p).
A number that it sends to anything but zero is not zero. One that it sends to zero has a norm
divisible by p, so a number that vanishes under primes whose product exceeds its norm is zero.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from flint import fmpz, nmod_poly

from gcverify.algebra.field import Element, Field

PRIME_BITS = 61
"""Every prime lies between 2^61 and 2^62."""


@dataclass(frozen=True)
class Reduction:
    """The map that sends ζ to `root` modulo `prime`."""

    prime: int
    root: int

    def apply(self, element: Element) -> int:
        return int(nmod_poly(element.numer(), self.prime)(self.root) / element.denom())


def reductions(order: int, elements: Iterable[Element] = (), skip: int = 0) -> Iterator[Reduction]:
    """Reductions of Q(ζ_order), by primes from 2^62 − `skip` down that divide no denominator."""
    denominators = {element.denom() for element in elements}
    step = 2 * order
    divisors = [int(prime) for prime, _ in fmpz(order).factor()]
    for prime in range(((2 << PRIME_BITS) - 2 - skip) // step * step + 1, 1 << PRIME_BITS, -step):
        if fmpz(prime).is_prime() and all(denominator % prime for denominator in denominators):
            powers = (pow(base, (prime - 1) // order, prime) for base in range(2, prime))
            primitive = (x for x in powers if all(pow(x, order // q, prime) != 1 for q in divisors))
            yield Reduction(prime, next(primitive))


def with_montgomery_constant(prime: int) -> tuple[int, int]:
    return prime, pow(-prime, -1, 1 << 64)


def minor_norm_bits(field: Field, vectors: Iterable[Sequence[Element]], size: int) -> int:
    """A bound on log2 |norm| for the minors of up to `size` of `vectors`, made integral.

    Each vector is scaled by its common denominator. No conjugate of an entry then exceeds the sum
    of its coefficients' absolute values, and Hadamard's inequality bounds each conjugate of a
    minor by the product of the vectors' lengths.
    """
    squared_lengths = []
    for vector in vectors:
        denominator = fmpz(1)
        for element in vector:
            denominator = denominator.lcm(element.denom())
        squared_length = fmpz(0)
        for element in vector:
            total = sum(map(abs, element.numer().coeffs()), fmpz(0))
            squared_length += (total * (denominator // element.denom())) ** 2
        squared_lengths.append(max(squared_length, fmpz(1)))
    product = fmpz(1)
    for squared_length in sorted(squared_lengths, reverse=True)[:size]:
        product *= squared_length
    return (int(product.bit_length()) * field.degree + 1) // 2
