"""Entries with parameters: what an expression means as a rational function, and its limits."""

import math
from collections.abc import Sequence

from flint import fmpz

from gcverify.algebra.expressions import TOKEN
from gcverify.algebra.grammar import Constant, EntryParser, parse_entry
from gcverify.algebra.number import Cyclotomic, unwrap
from gcverify.algebra.symbolic.fraction import RationalFunction, combined
from gcverify.algebra.symbolic.ring import Ring, polynomial_ring
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted

MAX_PARAMETERS = 6
MAX_DEGREE = 40
MAX_TERMS = 2_000
MAX_FIELD_DEGREE = 32
MAX_COEFFICIENT_DIGITS = 2_500
_MAX_NAME_LENGTH = 40

Value = Constant | RationalFunction


def valid_names(names: Sequence[object]) -> tuple[str, ...]:
    if len(names) > MAX_PARAMETERS:
        raise InputError(f"{len(names):,} parameters are past the limit of {MAX_PARAMETERS}")
    for name in names:
        token = TOKEN.match(name) if isinstance(name, str) else None
        if token is None or token["name"] != name or len(token[0]) > _MAX_NAME_LENGTH:
            raise InputError(f"a parameter needs a name such as x, t_1 or a2, not {quoted(name)}")
        if EntryParser().knows(token[0]):
            raise InputError(f"{quoted(name)} has a meaning already, so it cannot be a parameter")
        if names.count(name) > 1:
            raise InputError(f"the parameter {quoted(name)} is named twice")
    return tuple(map(str, names))


def ring_within_limits(names: tuple[str, ...], order: int) -> Ring:
    if fmpz(order).euler_phi() > MAX_FIELD_DEGREE:
        raise InputError(
            f"roots of unity of order {order:,} need a field of degree over {MAX_FIELD_DEGREE}, "
            "which is the limit for a code with parameters"
        )
    return polynomial_ring(names, order)


class FunctionParser:
    """The `Algebra` of entries in the parameters `names`. `constants` values all the rest."""

    def __init__(self, names: tuple[str, ...], budget: Budget) -> None:
        self._names, self._budget = names, budget
        self.constants = EntryParser(budget)

    def parse(self, text: str) -> RationalFunction:
        value = parse_entry(text, self)
        return value if isinstance(value, RationalFunction) else self.lift(value.without_pi())

    def lift(self, number: Cyclotomic) -> RationalFunction:
        ring = ring_within_limits(self._names, number.order)
        return within_limits(RationalFunction(ring, ring.constant(unwrap(number)), ring.one))

    def number(self, text: str) -> Value:
        if {"e", "E"}.intersection(text, self._names):
            raise InputError(f"{quoted(text)} is ambiguous, since e is a parameter: write a *")
        return self.constants.number(text)

    def name(self, name: str) -> Value:
        if name in self._names:
            ring = polynomial_ring(self._names, 1)
            return RationalFunction(ring, ring.variables[self._names.index(name)], ring.one)
        if not self.constants.knows(name):
            declared = ", ".join(self._names)
            raise InputError(f"unknown symbol {quoted(name)}; the parameters are {declared}")
        return self.constants.name(name)

    def arguments_of(self, name: str) -> int:
        return self.constants.arguments_of(name)

    def call(self, function: str, arguments: Sequence[Value]) -> Value:
        constants = [argument for argument in arguments if isinstance(argument, Constant)]
        if len(constants) < len(arguments):
            raise InputError(
                f"a parameter cannot stand in {function}: entries must be rational in it"
            )
        return self.constants.call(function, constants)

    def negate(self, value: Value) -> Value:
        if isinstance(value, Constant):
            return self.constants.negate(value)
        return RationalFunction(value.ring, -value.numerator, value.denominator)

    def operate(self, operator: str, left: Value, right: Value) -> Value:
        if isinstance(left, Constant) and isinstance(right, Constant):
            return self.constants.operate(operator, left, right)
        if operator == "^":
            return self._raise(left, right)
        self._budget.poll()
        a, b = (self.lift(v.without_pi()) if isinstance(v, Constant) else v for v in (left, right))
        if operator == "/" and not b:
            raise InputError("division by zero")
        ring = ring_within_limits(self._names, math.lcm(a.order, b.order))
        return within_limits(combined(operator, a.over(ring), b.over(ring), self._budget))

    def _raise(self, base: Value, exponent: Value) -> Value:
        number = exponent.without_pi() if isinstance(exponent, Constant) else None
        if number is None or number.order != 1 or unwrap(number).denom() != 1:
            raise InputError("with a parameter in a power, the exponent must be a whole number")
        power = int(unwrap(number)[0].p)
        if abs(power) > MAX_DEGREE:
            raise InputError(f"the degree in the parameters is past the limit of {MAX_DEGREE}")
        result: Value = Constant(Cyclotomic(1))
        for _ in range(abs(power)):
            result = self.operate("*" if power > 0 else "/", result, base)
        return result


def within_limits(function: RationalFunction) -> RationalFunction:
    for polynomial in (function.numerator, function.denominator):
        if len(polynomial) > MAX_TERMS:
            raise InputError(f"multiplied out, it has more than the limit of {MAX_TERMS:,} terms")
        if function.ring.degree(polynomial) > MAX_DEGREE:
            raise InputError(f"the degree in the parameters is past the limit of {MAX_DEGREE}")
        bits = max((value.height_bits() for value in polynomial.coeffs()), default=0)
        if bits > MAX_COEFFICIENT_DIGITS * math.log2(10):
            raise InputError(
                f"with parameters, the limit for a number is {MAX_COEFFICIENT_DIGITS:,} digits"
            )
    return function
