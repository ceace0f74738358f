"""The polynomial inequalities in the proof for load 3, checked in exact arithmetic."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from flint import fmpq, fmpq_poly

Q = fmpq_poly([0, 1])
BLOCK = 1 - Q**3
PHI = 1 - Q**3 * (65 - 32 * Q) / 100
_ZERO, _END_OF_PHI, _ONE = fmpq(0), fmpq(3, 4), fmpq(1)

Kind = tuple[tuple[int, ...], tuple[int, ...]]
"""What the doubles, and the other singles, share with a single, as masks of its three workers."""


def kinds_of_single() -> Iterator[Kind]:
    """Every way to give each of three workers two more parts. Relabellings are repeated."""
    meetings = [(shared, parts) for shared in range(1, 7) for parts in (2, 1)]
    for count in range(2, 7):
        for chosen in itertools.combinations_with_replacement(meetings, count):
            if all(sum(n for shared, n in chosen if shared >> w & 1) == 2 for w in range(3)):
                yield tuple(s for s, n in chosen if n == 2), tuple(s for s, n in chosen if n == 1)


def bounds_each_worker(phi: fmpq_poly) -> bool:
    """Whether 0 ≤ φ, φ³ ≤ B and, for every kind, (1 − β̄)³·B^k ≤ φ^(3 + 2k), up to q = 3/4."""
    slacks = [phi, BLOCK - phi**3, *(_slack(kind, phi) for kind in kinds_of_single())]
    return all(_signs(slack, _ZERO, _END_OF_PHI) in ([], [1]) for slack in slacks)


def margin_over_large_supports(core: Sequence[int], workers: int) -> fmpq:
    """∫f for a core with this profile, beside blocks. It is 0 unless f changes sign just once."""
    size = len(core) - 1
    chance = sum(count * (1 - Q) ** m * Q ** (size - m) for m, count in enumerate(core))
    whole = chance * BLOCK ** ((workers - size) // 3)
    early, late = whole - PHI**workers, whole - BLOCK**4
    if _signs(early, _ZERO, _END_OF_PHI) != [1, -1] or _signs(late, _END_OF_PHI, _ONE) != [-1]:
        return _ZERO
    return _integral(early, _ZERO, _END_OF_PHI) + _integral(late, _END_OF_PHI, _ONE)


def _slack(kind: Kind, phi: fmpq_poly) -> fmpq_poly:
    """φ^(3 + 2k) − (1 − β̄)³·B^k, times the fourth power of β̄'s denominator."""
    doubles, singles = kind
    top, bottom = fmpq_poly([0]), fmpq_poly([1])
    for size in range(len(singles) + 1):
        for earlier in itertools.combinations(singles, size):
            above, below = _beta(doubles + earlier)
            below *= (len(singles) + 1) * math.comb(len(singles), size)
            top, bottom = top * below + above * bottom, bottom * below
            common = top.gcd(bottom)
            top, bottom = top // common, bottom // common
    k = sum(shared.bit_count() for shared in doubles)
    return (phi ** (3 + 2 * k) * bottom**3 - (bottom - top) ** 3 * BLOCK**k) * bottom


def _beta(earlier: Sequence[int]) -> tuple[fmpq_poly, fmpq_poly]:
    """Its numerator and denominator, both multiplied by the product over all `earlier`."""

    def none_late(shares: Iterable[int]) -> fmpq_poly:
        return math.prod((1 - Q ** (3 - s.bit_count()) for s in shares), start=fmpq_poly([1]))

    terms = (
        Q ** late.bit_count()
        * (1 - Q) ** (3 - late.bit_count())
        * none_late(shared for shared in earlier if shared & ~late == 0)
        for late in range(8)
    )
    return Q**3 * none_late(earlier), sum(terms, fmpq_poly([0]))


def _signs(polynomial: fmpq_poly, low: fmpq, high: fmpq) -> list[int]:
    """The runs of signs of its Bernstein coefficients. With at most two, they are its own signs."""
    on_unit = polynomial(low + (high - low) * Q).coeffs()
    bernstein = fmpq_poly(on_unit[::-1])(Q + 1).coeffs()[::-1]
    return [sign for sign, _ in itertools.groupby(1 if c > 0 else -1 for c in bernstein if c)]


def _integral(polynomial: fmpq_poly, low: fmpq, high: fmpq) -> fmpq:
    return polynomial.integral()(high) - polynomial.integral()(low)
