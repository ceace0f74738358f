"""The grammar of cost formulas. Text is parsed here, never evaluated as code.

sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed | power}      a bare power is an implied product
signed  = {"+" | "-"} power
power   = atom [("^" | "**") signed]
atom    = number | variable | function "(" sum ")" | "(" sum ")"
"""

import re
from fractions import Fraction
from typing import NoReturn

from gcverify.collectives import polynomials
from gcverify.collectives.polynomials import Polynomial
from gcverify.core.errors import InputError, quoted

MAX_LENGTH = 2_000
MAX_NESTING = 50

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3}(?![0-9]))?)"
    r"|(?P<name>[A-Za-z_][A-Za-z_0-9]*|[αβγ])|(?P<symbol>\*\*|\S)"
)
_OTHER_SPELLINGS = {"−": "-", "–": "-", "×": "*", "·": "*", "**": "^"}
_OTHER_SPELLINGS |= {"α": "alpha", "β": "beta", "γ": "gamma"}  # noqa: RUF001
_FUNCTIONS = {"log2": polynomials.log2, "ceil": polynomials.ceil, "floor": polynomials.floor}
_OPERATORS = {
    "+": polynomials.add,
    "-": polynomials.subtract,
    "*": polynomials.multiply,
    "/": polynomials.divide,
    "^": polynomials.power,
}


class Formula:
    """A formula, kept in postfix order so that evaluating it needs no recursion."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise InputError(f"the claim must be a formula as text, not {quoted(text)}")
        if len(text) > MAX_LENGTH:
            raise InputError(f"the claim is longer than the limit of {MAX_LENGTH:,} characters")
        self.text = " ".join(text.split())
        self._postfix: list[Fraction | str] = []
        self._tokens = [("end", "", len(text))] + [
            (str(match.lastgroup), _OTHER_SPELLINGS.get(match[0], match[0]), match.start())
            for match in reversed(list(_TOKEN.finditer(text)))
        ]
        self._depth = 0
        self._sum()
        if self._tokens[-1][0] != "end":
            self._refuse()

    def at(self, ranks: int) -> Polynomial:
        stack: list[Polynomial] = []
        try:
            for item in self._postfix:
                if isinstance(item, Fraction):
                    stack.append(polynomials.constant(item))
                elif item in _OPERATORS:
                    right = stack.pop()
                    stack.append(_OPERATORS[item](stack.pop(), right))
                elif item in _FUNCTIONS:
                    stack.append(_FUNCTIONS[item](stack.pop()))
                elif item == "p":
                    stack.append(polynomials.constant(Fraction(ranks)))
                else:
                    stack.append(polynomials.variable(item))
        except InputError as error:
            raise InputError(f"the claim {quoted(self.text)}, at p = {ranks}: {error}") from None
        return stack.pop()

    def _refuse(self, cause: str | None = None) -> NoReturn:
        kind, token, position = self._tokens[-1]
        cause = cause or ("it ends too early" if kind == "end" else f"unexpected {quoted(token)}")
        raise InputError(f"the claim {quoted(self.text)}, at character {position + 1}: {cause}")

    def _accept(self, *symbols: str) -> str | None:
        return self._tokens.pop()[1] if self._tokens[-1][1] in symbols else None

    def _sum(self) -> None:
        self._product()
        while operator := self._accept("+", "-"):
            self._product()
            self._postfix.append(operator)

    def _product(self) -> None:
        self._signed()
        while True:
            if operator := self._accept("*", "/"):
                self._signed()
            elif self._tokens[-1][0] == "name" or self._tokens[-1][1] == "(":
                self._power()
            else:
                return
            self._postfix.append(operator or "*")

    def _signed(self) -> None:
        signs = []
        while sign := self._accept("+", "-"):
            signs.append(sign)
        self._power()
        if signs.count("-") % 2:
            self._postfix += [Fraction(-1), "*"]

    def _power(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            self._refuse(f"it is nested more than {MAX_NESTING} deep")
        self._atom()
        if self._accept("^"):
            self._signed()
            self._postfix.append("^")
        self._depth -= 1

    def _atom(self) -> None:
        kind, token, _ = self._tokens[-1]
        if kind == "number":
            self._postfix.append(Fraction(self._tokens.pop()[1]))
        elif self._accept("p", *polynomials.VARIABLES):
            self._postfix.append(token)
        elif self._accept(*_FUNCTIONS):
            self._parenthesised(f"{token} needs its argument in parentheses")
            self._postfix.append(token)
        elif kind == "name":
            self._refuse(
                f"unknown name {quoted(token)}; the known ones are p, n, alpha, beta, gamma, "
                "log2, ceil and floor"
            )
        else:
            self._parenthesised(None)

    def _parenthesised(self, complaint: str | None) -> None:
        if not self._accept("("):
            self._refuse(complaint)
        self._sum()
        if not self._accept(")"):
            self._refuse("a ')' is missing" if self._tokens[-1][0] == "end" else None)
