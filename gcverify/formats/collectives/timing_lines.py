"""What the readers of benchmark output share."""

import re
from typing import NamedTuple

from gcverify.collectives.network import require_amount
from gcverify.core.errors import InputError, quoted

SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_TIME_UNIT = re.compile(r"(?<![a-z'])(m|milli|u|µ|μ|micro|n|nano|)s(?:ec(?:ond)?s?)?(?![a-z])")
_UNIT_OF_PREFIX = {"": "s", "m": "ms", "milli": "ms", "n": "ns", "nano": "ns"}


class Line(NamedTuple):
    number: int
    text: str

    def error(self, cause: str) -> InputError:
        return InputError(f"line {self.number}: {cause}")


def time_unit_in(header: str) -> str | None:
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header).lower()  # As in timeUs.
    match = _TIME_UNIT.search(words)
    return _UNIT_OF_PREFIX.get(match[1], "us") if match else None


def point(line: Line, size: str, time: str, unit: str, size_unit: int = 1) -> tuple[float, float]:
    """Bytes and seconds."""
    amounts = []
    for what, text, scale in (("the size", size, size_unit), ("the time", time, SECONDS_IN[unit])):
        if not NUMBER.fullmatch(text):
            raise line.error(f"{what} must be a plain number such as 1024.5, not {quoted(text)}")
        try:
            amounts.append(require_amount(what, float(text) * scale))
        except InputError as error:
            raise line.error(str(error)) from None
    if not amounts[1]:
        raise line.error("the time must be more than 0")
    return amounts[0], amounts[1]
