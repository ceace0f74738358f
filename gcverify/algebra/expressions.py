"""The one parser of arithmetic expressions. Text is parsed here, never evaluated as code.

    sum     = product {("+" | "-") product}
    product = signed {("*" | "/") signed | power}      a bare power is an implied product
    signed  = {"+" | "-"} power
    power   = atom [("^" | "**") signed]
    atom    = number | name | function "(" sum {"," sum} ")" | "(" sum ")"

A function may also take its arguments in square brackets, as in Mathematica. What the numbers,
names and operators mean is up to an `Algebra`.
"""

import re
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from gcverify.core.errors import InputError, quoted

MAX_NESTING = 100
Value = TypeVar("Value")

# These Greek letters stand alone, so that 2πi and nβ are products.
TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<name>π|[αβγ](?:_?[0-9]+)?|[^\W\dπαβγ]+[0-9]*)|(?P<symbol>\*\*|\S)"  # noqa: RUF001
)
OTHER_SPELLINGS = {"−": "-", "–": "-", "×": "*", "·": "*", "**": "^"}
_CLOSING = {"(": ")", "[": "]"}


class Algebra(Protocol[Value]):
    """Gives an expression its value. Any method may refuse with an `InputError`."""

    def number(self, text: str) -> Value:
        """An integer or a decimal, without a sign."""

    def name(self, name: str) -> Value: ...

    def arguments_of(self, name: str) -> int:
        """How many arguments the function of this name takes, or 0 if it is no function."""

    def call(self, function: str, arguments: Sequence[Value]) -> Value: ...

    def negate(self, value: Value) -> Value: ...

    def operate(self, operator: str, left: Value, right: Value) -> Value:
        """The operator is one of + - * / ^."""


class ExpressionError(InputError):
    """`position` counts the characters before the place of the fault."""

    def __init__(self, cause: str, position: int) -> None:
        super().__init__(cause)
        self.position = position


def parse_expression(text: str, algebra: Algebra[Value]) -> Value:
    parser = _Parser(text, algebra)
    try:
        value = parser.sum()
        parser.expect("")
    except InputError as error:
        raise ExpressionError(str(error), parser.tokens[-1][2]) from None
    return value


class _Parser(Generic[Value]):
    def __init__(self, text: str, algebra: Algebra[Value]) -> None:
        self.tokens = [
            (match.lastgroup, OTHER_SPELLINGS.get(match[0], match[0]), match.start())
            for match in TOKEN.finditer(text)
        ]
        self.tokens.append(("end", "", len(text)))
        self.tokens.reverse()
        self._algebra = algebra
        self._depth = 0

    def expect(self, symbol: str) -> None:
        found = self.tokens[-1][1]
        if found != symbol:
            raise InputError(f"unexpected {quoted(found)}" if found else f"a '{symbol}' is missing")
        if symbol:
            self.tokens.pop()

    def _accept(self, *symbols: str) -> str | None:
        return self.tokens.pop()[1] if self.tokens[-1][1] in symbols else None

    def sum(self) -> Value:
        total = self._product()
        while operator := self._accept("+", "-"):
            total = self._algebra.operate(operator, total, self._product())
        return total

    def _product(self) -> Value:
        product = self._signed()
        while True:
            if operator := self._accept("*", "/"):
                factor = self._signed()
            elif self.tokens[-1][0] == "name" or self.tokens[-1][1] == "(":
                factor = self._power()
            else:
                return product
            product = self._algebra.operate(operator or "*", product, factor)

    def _signed(self) -> Value:
        negative = False
        while sign := self._accept("+", "-"):
            negative ^= sign == "-"
        value = self._power()
        return self._algebra.negate(value) if negative else value

    def _power(self) -> Value:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InputError(f"it is nested more than {MAX_NESTING} deep")
        value = self._atom()
        if self._accept("^"):
            value = self._algebra.operate("^", value, self._signed())
        self._depth -= 1
        return value

    def _atom(self) -> Value:
        kind, text, _ = self.tokens[-1]
        if self._accept("("):
            value = self.sum()
            self.expect(")")
            return value
        if kind not in ("number", "name"):
            raise InputError(f"unexpected {quoted(text)}" if text else "it ends too early")
        if kind == "name" and (count := self._algebra.arguments_of(text)):
            return self._call(self.tokens.pop()[1], count)
        value = self._algebra.number(text) if kind == "number" else self._algebra.name(text)
        self.tokens.pop()
        return value

    def _call(self, function: str, count: int) -> Value:
        opening = self._accept(*_CLOSING)
        if opening is None:
            raise InputError(f"{function} needs its argument in parentheses")
        arguments = [self.sum()]
        while len(arguments) < count:
            if not self._accept(","):
                raise InputError(f"{function} takes {count} arguments")
            arguments.append(self.sum())
        self.expect(_CLOSING[opening])
        return self._algebra.call(function, arguments)
