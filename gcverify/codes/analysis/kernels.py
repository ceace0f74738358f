"""The walk of plain_walk.py, compiled, on residues modulo primes below 2^62.

`tableaux[prime, level, column, row]` is the tableau at each level of the current path. Column 0
is the all-ones vector, and each level has one spare column fewer than the last. Pivots do not
divide, so an entry is a minor of the code's matrix times pivots and powers of 2^64. As long as no
pivot vanishes, it is zero just when that minor is zero modulo the prime.

The kernels keep their whole state in their arguments and return after a slice of work. Every
thread walks the top of the tree, and takes its share of the nodes at the level `SPLIT`.

All compiled code for the walk is in this file because numba's cache notices changes to one file.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from gcverify.core.compiled import inlined, kernel

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]

# What a kernel returns.
PAUSED, FINISHED, NOT_UNIFORM, UNCONFIRMED = range(4)
# Places in `state`. VALID is the deepest level at which the further primes' tableaux are current.
# DOUBT is 0 when one prime alone proves a zero.
LEVEL, TURN, SPLIT, THREAD, THREADS, DEEPEST, HEAVIEST, VALID, DOUBT, EMITTED = range(10)
STATE_SIZE = 10
# Rows of `path`, which has a column per level.
CURSOR, LEAVING, ENTERING, WEIGHT = range(4)
# The columns of an emitted leaf, and its kinds. A fatal leaf's mask has its excluded groups.
KIND, EXCLUDED_WEIGHT, MASK = range(3)
DECODABLE, MINIMAL, FATAL = range(3)


@intrinsic  # type: ignore[untyped-decorator]
def cross(_context: Any, a: Any, b: Any, c: Any, d: Any, prime: Any, inverse: Any) -> Any:
    """(a·b − c·d) / 2^64 modulo `prime`, where `inverse` is −1/prime modulo 2^64 (Montgomery).

    The arguments are below 2^62, so the sums stay below 2^127, and the quotient below 2·prime.
    """

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b, c, d, prime, inverse = arguments
        word, wide = ir.IntType(64), ir.IntType(128)

        def product(left: Any, right: Any) -> Any:
            return builder.mul(builder.zext(left, wide), builder.zext(right, wide))

        total = builder.add(product(a, b), product(c, builder.sub(prime, d)))
        multiple = builder.mul(builder.trunc(total, word), inverse)
        total = builder.add(total, product(multiple, prime))
        high = builder.trunc(builder.lshr(total, wide(64)), word)
        return builder.select(
            builder.icmp_unsigned("<", high, prime), high, builder.sub(high, prime)
        )

    return types.uint64(*[types.uint64] * 6), generate


@inlined
def _is_mine(state: Integers, level: int) -> bool:
    """Whether this thread takes the next node at `level`."""
    if level != state[SPLIT]:
        return True
    state[TURN] += 1
    return bool(state[TURN] % state[THREADS] == state[THREAD])


@kernel
def walk_uniform(tableaux: Words, moduli: Words, path: Integers, state: Integers, work: int) -> int:
    """Show that no entry of any tableau is zero, or return NOT_UNIFORM at one that may be.

    With no zeros the included groups are the first rows, and can be dropped: the tableaux shrink
    both ways, and a node costs a few multiplications. The first tableau must have no zero.
    """
    tableau = tableaux[0]
    prime, inverse = moduli[0, 0], moduli[0, 1]
    columns, rank = tableau.shape[1], tableau.shape[2]
    level = state[LEVEL]
    while level >= 0 and work > 0:
        last = columns - 1 - level
        leaving = path[CURSOR, level]
        if last == 1:
            for row in range(leaving, rank):
                pivot, target = tableau[level, 1, row], tableau[level, 0, row]
                for other in range(row + 1, rank):
                    own, factor = tableau[level, 0, other], tableau[level, 1, other]
                    if cross(own, pivot, factor, target, prime, inverse) == 0:
                        return NOT_UNIFORM
            work -= (rank - leaving) ** 2
        # The last row's child has only that row, whose entries have been seen.
        if last <= 1 or leaving >= rank - 1:
            level -= 1
            continue
        path[CURSOR, level] = leaving + 1
        if not _is_mine(state, level + 1):
            continue
        pivot = tableau[level, last, leaving]
        for column in range(last):
            own = tableau[level, column, leaving]
            tableau[level + 1, column, leaving] = own
            for row in range(leaving + 1, rank):
                entry, factor = tableau[level, column, row], tableau[level, last, row]
                entry = cross(entry, pivot, factor, own, prime, inverse)
                if entry == 0:
                    return NOT_UNIFORM
                tableau[level + 1, column, row] = entry
        work -= last * (rank - leaving)
        level += 1
        path[CURSOR, level] = leaving
    state[LEVEL] = level
    return FINISHED if level < 0 else PAUSED


@inlined
def _pivot(tableaux: Words, moduli: Words, path: Integers, index: int, level: int) -> None:
    """Fill in the next level for one prime. The last column takes the entering one's place."""
    prime, inverse = moduli[index, 0], moduli[index, 1]
    leaving, entering = path[LEAVING, level], path[ENTERING, level]
    last = tableaux.shape[2] - 1 - level
    pivot = tableaux[index, level, entering, leaving]
    for column in range(last):
        source = last if column == entering else column
        own = tableaux[index, level, source, leaving]
        for row in range(tableaux.shape[3]):
            entry, factor = (
                tableaux[index, level, source, row],
                tableaux[index, level, entering, row],
            )
            tableaux[index, level + 1, column, row] = cross(
                entry, pivot, factor, own, prime, inverse
            )
        tableaux[index, level + 1, column, leaving] = own


