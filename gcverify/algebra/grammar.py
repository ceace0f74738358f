"""The grammar of matrix entries. Text is parsed here, never evaluated as code.

sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed | power}      a bare power is an implied product
signed  = {"+" | "-"} power
power   = atom [("^" | "**") signed]
atom    = number | root | "i" | "pi" | function "(" sum ")" | "(" sum ")"
"""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq, fmpq_poly, fmpz

from gcverify.algebra import functions
from gcverify.algebra.field import MAX_ORDER, cyclotomic_field, height_bits, size_bits
from gcverify.algebra.number import Cyclotomic, as_fraction, unwrap, wrap
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, Undecided, quoted

MAX_DIGITS = 100_000
MAX_NESTING = 100
_MAX_BITS = math.floor(MAX_DIGITS * math.log2(10))
_MAX_SIZE_BITS = 1 << 25
# A few characters can ask for huge numbers, so the bits computed are rationed by the text's length.
_FREE_BITS = 1 << 31
_BITS_PER_CHARACTER = 1 << 12

_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<name>π|[^\W\dπ]+[0-9]*)|(?P<symbol>\*\*|\S))"
)
_ROOT = re.compile(r"(?:w|zeta|omega|ω|ζ)_?([0-9]+)")
_OTHER_SPELLINGS = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*"})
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
_FUNCTIONS = ("sqrt", "exp", "cos", "sin", "E")
_WRITTEN_TERM = re.compile(
    r"(^-?| [+-] )(?:([0-9]{1,9999})(?:/([1-9][0-9]{0,9999}))?(?:\*(?=w)|(?!w)))?"
    r"(?:w([1-9][0-9]{0,3})(?:\^([0-9]{1,4}))?)?"
)


class _Value(NamedTuple):
    """number · π^pi_power. Only a function can turn a multiple of π back into a number."""

    number: Cyclotomic
    pi_power: int = 0


