"""Confirms a bound a second way: CP-SAT on the closure axioms of a matroid, support by support.

It shares only the listing of supports with the branch and bound, and uses none of its rule.
"""

import math
import threading
from fractions import Fraction
from functools import partial

from ortools.sat.python import cp_model

from gcverify.core.bitsets import positions_in
from gcverify.search.control import Search
from gcverify.search.cp_sat import Answer, Solved, solve
from gcverify.search.seeds.matroid_bound import Exploration, integer_weights
from gcverify.search.seeds.objective import Objective

_TOTAL_COST = 1 << 44
_WORK_PER_SUPPORT = 300.0
_SUPPORTS_PER_ROUND = 4


def confirm_bound(objective: Objective, bound: Fraction, search: Search) -> Answer:
    """Whether CP-SAT, without presolve, finds a matroid below `bound`: "infeasible" confirms it."""
    listing = Exploration(objective, bound, closing=False)
    while not listing.is_finished:
        search.in_parallel([partial(listing.advance, 0.25)])
        search.spend(0.25)
    supports = listing.supports
    model = _ClosureModel(objective, bound, search) if supports else None
    for start in range(0, len(supports), _SUPPORTS_PER_ROUND):
        assert model is not None
        search.budget.stage = f"confirming support {start + 1} of {len(supports)}"
        batch = supports[start : start + _SUPPORTS_PER_ROUND]
        answers = search.in_parallel([partial(model.solve, each, search.stopped) for each in batch])
        if others := {solved.answer for solved in answers} - {"infeasible"}:
            return "unknown" if others == {"unknown"} else "feasible"
        search.spend(sum(solved.work for solved in answers))
    return "infeasible"


class _ClosureModel:
    """A Boolean says that an element is in the closure of a set. Element a is the all-ones vector.

    Sets of more than a − b workers are left out, beyond that they decode. That can only weaken it.
    """

    def __init__(self, objective: Objective, bound: Fraction, search: Search) -> None:
        self._ones = ones = objective.a
        zeros = ones - objective.b
        self._model = model = cp_model.CpModel()
        sets = [s for s in range(2 << ones) if (s & ~(1 << ones)).bit_count() <= zeros]
        outside = {s: positions_in(~s & (2 << ones) - 1) for s in sets}
        self._spans = spans = {(s, e): model.new_bool_var("") for s in sets for e in outside[s]}
        for members in sets:
            search.poll()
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
        weights, scale = integer_weights(objective, _TOTAL_COST)
        cost = sum(weights[s.bit_count()] * ~spans[s, ones] for s in sets if not s >> ones)
        # Rounding takes up to 1 from each set's cost, which is about 1e-10 of the bound in all.
        is_rounded = any((weight * scale).denominator > 1 for weight in objective.weights)
        model.add(cost <= math.ceil(bound * scale) - 1 - (is_rounded << ones))

    def solve(self, support: tuple[int, ...], stopped: threading.Event) -> Solved:
        model = self._model.clone()
        for missing in set(support):
            model.add(
                model.get_bool_var_from_proto_index(self._spans[missing, self._ones].index) == 0
            )
        return solve(
            model,
            _WORK_PER_SUPPORT,
            0,
            stopped,
            cp_model_presolve=False,
            linearization_level=0,
            symmetry_level=0,
            cp_model_probing_level=0,
        )
