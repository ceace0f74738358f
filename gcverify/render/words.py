"""Sets and numbers, as every description writes them."""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def large_count(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"~{Decimal(count):.3e}"


def braced(workers: Iterable[int]) -> str:
    return "{" + ",".join(str(worker + 1) for worker in workers) + "}"


def fraction_text(value: Fraction) -> str:
    if value.denominator == 1 and value < 10**30:
        return str(value)
    decimal = f"{float(value):.6g}"
    if value.denominator > 10**12 or value > 10**30:
        return f"about {decimal}"
    return f"{value} ({decimal})" if Fraction(decimal) == value else f"{value} (about {decimal})"


def tolerance_text(at_least: int | None, at_most: int) -> str:
    if at_least == at_most:
        return f"any {at_most}, and no more" if at_most else "none tolerated"
    return ("" if at_least is None else f"at least {at_least} and ") + f"at most {at_most}"


def finder_text(engine: str) -> str:
    """What found the result of a search."""
    return {
        "or-tools": "OR-Tools",
        "branch-and-bound": "branch and bound",
        "atlas": "the atlas of stored results; no engine beat it in this run",
        "construction": "a known construction; no engine beat it in this run",
    }.get(engine, engine)
