"""Tells the format of a file from its content, and reads it as far as that format goes."""

import gzip
import io
import os
import re
import zlib
from dataclasses import dataclass, field
from typing import Any

from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted
from gcverify.formats.files import MAX_FILE_BYTES, FilePath, read_bytes
from gcverify.formats.json_text import parse_json, without_remarks
from gcverify.formats.text.cells import decode_text, tidied
from gcverify.formats.text.latex import latex_rows
from gcverify.formats.text.layout import TableLayout
from gcverify.formats.text.literals import literal_rows
from gcverify.formats.text.reader import listed_table, read_table
from gcverify.formats.text.table import Subject, Table, in_lines

_OUR_OWN = re.compile(rb'\{\s*"kind": "(gradient-code|task-order|delay-model)"')
_UNREAD_FILES = {
    rb"\x80[\x02-\x05]": "a pickle",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook or another Office file",
    rb"PAR1": "a Parquet file",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"\x89HDF": "an HDF5 file",
    rb"SQLite format": "an SQLite database",
    rb"%PDF-": "a PDF file",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"RD[AX][23]\n|X\n\0\0": "an R data file",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed by another tool than gzip",
}
_UNREAD_TEXTS = {
    r"\A\s*%%MatrixMarket": "a Matrix Market file",
    r"\A\s*<(\?xml|!DOCTYPE|html|table)": "XML or HTML",
    r"^ *+\([0-9]+, ?[0-9]+\)[ \t]++(?!\([0-9]+,)\S+( [+-] \S+)?$|\A\s*<.*sparse (matrix|array)"
    r"|^# type: (sparse|diagonal|permutation)|\bSparseArray\[": "a listing of a sparse matrix",
    r"^ *+(1\.0e[+-][0-9]+ \*|Columns? [0-9]+( (through|and) [0-9]+)?:?) *$"
    r"|^ *+Common scale factor is ": "MATLAB's abridged display",
    r"^\[[0-9]+ rows x [0-9]+ columns\]": "pandas' abridged display",
    r"^ *+[⎡⎢⎣]": "SymPy's pretty print",
    r"^(rows|orders): *(\[|\n *- )": "YAML",
    r"(?i:matrix)\(\s*(GF|Zmod|Integers)\(|\bGF[0-9]*\(\s*\[|^field *[=:]": (
        'a matrix over a finite field outside a JSON file with a "field"'
    ),
}
_LATEX_MODULUS = re.compile(r"\\[pb]?mod(?![a-z])|\{ ?mod\b|\\mathbb\s*\{?[FZ]\}?_|\bGF\}?\(")
_TOP = 5_000


@dataclass
class Document:
    """`value` is what JSON holds, a list of rows or an array. Otherwise `text` is a plain table."""

    value: Any = None
    text: str | None = None
    skipped: list[str] = field(default_factory=list)

    def table(self, subject: Subject, layout: TableLayout, budget: Budget) -> Table:
        if self.text is not None:
            return read_table(self.text, subject, layout, budget)
        table = listed_table(self.value, subject, layout)
        table.skipped[:0] = self.skipped
        return table


def read_document(path: FilePath, variable: str | None, budget: Budget) -> Document:
    budget.stage = "reading the file"
    content, name = _unzipped(read_bytes(path)), os.fspath(path).lower()
    if _OUR_OWN.match(content):
        return Document(parse_json(content))
    is_old_mat = name.endswith(".mat") and b"\0" in content[:4]
    is_mat = is_old_mat or (content.startswith(b"MATLAB") and content[126:128] in (b"IM", b"MI"))
    if is_mat or content.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        from gcverify.formats.text import arrays  # NumPy loads slowly.

        if content[0] == 0x93:
            return Document(arrays.read_npy(content))
        array, skipped = (arrays.read_mat if is_mat else arrays.read_npz)(content, variable)
        return Document(array, skipped=skipped)
    for start, what in _UNREAD_FILES.items():
        if re.match(start, content):
            raise _unread(what)
    text = decode_text(content)
    if not text.strip():
        raise InputError("the file is empty")
    if name.endswith(".json") and text.strip().isalnum():
        return Document(parse_json(text))
    return _as_json(text) or _as_text(tidied(text), budget)


def _unread(what: str) -> InputError:
    return InputError(
        f"this is {what}, which gcverify does not read; "
        "save the whole table as CSV, JSON, .npy or .mat"
    )


def _as_json(text: str) -> Document | None:
    """JSON or JSON Lines, which may stand among comments or in a Markdown fence."""
    text = without_remarks(text)
    if not re.match(r"\s*[\[{]", text):
        return None
    if re.match(r'\s*\{\s*".*\}[ \t]*[\r\n]\s*\{', text):
        text = "[" + re.sub(r"\}(?=[ \t]*[\r\n]\s*\{)", "},", text) + "]"
    try:
        return Document(parse_json(text))
    except InputError:
        if re.match(r"\s*(\{\s*[^{\s]|\[\s*\{|(\[\s*){3})", text) or '"' in text:
            raise
    return None


def _as_text(text: str, budget: Budget) -> Document:
    for pattern, what in _UNREAD_TEXTS.items():
        if re.search(pattern, text[:_TOP], re.MULTILINE):
            raise _unread(what)
    if re.search(r"(?m)^ +\[,1\]|^ *\[1,\] ", text[:_TOP]):  # R's names for columns and rows.
        return Document(text=re.sub(r"\[,?([0-9]+),?\]", r"V\1", text))
    if (rows := latex_rows(text, budget)) is not None:
        if modulus := _LATEX_MODULUS.search(text):
            raise InputError(
                f"{quoted(modulus[0])} suggests a finite field, but LaTeX is read over the complex "
                'numbers; remove it, or write the code as JSON with a "field"'
            )
        is_alone = re.fullmatch(r"(?s)\s*\\begin(\{\w+\*?\}).*\\end\1\s*", text)
        return Document(rows, skipped=[] if is_alone else ["the text around the matrix"])
    if (literal := literal_rows(text, budget)) is not None:
        return Document(literal[0], skipped=in_lines("the title", literal[1]))
    return Document(text=text)


def _unzipped(content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("the gzip file is damaged") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"the contents are larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return content
