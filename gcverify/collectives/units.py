"""Times and bandwidths as people write them: 20us, 25Gbit/s."""

import re
from fractions import Fraction
from numbers import Real

from gcverify.core.errors import InputError, quoted

# Far outside any real figure, and near enough that products and quotients stay finite floats.
SMALLEST_AMOUNT, LARGEST_AMOUNT = 1e-50, 1e50

_NUMBER = r"([+-]?(?:[0-9]{1,60}\.?[0-9]{0,60}|\.[0-9]{1,60})(?:[eE][+-]?[0-9]{1,3})?)\s*"
_TIME = re.compile(_NUMBER + r"([mMuUµμnNpP]?)(?i:s|secs?|seconds?)(/(?:B|(?i:byte)))?")
_RATE = re.compile(_NUMBER + r"(?i:([kmgt]?)(i?)(b|bits?|bytes?)(/s|/sec|ps))")
_THOUSANDTHS = {"": 0, "m": 1, "u": 2, "µ": 2, "μ": 2, "n": 3, "p": 4}


def require_amount(name: str, value: object) -> float:
    """Return `value` as a float that is zero or more, or refuse it by `name`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {quoted(value)}")
    if value != 0 and (value < SMALLEST_AMOUNT or not value <= LARGEST_AMOUNT):
        shown = "that" if isinstance(value, Fraction) else quoted(value)
        raise InputError(
            f"{name} must be 0 or from {SMALLEST_AMOUNT:g} to {LARGEST_AMOUNT:g}, not {shown}"
        )
    return abs(float(value))


def as_written(value: float) -> Fraction:
    """The decimal that a person wrote, so that ties are ties."""
    return Fraction(repr(float(value)))


def number_or_text(value: object) -> object:
    """A bare number in a file or an option becomes a float. Text with a unit stays text."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def seconds(name: str, value: object) -> float:
    """A number of seconds, or text such as "20us"."""
    if not isinstance(value, str):
        return require_amount(name, value)
    match = _TIME.fullmatch(value.strip())
    if match is None or match[3]:
        raise InputError(f"{name} must be a time such as 2e-5 or 20us, not {quoted(value)}")
    return require_amount(name, Fraction(match[1]) / 1000 ** _THOUSANDTHS[match[2].lower()])


def seconds_a_byte(name: str, value: object) -> float:
    """A number of seconds a byte, or text such as "0.4ns/B" or "25Gbit/s"."""
    if not isinstance(value, str):
        return require_amount(name, value)
    if match := _TIME.fullmatch(value.strip()):
        return seconds(name, value.strip().removesuffix(match[3] or ""))
    match = _RATE.fullmatch(value.strip())
    if match is None:
        raise InputError(
            f"{name} must be a number, or have a unit as in 25Gbit/s, 3GB/s or 0.4ns/B, not "
            f"{quoted(value)}"
        )
    number, prefix, binary, unit, per = match.groups()
    # Gb/s and gbps are bits, and GB/s is bytes. With one case throughout, the b tells nothing.
    if (unit == "b" and prefix in ("m", "g", "t") and per != "ps") or (unit, per) == ("B", "PS"):
        raise InputError(f"{name}: {quoted(value)} could be bits or bytes; write Gbit/s or GB/s")
    rate = Fraction(number) * (1024 if binary else 1000) ** " kmgt".index(prefix.lower() or " ")
    is_bits = unit == "b" or unit.lower().startswith("bit")
    return inverse_bandwidth(name, rate / 8 if is_bits else rate)


def inverse_bandwidth(name: str, value: object) -> float:
    """Seconds a byte, from a number of bytes a second or from text with a unit."""
    if isinstance(value, str):
        if not _RATE.fullmatch(value.strip()):
            raise InputError(f"{name} must be a rate such as 3e9 or 25Gbit/s, not {quoted(value)}")
        return seconds_a_byte(name, value)
    if value == float("inf"):
        return 0.0
    if not (rate := require_amount(name, value)):
        raise InputError(f"{name}: a bandwidth must be more than 0")
    return 1 / rate
