"""A description as one JSON object."""

import json
import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from fractions import Fraction

from gcverify.formats.results import exact_text
from gcverify.render.description import Description

VERSION = 1


def json_text(description: Description) -> str:
    envelope = {"kind": f"{description.kind}-result", "version": VERSION}
    return json.dumps(_plain(envelope | description.data | {"warnings": description.warnings}))


def _plain(value: object) -> object:
    """Exact values are strings. JSON has no infinity, so that is null."""
    if isinstance(value, list | tuple):
        is_flat = set(map(type, value)) <= {int, str}
        return value if is_flat else list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Fraction):
        return exact_text(value)
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return _plain(vars(value)) if is_dataclass(value) else value
