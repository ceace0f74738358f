"""Square roots and circular functions whose values are cyclotomic."""

from fractions import Fraction

from flint import fmpq, fmpq_poly, fmpz

from gcverify.algebra.field import MAX_ORDER, cyclotomic_field, height_bits, require_order
from gcverify.algebra.number import Cyclotomic, unwrap, wrap
from gcverify.core.errors import InputError

IMAGINARY_UNIT = Cyclotomic.root_of_unity(4)
_MAX_NESTED_BITS = 256
_MAX_NESTED_ORDER = 240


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


def nested_square_root(value: Cyclotomic) -> Cyclotomic:
    """The principal root of a rational, or of a real a + b√d, where that is cyclotomic.

    SymPy and Mathematica print sin(π/5), cos(π/8) and their kin as such roots. If z has the trace t
    and the norm n², then √z = (z + n)/√(t + 2n). Dividing by sin²(π/5) or cos²(π/8) makes the norm
    a square in the other cases of d = 5 and d = 2.
    """
    if unwrap(value).is_constant():
        return square_root(unwrap(value)[0])
    if value.order <= _MAX_NESTED_ORDER and height_bits(unwrap(value)) <= _MAX_NESTED_BITS:
        for factor in (Cyclotomic(1), sin_pi(Fraction(1, 5)), cos_pi(Fraction(1, 8))):
            if (root := _denested(value / (factor * factor))) is not None:
                root *= factor
                return root if complex(root).real + complex(root).imag > 0 else -root
    raise InputError(
        "sqrt needs a rational number, or a real a + b*sqrt(d) whose root is a cyclotomic number"
    )


def _denested(value: Cyclotomic) -> Cyclotomic | None:
    """Either square root, if `value` is rational, or real and quadratic with a square norm."""
    z = unwrap(value)
    if z.is_constant():
        return square_root(z[0])
    square = z * z % cyclotomic_field(value.order).modulus
    trace = square[z.degree()] / z[z.degree()]
    norm = z * trace - square
    if not norm.is_constant() or trace**2 < 4 * norm[0] or not (norm[0].p * norm[0].q).is_square():
        return None
    root_of_norm = fmpq(norm[0].p.isqrt(), norm[0].q.isqrt())
    return wrap(z + root_of_norm, value.order) / square_root(trace + 2 * root_of_norm)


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
