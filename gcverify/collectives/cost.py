"""What rounds cost in the alpha-beta-gamma model, and how they load a linear array."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from gcverify.collectives.goals import REDUCING
from gcverify.collectives.rounds import Round
from gcverify.core.budget import Budget


@dataclass(frozen=True)
class CollectiveCost:
    """The coefficients of alpha, n·beta and n·gamma in the time for a vector of length n."""

    alpha: Fraction
    beta: Fraction
    gamma: Fraction

    def __str__(self) -> str:
        """A formula that can be given back as a claim."""
        terms = (self.alpha, "alpha"), (self.beta, "n*beta"), (self.gamma, "n*gamma")
        shown = [name if count == 1 else f"{count}*{name}" for count, name in terms if count]
        return " + ".join(shown) or "0"


@dataclass(frozen=True)
class LinkConflicts:
    """Sharing of links on a linear array with wormhole routing and full-duplex links.

    `count` is the number of pairs of a round and a directed link with several messages, and
    `worst` the most messages on one. The first such pair is in `round` (from 1) and `link`.
    """

    count: int
    worst: int
    round: int | None
    link: tuple[int, int] | None


def cost_of_rounds(rounds: Iterable[Round], chunks: int, budget: Budget) -> CollectiveCost:
    starts = sent = added = 0
    for round_ in rounds:
        budget.poll()
        longest = int(round_.sizes.max(initial=0, where=round_.sources != round_.targets))
        starts += longest > 0
        sent += longest
        if round_.reduces.any():
            # A rank may add both a message and local chunks. Floats hold these counts exactly.
            added += int(np.bincount(round_.targets, round_.sizes * round_.reduces).max())
    return CollectiveCost(Fraction(starts), Fraction(sent, chunks), Fraction(added, chunks))


def traffic_of_rounds(rounds: Iterable[Round], chunks: int) -> tuple[int, Fraction]:
    """The number of messages between ranks, and their total length in units of n."""
    messages = sent = 0
    for round_ in rounds:
        sizes = round_.sizes[round_.sources != round_.targets]
        messages += len(sizes)
        sent += int(sizes.sum())
    return messages, Fraction(sent, chunks)


def lower_bounds(collective: str, ranks: int) -> CollectiveCost:
    """Each term bounds every one-port schedule. No schedule need meet all three at once."""
    share = Fraction(ranks - 1, ranks)
    beta = 2 * share if collective == "allreduce" else share
    if collective in ("broadcast", "reduce") and ranks > 1:
        beta = Fraction(1)
    gamma = share if collective in REDUCING else Fraction(0)
    return CollectiveCost(Fraction((ranks - 1).bit_length()), beta, gamma)


def link_conflicts(rounds: Sequence[Round], ranks: int, budget: Budget) -> LinkConflicts:
    count = worst = 0
    first_round, first_link = None, None
    for number, round_ in enumerate(rounds, 1):
        budget.poll(number / len(rounds))
        # Link i joins ranks i and i + 1. Leftward links are numbered from `ranks` on.
        shift = (round_.sources > round_.targets) * ranks
        entered = np.minimum(round_.sources, round_.targets) + shift
        left = np.maximum(round_.sources, round_.targets) + shift
        changes = np.bincount(entered, minlength=2 * ranks) - np.bincount(left, minlength=2 * ranks)
        loads = changes.cumsum()
        worst = max(worst, int(loads.max()))
        shared = np.flatnonzero(loads > 1)
        if len(shared) and not count:
            leftward, low = divmod(int(shared[0]), ranks)
            first_round, first_link = number, (low + leftward, low + 1 - leftward)
        count += len(shared)
    return LinkConflicts(count, worst, first_round, first_link)