class EntryParser:
    """Parses the entries of one file, which share one ration of work."""

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget = budget or Budget.unlimited()
        self.decimals: set[str] = set()
        """The numbers so far that were written with a point or an exponent."""
        self._bits_left = _FREE_BITS
        self._tokens: list[tuple[str, str]] = []
        self._depth = 0

    def parse(self, text: str) -> Cyclotomic:
        self._bits_left += _BITS_PER_CHARACTER * len(text)
        number = read_written_form(text)
        return self.parse_expression(text) if number is None else self.charge(number)

    def parse_expression(self, text: str) -> Cyclotomic:
        for pattern, complaint in _AMBIGUOUS:
            if pattern.search(text):
                raise InputError(complaint)
        matches = _TOKEN.finditer(text.translate(_OTHER_SPELLINGS).strip())
        self._tokens = [(str(match.lastgroup), match[0].lstrip()) for match in matches]
        if not self._tokens:
            raise InputError("the entry is empty")
        self._tokens.append(("end", ""))
        self._tokens.reverse()
        self._depth = 0
        value = self._sum()
        if self._tokens[-1][0] != "end":
            raise InputError(f"unexpected {quoted(self._tokens[-1][1])}")
        return _without_pi(value)

    def charge(self, number: Cyclotomic) -> Cyclotomic:
        """Count a computed number against the limits of size."""
        self._budget.poll()
        element = unwrap(number)
        size = size_bits(element)
        if height_bits(element) > _MAX_BITS or size > _MAX_SIZE_BITS:
            raise InputError(f"the value is too large: the limit is {MAX_DIGITS:,} digits")
        self._bits_left -= size
        if self._bits_left < 0:
            raise InputError("the entries up to here expand to more digits than the limit allows")
        return number

    def _accept(self, *symbols: str) -> str | None:
        return self._tokens.pop()[1] if self._tokens[-1][1] in symbols else None

    def _sum(self) -> _Value:
        total = self._product()
        while sign := self._accept("+", "-"):
            term = self._product()
            if total.number and term.number and total.pi_power != term.pi_power:
                raise InputError("pi cannot be added to a number")
            number = total.number + term.number if sign == "+" else total.number - term.number
            total = _Value(self.charge(number), (total if total.number else term).pi_power)
        return total

    def _product(self) -> _Value:
        product = self._signed()
        while True:
            kind, text = self._tokens[-1]
            if self._accept("*"):
                factor = self._signed()
            elif self._accept("/"):
                factor = self._reciprocal(self._signed())
            elif kind == "name" or text == "(":
                factor = self._power()
            else:
                return product
            number = self.charge(product.number * factor.number)
            product = _Value(number, product.pi_power + factor.pi_power)

    def _signed(self) -> _Value:
        negative = False
        while sign := self._accept("+", "-"):
            negative ^= sign == "-"
        value = self._power()
        return _Value(-value.number, value.pi_power) if negative else value

    def _power(self) -> _Value:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InputError(f"the entry is nested more than {MAX_NESTING} deep")
        value = self._atom()
        if self._accept("^", "**"):
            value = self._raise(value, self._signed())
        self._depth -= 1
        return value

    def _raise(self, base: _Value, exponent: _Value) -> _Value:
        power = _rational(exponent, 0, "an exponent must be a whole number")
        if power.denominator != 1:
            raise InputError("an exponent must be a whole number; use sqrt for a square root")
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
        return _Value(result, base.pi_power * count)

    def _reciprocal(self, value: _Value) -> _Value:
        if not value.number:
            raise InputError("division by zero")
        field = cyclotomic_field(value.number.order)
        element = unwrap(value.number)
        if field.degree * height_bits(element) > _MAX_BITS:
            raise InputError(f"the quotient is too large: the limit is {MAX_DIGITS:,} digits")
        try:
            inverse = field.inverse(element, self._budget)
        except Undecided:
            self._budget.poll()
            raise InputError("the quotient is too large to write out") from None
        return _Value(self.charge(wrap(inverse, field.order)), -value.pi_power)

    def _atom(self) -> _Value:
        if self._tokens[-1][1] == "(":
            return self._parenthesised()
        kind, text = self._tokens.pop()
        if kind == "number":
            return _Value(self.charge(self._decimal(text)))
        if kind == "end":
            raise InputError("the entry ends too early")
        if kind == "symbol":
            raise InputError(f"unexpected {quoted(text)}")
        if text in ("i", "I", "j"):
            return _Value(functions.IMAGINARY_UNIT)
        if text in ("pi", "π"):
            return _Value(Cyclotomic(1), 1)
        if root := _ROOT.fullmatch(text):
            return _Value(self.charge(_root_of_unity(int(fmpz(root[1])))))
        if text not in _FUNCTIONS:
            raise InputError(
                f"unknown symbol {quoted(text)}; the known ones are wN (as in w6), i, pi, "
                "sqrt, exp, cos and sin"
            )
        if self._tokens[-1][1] != "(":
            raise InputError(f"{text} needs its argument in parentheses")
        return _Value(self.charge(_apply(text, self._parenthesised())))

    def _parenthesised(self) -> _Value:
        self._tokens.pop()
        value = self._sum()
        if not self._accept(")"):
            kind, text = self._tokens[-1]
            raise InputError("a ')' is missing" if kind == "end" else f"unexpected {quoted(text)}")
        return value

    def _decimal(self, text: str) -> Cyclotomic:
        mantissa, _, exponent = text.lower().partition("e")
        whole, _, fraction = mantissa.partition(".")
        if len(mantissa) > MAX_DIGITS or len(exponent) > 9 or abs(int(exponent or 0)) > MAX_DIGITS:
            raise InputError(f"the number is too long: the limit is {MAX_DIGITS:,} digits")
        value = fmpz(whole + fraction) * fmpq(10) ** (int(exponent or 0) - len(fraction))
        if not text.isdigit():
            self.decimals.add(text)
        return wrap(fmpq_poly([value]), 1)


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
    tokens = list(_TOKEN.finditer(text[:1_000].translate(_OTHER_SPELLINGS)))
    names = [token["name"] for token in tokens if token["name"]]
    return (
        any(token["number"] or token["name"] for token in tokens)
        and all(token["symbol"] in "**+-/^()" for token in tokens if token["symbol"])
        and all(name in (*_FUNCTIONS, *"iIjπ", "pi") or _ROOT.fullmatch(name) for name in names)
        and text not in _FUNCTIONS
    )


def _root_of_unity(order: int) -> Cyclotomic:
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"the order of a root of unity must be from 1 to {MAX_ORDER:,}")
    return Cyclotomic.root_of_unity(order)


def _apply(function: str, argument: _Value) -> Cyclotomic:
    if function == "sqrt":
        value = _rational(argument, 0, "sqrt needs a rational number")
        return functions.square_root(fmpq(value.numerator, value.denominator))
    if function == "E":
        order = _rational(argument, 0, "E needs a whole number")
        if order.denominator != 1:
            raise InputError("E needs a whole number")
        return _root_of_unity(order.numerator)
    if function == "exp":
        angle = _Value(argument.number * -functions.IMAGINARY_UNIT, argument.pi_power)
        return functions.exp_pi_i(_rational(angle, 1, "exp needs a rational multiple of pi*i"))
    multiple = _rational(argument, 1, f"{function} needs a rational multiple of pi")
    return functions.cos_pi(multiple) if function == "cos" else functions.sin_pi(multiple)


def _rational(value: _Value, pi_power: int, complaint: str) -> Fraction:
    if value.number.order != 1 or (value.number and value.pi_power != pi_power):
        raise InputError(complaint)
    return as_fraction(unwrap(value.number)[0])


def _without_pi(value: _Value) -> Cyclotomic:
    if value.number and value.pi_power:
        raise InputError("pi is not a cyclotomic number; it can stand only inside exp, cos or sin")
    return value.number


def parse_number(text: str) -> Cyclotomic:
    """The exact value of `text`, written as a matrix entry is.

    >>> print(parse_number("sqrt(-3)"))
    1 + 2*w3
    """
    return EntryParser().parse(text)
