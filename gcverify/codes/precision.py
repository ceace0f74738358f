"""How precisely a matrix was saved, judged from its decimals, and which of its zeros are noise."""

import math
import struct
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from gcverify.core.errors import InputError, quoted

LOWEST_TOLERANCE = 1e-15
HIGHEST_TOLERANCE = 0.05
_DOUBLE = 2.0**-53
_NARROW_FLOATS = (("e", 2.0**-11), ("f", 2.0**-22))
"""Each format's code in `struct`, and its error. Single precision is also computed in."""
_EXACT_DENOMINATOR = 64
_LARGEST_NOISE = 1e-8
_GAP_ABOVE_NOISE = 1e3


@dataclass(frozen=True)
class Precision:
    """An entry x may be off by `absolute` + `relative`·|x|. `tolerance` is the user's override."""

    absolute: float = 0.0
    relative: float = _DOUBLE
    tolerance: float | None = None


def valid_tolerance(tolerance: object) -> float:
    if not isinstance(tolerance, float | int) or not (
        LOWEST_TOLERANCE <= tolerance <= HIGHEST_TOLERANCE
    ):
        raise InputError(
            f"the tolerance must be from {LOWEST_TOLERANCE:g} to {HIGHEST_TOLERANCE:g}, "
            f"not {quoted(tolerance)}; for none, use --exact"
        )
    return float(tolerance)


def coarsest(precisions: Sequence[Precision]) -> Precision:
    return Precision(
        max(precision.absolute for precision in precisions),
        max(precision.relative for precision in precisions),
        max((p.tolerance for p in precisions if p.tolerance is not None), default=None),
    )


def saved_precision(literals: Collection[str]) -> Precision | None:
    """None if the decimals show no sign of rounding, as 2.0, 0.25 and 1.5 do not."""
    numbers = [number for number in map(Decimal, literals) if number]
    if all(map(_is_round, numbers)) or not all(0 < float(n) < math.inf for n in numbers):
        return None
    printed = [_without_binary_tail(number) for number in numbers]
    digits, places = Counter(map(_digits, printed)), Counter(map(_places, printed))
    is_short = max(digits) == 1 or (max(digits) == 2 and max(places) <= 1)
    if is_short and max(map(_digits, numbers)) <= 2:
        return None if min(numbers) > _LARGEST_NOISE else Precision()
    if is_short or (max(digits) < 4 and max(map(_digits, numbers)) > 17):
        return Precision()
    if max(digits) < 15 and all(map(_is_beside_a_round_number, printed)):
        return Precision()  # Rounding would have given 1.000, so 1.001 is meant to differ from it.
    relative = _DOUBLE
    if max(digits) >= 8:
        narrow = (e for code, e in _NARROW_FLOATS if all(_is_held(n, code) for n in printed))
        relative = next(narrow, relative)
    # Saved to so many places, most numbers have just that many; likewise for significant digits.
    if places[max(places)] >= digits[max(digits)] and max(digits) < 16:
        return Precision(0.5 * 10.0 ** -max(places), relative)
    return Precision(0.0, max(relative, 5 * 10.0 ** -max(digits)))


def noise_ceiling(precision: Precision) -> float:
    """The size, relative to its row, above which an entry is never noise."""
    is_single = precision.relative == _NARROW_FLOATS[1][1]
    return precision.tolerance or (10 * precision.relative if is_single else _LARGEST_NOISE)


def noise_level(relative_sizes: Collection[float], precision: Precision) -> float:
    """The size, relative to its row, up to which an entry is a zero. A wide gap must follow it."""
    ceiling = noise_ceiling(precision)
    if min(relative_sizes, default=1) > ceiling:
        return 0.0
    gaps = pairwise(sorted(relative_sizes))
    return max(
        (low for low, high in gaps if low <= ceiling and high >= _GAP_ABOVE_NOISE * low), default=0
    )


def _digits(number: Decimal) -> int:
    return len(number.as_tuple().digits)


def _places(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def _is_round(number: Decimal) -> bool:
    if not -2 <= number.adjusted() <= 15:
        return False
    numerator, denominator = number.as_integer_ratio()
    return _EXACT_DENOMINATOR % denominator == 0 and numerator < 2**53


def _is_beside_a_round_number(number: Decimal) -> bool:
    """Within a few units of its last place of a multiple of 1/4, or with one place at most."""
    places = _places(number.normalize())
    if places <= 1:
        return _digits(number.normalize()) <= 2 or number == round(number)
    quarters = round(4 * number)
    units = abs(number - Decimal(quarters) / 4).scaleb(places)
    return quarters != 0 and units <= (9 if places > 2 else 1)


def _without_binary_tail(number: Decimal) -> Decimal:
    """numpy.savetxt prints 1.097024 as 1.097024000000000042."""
    return Decimal(repr(float(number))) if _digits(number) > 17 else number


def _is_held(number: Decimal, code: str) -> bool:
    """Whether the number is what some float of this format prints as."""
    try:
        [held] = struct.unpack(code, struct.pack(code, float(number)))
    except OverflowError:
        return False
    return float(f"{held:.{_digits(number) - 1}e}") == float(number)
