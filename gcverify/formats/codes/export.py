"""`export_code`: a code or a task order in the formats of other programs."""

import io
import os
from typing import Any

from gcverify.codes.code import GradientCode, precision_of, table_of
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError
from gcverify.formats.codes.code_file import code_text
from gcverify.formats.codes.latex_matrices import (
    code_cells,
    float_text,
    latex_matrix,
    modulus,
    order_cells,
)
from gcverify.formats.codes.order_file import order_text
from gcverify.formats.files import FilePath, naming, write_bytes
from gcverify.orders.order import TaskOrder

_DELIMITERS = {"csv": ",", "tsv": "\t", "txt": " "}
_ARRAYS = ("npy", "npz", "mat")
_ENDINGS = (*_ARRAYS, *_DELIMITERS, "m", "tex", "json")
_MAT_DESCRIPTION = b"MATLAB 5.0 MAT-file, written by gcverify".ljust(116)


def export_format(path: FilePath) -> str:
    ending = os.path.splitext(path)[1].lower().removeprefix(".")
    if ending not in _ENDINGS:
        with naming(path):
            raise InputError("the name must end in one of ." + ", .".join(_ENDINGS))
    return ending


def export_code(
    code: GradientCode | TaskOrder,
    path: FilePath,
    *,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> bool:
    r"""Write a code or a task order for another program.

    Args:
        code: A code is written with a row for each worker, as `E` where the format has names. A
            task order is written as `C`, with a column for each worker and tasks counted from 1.
        path: Its ending picks the format. .tex and .json keep a code's exact entries. The others
            hold doubles: .npy, .npz, .mat, .csv, .tsv, .txt and .m.
        time_limit: Seconds after which `Undecided` is raised, and nothing is written.
        progress: Called now and then with a `Progress`.

    Returns:
        Whether an entry had to be rounded.

    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "code.tex")
    >>> export_code(GradientCode([["w8 - w8^3", "1/2"]]), path)
    False
    >>> print(path.read_text().splitlines()[1])
      \sqrt{2} & \frac{1}{2}
    """
    ending, budget = export_format(path), Budget(time_limit, progress)
    budget.stage = "writing the entries"
    with naming(path), budget.shared():
        if isinstance(code, TaskOrder):
            content, rounded = _order_content(code, ending), False
        else:
            content = _code_content(code, ending, budget)
            rounded = ending not in ("json", "tex") and _doubles_round(code)
    write_bytes(path, content)
    return rounded


def _code_content(code: GradientCode, ending: str, budget: Budget) -> bytes:
    if ending == "json":
        return code_text(code).encode()
    if ending == "tex":
        return (latex_matrix(code_cells(code)) + modulus(code)).encode()
    if ending in _ARRAYS:
        return _array(code.to_numpy(), "E", ending)
    rows = budget.polling(list(code.to_numpy()))
    return _text([list(map(float_text, row.tolist())) for row in rows], "E", ending)


def _order_content(order: TaskOrder, ending: str) -> bytes:
    if ending == "json":
        return order_text(order).encode()
    if not order.load:
        raise InputError("no worker has a task, so the table would be empty")
    if ending == "tex":
        return latex_matrix(order_cells(order), "bmatrix").encode()
    if ending not in _ARRAYS:
        return _text(order_cells(order, "" if ending in ("csv", "tsv") else "NaN"), "C", ending)
    import numpy as np

    matrix = np.array(order_cells(order, "NaN"), float)
    return _array(matrix if np.isnan(matrix).any() else matrix.astype(np.int64), "C", ending)


def _doubles_round(code: GradientCode) -> bool:
    table = table_of(code)
    return precision_of(code) is None and not all(
        (table.field.order == 4 or value.is_constant())
        and all(
            (int(value[power].p), int(value[power].q)) == part.as_integer_ratio()
            for power, part in enumerate((number.real, number.imag))
        )
        for value, number in zip(table.values, table.floats, strict=True)
    )


def _array(matrix: Any, variable: str, ending: str) -> bytes:
    import numpy as np

    file = io.BytesIO()
    if ending == "npy":
        np.save(file, matrix)
    elif ending == "npz":
        np.savez(file, **{variable: matrix})
    else:
        from scipy.io import savemat

        savemat(file, {variable: matrix})
        file.seek(0)
        file.write(_MAT_DESCRIPTION)  # In place of a date, so that equal codes give equal files.
    return file.getvalue()


def _text(cells: list[list[str]], variable: str, ending: str) -> bytes:
    if ending == "m":
        rows = "".join(f"  {', '.join(row)};\n" for row in cells)
        return f"{variable} = [\n{rows}];\n".encode()
    return "".join(_DELIMITERS[ending].join(row) + "\n" for row in cells).encode()
