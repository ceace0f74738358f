"""Opens a file that holds a gradient code or a task order."""

from gcverify.budget import Budget, ProgressCallback
from gcverify.codes.code import GradientCode
from gcverify.formats import code_file, order_file
from gcverify.formats.files import FilePath, naming, read_bytes
from gcverify.formats.json_text import parse_json
from gcverify.orders.order import TaskOrder


def read_code(
    path: FilePath,
    *,
    transpose: bool = False,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> GradientCode:
    """Read a gradient code, from standard input for "-". With `transpose`, workers are columns."""
    with naming(path):
        return _code(parse_json(read_bytes(path)), transpose, Budget(time_limit, progress))


def read_order(path: FilePath, *, transpose: bool = False) -> TaskOrder:
    """Read a task order, from standard input for "-". With `transpose`, workers are columns."""
    with naming(path):
        return order_file.order_from_document(parse_json(read_bytes(path)), transpose)


def read_scheme(
    path: FilePath,
    kind: str | None,
    transpose: bool,
    time_limit: float | None,
    progress: ProgressCallback | None,
) -> GradientCode | TaskOrder:
    """Whichever the file says that it is. `kind` speaks for a bare table."""
    with naming(path):
        document = parse_json(read_bytes(path))
        if isinstance(document, dict) and document.keys() & {"kind", "orders", "rows"}:
            kind = document.get("kind", code_file.KIND if "rows" in document else order_file.KIND)
        if kind == order_file.KIND:
            return order_file.order_from_document(document, transpose)
        return _code(document, transpose, Budget(time_limit, progress))


def _code(document: object, transpose: bool, budget: Budget) -> GradientCode:
    budget.stage = "reading the entries"
    return code_file.code_from_document(document, transpose, budget)
