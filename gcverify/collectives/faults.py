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
    """A counterexample. `message` says it in words, and fields that do not apply are None.

    Rounds count from 1; ranks, chunks, blocks and steps from 0. A deadlock has its waits in
    `cycle`, as (rank, block, step, reason). A wrong claim has both `claimed` and `actual`.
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
