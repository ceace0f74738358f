"""A cyclotomic number as people write it: √2, not ω8 − ω8³, and −ω7⁶, not six terms.

Three exact forms compete: a sum of square roots, a sum of few roots of unity, and for a real
number a sum of cosines. The search for few roots of unity is a heuristic.
"""

import cmath
import math
from collections import Counter
from fractions import Fraction
from functools import lru_cache
from typing import Literal, NamedTuple

from flint import fmpq, fmpq_poly, fmpz

from gcverify.algebra.field import Element, cyclotomic_field
from gcverify.algebra.functions import square_root
from gcverify.algebra.number import Cyclotomic, as_fraction, unwrap, wrap

_MAX_ORDER_TURNED_FULLY = 128


class Term(NamedTuple):
    """`coefficient` times √argument, exp(2πi · argument) or cos(2π · argument)."""

    coefficient: Fraction
    function: Literal["sqrt", "root", "cos"]
    argument: Fraction


def short_form(number: Cyclotomic) -> list[Term]:
    """Terms that add up to `number`. A rational term comes first.

    >>> [(str(term.coefficient), term.function) for term in short_form(square_root(fmpq(8)))]
    [('2', 'sqrt')]
    """
    if number.order == 1:
        return [Term(value, "sqrt", Fraction(1)) for value in number.coefficients]
    spellings = {own.order: own for own in (number, _in_the_smallest_field(number))}
    forms = list(map(_roots_of_unity, spellings.values()))
    forms = list(map(_cosines, forms)) if _is_real(number) else forms
    if radicals := _square_roots(number):
        forms.insert(0, radicals)
    return min(forms, key=_length)


def _in_the_smallest_field(number: Cyclotomic) -> Cyclotomic:
    """A number lies in a subfield if it is the mean of its conjugates over that subfield."""
    for factor, multiplicity in fmpz(number.order).factor():
        prime = int(factor)
        order = number.order // prime
        mean = [fmpq(0)] * order
        for power, value in enumerate(unwrap(number).coeffs()):
            if power % prime == 0:
                mean[power // prime] += value
            elif multiplicity == 1:
                mean[power * pow(prime, -1, order) % order] -= value / (prime - 1)
        if (smaller := wrap(fmpq_poly(mean) % cyclotomic_field(order).modulus, order)) == number:
            return _in_the_smallest_field(smaller)
    return number


def _length(terms: list[Term]) -> tuple[int, int]:
    """A cosine counts as the two roots of unity that it is, and digits settle a tie."""
    count = sum(2 if term.function == "cos" and term.argument else 1 for term in terms)
    has_cosines = any(term.function == "cos" for term in terms)
    common = math.lcm(*(term.coefficient.denominator for term in terms))
    bits = common.bit_length() + sum(int(term.coefficient * common).bit_length() for term in terms)
    return 2 * count + has_cosines, bits


def _roots_of_unity(number: Cyclotomic) -> list[Term]:
    """Any φ(N) consecutive powers are a basis, so take the sparsest of them, and then thin it."""
    order, field = number.order, cyclotomic_field(number.order)
    shifts = list(range(order)) if order <= _MAX_ORDER_TURNED_FULLY else [0, *_direction(number)]
    forms = []
    for shift in shifts:
        turned = field.multiply(unwrap(number), field.root(-shift)).coeffs()
        forms.append({(shift + at) % order: value for at, value in enumerate(turned) if value})
    thinned = (_thinned(form, order) for form in (forms[0], min(forms, key=len)))
    terms = [
        Term(as_fraction(value), "root", Fraction(power, order))
        for power, value in min(thinned, key=len).items()
    ]
    if order % 2 == 0:
        terms = [_in_the_upper_half(term) for term in terms]
    return sorted(terms, key=lambda term: term.argument)


def _direction(number: Cyclotomic) -> list[int]:
    """The powers of which the number could be a rational multiple."""
    scaled = number / max(map(abs, number.coefficients))
    angles = (cmath.phase(sign * complex(scaled)) for sign in (1, -1))
    return [round(angle / math.tau * number.order) for angle in angles]


def _thinned(form: dict[int, fmpq], order: int) -> dict[int, fmpq]:
    """The corners of a regular p-gon add up to 0, so they can all lose their commonest value."""
    for prime, _ in fmpz(order).factor():
        step = order // int(prime)
        for first in {power % step for power in form}:
            values = {power: form.get(power, fmpq(0)) for power in range(first, order, step)}
            counts = Counter(values.values())
            [(commonest, count)] = counts.most_common(1)
            if count > counts[fmpq(0)]:
                form = form | {power: value - commonest for power, value in values.items()}
    return {power: value for power, value in form.items() if value}


def _in_the_upper_half(term: Term) -> Term:
    is_lower = term.argument >= Fraction(1, 2)
    return Term(-term.coefficient, "root", term.argument - Fraction(1, 2)) if is_lower else term


def _is_real(number: Cyclotomic) -> bool:
    element = unwrap(number)
    mirrored = fmpq_poly(element.coeffs()[::-1]).left_shift(number.order - element.degree())
    return bool(mirrored % cyclotomic_field(number.order).modulus == element)


def _cosines(roots: list[Term]) -> list[Term]:
    """The real part of a sum of roots of unity, with no angle past a quarter turn."""
    sums: dict[Fraction, Fraction] = {}
    for coefficient, _, turns in roots:
        turns = min(turns, 1 - turns)
        if turns > Fraction(1, 4):
            coefficient, turns = -coefficient, Fraction(1, 2) - turns
        if turns == Fraction(1, 6):
            coefficient, turns = coefficient / 2, Fraction(0)
        if turns != Fraction(1, 4):
            sums[turns] = sums.get(turns, Fraction(0)) + coefficient
    return [Term(value, "cos", turns) for turns, value in sorted(sums.items()) if value]


def _square_roots(number: Cyclotomic) -> list[Term] | None:
    """The number in the basis of square roots, which is orthogonal under the trace."""
    field, terms, rest = cyclotomic_field(number.order), [], unwrap(number)
    for radicand, root in _square_roots_in(number.order):
        product = field.multiply(unwrap(number), root).coeffs()
        means = _means_of_conjugates(number.order)
        if value := sum((a * b for a, b in zip(product, means, strict=False)), fmpq(0)) / radicand:
            terms.append(Term(as_fraction(value), "sqrt", Fraction(radicand)))
            rest -= root * value
    return None if rest else terms


@lru_cache(maxsize=16)
def _square_roots_in(order: int) -> list[tuple[int, Element]]:
    """Each squarefree d whose root is in Q(ζ_order), with that root."""
    radicands = [1, -1]
    for prime, _ in fmpz(order).factor():
        radicands += [int(prime) * each for each in radicands]
    return [
        (radicand, unwrap(square_root(fmpq(radicand)), cyclotomic_field(order)))
        for radicand in sorted(radicands, key=lambda each: (each < 0, abs(each)))
        if order % (radicand if radicand % 4 == 1 else 4 * radicand) == 0
    ]


@lru_cache(maxsize=16)
def _means_of_conjugates(order: int) -> list[fmpq]:
    orders = (fmpz(order // math.gcd(order, power)) for power in range(order))
    return [fmpq(each.moebius_mu(), each.euler_phi()) for each in orders]
