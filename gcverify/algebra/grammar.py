"""Matrix entries: what the names and operators of an expression mean as cyclotomic numbers."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq, fmpq_poly, fmpz

from gcverify.algebra import functions
from gcverify.algebra.expressions import OTHER_SPELLINGS, TOKEN, Algebra, Value, parse_expression
from gcverify.algebra.field import MAX_ORDER, cyclotomic_field, height_bits, size_bits
from gcverify.algebra.number import Cyclotomic, as_fraction, unwrap, wrap
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, Undecided, quoted

MAX_DIGITS = 100_000
_MAX_BITS = math.floor(MAX_DIGITS * math.log2(10))
_MAX_SIZE_BITS = 1 << 25
# A few characters can ask for huge numbers, so the bits computed are rationed by the text's length.
_FREE_BITS = 1 << 31
_BITS_PER_CHARACTER = 1 << 12

_ROOT = re.compile(r"(?:w|zeta|omega|ω|ζ)_?([0-9]+)")
# How other programs print numbers, and the same in our own grammar.
_DIALECTS = tuple(
    (re.compile(theirs), ours)
    for theirs, ours in (
        (r"\b(?:np|numpy|sp|sympy|c?math)\.(?:u?int[0-9]+|float[0-9]+|complex[0-9]+)?", ""),
        (r"(?<![^\W\d])E\s*(?:\^|\*\*)\s*(?=\()", "exp"),
        (r"(?<=[0-9.])(?:`[0-9.]*)?\*\^(?=-?[0-9])", "e"),
        (r"(?<=[0-9.])`[0-9.]*", ""),
        (
            r"√\s*([0-9]+(?![0-9.])|(?=\())",
            lambda root: f" sqrt({root[1]})" if root[1] else " sqrt",
        ),
    )
)
# Python and MATLAB take 2j as one number, and mathematics as a product.
_AMBIGUOUS = (
    (
        re.compile(r"/\s*[0-9.]+(?:[eE][+-]?[0-9]+)?[ij](?!\w)|[0-9.][ij]\s*(?:\^|\*\*)"),
        "this is ambiguous: write parentheses, as in (1/2)*i or 1/(2*i)",
    ),
    (
        re.compile(r"\.[0-9]*\([0-9]+\)"),
        "write a repeating decimal as a fraction, or a product with *",
    ),
)
_CIRCULAR = {
    "cos": (functions.cos_pi, None),
    "sin": (functions.sin_pi, None),
    "tan": (functions.sin_pi, functions.cos_pi),
    "cot": (functions.cos_pi, functions.sin_pi),
    "sec": (None, functions.cos_pi),
    "csc": (None, functions.sin_pi),
}
"""Each function's numerator and denominator, where they are not 1."""
_ARGUMENTS = {
    spelling: 1 for name in ("sqrt", "exp", *_CIRCULAR) for spelling in (name, name.title())
} | {"E": 1, "S": 1, "Integer": 1, "Rational": 2, "Fraction": 2}
_CONSTANTS = ("i", "I", "j", "pi", "Pi", "π", "GoldenRatio")
_WRITTEN_TERM = re.compile(
    r"(^-?| [+-] )(?:([0-9]{1,9999})(?:/([1-9][0-9]{0,9999}))?(?:\*(?=w)|(?!w)))?"
    r"(?:w([1-9][0-9]{0,3})(?:\^([0-9]{1,4}))?)?"
)


class Constant(NamedTuple):
    """number · π^pi_power. Only a function can turn a multiple of π back into a number."""

    number: Cyclotomic
    pi_power: int = 0

    def without_pi(self) -> Cyclotomic:
        if self.number and self.pi_power:
            raise InputError(
                "pi is not a cyclotomic number; it can stand only inside exp, cos, sin or tan"
            )
        return self.number


def parse_entry(text: str, algebra: Algebra[Value]) -> Value:
    """An entry, also as SymPy, Mathematica or NumPy prints it, valued in any algebra."""
    if not text.strip():
        raise InputError("the entry is empty")
    text = _in_our_grammar(text)
    for pattern, complaint in _AMBIGUOUS:
        if pattern.search(text):
            raise InputError(complaint)
    return parse_expression(text, algebra)


