"""Square roots and circular functions whose values are cyclotomic."""

from fractions import Fraction

from flint import fmpq, fmpq_poly, fmpz

from gcverify.algebra.field import MAX_ORDER, cyclotomic_field, require_order
from gcverify.algebra.number import Cyclotomic, wrap
from gcverify.core.errors import InputError

IMAGINARY_UNIT = Cyclotomic.root_of_unity(4)


def exp_pi_i(multiple: Fraction) -> Cyclotomic:
    """exp(πi · multiple)."""
    turns = multiple / 2
    require_order(turns.denominator)
    return Cyclotomic.root_of_unity(turns.denominator, turns.numerator)


def cos_pi(multiple: Fraction) -> Cyclotomic:
    """cos(π · multiple)."""
    return (exp_pi_i(multiple) + exp_pi_i(-multiple)) / 2


def sin_pi(multiple: Fraction) -> Cyclotomic:
    """sin(π · multiple)."""
    return cos_pi(Fraction(1, 2) - multiple)


def square_root(value: fmpq) -> Cyclotomic:
    """The principal square root of a rational number, as a product of Gauss sums."""
    if not value:
        return Cyclotomic(0)
    radicand = abs(value.p) * value.q
    primes = _primes_of_odd_multiplicity(radicand)
    root = Cyclotomic(1)
    quarter_turns = int(value < 0)
    for prime in primes:
        radicand //= prime
        root *= _gauss_sum(prime)
        quarter_turns -= prime % 4 == 3
    if not radicand.is_square():
        raise InputError(f"this square root needs roots of unity of order above {MAX_ORDER:,}")
    # The factors i are applied together, so that sqrt(-3) and sqrt(21) need no fourth root.
    scale = wrap(fmpq_poly([radicand.isqrt()], value.q), 1)
    return root * scale * IMAGINARY_UNIT ** (quarter_turns % 4)


def _primes_of_odd_multiplicity(number: fmpz) -> list[int]:
    """Those below the limit on orders. Larger primes could not be used, so none are sought."""
    primes = []
    small_primes = fmpz.primorial_ui(MAX_ORDER)  # type: ignore[arg-type]
    for prime, _ in number.gcd(small_primes).factor():
        whole_power = number.gcd(prime ** (number.bit_length() // (prime.bit_length() - 1) + 1))
        if not whole_power.is_square():
            primes.append(int(prime))
    return primes


def _gauss_sum(prime: int) -> Cyclotomic:
    """√prime, times i when the prime is 3 modulo 4."""
    if prime == 2:
        return 2 * cos_pi(Fraction(1, 4))
    symbols = fmpq_poly([fmpz(residue).jacobi(prime) for residue in range(prime)])
    return wrap(symbols % cyclotomic_field(prime).modulus, prime)
