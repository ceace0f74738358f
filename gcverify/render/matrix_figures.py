"""The figures that show a code in a report."""

from collections.abc import Callable

from gcverify.codes.code import GradientCode, precision_of
from gcverify.formats.codes.latex_matrices import code_cells, latex_array, modulus
from gcverify.render.codes import entry_text
from gcverify.render.description import Figure
from gcverify.render.support_picture import support_picture

LARGEST_MATRIX_SHOWN = 32


def code_figures(code: GradientCode) -> list[Callable[[], Figure]]:
    """Its support, and its entries if they fit on a page."""
    if max(code.workers, code.parts) > LARGEST_MATRIX_SHOWN:
        return [lambda: support_picture(code)]
    return [lambda: support_picture(code), lambda: _entries(code)]


def code_latex(code: GradientCode) -> str:
    return latex_array(code_cells(code)) + modulus(code).strip()


def _entries(code: GradientCode) -> Figure:
    rows = code.rows if precision_of(code) is None else code.to_numpy().tolist()
    cells = [[entry_text(entry).replace(" ", "") for entry in row] for row in rows]
    width = max(len(cell) for row in cells for cell in row)
    lines = [" ".join(cell.rjust(width) for cell in row) for row in cells]
    return Figure("Matrix", "A row per worker.", lines, lambda: code_latex(code))
