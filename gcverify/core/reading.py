"""The account that a reader gives of a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """What was read from a file, and what was passed over.

    A code, task order or trace that came from a file has one as its `reading`.

    Attributes:
        found: The size of what was read.
        skipped: Each line, column or key that was passed over.
        assumed: What was taken for granted where the file does not say.

    >>> print(Reading("3 workers × 3 parts", skipped=("the title in line 1",)))
    3 workers × 3 parts; skipped the title in line 1
    """

    found: str
    skipped: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()

    def __str__(self) -> str:
        skipped = [f"skipped {', '.join(self.skipped)}"] if self.skipped else []
        return "; ".join([self.found, *self.assumed, *skipped])


def dimensions(**counts: int) -> str:
    """Such as "3 workers × 1 part", from `worker=3, part=1`."""
    return " × ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