@kernel
def _confirm_zero(
    tableaux: Words,
    moduli: Words,
    path: Integers,
    state: Integers,
    level: int,
    column: int,
    row: int,
) -> int:
    """Check an entry under the further primes. Returns the work done, or -1 for no proof."""
    primes = tableaux.shape[0]
    if primes == 1:
        return -1
    work: int = primes
    while state[VALID] < level:
        above = state[VALID]
        for index in range(1, primes):
            if tableaux[index, above, path[ENTERING, above], path[LEAVING, above]] == 0:
                return -1
            _pivot(tableaux, moduli, path, index, above)
        work += primes * (tableaux.shape[2] - above) * tableaux.shape[3]
        state[VALID] += 1
    for index in range(1, primes):
        if tableaux[index, level, column, row] != 0:
            return -1
    return work


@inlined
def _has(masks: Words, level: int, group: int) -> bool:
    return bool(masks[level, group >> 6] & (np.uint64(1) << np.uint64(63 - (group & 63))))


@inlined
def _add(masks: Words, level: int, start: int, group: int) -> None:
    # Early groups get high bits, so that lexicographic order is descending order of the words.
    masks[level, start + (group >> 6)] |= np.uint64(1) << np.uint64(63 - (group & 63))


@kernel
def walk_general(
    tableaux: Words,
    moduli: Words,
    path: Integers,
    state: Integers,
    work: int,
    weights: Integers,
    groups: Integers,
    included: Words,
    leaves: Words,
    counting: bool,
) -> int:
    """Walk down to level DEEPEST, writing fatal leaves of weight up to HEAVIEST into `leaves`.

    When `counting`, the decodable leaves are written too. `groups[level]` names the group of each
    row, then of each column. Every zero that decides something is confirmed first.
    """
    columns, rank = tableaux.shape[2], tableaux.shape[3]
    words = included.shape[1]
    level, emitted = state[LEVEL], 0
    while level >= 0 and work > 0 and emitted < len(leaves):
        last = columns - 1 - level
        reports = level >= state[SPLIT] or state[THREAD] == 0
        leaving = path[CURSOR, level]
        work -= 1
        if leaving < 0:
            kind = MINIMAL
            for word in range(words):
                leaves[emitted, MASK + word] = included[level, word]
            for row in range(rank):
                if tableaux[0, level, 0, row] != 0:
                    _add(leaves, emitted, MASK, groups[level, row])
                    continue
                if state[DOUBT]:
                    spent = _confirm_zero(tableaux, moduli, path, state, level, 0, row)
                    if spent < 0:
                        return UNCONFIRMED
                    work -= spent
                if _has(included, level, groups[level, row]):
                    kind = DECODABLE
            leaves[emitted, KIND] = kind
            leaves[emitted, EXCLUDED_WEIGHT] = path[WEIGHT, level]
            emitted += counting and reports
            is_bottom = last == 0 or level + 1 >= state[DEEPEST]
            path[CURSOR, level] = (
                rank if is_bottom and path[WEIGHT, level] >= state[HEAVIEST] else 0
            )
            continue
        if leaving == rank:
            level -= 1
            continue
        path[CURSOR, level] = leaving + 1
        group = groups[level, leaving]
        if tableaux[0, level, 0, leaving] == 0 or _has(included, level, group):
            continue
        path[LEAVING, level] = leaving
        weight = path[WEIGHT, level] + weights[group]
        entering = last
        while entering > 0 and tableaux[0, level, entering, leaving] == 0:
            entering -= 1
        if entering == 0:
            for column in range(1, last + 1 if state[DOUBT] else 0):
                spent = _confirm_zero(tableaux, moduli, path, state, level, column, leaving)
                if spent < 0:
                    return UNCONFIRMED
                work -= spent
            if reports and weight <= state[HEAVIEST]:
                state[HEAVIEST] = weight
                for word in range(words):
                    leaves[emitted, MASK + word] = 0
                for above in range(level + 1):
                    _add(leaves, emitted, MASK, groups[above, path[LEAVING, above]])
                leaves[emitted, KIND] = FATAL
                leaves[emitted, EXCLUDED_WEIGHT] = weight
                emitted += 1
        descends = entering > 0 and level + 1 < state[DEEPEST] and _is_mine(state, level + 1)
        if descends:
            path[ENTERING, level] = entering
            state[VALID] = min(state[VALID], level)
            _pivot(tableaux, moduli, path, 0, level)
            for place in range(rank + last):
                groups[level + 1, place] = groups[level, place]
            groups[level + 1, leaving] = groups[level, rank + entering]
            groups[level + 1, rank + entering] = groups[level, rank + last]
            for word in range(words):
                included[level + 1, word] = included[level, word]
            path[WEIGHT, level + 1] = weight
            path[CURSOR, level + 1] = -1
            work -= last * rank
        _add(included, level, 0, group)
        level += descends
    state[LEVEL], state[EMITTED] = level, emitted
    return FINISHED if level < 0 else PAUSED
