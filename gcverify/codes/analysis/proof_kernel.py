"""Proves the claims of walk_kernel.py: that sets which are dependent modulo its prime are so.

A claim's closure is every group in its span modulo that prime. If the closure has no greater rank
modulo enough further primes, its larger minors are zero, by the norm bound of algebra/modular.py.
That proves all claims of that rank within the closure, so proved sets are remembered.
"""

from typing import NamedTuple

import numpy as np

from gcverify.algebra.vectors import LANES, eliminate
from gcverify.codes.analysis.masks import bit, size
from gcverify.codes.analysis.walk_kernel import SCATTER
from gcverify.core.compiled import (
    Floats,
    Integers,
    Words,
    bare_kernel,
    inlined_subroutine,
    subroutine,
)

FALSE_CLAIM = -1


class Prover(NamedTuple):
    """The first four fields are shared, and the rest are one thread's."""

    tableaux: Floats
    """The first tableau by prime, column and row. The first prime is the walk's."""
    moduli: Floats
    places: Integers
    """For each group and the all-ones vector, its column, or ~row if it is in the basis."""
    primes_needed: Integers
    """By the size of a minor."""
    proved: Words
    """A hash table of sets whose exact rank is their rank modulo the first prime."""
    flats: Words
    """By rank, some large closures that are proved."""
    flat_sizes: Integers
    closure: Words
    members: Integers
    open_rows: Integers
    scratch: Floats


@subroutine
def _rank(prover: Prover, members: Words, primes: int) -> int:
    """The greatest rank of `members` modulo the further ones among so many primes.

    With one prime it is their rank modulo the first, and their closure is written too. Their rows
    in the basis are left out, and what remains of their columns is eliminated.
    """
    places, order, rows, scratch = prover.places, prover.members, prover.open_rows, prover.scratch
    in_basis = own = height = 0
    others = len(places)
    for group in range(len(places)):
        if not members[group >> 6] & bit(group, group >> 6):
            others -= 1
            order[others] = group
            if places[group] < 0:
                rows[height] = ~places[group]
                height += 1
        elif places[group] < 0:
            in_basis += 1
        else:
            order[own] = group
            own += 1
    count = own
    if primes == 1:
        for index in range(others, len(places)):
            order[count] = order[index]
            count += 1
    length, most = (height // LANES + 1) * LANES, 0
    for prime in range(min(1, primes - 1), primes):
        for index in range(count):
            place = places[order[index]]
            for row in range(length - LANES, length):
                scratch[index, row] = 0
            for row in range(height):
                scratch[index, row] = (
                    prover.tableaux[prime, place, rows[row]] if place >= 0 else rows[row] == ~place
                )
        rank = in_basis
        for index in range(count):
            row = 0
            while row < height and scratch[index, row] == 0:
                row += 1
            if index >= own:
                if row == height:
                    prover.closure[order[index] >> 6] |= bit(order[index], order[index] >> 6)
            elif row < height:
                rank += 1
                for later in range(index + 1, count):
                    column = scratch[later, :length]
                    eliminate(column, column, scratch[index], row, -1, prover.moduli[prime])
        most = max(most, rank)
    return most


@inlined_subroutine
def _entry(proved: Words, members: Words, words: int) -> tuple[Words, bool]:
    """Where the table would have this set, and whether it does."""
    key, is_there = np.uint64(0), True
    for word in range(words):
        key = (key ^ members[word] ^ (members[word] >> np.uint64(32))) * SCATTER
    entry = proved[(key >> np.uint64(32)) & np.uint64(len(proved) - 1)]
    for word in range(words):
        is_there &= entry[word] == members[word]
    return entry, is_there


@inlined_subroutine
def _is_within(members: Words, flats: Words, sizes: Integers, words: int) -> bool:
    for index in range(len(sizes)):
        outside = np.uint64(0)
        for word in range(words):
            outside |= members[word] & ~flats[index, word]
        if outside == 0 or sizes[index] == 0:
            return bool(outside == 0)
    return False


@bare_kernel
def prove(prover: Prover, claims: Words, left: int, work: int, many_words: int | None) -> int:
    """Prove the first `left` claims, last first. Returns how many are left, or FALSE_CLAIM."""
    words, closure = 1 if many_words is None else many_words, prover.closure
    while left and work > 0:
        left -= 1
        claim = claims[left]
        rank = size(claim, words) - 1
        primes, flats, sizes = (
            prover.primes_needed[rank + 1],
            prover.flats[rank],
            prover.flat_sizes[rank],
        )
        if primes == 1 or _is_within(claim, flats, sizes, words):
            continue
        own_entry, is_proved = _entry(prover.proved, claim, words)
        if is_proved:
            continue
        for word in range(words):
            closure[word] = claim[word]
        _rank(prover, claim, min(1, primes))
        work -= prover.scratch.size
        entry, is_proved = _entry(prover.proved, closure, words)
        if not is_proved:
            if _rank(prover, closure, primes) > rank:
                return FALSE_CLAIM
            work -= primes * prover.scratch.size
        for word in range(words):
            entry[word] = closure[word]
        for word in range(words):
            own_entry[word] = claim[word]
        # The largest closures come first, since they hold the most claims.
        place, members = len(sizes) - 1, size(closure, words)
        if members > max(rank + 1, sizes[place]):
            while place and sizes[place - 1] < members:
                sizes[place] = sizes[place - 1]
                for word in range(words):
                    flats[place, word] = flats[place - 1, word]
                place -= 1
            sizes[place] = members
            for word in range(words):
                flats[place, word] = closure[word]
    return left
