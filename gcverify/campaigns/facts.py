"""The claims that stand beside a stored scheme. None is used before its type is checked."""

import math
from typing import Any

from gcverify.core.errors import InputError, quoted


def facts_under(document: object, key: str) -> dict[str, Any]:
    facts = document.get(key) if isinstance(document, dict) else None
    if not isinstance(facts, dict):
        raise InputError(f'the key "{key}" is missing, so no campaign wrote this file')
    return facts


def bound_facts(facts: dict[str, Any], sources: tuple[str, ...]) -> tuple[float, Any, bool, str]:
    """The lower bound, its source, whether it is confirmed, and the run that proved it."""
    try:
        value = float(facts["lower_bound"])
    except (KeyError, TypeError, ValueError, OverflowError):
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError('"lower_bound" must be a number from 0')
    if facts.get("bound_source") not in sources:
        raise InputError(f'"bound_source" must be one of {", ".join(sources)}')
    if not isinstance(facts.get("bound_confirmed"), bool):
        raise InputError('"bound_confirmed" must be true or false')
    return value, facts["bound_source"], facts["bound_confirmed"], run_name(facts, "bound_recipe")


def run_name(facts: dict[str, Any], key: str) -> str:
    name = facts.get(key)
    if not (isinstance(name, str) and name.isprintable()):
        raise InputError(f'"{key}" must name a run, not {quoted(name)}')
    return name
