"""Opens a file that holds a gradient code or a task order."""

from typing import Any

from gcverify.codes.code import GradientCode, with_arithmetic
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.formats.codes import code_file, order_file
from gcverify.formats.codes.labels import matrix_rows, order_rows
from gcverify.formats.files import FilePath, naming
from gcverify.formats.text.documents import PlainText, read_document
from gcverify.orders.order import TaskOrder


def read_code(
    path: FilePath,
    *,
    transpose: bool = False,
    variable: str | None = None,
    exact: bool = False,
    tolerance: float | None = None,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> GradientCode:
    """Read a gradient code in any known format, from standard input for "-".

    With `transpose`, workers are columns. `variable` picks an array of a .mat or .npz file.
    `exact` and `tolerance` say how decimals are to be judged.
    """
    with naming(path):
        code = _code(read_document(path, variable), transpose, Budget(time_limit, progress))
    return with_arithmetic(code, exact, tolerance)


def read_order(
    path: FilePath, *, transpose: bool = False, variable: str | None = None
) -> TaskOrder:
    """Read a task order, from standard input for "-". With `transpose`, workers are columns."""
    with naming(path):
        return _order(read_document(path, variable), transpose)


def read_scheme(
    path: FilePath,
    kind: str | None,
    transpose: bool,
    time_limit: float | None,
    progress: ProgressCallback | None,
    *,
    variable: str | None = None,
    exact: bool = False,
    tolerance: float | None = None,
) -> GradientCode | TaskOrder:
    """Whichever the file says that it is. `kind` speaks for a bare table."""
    with naming(path):
        document = read_document(path, variable)
        if isinstance(document, dict) and document.keys() & {"kind", "orders", "rows"}:
            kind = document.get("kind", code_file.KIND if "rows" in document else order_file.KIND)
        if kind == order_file.KIND:
            return _order(document, transpose)
        code = _code(document, transpose, Budget(time_limit, progress))
    return with_arithmetic(code, exact, tolerance)


def _code(document: object, transpose: bool, budget: Budget) -> GradientCode:
    budget.stage = "reading the entries"
    if isinstance(document, PlainText):
        document = matrix_rows(document)
    return code_file.code_from_document(document, transpose, budget)


def _order(document: Any, transpose: bool) -> TaskOrder:
    if isinstance(document, PlainText):
        document = order_rows(document)
    elif hasattr(document, "tolist"):
        document = document.tolist()
    return order_file.order_from_document(document, transpose)
