"""SymPy's numbers as text in the grammar of entries, and entries as SymPy's numbers."""

from collections.abc import Collection
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from gcverify.algebra.number import Cyclotomic
from gcverify.algebra.short_forms import short_form


class _Printer(StrPrinter):  # type: ignore[misc]
    parameters: Collection[str] = ()

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        base, exponent = power.args
        if base == -1 and exponent.is_Rational:
            return f"exp(pi*i*({exponent}))"
        if exponent.is_Rational and exponent.q == 2:
            return f"(sqrt({self._print(base)})^({exponent.p}))"
        return f"(({self._print(base)})^({self._print(exponent)}))"

    def _print_Symbol(self, symbol: Any) -> str:
        """A symbol named i or w3 is an unknown, not the number of that name."""
        return str(symbol.name) if symbol.name in self.parameters else f"free_symbol_{symbol.name}"


def sympy_text(expression: Any, parameters: Collection[str] = ()) -> str:
    printer = _Printer()
    printer.parameters = parameters
    return str(printer.doprint(expression))


def short_expression(number: Cyclotomic) -> Any:
    """A cosine is left as it is, since SymPy would turn some into nested square roots."""
    functions = {
        "sqrt": sympy.sqrt,
        "root": lambda turn: sympy.exp(2 * sympy.pi * sympy.I * turn),
        "cos": lambda turn: sympy.cos(2 * sympy.pi * turn, evaluate=not turn),
    }
    return sympy.Add(
        *(
            sympy.Rational(term.coefficient)
            * functions[term.function](sympy.Rational(term.argument))
            for term in short_form(number)
        )
    )
