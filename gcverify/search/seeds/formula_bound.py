"""Lower bounds for any (a, b) that need no search. reports/theorems.md proves them.

The covering bounds use only that a set must hold every part to decode. Put z = a − b.

Counting. m workers miss a·C(z, m)/C(a, m) parts on average, and never more than z. So they miss
some with chance at least (a/z)·C(z, m)/C(a, m). Seeds of rank 2, for z dividing a, meet this.

Rounds. Take a part that is not yet held, and ask its b holders in turn until one has replied. That
must succeed ⌈a/b⌉ times. All-ones blocks, for b dividing a, meet this.
"""

import math
from fractions import Fraction

from flint import fmpz_poly

from gcverify.core.budget import Budget
from gcverify.search.seeds.bundle_bound import bundle_bound
from gcverify.search.seeds.objective import Objective
from gcverify.search.seeds.theorems import load_three_bound, theorem_bound


def formula_bound(objective: Objective, budget: Budget) -> Fraction:
    """The best bound that needs no search."""
    if proved := theorem_bound(objective):
        return proved
    counts = sets_that_miss_a_part(objective.a, objective.b)
    return max(bundle_bound(objective, counts, budget), load_three_bound(objective))


def covering_bound(objective: Objective) -> Fraction:
    """This holds for any number of parts, if each has b holders and all loads are equal."""
    return objective.of_undecodable(sets_that_miss_a_part(objective.a, objective.b))


def sets_that_miss_a_part(a: int, b: int) -> list[int]:
    """For each size up to a − b, at least how many sets of workers do."""
    zeros, rounds = a - b, -(-a // b)
    # The rounds ask some number of workers, and the others may answer anything.
    asked = fmpz_poly([0] + [1] * b) ** rounds
    answers = fmpz_poly([asked[a - others] for others in range(a + 1)])(fmpz_poly([1, 1]))
    covers = answers.left_shift(rounds)
    return [1] + [
        max(math.comb(a, m) - int(covers[m]), -(-a * math.comb(zeros, m) // zeros))
        for m in range(1, zeros + 1)
    ]
