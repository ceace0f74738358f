"""What a check of a schedule found."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from gcverify.collectives.cost import CollectiveCost, LinkConflicts
from gcverify.collectives.faults import ScheduleFault
from gcverify.core.notebook import Displayed


@dataclass(frozen=True)
class ScheduleResult(Displayed):
    """The verdict on one schedule: "holds", "refuted" or "undecided", the last with a `reason`.

    `model` is "rounds" or, for MSCCL, "critical-path". `correct` leaves the claim aside. `traffic`
    is the length of all `messages` in units of n, and for MSCCL `busiest_rank` is the most that one
    rank sends. `cost_is_tight` is False where the coefficients come from different paths, so that
    the cost is an upper bound. Unknown values are None.
    """

    verdict: str
    name: str
    collective: str
    ranks: int
    model: str
    root: int | None = None
    correct: bool | None = None
    cost: CollectiveCost | None = None
    cost_is_tight: bool | None = None
    lower_bounds: CollectiveCost | None = None
    messages: int | None = None
    traffic: Fraction | None = None
    busiest_rank: Fraction | None = None
    link_conflicts: LinkConflicts | None = None
    modes: tuple[str, ...] | None = None
    claim: str | None = None
    counterexample: ScheduleFault | None = None
    warnings: tuple[str, ...] = ()
    reason: str | None = None


@dataclass(frozen=True)
class ScheduleRangeResult(Displayed):
    """The verdict on an algorithm at each p in `ranks`. It says nothing of any other p.

    `costs` and `lower_bounds` cover the p that passed. The check stops at the first that does not.
    """

    verdict: str
    name: str
    ranks: tuple[int, ...]
    costs: Mapping[int, CollectiveCost]
    lower_bounds: Mapping[int, CollectiveCost]
    claim: str | None = None
    counterexample: ScheduleFault | None = None
    reason: str | None = None
