"""The best seeds of load 2 and of load a − 2, for odd a. The reports prove both theorems.

Each holds over every field, and for every model of identical independent workers.
"""

import math
from fractions import Fraction

from gcverify.codes.code import GradientCode
from gcverify.codes.constructions import rank_two_code, staircase_code
from gcverify.search.seeds.objective import Objective


def has_a_theorem(a: int, b: int) -> bool:
    return a % 2 == 1 and a >= 3 and b in (2, a - 2)


def theorem_core(a: int, b: int) -> GradientCode | None:
    """Beside all-ones blocks, it is the best (a, b) seed. None if neither theorem applies."""
    if not has_a_theorem(a, b):
        return None
    return rank_two_code(3, 2) if b == 2 else staircase_code(a)


def theorem_bound(objective: Objective) -> Fraction:
    """What the best seed reaches, or 0 if neither theorem applies."""
    a, b = objective.a, objective.b
    if not has_a_theorem(a, b):
        return Fraction(0)
    if b == 2:
        return objective.of_core([0, 0, 3, 1])
    return objective.of_undecodable([1, a, math.comb(a, 2) - 2 * math.comb(a // 2, 2)])