class EntryParser:
    """The `Algebra` of the entries of one file, which share one ration of work."""

    def __init__(self, budget: Budget | None = None) -> None:
        self.budget = budget or Budget.unlimited()
        self.decimals: set[str] = set()
        """The numbers so far that were written with a point or an exponent."""
        self._bits_left = _FREE_BITS

    def parse(self, text: str) -> Cyclotomic:
        self._bits_left += _BITS_PER_CHARACTER * len(text)
        number = read_written_form(text)
        return self.parse_expression(text) if number is None else self.charge(number)

    def parse_expression(self, text: str) -> Cyclotomic:
        return parse_entry(text, self).without_pi()

    def charge(self, number: Cyclotomic) -> Cyclotomic:
        """Count a computed number against the limits of size."""
        self.budget.poll()
        element = unwrap(number)
        size = size_bits(element)
        if height_bits(element) > _MAX_BITS or size > _MAX_SIZE_BITS:
            raise InputError(f"the value is too large: the limit is {MAX_DIGITS:,} digits")
        self._bits_left -= size
        if self._bits_left < 0:
            raise InputError("the entries up to here expand to more digits than the limit allows")
        return number

    def number(self, text: str) -> Constant:
        mantissa, _, exponent = text.lower().partition("e")
        whole, _, fraction = mantissa.partition(".")
        if len(mantissa) > MAX_DIGITS or len(exponent) > 9 or abs(int(exponent or 0)) > MAX_DIGITS:
            raise InputError(f"the number is too long: the limit is {MAX_DIGITS:,} digits")
        value = fmpz(whole + fraction) * fmpq(10) ** (int(exponent or 0) - len(fraction))
        if not text.isdigit():
            self.decimals.add(text)
        return Constant(self.charge(wrap(fmpq_poly([value]), 1)))

    def name(self, name: str) -> Constant:
        if name in ("i", "I", "j"):
            return Constant(functions.IMAGINARY_UNIT)
        if name in ("pi", "Pi", "π"):
            return Constant(Cyclotomic(1), 1)
        if name == "GoldenRatio":
            return Constant((1 + functions.square_root(fmpq(5))) / 2)
        if root := _ROOT.fullmatch(name):
            return Constant(self.charge(_root_of_unity(int(fmpz(root[1])))))
        raise InputError(
            f"unknown symbol {quoted(name)}; the known ones are wN (as in w6), i, pi, "
            'GoldenRatio, sqrt, exp, cos, sin and tan; a JSON file may declare "parameters"'
        )

    def knows(self, name: str) -> bool:
        """Whether `name` is a constant or a function."""
        return name in _CONSTANTS or name in _ARGUMENTS or bool(_ROOT.fullmatch(name))

    def arguments_of(self, name: str) -> int:
        return _ARGUMENTS.get(name, 0)

    def call(self, function: str, arguments: Sequence[Constant]) -> Constant:
        argument, name = arguments[0], function.lower()
        if name in ("rational", "fraction"):
            return self.operate("/", argument, arguments[1])
        if name in ("s", "integer"):
            return argument
        if name not in _CIRCULAR:
            return Constant(self.charge(_apply(name, argument)))
        multiple = _rational(argument, 1, f"{function} needs a rational multiple of pi")
        top, bottom = (Constant(f(multiple) if f else Cyclotomic(1)) for f in _CIRCULAR[name])
        return self.operate("/", top, bottom)

    def negate(self, value: Constant) -> Constant:
        return Constant(-value.number, value.pi_power)

    def operate(self, operator: str, left: Constant, right: Constant) -> Constant:
        if operator == "^":
            return self._raise(left, right)
        if operator in "*/":
            right = self._reciprocal(right) if operator == "/" else right
            return Constant(self.charge(left.number * right.number), left.pi_power + right.pi_power)
        if left.number and right.number and left.pi_power != right.pi_power:
            raise InputError("pi cannot be added to a number")
        number = left.number + right.number if operator == "+" else left.number - right.number
        return Constant(self.charge(number), (left if left.number else right).pi_power)

    def _raise(self, base: Constant, exponent: Constant) -> Constant:
        power = _rational(exponent, 0, "an exponent must be a whole number")
        if base == Constant(Cyclotomic(-1)):
            return Constant(self.charge(functions.exp_pi_i(power)))
        if power.denominator == 2:
            base = self.call("sqrt", [base])
        elif power.denominator != 1:
            raise InputError("an exponent must be a whole number or a half, unless the base is -1")
        if power.numerator.bit_length() > 64:
            raise InputError("the exponent is too large")
        if power < 0:
            base = self._reciprocal(base)
        count = abs(power.numerator)
        result = Cyclotomic(1)
        for bit in f"{count:b}":
            result = self.charge(result * result)
            if bit == "1":
                result = self.charge(result * base.number)
        return Constant(result, base.pi_power * count)

    def _reciprocal(self, value: Constant) -> Constant:
        if not value.number:
            raise InputError("division by zero")
        field = cyclotomic_field(value.number.order)
        element = unwrap(value.number)
        if field.degree * height_bits(element) > _MAX_BITS:
            raise InputError(f"the quotient is too large: the limit is {MAX_DIGITS:,} digits")
        try:
            inverse = field.inverse(element, self.budget)
        except Undecided:
            self.budget.poll()
            raise InputError("the quotient is too large to write out") from None
        return Constant(self.charge(wrap(inverse, field.order)), -value.pi_power)


