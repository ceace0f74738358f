"""A matrix of rational functions: a family of codes, with one for each value of the parameters."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gcverify.algebra.field import ONE, ZERO, cyclotomic_field
from gcverify.algebra.grammar import EntryParser
from gcverify.algebra.number import Cyclotomic
from gcverify.algebra.symbolic.entries import (
    FunctionParser,
    ring_within_limits,
    valid_names,
    within_limits,
)
from gcverify.algebra.symbolic.fraction import RationalFunction, from_terms
from gcverify.algebra.symbolic.ring import Ring
from gcverify.codes.cells import cell_value, rectangular
from gcverify.codes.precision import saved_precision
from gcverify.codes.table import Table
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted


@dataclass(frozen=True)
class Family:
    ring: Ring
    rows: tuple[tuple[RationalFunction, ...], ...]

    def support(self) -> Table:
        """Ones where the entries are not identically zero."""
        grid = [tuple(int(bool(entry)) for entry in row) for row in self.rows]
        return Table(cyclotomic_field(self.ring.field.order), (ZERO, ONE), grid)

    def transposed(self) -> "Family":
        return Family(self.ring, tuple(zip(*self.rows, strict=True)))

    def substituted(self, values: Mapping[str, object]) -> list[list[object]]:
        """The rows, with values for some or all of the parameters."""
        numbers = {name: self._value(name, value) for name, value in values.items()}
        rest = tuple(name for name in self.ring.names if name not in numbers)
        results: dict[int, object] = {}
        for i, row in enumerate(self.rows, 1):
            for j, entry in enumerate(row, 1):
                if id(entry) in results:
                    continue
                top, bottom = entry.substituted(numbers)
                if not bottom:
                    place = f"row {i}, column {j} ({quoted(str(entry))})"
                    raise InputError(f"{place} is undefined at these values")
                if rest:
                    orders = (value.order for value in (*top.values(), *bottom.values()))
                    ring_within_limits(rest, math.lcm(*orders))
                    results[id(entry)] = from_terms(rest, top, bottom)
                else:
                    results[id(entry)] = top.get((), Cyclotomic(0)) / bottom[()]
        return [[results[id(entry)] for entry in row] for row in self.rows]

    def _value(self, name: str, value: object) -> Cyclotomic:
        if name not in self.ring.names:
            declared = ", ".join(self.ring.names)
            raise InputError(f"{quoted(name)} is not a parameter; the parameters are {declared}")
        parser = EntryParser()
        try:
            number = cell_value(value, parser)
            _refuse_rounding(parser)
        except InputError as error:
            raise InputError(f"the value of {name}: {error}") from None
        return number


def parse_family(rows: object, parameters: Sequence[object], budget: Budget) -> Family:
    names = valid_names(parameters)
    parser = FunctionParser(names, budget)
    matrix = rectangular(rows)
    functions: dict[object, RationalFunction] = {}
    ring = ring_within_limits(names, 1)
    for i, row in enumerate(matrix, 1):
        for j, cell in enumerate(row, 1):
            if _key(cell) in functions:
                continue
            try:
                functions[_key(cell)] = function = _function(cell, parser, names)
                ring = ring_within_limits(names, math.lcm(ring.field.order, function.order))
            except InputError as error:
                raise InputError(f"row {i}, column {j} ({quoted(cell)}): {error}") from None
    _refuse_rounding(parser.constants)
    functions = {key: function.over(ring) for key, function in functions.items()}
    return Family(ring, tuple(tuple(functions[_key(cell)] for cell in row) for row in matrix))


def _key(cell: object) -> object:
    return cell if type(cell) in (int, str) else (id(cell),)


def _function(cell: object, parser: FunctionParser, names: tuple[str, ...]) -> RationalFunction:
    if isinstance(cell, RationalFunction):
        return within_limits(cell) if cell.ring.names == names else parser.parse(str(cell))
    if getattr(cell, "free_symbols", None):
        from gcverify.codes.sympy_entries import sympy_text

        cell = sympy_text(cell, names)
    if isinstance(cell, str):
        return parser.parse(cell)
    return parser.lift(cell_value(cell, parser.constants))


def _refuse_rounding(parser: EntryParser) -> None:
    if saved_precision(parser.decimals) is not None:
        longest = max(sorted(parser.decimals), key=len)
        raise InputError(
            f"{quoted(longest)} looks rounded, but parameters need exact numbers: write a fraction"
        )
