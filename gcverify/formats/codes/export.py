"""`export_code`: a code in the formats of other programs, each of which reads back."""

import io
import os
from typing import Any

from gcverify.codes.code import GradientCode, precision_of, table_of
from gcverify.core.errors import InputError
from gcverify.formats.codes.code_file import code_text
from gcverify.formats.files import FilePath, naming, write_bytes
from gcverify.formats.text.latex import latex_float, latex_matrix, latex_number

_DELIMITERS = {"csv": ",", "tsv": "\t", "txt": " "}
_ENDINGS = ("npy", "npz", "mat", *_DELIMITERS, "m", "tex", "json")
_VARIABLE = "E"
_MAT_DESCRIPTION = b"MATLAB 5.0 MAT-file, written by gcverify".ljust(116)


def export_format(path: FilePath) -> str:
    ending = os.path.splitext(path)[1].lower().removeprefix(".")
    if ending not in _ENDINGS:
        with naming(path):
            raise InputError("the name must end in one of ." + ", .".join(_ENDINGS))
    return ending


def export_code(code: GradientCode, path: FilePath) -> bool:
    """Write `code` in the format that the name's ending asks for. Returns whether that rounded it.

    .tex and .json keep exact entries. The others hold doubles, as the variable E where they
    have names: .npy, .npz, .mat, .csv, .tsv, .txt and .m.
    """
    ending, table = export_format(path), table_of(code)
    is_exact = precision_of(code) is None
    if ending == "json":
        write_bytes(path, code_text(code).encode())
        return False
    if ending == "tex" and is_exact:
        write_bytes(
            path, latex_matrix([list(map(latex_number, row)) for row in code.rows]).encode()
        )
        return False
    with naming(path):
        content = _float_content(code.to_numpy(), ending)
    write_bytes(path, content)
    return is_exact and not all(
        (table.field.order == 4 or value.is_constant())
        and all(
            (int(value[power].p), int(value[power].q)) == part.as_integer_ratio()
            for power, part in enumerate((number.real, number.imag))
        )
        for value, number in zip(table.values, table.floats, strict=True)
    )


def _float_content(matrix: Any, ending: str) -> bytes:
    import numpy as np

    file = io.BytesIO()
    if ending == "npy":
        np.save(file, matrix)
    elif ending == "npz":
        np.savez(file, **{_VARIABLE: matrix})
    elif ending == "mat":
        from scipy.io import savemat

        savemat(file, {_VARIABLE: matrix})
        file.seek(0)
        file.write(_MAT_DESCRIPTION)  # In place of a date, so that equal codes give equal files.
    else:
        file.write(_text([list(map(_float_text, row)) for row in matrix.tolist()], ending).encode())
    return file.getvalue()


def _text(cells: list[list[str]], ending: str) -> str:
    if ending == "tex":
        return latex_matrix([list(map(latex_float, row)) for row in cells])
    if ending == "m":
        return f"{_VARIABLE} = [\n" + "".join(f"  {', '.join(row)};\n" for row in cells) + "];\n"
    return "".join(_DELIMITERS[ending].join(row) + "\n" for row in cells)


def _float_text(number: complex) -> str:
    """Always with a point, so that no row looks like a header that numbers the columns."""
    if not number.imag:
        return repr(number.real)
    return f"{number.real!r}{'-' if number.imag < 0 else '+'}{abs(number.imag)!r}j"
