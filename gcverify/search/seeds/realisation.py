"""Looks for small vectors whose decodable sets are those of a blueprint from the bound search.

This finds the rigid configurations that a random walk misses, such as the best (7, 4) seed. It
works in floating point, since it only proposes: `check` judges the result.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gcverify.core.bitsets import mask_of, positions_in
from gcverify.core.budget import Budget
from gcverify.core.compiled import Integers
from gcverify.search.seeds.arrangements import INTEGERS, Arrangement, Ring
from gcverify.search.seeds.matroid_bound import Blueprint

_MAX_NODES = 150
_LARGEST_POOL = 10_000
_TOLERANCE = 1e-7

Vectors = NDArray[np.complex128]


def realise(blueprint: Blueprint, rings: Sequence[Ring], budget: Budget) -> Arrangement | None:
    """A largest minimal set becomes the unit vectors, and the all-ones vector their sum."""
    undecodable = blueprint.undecodable
    workers = len(undecodable).bit_length() - 1
    minimal = (
        members
        for members in np.flatnonzero(~undecodable).tolist()
        if all(undecodable[members ^ 1 << worker] for worker in positions_in(members))
    )
    frame = positions_in(max(minimal, key=int.bit_count))
    for rank, ring in itertools.product((len(frame), len(frame) + 1), rings):
        if len(_numbers(ring)) ** rank > _LARGEST_POOL:
            continue
        pairs, pool = _pool(ring, rank)
        target = (np.arange(rank) < len(frame)).astype(np.complex128)
        options = dict.fromkeys(range(workers), np.arange(len(pool)))
        for axis, worker in enumerate(frame):
            options[worker] = np.flatnonzero((pool != 0).dot(1 << np.arange(rank)) == 1 << axis)
        nodes = _assignments(undecodable, pool, target, {}, options, budget)
        for chosen in itertools.islice(nodes, _MAX_NODES):
            if len(chosen) == workers:
                vectors = pairs[[chosen[worker] for worker in range(workers)]]
                vectors[:, 1 : len(frame)] -= vectors[:, :1]  # Now the all-ones vector is axis 0.
                planes = np.hstack([vectors.reshape(workers, -1), np.ones((workers, 1), np.int64)])
                return Arrangement(ring, planes, np.array(blueprint.support), 0.0)
    return None


def _numbers(ring: Ring) -> list[tuple[int, int]]:
    if ring is INTEGERS:
        return [(u, 0) for u in (0, 1, -1, 2, -2, 3)]
    return [(u, v) for v in (0, 1, -1) for u in (0, 1, -1)]


@cache
def _pool(ring: Ring, rank: int) -> tuple[Integers, Vectors]:
    """One small vector in each direction, as pairs (u, v) and as complex numbers."""
    pairs = np.array(list(itertools.product(_numbers(ring), repeat=rank))[1:])
    pairs = pairs[np.argsort(np.abs(pairs).sum(axis=(1, 2)), kind="stable")]
    vectors = pairs @ np.array([1, complex(ring.theta)])
    directions = vectors / vectors[np.arange(len(vectors)), (vectors != 0).argmax(axis=1), None]
    firsts = np.sort(
        np.unique(directions.view(np.float64).round(6) + 0.0, axis=0, return_index=True)[1]
    )
    return pairs[firsts], vectors[firsts]


def _assignments(
    undecodable: NDArray[np.bool_],
    pool: Vectors,
    target: Vectors,
    chosen: dict[int, int],
    options: dict[int, NDArray[np.intp]],
    budget: Budget,
) -> Iterator[dict[int, int]]:
    """Every node of a backtracking search that takes the most constrained worker first."""
    budget.poll()
    yield chosen
    if not options:
        return
    worker = min(options, key=lambda each: len(options[each]))
    bases = [
        (worker, *others)
        for size in range(len(target) - 1)
        for others in itertools.combinations(chosen, size)
        if undecodable[mask_of((worker, *others))]
    ]
    for vector in options[worker].tolist():
        now = {**chosen, worker: vector}
        left = {other: vectors for other, vectors in options.items() if other != worker}
        for base in bases:
            completes = _completes(pool[[now[member] for member in base]], pool, target)
            for other, vectors in left.items():
                left[other] = vectors[completes[vectors] != undecodable[mask_of((other, *base))]]
            if not all(map(len, left.values())):
                yield now
                break
        else:
            yield from _assignments(undecodable, pool, target, now, left, budget)


def _completes(rows: Vectors, pool: Vectors, target: Vectors) -> NDArray[np.bool_]:
    """Which vectors of the pool make `rows` decode: those parallel to the target, modulo `rows`."""
    _, singular, directions = np.linalg.svd(rows)
    quotient = directions[(singular > _TOLERANCE).sum() :].conj().T
    images, goal = pool @ quotient, target @ quotient
    lengths = np.linalg.norm(images, axis=1) * np.linalg.norm(goal)
    return np.asarray(
        (lengths > _TOLERANCE) & (np.abs(images @ goal.conj()) > lengths * (1 - _TOLERANCE))
    )
