"""What the checkers of all kinds of certificate share.

A file of the wrong shape raises `InputError`. Evidence that does not prove what the file states
raises `StepFailed`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from gcverify.core.errors import InputError, quoted
from gcverify.formats.json_text import whole

_FRACTION = re.compile(r"-?[0-9]{1,3900}(/[1-9][0-9]{0,3900})?")


class StepFailed(Exception):
    def __init__(self, step: str, reason: str) -> None:
        super().__init__(reason)
        self.step = step


@dataclass(frozen=True)
class ProvedBound:
    """What the checker of a lower bound returns once every step has passed.

    Attributes:
        lower_bound: No candidate has a smaller value.
        statement: The problem and the bound, as JSON keys.
        facts: The same for a reader, as a label and a sentence each. They say among what it holds.
    """

    lower_bound: Fraction
    statement: Mapping[str, object]
    facts: tuple[tuple[str, str], ...]


def read_fields(value: object, keys: tuple[str, ...], place: str) -> list[Any]:
    """The values of `keys`. Any other key is refused, since it would pass as verified."""
    if not isinstance(value, dict):
        raise InputError(f"{place} must be an object, not {quoted(value)}")
    for key in (*keys, *value):
        if (key in keys) != (key in value):
            fault = "lacks the key" if key in keys else "has the unknown key"
            raise InputError(f"{place} {fault} {quoted(key)}")
    return [value[key] for key in keys]


def read_list(value: object, place: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{place}: expected a list, not {quoted(value)}")
    return value


def read_integer(value: object, place: str) -> int:
    if type(number := whole(value)) is not int:
        raise InputError(f"{place}: expected a whole number, not {quoted(value)}")
    return number


def read_integers(value: object, place: str) -> list[int]:
    entries = read_list(value, place)
    return [each if type(each) is int else read_integer(each, place) for each in entries]


def read_fraction(value: object, place: str) -> Fraction:
    number = whole(value)
    if type(number) is int or (isinstance(number, str) and _FRACTION.fullmatch(number)):
        return Fraction(number)
    raise InputError(f'{place}: expected a fraction such as "17/5", not {quoted(value)}')
