"""How files and results write values. Workers count from 1, and exact values are strings."""

from collections.abc import Iterable
from fractions import Fraction

_BITS_THAT_PYTHON_PRINTS = 2_000


def from_one(indices: Iterable[int]) -> list[int]:
    return [index + 1 for index in indices]


def exact_text(value: Fraction | None) -> str | None:
    if value is None:
        return None
    if max(part.bit_length() for part in value.as_integer_ratio()) <= _BITS_THAT_PYTHON_PRINTS:
        return str(value)
    from flint import fmpq  # It loads slowly, but Python's own `str` refuses long integers.

    return str(fmpq(value.numerator, value.denominator))