def read_written_form(text: str) -> Cyclotomic | None:
    """A shortcut for the form that gcverify writes. None for any other text, right or wrong."""
    coefficients: list[fmpq | int] = []
    order = position = 0
    while position < len(text):
        term = _WRITTEN_TERM.match(text, position)
        if term is None:
            return None
        sign, numerator, denominator, root, power = term.groups()
        exponent = int(power or 1) if root else 0
        if not (numerator or root) or exponent < len(coefficients):
            return None
        if root and order not in (0, int(root)):
            return None
        order = int(root or order)
        value = fmpq(fmpz(numerator or 1), fmpz(denominator or 1))
        coefficients += [0] * (exponent - len(coefficients))
        coefficients.append(-value if "-" in sign else value)
        position = term.end()
    if not coefficients or len(text) > MAX_DIGITS:
        return None
    field = cyclotomic_field(order or 1)
    return wrap(fmpq_poly(coefficients) % field.modulus, field.order)


def looks_like_entry(text: str) -> bool:
    """Whether `text` has only the grammar's words and signs, which tells entries from labels."""
    text = _in_our_grammar(text[:1_000])
    tokens = list(TOKEN.finditer(text))
    names = [token["name"] for token in tokens if token["name"]]
    signs = {*"+-*/^()", *OTHER_SPELLINGS, *(",[]" if _ARGUMENTS.keys() & names else "")}
    return (
        any(token["number"] or token["name"] in _CONSTANTS for token in tokens)
        or any(map(_ROOT.fullmatch, names))
    ) and (
        all(token["symbol"] in signs for token in tokens if token["symbol"])
        and all(name in _CONSTANTS or name in _ARGUMENTS or _ROOT.fullmatch(name) for name in names)
    )


def _in_our_grammar(text: str) -> str:
    for theirs, ours in _DIALECTS:
        text = theirs.sub(ours, text)
    return text


def _root_of_unity(order: int) -> Cyclotomic:
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"the order of a root of unity must be from 1 to {MAX_ORDER:,}")
    return Cyclotomic.root_of_unity(order)


def _apply(function: str, argument: Constant) -> Cyclotomic:
    if function == "sqrt":
        return functions.nested_square_root(argument.without_pi())
    if function == "exp":
        angle = Constant(argument.number * -functions.IMAGINARY_UNIT, argument.pi_power)
        return functions.exp_pi_i(_rational(angle, 1, "exp needs a rational multiple of pi*i"))
    order = _rational(argument, 0, "E needs a whole number")
    if order.denominator != 1:
        raise InputError("E needs a whole number")
    return _root_of_unity(order.numerator)


def _rational(value: Constant, pi_power: int, complaint: str) -> Fraction:
    if value.number.order != 1 or (value.number and value.pi_power != pi_power):
        raise InputError(complaint)
    return as_fraction(unwrap(value.number)[0])


def parse_number(text: str) -> Cyclotomic:
    """The exact value of `text`, written as a matrix entry is.

    Args:
        text: An expression such as `"1 - w3"`, `"3/4"` or `"cos(pi/5)"`. It is never run as code.

    Returns:
        The number, in the cyclotomic field that its roots of unity generate.

    >>> print(parse_number("sqrt(-3)"))
    1 + 2*w3
    """
    return EntryParser().parse(text)
