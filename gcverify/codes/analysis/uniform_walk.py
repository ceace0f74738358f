"""The lean first pass of a compiled walk, which only looks for a minor that may be zero.

If there is none, any `rank` groups decode and no fewer do. With no zeros the included groups are
the first rows, and can be dropped: the tableaux shrink both ways, and a node costs a few
multiplications. Every thread walks the top of the tree, and takes turns at the level `split`.
"""

import math

import numpy as np

from gcverify.algebra import modular
from gcverify.algebra.montgomery import cross
from gcverify.codes.analysis.reduced_tableau import ReducedTableau
from gcverify.core.budget import Budget
from gcverify.core.compiled import Integers, Words, bare_kernel
from gcverify.core.threads import run_in_slices

_WORK_PER_SLICE = 1 << 23
_SUBTREES_PER_THREAD = 1_000
# Places in `state`.
_LEVEL, _TURN, _SPLIT, _THREAD, _THREADS = range(5)


class _Zero(Exception):
    """Stops the other threads."""


def has_no_zero_minor(reduced: ReducedTableau, threads: int, budget: Budget) -> bool:
    """False only says that a minor of the tableau vanishes modulo its prime."""
    rank, levels = reduced.tableau.rank, len(reduced.columns)
    if not reduced.residues[:, :rank].all() or reduced.prime == 2:
        return False
    split = 1
    while split < levels - 2 and math.comb(rank + split, rank) < _SUBTREES_PER_THREAD * threads:
        split += 1
    walks = [_Thread(reduced, split, number, threads) for number in range(threads)]
    try:
        run_in_slices(
            [walk.advance for walk in walks],
            lambda: budget.poll(min(walk.fraction_done() for walk in walks)),
        )
    except _Zero:
        return False
    return True


class _Thread:
    def __init__(self, reduced: ReducedTableau, split: int, number: int, threads: int) -> None:
        rank, levels = reduced.tableau.rank, len(reduced.columns)
        self._modulus = np.array(modular.with_montgomery_constant(reduced.prime), np.uint64)
        self._tableaux = np.zeros((levels, levels, rank), np.uint64)
        self._tableaux[0] = reduced.residues[:, :rank]
        # The padding keeps the threads' small, busy arrays out of each other's cache lines.
        self._cursors = np.zeros(levels + 16, np.int64)
        self._state = np.array([0, 0, split, number, threads, *[0] * 16], np.int64)

    def advance(self) -> bool:
        if _meets_zero(self._tableaux, self._modulus, self._cursors, self._state, _WORK_PER_SLICE):
            raise _Zero
        return bool(self._state[_LEVEL] >= 0)

    def fraction_done(self) -> float:
        columns, rank = self._tableaux.shape[1:]
        cursors = self._cursors[: self._state[_LEVEL] + 1].tolist()
        left = sum(
            math.comb(max(rank - cursor, 0) + columns - 1 - level, columns - 1 - level)
            for level, cursor in enumerate(cursors)
        )
        return max(0.0, 1 - left / math.comb(rank + columns - 1, rank))


@bare_kernel
def _meets_zero(
    tableau: Words, modulus: Words, cursors: Integers, state: Integers, work: int
) -> bool:
    """Walk on for a slice of `work`. `tableau` is by level, column and row."""
    prime, inverse = modulus[0], modulus[1]
    columns, rank = tableau.shape[1], tableau.shape[2]
    level = state[_LEVEL]
    while level >= 0 and work > 0:
        last = columns - 1 - level
        leaving = cursors[level]
        if last == 1:
            for row in range(leaving, rank):
                pivot, target = tableau[level, 1, row], tableau[level, 0, row]
                for other in range(row + 1, rank):
                    own, factor = tableau[level, 0, other], tableau[level, 1, other]
                    if cross(own, pivot, factor, target, prime, inverse) == 0:
                        return True
            work -= (rank - leaving) ** 2
        # The last row's child has only that row, whose entries have been seen.
        if last <= 1 or leaving >= rank - 1:
            level -= 1
            continue
        cursors[level] = leaving + 1
        if level + 1 == state[_SPLIT]:
            state[_TURN] += 1
            if state[_TURN] % state[_THREADS] != state[_THREAD]:
                continue
        pivot = tableau[level, last, leaving]
        for column in range(last):
            own = tableau[level, column, leaving]
            tableau[level + 1, column, leaving] = own
            for row in range(leaving + 1, rank):
                entry, factor = tableau[level, column, row], tableau[level, last, row]
                entry = cross(entry, pivot, factor, own, prime, inverse)
                if entry == 0:
                    return True
                tableau[level + 1, column, row] = entry
        work -= last * (rank - leaving)
        level += 1
        cursors[level] = leaving
    state[_LEVEL] = level
    return False
