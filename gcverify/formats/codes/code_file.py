"""The gradient-code file."""

import math
from typing import Any

from gcverify.algebra.field import Element
from gcverify.algebra.number import format_element
from gcverify.codes.code import (
    GradientCode,
    parse_code,
    precision_of,
    precision_without_noise,
    table_of,
    with_precision,
)
from gcverify.codes.precision import Precision, valid_tolerance
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError
from gcverify.formats.files import MAX_FILE_BYTES, FilePath, write_text
from gcverify.formats.json_text import format_json, refuse_misspellings, require_format, whole

KIND = "gradient-code"
VERSION = 1
_BITS_OF_A_DOUBLE = 53


def code_from_document(document: object, transpose: bool, budget: Budget) -> GradientCode:
    rows, claim = _rows_and_claim(document)
    code = parse_code(rows, budget, transpose=transpose)
    if isinstance(document, dict) and "rounding" in document:
        return with_precision(code, _stated_precision(document["rounding"]), claim)
    return with_precision(code, precision_of(code), claim)


def write_code(code: GradientCode, path: FilePath) -> None:
    """Write `code` and its claim as JSON. The file is replaced whole or not at all."""
    write_text(path, code_text(code))


def code_text(code: GradientCode) -> str:
    claim = {} if code.stragglers is None else {"stragglers": code.stragglers}
    document: dict[str, object] = {"kind": KIND, "version": VERSION, **claim}
    if precision := precision_without_noise(code):
        document["rounding"] = vars(precision)  # Fractions look exact, but these are not.
    text = format_json({**document, "rows": written_rows(code)})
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


def _stated_precision(rounding: Any) -> Precision:
    try:
        absolute, relative = float(rounding["absolute"]), float(rounding["relative"])
        tolerance = None if rounding.get("tolerance") is None else float(rounding["tolerance"])
    except (KeyError, TypeError, ValueError, OverflowError):
        absolute = relative = math.nan
    if not (0 <= absolute < math.inf and 0 <= relative <= 1):
        raise InputError('"rounding" must give the "absolute" and "relative" error of an entry')
    return Precision(absolute, relative, None if tolerance is None else valid_tolerance(tolerance))


def _rows_and_claim(document: object) -> tuple[object, object]:
    if not isinstance(document, dict):
        return document, None
    require_format(document, KIND, VERSION)
    if "rows" not in document:
        raise InputError('the key "rows" is missing')
    refuse_misspellings(document, {"stragglers": "s", "field": "", "parameters": ""})
    _refuse_other_fields(document)
    return document["rows"], whole(document.get("stragglers"))


def _refuse_other_fields(document: dict[str, object]) -> None:
    """The same rows decode differently over another field, so these keys cannot be passed over."""
    for key in ("field", "parameters"):
        if key in document:
            raise InputError(
                f'the key "{key}" is not supported here: the entries would be read as complex '
                "numbers; remove it if that is what they are"
            )
