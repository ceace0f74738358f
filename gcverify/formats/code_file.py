"""The gradient-code file."""

import difflib
from typing import cast

from gcverify.algebra.field import Element
from gcverify.algebra.number import format_element
from gcverify.codes.code import Entry, GradientCode, rearranged, table_of
from gcverify.errors import InputError, quoted
from gcverify.formats.files import MAX_FILE_BYTES, FilePath, naming, read_bytes, write_text
from gcverify.formats.json_text import format_json, parse_json, require_format

KIND = "gradient-code"
VERSION = 1
_BITS_OF_A_DOUBLE = 53


def read_code(path: FilePath, *, transpose: bool = False) -> GradientCode:
    """Read a gradient-code file, or standard input for "-".

    With `transpose`, the file has a column per worker.
    """
    with naming(path):
        rows, claim = _rows_and_claim(parse_json(read_bytes(path)))
        code = GradientCode(cast(list[list[Entry]], rows))
        grid = table_of(code).grid
        return rearranged(code, list(zip(*grid, strict=True)) if transpose else grid, claim)


def write_code(code: GradientCode, path: FilePath) -> None:
    """Write `code` and its claim as JSON. The file is replaced whole or not at all."""
    write_text(path, code_text(code))


def code_text(code: GradientCode) -> str:
    claim = {} if code.stragglers is None else {"stragglers": code.stragglers}
    text = format_json({"kind": KIND, "version": VERSION, **claim, "rows": written_rows(code)})
    _require_readable(len(text))
    return text


def written_rows(code: GradientCode) -> list[list[int | str]]:
    table = table_of(code)
    written = [written_entry(value, table.field.order) for value in table.values]
    lengths = [len(str(entry)) + 2 for entry in written]
    _require_readable(sum(sum(map(lengths.__getitem__, row)) for row in table.grid))
    return [list(map(written.__getitem__, row)) for row in table.grid]


def written_entry(value: Element, order: int) -> int | str:
    """An integer if every JSON reader would keep it exactly, and text otherwise."""
    if value.is_constant() and value.denom() == 1 and value[0].p.bit_length() <= _BITS_OF_A_DOUBLE:
        return int(value[0].p)
    return format_element(value, order)


def _require_readable(length: int) -> None:
    if length > MAX_FILE_BYTES:
        raise InputError(
            f"the matrix would take {length >> 20:,} MiB, past the limit of "
            f"{MAX_FILE_BYTES >> 20} MiB for a file"
        )


def _rows_and_claim(document: object) -> tuple[object, object]:
    if not isinstance(document, dict):
        return document, None
    require_format(document, KIND, VERSION)
    if "rows" not in document:
        raise InputError('the key "rows" is missing')
    if "stragglers" not in document:
        # Other keys are the user's own, but a misspelt claim must not pass as no claim.
        for key in document:
            if key == "s" or difflib.get_close_matches(
                key[:40].lower(), ["stragglers"], cutoff=0.8
            ):
                raise InputError(f'unknown key {quoted(key)}; a claim is written "stragglers"')
    return document["rows"], document.get("stragglers")
