"""Tells the format of a file from its content, and reads it as far as a grid of cells."""

import gzip
import io
import os
import re
import zlib
from typing import Any

from gcverify.core.errors import InputError
from gcverify.formats.files import MAX_FILE_BYTES, FilePath, read_bytes
from gcverify.formats.json_text import parse_json
from gcverify.formats.text.latex import latex_rows
from gcverify.formats.text.literals import literal_rows
from gcverify.formats.text.tables import decode_text, tidied


class PlainText(str):
    """A table of text. What its header and labels are depends on what it is a table of."""


def read_document(path: FilePath, variable: str | None = None) -> Any:
    """A JSON value, a list of rows, a NumPy array, or `PlainText`."""
    content = _unzipped(read_bytes(path))
    is_old_mat = os.fspath(path).lower().endswith(".mat") and b"\0" in content[:4]
    is_mat = is_old_mat or (content.startswith(b"MATLAB") and content[126:128] in (b"IM", b"MI"))
    if is_mat or content.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        from gcverify.formats.text import arrays  # NumPy loads slowly.

        if is_mat:
            return arrays.read_mat(content, variable)
        return arrays.read_npz(content, variable) if content[0] == 80 else arrays.read_npy(content)
    if re.match(rb"\x80[\x02-\x05]", content):
        raise InputError("this is a pickle, which is never loaded; use numpy.save")
    text = decode_text(content)
    text = _without_wrapping(text)
    start = text.lstrip()[:1]
    if not start:
        raise InputError("the file is empty")
    if os.fspath(path).lower().endswith(".json") and text.strip().isalnum():
        return parse_json(content)
    if start in "[{":
        try:
            return parse_json(text.encode(errors="surrogatepass"))
        except InputError:
            if re.match(r"\s*(\{\s*[^{\s]|\[\s*\{|(\[\s*){3})", text) or '"' in text:
                raise
    text = tidied(text)
    rows = latex_rows(text)
    rows = literal_rows(text) if rows is None else rows
    return PlainText(text) if rows is None else rows


def _without_wrapping(text: str) -> str:
    """Blanks the fences and comment lines around pasted JSON, and keeps the lines' numbers."""
    bare = re.sub(r"(?m)^[ \t]*(```|//|#).*", "", text) if re.match(r"\s*[`/#]", text) else text
    return bare if bare.lstrip().startswith(("{", "[")) else text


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
