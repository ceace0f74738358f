"""For JSON objects in which every key matters."""

from typing import Any

from gcverify.core.errors import InputError, quoted


def require_keys(record: dict[str, Any], required: tuple[str, ...], other: tuple[str, ...]) -> None:
    """Unknown keys are refused, since a misspelt one would silently change the meaning."""
    for key in record:
        if key not in required and key not in other:
            known = ", ".join((*required, *other))
            raise InputError(f"unknown key {quoted(key)}; the known ones are {known}")
    for key in required:
        if key not in record:
            raise InputError(f'the key "{key}" is missing')
