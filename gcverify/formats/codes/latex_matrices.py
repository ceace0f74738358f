"""Codes, task orders and their entries as LaTeX mathematics, which the reader takes back."""

import itertools
import math
import re
from collections.abc import Sequence
from fractions import Fraction

from gcverify.algebra.number import Cyclotomic, wrap
from gcverify.algebra.short_forms import Term, short_form
from gcverify.algebra.symbolic.fraction import RationalFunction, Terms
from gcverify.codes.code import GradientCode, characteristic_of, matrix_in_any_field, precision_of
from gcverify.core.budget import Budget
from gcverify.formats.results import exact_text
from gcverify.orders.order import TaskOrder

_COLUMNS_THAT_AMSMATH_ALLOWS = 10


def code_cells(code: GradientCode) -> list[list[str]]:
    """A row for each worker."""
    budget = Budget()
    if precision_of(code) is not None:
        return [list(map(latex_number, row)) for row in budget.polling(code.to_numpy().tolist())]
    if code.parameters:
        return [list(map(latex_number, row)) for row in budget.polling(code.rows)]
    table = matrix_in_any_field(code).table
    values = [
        latex_number(wrap(value, table.field.order)) for value in budget.polling(table.values)
    ]
    return [list(map(values.__getitem__, row)) for row in table.grid]


def modulus(code: GradientCode) -> str:
    """What must follow the matrix, lest one over GF(p) be taken for rational."""
    prime = characteristic_of(code)
    return f"\\pmod{{{prime}}}\n" if prime else ""


def order_cells(order: TaskOrder, padding: str = "") -> list[list[str]]:
    """Amiri and Gündüz's layout: a column for each worker, with its first task at the top."""
    columns = ([str(task + 1) for task in tasks] for tasks in order.orders)
    return list(map(list, itertools.zip_longest(*columns, fillvalue=padding)))


def latex_matrix(cells: Sequence[Sequence[str]], environment: str = "pmatrix") -> str:
    """In an environment of amsmath."""
    width = len(cells[0])
    widening = f"\\setcounter{{MaxMatrixCols}}{{{width}}}\n" * (
        width > _COLUMNS_THAT_AMSMATH_ALLOWS
    )
    return f"{widening}\\begin{{{environment}}}\n{_lines(cells)}\n\\end{{{environment}}}\n"


def latex_array(cells: Sequence[Sequence[str]], *, brackets: bool = True) -> str:
    """The same for reports and notebooks: it needs no package, and has no limit of width."""
    columns = "c" * len(cells[0])
    array = f"\\begin{{array}}{{{columns}}}\n{_lines(cells)}\n\\end{{array}}"
    return rf"\left({array}\right)" if brackets else array


def _lines(cells: Sequence[Sequence[str]]) -> str:
    return " \\\\\n".join("  " + " & ".join(row) for row in cells)


def latex_number(number: Cyclotomic | RationalFunction | complex) -> str:
    r"""An exact entry in its shortest form, or a float with all its digits.

    >>> print(latex_number((Cyclotomic.root_of_unity(8) + Cyclotomic.root_of_unity(8, 7)) / 2))
    \frac{\sqrt{2}}{2}
    """
    if isinstance(number, RationalFunction):
        top, bottom = (_polynomial(terms, number.parameters) for terms in number.substituted({}))
        return top if bottom == "1" else rf"\frac{{{top}}}{{{bottom}}}"
    if not isinstance(number, Cyclotomic):
        return re.sub(r"e\+?(-?)0*([0-9]+)", r"e\1\2", float_text(number)).replace("j", "i")
    terms = short_form(number)
    # One root of unity serves all terms, as in a paper.
    order = math.lcm(*(term.argument.denominator for term in terms))
    denominators = {term.coefficient.denominator for term in terms}
    if len(terms) == 1 or len(denominators) != 1:
        return _sum(terms, order)
    [common] = denominators
    whole = [term._replace(coefficient=term.coefficient * common) for term in terms]
    return _over(_sum(whole, order), common)


def float_text(number: complex) -> str:
    """Always with a point, so that no row looks like a header that numbers the columns."""
    if not number.imag:
        return repr(number.real)
    return f"{number.real!r}{'-' if number.imag < 0 else '+'}{abs(number.imag)!r}j"


def _polynomial(terms: Terms, names: Sequence[str]) -> str:
    import sympy

    letters = [sympy.latex(sympy.Symbol(name)) for name in names]
    summands = []
    for monomial, value in terms.items():
        powers = zip(letters, monomial, strict=True)
        product = " ".join(x if n == 1 else f"{{{x}}}^{{{n}}}" for x, n in powers if n)
        factor = latex_number(value)
        if product and len(short_form(value)) > 1:
            factor = f"({factor})"
        elif product and factor in ("1", "-1"):
            factor = factor[:-1]
        summands.append(f"{factor} {product}".strip())
    return re.sub(r"\+ - ?", "- ", " + ".join(summands)) or "0"


def _sum(terms: list[Term], order: int) -> str:
    text = ""
    for term in terms:
        size, factor = abs(term.coefficient), _factor(term, order)
        product = factor if size.numerator == 1 and factor else _digits(size.numerator) + factor
        text += (" - " if term.coefficient < 0 else " + ") + _over(product, size.denominator)
    return re.sub(r"^ \+ |^ (-) ", r"\1", text) or "0"


def _factor(term: Term, order: int) -> str:
    argument = term.argument
    if term.function == "sqrt":
        return {1: "", -1: "i"}.get(int(argument), rf"\sqrt{{{argument}}}")
    if not argument:
        return ""
    if term.function == "cos":
        multiple, divisor = (2 * argument).as_integer_ratio()
        return rf"\cos({'' if multiple == 1 else multiple}\pi/{divisor})"
    if order == 4:
        return "i"
    power = argument * order
    return rf"\omega_{{{order}}}" + ("" if power == 1 else f"^{{{power}}}")


def _over(numerator: str, denominator: int) -> str:
    return numerator if denominator == 1 else rf"\frac{{{numerator}}}{{{_digits(denominator)}}}"


def _digits(integer: int) -> str:
    return str(exact_text(Fraction(integer)))
