"""Why a schedule or a claim is wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from gcverify.collectives.cost import CollectiveCost
from gcverify.collectives.goals import Sum
from gcverify.core.bitsets import positions_in

_RANKS_SHOWN = 8


@dataclass(frozen=True)
class ScheduleFault:
    """Why a schedule, or a claim about its cost, is wrong. Fields that do not apply are None.

    Attributes:
        kind: One word, such as "duplicate", "deadlock" or "cost".
        message: The fault in a sentence.
        p: The number of ranks.
        round: The round, counted from 1.
        rank: The rank, counted from 0 like all that follows.
        chunk: The chunk.
        buffer: In an MSCCL file, the chunk's buffer: "i", "o" or "s".
        block: In an MSCCL file, the thread block.
        step: The step of that block.
        cycle: The waits of a deadlock, each as (rank, block, step, what it waits for).
        claimed: The coefficients that a wrong claim gives.
        actual: The cost that it should give.

    >>> from gcverify import Schedule, check_schedule
    >>> fault = check_schedule(Schedule("broadcast", 2, [])).counterexample
    >>> fault.kind, fault.message
    ('missing', 'with no rounds, chunk 0 of rank 1 is never written')
    """

    kind: str
    message: str
    p: int
    round: int | None = None
    rank: int | None = None
    chunk: int | None = None
    buffer: str | None = None
    block: int | None = None
    step: int | None = None
    cycle: tuple[tuple[int, int, int, str], ...] | None = None
    claimed: Mapping[str, Fraction | float] | None = None
    actual: CollectiveCost | None = None


def name_ranks(mask: int) -> str:
    ranks = positions_in(mask)
    shown = ", ".join(map(str, ranks[:_RANKS_SHOWN]))
    more = f" and {len(ranks) - _RANKS_SHOWN:,} more" if len(ranks) > _RANKS_SHOWN else ""
    return f"rank {shown}" if len(ranks) == 1 else f"ranks {shown}{more}"


def bad_addition(left: Sum, right: Sum) -> tuple[str, str]:
    """The kind and the words for a sum that no later addition can make right."""
    if left.chunk != right.chunk:
        return "mixed", f"adds input chunk {right.chunk} to input chunk {left.chunk}"
    return "duplicate", f"counts the contribution of {name_ranks(left.ranks & right.ranks)} twice"


def bad_ending(held: Sum | None, required: Sum) -> tuple[str, str]:
    """The kind and the words for an output that differs from what is required."""
    if held is None:
        return "missing", "is never written"
    if held.chunk == required.chunk and not held.ranks & ~required.ranks:
        return "missing", f"lacks the contribution of {name_ranks(required.ranks & ~held.ranks)}"
    return "misplaced", (
        f"holds input chunk {held.chunk} of {name_ranks(held.ranks)}, but needs input chunk "
        f"{required.chunk} of {name_ranks(required.ranks)}"
    )
