"""The exceptions that gcverify raises on purpose."""

from typing import Any


class InputError(ValueError):
    """The input is malformed or past a stated limit. The message names the place and the cause.

    >>> import gcverify as gc
    >>> gc.odd_cycle_code(4)  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    InputError: an odd cycle needs an odd number of workers
    """


class Undecided(Exception):
    """The work could not be finished within the limits of time or size.

    A call that has a verdict to return gives "undecided" instead.

    >>> import gcverify as gc
    >>> gc.cyclic_mds_code(60, 20, time_limit=0)  # doctest: +IGNORE_EXCEPTION_DETAIL
    Traceback (most recent call last):
    Undecided: time ran out
    """


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a call that had a partial result.

    Attributes:
        result: What the call would have returned if its time had run out then.

    >>> import gcverify as gc
    >>> try:
    ...     result = gc.check(gc.odd_cycle_code(5))
    ... except Interrupted as stop:
    ...     result = stop.result
    """

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


def quoted(value: object, width: int = 40) -> str:
    """Users' text as it may stand in a message: short, on one line, without control codes."""
    if not isinstance(value, str):
        if isinstance(value, int) and value.bit_length() > 128:
            return "a very large integer"
        if isinstance(value, int | float):
            return str(value)
        names: dict[type, str] = {list: "a list", dict: "an object", type(None): "null"}
        return names.get(type(value), f"a value of type {type(value).__name__}")
    return repr(value if len(value) <= width else value[: width - 3] + "...")


def require_integer(name: str, value: object, lowest: int, highest: int) -> int:
    """Return `value` as an int, or refuse it by `name`."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{name} must be a whole number, not {quoted(value)}")
    number: int = value.__index__()
    if not lowest <= number <= highest:
        raise InputError(f"{name} must be from {lowest:,} to {highest:,}, not {quoted(number)}")
    return number
