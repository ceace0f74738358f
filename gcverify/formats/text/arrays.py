"""NumPy's and MATLAB's binary files. Sizes are checked first, and nothing is unpickled."""

import io
import math
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.lib import format as npy

from gcverify.core.errors import InputError, quoted
from gcverify.formats.files import MAX_FILE_BYTES

_MAT_HEADER, _MAT_COMPRESSED = 128, 15
_MAT_NUMBERS = ("double", "single", "int", "uint", "logical", "sparse")
_OTHER_ARCHIVES = {
    "xl/": "an Excel workbook",
    "content.xml": "an OpenDocument file",
    "data.pkl": "a PyTorch file",
}
_TOO_LARGE = f"the contents are larger than the limit of {MAX_FILE_BYTES >> 20} MiB"


def read_npy(content: bytes) -> Any:
    with _reading(".npy"):
        file = io.BytesIO(content)
        shape, dtype = _npy_header(file)
        if dtype.hasobject:
            raise InputError("it holds pickled objects, which are never loaded; save numbers")
        if math.prod(shape) * dtype.itemsize > len(content):
            raise InputError("the array is cut short")
        file.seek(0)
        return _table(npy.read_array(file, allow_pickle=False))


def read_npz(content: bytes, variable: str | None) -> tuple[Any, list[str]]:
    """The table, and the other arrays, which are passed over."""
    with _reading(".npz"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {m.filename[:-4]: m for m in archive.infolist() if m.filename.endswith(".npy")}
        if not members:
            inside = " ".join(archive.namelist())
            kinds = (what for part, what in _OTHER_ARCHIVES.items() if part in inside)
            raise InputError(
                f"this is {next(kinds, 'a ZIP archive')}, which gcverify does not read; "
                "save the table as CSV or .npy"
            )
        if sum(member.file_size for member in members.values()) > MAX_FILE_BYTES:
            raise InputError(_TOO_LARGE)
        if members.keys() >= {"format", "shape", "data"}:
            from scipy import sparse

            return _table(sparse.load_npz(io.BytesIO(content))), []
        is_in_parts = members.keys() >= {"indices", "indptr"} or members.keys() >= {"row", "col"}
        if is_in_parts and variable is None:
            raise InputError(
                "these are the parts of a sparse matrix, without its format; "
                "save it with scipy.sparse.save_npz"
            )
        shapes = {}
        for name, member in members.items():
            with archive.open(member) as file:
                shapes[name], _ = _npy_header(file)
        name = _chosen(shapes, variable)
        with archive.open(members[name]) as file:
            return read_npy(file.read(MAX_FILE_BYTES)), _others(shapes, name)


def read_mat(content: bytes, variable: str | None) -> tuple[Any, list[str]]:
    """The table, and the other variables, which are passed over."""
    from scipy.io import loadmat, whosmat

    if content.startswith(b"MATLAB 7.3"):
        raise InputError("MATLAB's version 7.3 files cannot be read; save it with -v7")
    with _reading(".mat"):
        _require_bounded_expansion(content)
        listed = whosmat(io.BytesIO(content))
        shapes = {name: shape for name, shape, kind in listed if kind.startswith(_MAT_NUMBERS)}
        name = _chosen(shapes, variable)
        table = _table(loadmat(io.BytesIO(content), variable_names=[name])[name])
        return table, _others([other for other, _, _ in listed], name)


def _others(names: Iterable[str], chosen: str) -> list[str]:
    others = [f"the variable {quoted(name)}" for name in names if name != chosen]
    return others[:5] + [f"{len(others) - 5:,} more variables"] * (len(others) > 5)


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """These libraries answer a damaged file with almost any exception."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the {kind} file is damaged: {quoted(str(error), 80)}") from None


def _npy_header(file: Any) -> tuple[tuple[int, ...], np.dtype[Any]]:
    is_first_version = npy.read_magic(file) == (1, 0)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype


def _chosen(shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> str:
    tables = [name for name, shape in shapes.items() if len(shape) == 2]
    tables = [name for name in tables if min(shapes[name]) > 1] or tables or list(shapes)
    if variable is None and len(tables) == 1:
        return tables[0]
    if variable is not None and variable in shapes:
        return variable
    if not shapes:
        raise InputError("it holds no array of numbers; cells and structs are not read")
    names = ", ".join(map(quoted, (list(shapes) if variable else tables)[:10]))
    fault = "there are several arrays" if variable is None else f"there is no {quoted(variable)}"
    raise InputError(
        f"{fault}; choose with --variable among {names}, or where that option does not apply, "
        "save one array alone"
    )


def _table(array: Any) -> Any:
    if array.ndim != 2:
        raise InputError(f"a table has 2 dimensions, but the array has the shape {array.shape}")
    if array.dtype.kind not in "biufcU":
        raise InputError(f"the array holds {quoted(str(array.dtype))}, not numbers")
    if math.prod(array.shape) > MAX_FILE_BYTES:
        raise InputError(_TOO_LARGE)
    if hasattr(array, "check_format"):
        array.check_format()  # SciPy trusts a sparse matrix's indices when it fills an array.
    return array.toarray() if hasattr(array, "toarray") else array


def _require_bounded_expansion(content: bytes) -> None:
    if not content.startswith(b"MATLAB"):
        return
    order = "<" if content[_MAT_HEADER - 2 : _MAT_HEADER] == b"IM" else ">"
    position, room = _MAT_HEADER, MAX_FILE_BYTES
    while position + 8 <= len(content):
        kind, length = struct.unpack_from(f"{order}II", content, position)
        position += 8 + length
        if kind == _MAT_COMPRESSED:
            room -= len(
                zlib.decompressobj().decompress(content[position - length : position], room)
            )
            if room <= 0:
                raise InputError(_TOO_LARGE)
