"""Cost formulas, in the grammar of algebra/expressions.py."""

from collections.abc import Sequence
from fractions import Fraction

from gcverify.algebra.expressions import ExpressionError, parse_expression
from gcverify.collectives import polynomials
from gcverify.collectives.polynomials import Polynomial
from gcverify.core.errors import InputError, quoted

MAX_LENGTH = 2_000

_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma"}  # noqa: RUF001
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
        try:
            self._postfix = parse_expression(text, _ToPostfix())
        except ExpressionError as error:
            place = f"the claim {quoted(self.text)}, at character {error.position + 1}"
            raise InputError(f"{place}: {error}") from None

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


_Postfix = list[Fraction | str]


class _ToPostfix:
    def number(self, text: str) -> _Postfix:
        if len(text.lower().partition("e")[2].lstrip("+-")) > 3:
            raise InputError("a number's exponent is past the limit of 3 digits")
        return [Fraction(text)]

    def name(self, name: str) -> _Postfix:
        name = _GREEK.get(name, name)
        if name not in ("p", *polynomials.VARIABLES):
            raise InputError(
                f"unknown name {quoted(name)}; the known ones are p, n, alpha, beta, gamma, "
                "log2, ceil and floor"
            )
        return [name]

    def arguments_of(self, name: str) -> int:
        return int(name in _FUNCTIONS)

    def call(self, function: str, arguments: Sequence[_Postfix]) -> _Postfix:
        return [*arguments[0], function]

    def negate(self, value: _Postfix) -> _Postfix:
        return [*value, Fraction(-1), "*"]

    def operate(self, operator: str, left: _Postfix, right: _Postfix) -> _Postfix:
        return [*left, *right, operator]
