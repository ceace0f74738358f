"""Bounds by CP-SAT on the closure axioms of a matroid, support by support.

It shares the listing of supports with the branch and bound, but uses none of its rule.
"""

import itertools
import math
from fractions import Fraction
from functools import partial

from ortools.sat.python import cp_model

from gcverify.core.bitsets import mask_of, positions_in
from gcverify.core.budget import Budget
from gcverify.search.cp_sat import Answer, Solved, solve
from gcverify.search.seeds.matroid_bound import Exploration, integer_weights
from gcverify.search.seeds.objective import Objective

_TOTAL_COST = 1 << 44
_WORK_PER_SUPPORT = 300.0
_SUPPORTS_PER_ROUND = 4


def confirm_bound(objective: Objective, bound: Fraction, budget: Budget) -> Answer:
    """Whether CP-SAT, without presolve, finds a matroid below `bound`: "infeasible" confirms it."""
    listing = Exploration(objective, bound, closing=False)
    while not listing.is_finished:
        budget.in_parallel([partial(listing.advance, 0.25)])
        budget.spend(0.25)
    supports = listing.supports
    if not supports:
        return "infeasible"
    model = ClosureModel(objective.a, objective.b, budget)
    model.require_a_mean_below(objective, bound)
    for start in range(0, len(supports), _SUPPORTS_PER_ROUND):
        budget.stage = f"confirming support {start + 1} of {len(supports)}"
        batch = supports[start : start + _SUPPORTS_PER_ROUND]
        answers = budget.in_parallel([partial(model.solve, each) for each in batch])
        if others := {solved.answer for solved in answers} - {"infeasible"}:
            return "unknown" if others == {"unknown"} else "feasible"
        budget.spend(sum(solved.work for solved in answers))
    return "infeasible"


def allows_sets_of(size: int, support: tuple[int, ...]) -> bool:
    """Whether any a − b + 1 workers include `size` workers who hold every part between them."""
    workers, zeros = range(len(support)), support[0].bit_count()
    sets = map(mask_of, itertools.combinations(workers, min(size, zeros + 1)))
    covers = [each for each in sets if all(each & ~missing for missing in support)]
    replies = map(mask_of, itertools.combinations(workers, zeros + 1))
    return all(any(cover & ~replied == 0 for cover in covers) for replied in replies)


class ClosureModel:
    """A Boolean says that an element is in the closure of a set. Element a is the all-ones vector.

    Sets of more than a − b workers are left out, beyond that they decode. That can only weaken it.
    """

    def __init__(self, a: int, b: int, budget: Budget) -> None:
        self._ones = ones = a
        self._zeros = zeros = a - b
        self._stopped = budget.stopped
        self._model = model = cp_model.CpModel()
        sets = [s for s in range(2 << ones) if (s & ~(1 << ones)).bit_count() <= zeros]
        outside = {s: positions_in(~s & (2 << ones) - 1) for s in sets}
        self._spans = spans = {(s, e): model.new_bool_var("") for s in sets for e in outside[s]}
        for members in sets:
            budget.poll()
            for added in outside[members]:
                larger, own = members | 1 << added, spans[members, added]
                if larger not in outside:
                    if ones in outside[members]:
                        model.add_implication(own, spans[members, ones])
                    continue
                for other in outside[larger]:
                    before, after = spans[members, other], spans[larger, other]
                    model.add_implication(before, after)
                    model.add_bool_or([~own, ~after, before])
                    if (exchanged := spans.get((members | 1 << other, added))) is not None:
                        model.add_bool_or([~after, before, exchanged])
        self._decodes = {s: spans[s, ones] for s in sets if not s >> ones}

    def require_a_mean_below(self, objective: Objective, bound: Fraction) -> None:
        weights, scale = integer_weights(objective, _TOTAL_COST)
        cost = sum(weights[s.bit_count()] * ~decodes for s, decodes in self._decodes.items())
        # Rounding takes up to 1 from each set's cost, which is about 1e-10 of the bound in all.
        is_rounded = any((weight * scale).denominator > 1 for weight in objective.weights)
        self._model.add(cost <= math.ceil(bound * scale) - 1 - (is_rounded << self._ones))

    def forbid_minimal_sets_larger_than(self, size: int) -> None:
        decodes = self._decodes
        for members in range(1 << self._ones):
            if size < members.bit_count() <= self._zeros + 1:
                smaller = [decodes[members ^ 1 << worker] for worker in positions_in(members)]
                fails = [~decodes[members]] if members in decodes else []
                self._model.add_bool_or([*fails, *smaller])

    def solve(self, support: tuple[int, ...]) -> Solved:
        model = self._model.clone()
        for missing in set(support):
            model.add(
                model.get_bool_var_from_proto_index(self._spans[missing, self._ones].index) == 0
            )
        return solve(
            model,
            _WORK_PER_SUPPORT,
            0,
            self._stopped,
            cp_model_presolve=False,
            linearization_level=0,
            symmetry_level=0,
            cp_model_probing_level=0,
        )
