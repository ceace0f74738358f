"""Pools of candidate hyperplanes, from which CP-SAT chooses the workers of a seed.

Workers are affine hyperplanes and parts are points; a set decodes when it has no common point.
The geometry here is in floating point, since it only proposes: `check` judges every seed.
"""

import itertools
import random
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from gcverify.core.compiled import Integers
from gcverify.search.seeds.arrangements import INTEGERS, Ring

MAX_PLANES = 62
_TOLERANCE = 1e-7
_TRIES_FOR_A_PLANE = 6


@dataclass(frozen=True, eq=False)
class Pool:
    """`planes[h, axis]` is the pair (u, v) of a coordinate u + vθ. Axis 0 is the offset."""

    ring: Ring
    planes: Integers

    @cached_property
    def points(self) -> Integers:
        """For each point where planes meet, the planes through it, as a mask."""
        vectors = self.planes @ np.array([1, complex(self.ring.theta)])
        if not vectors.imag.any():
            vectors = vectors.real
        count, rank = vectors.shape
        systems = vectors[_subsets(count, rank - 1)]
        systems = systems[np.abs(np.linalg.det(systems[:, :, 1:])) > _TOLERANCE]
        places = np.linalg.solve(systems[:, :, 1:], -systems[:, :, :1])[:, :, 0]
        through = np.abs(places @ vectors[:, 1:].T + vectors[:, 0]) < _TOLERANCE
        return np.unique(through @ (1 << np.arange(count)))


@cache
def _subsets(count: int, size: int) -> Integers:
    return np.array(list(itertools.combinations(range(count), size)), np.int64).reshape(-1, size)


def inclusion_exclusion(points: Integers) -> tuple[Integers, Integers]:
    """Masks F and numbers c such that Σ c·[S ⊆ F] is 1 if the planes S share a point, else 0."""
    flats = newest = np.unique(points)
    while len(newest := np.setdiff1d(newest[:, None] & points, flats)):
        flats = np.union1d(flats, newest)
    flats = flats[::-1]
    factors = np.zeros(len(flats), np.int64)
    for index, flat in enumerate(flats):
        factors[index] = 1 - factors[:index] @ (flats[:index] & flat == flat)
    return flats[factors != 0], factors[factors != 0]


def minimal_sets(points: Integers, planes: int, rank: int) -> list[int]:
    """The least sets of planes that share no point, as masks."""
    found: list[int] = []
    for size in range(2, min(rank, planes) + 1):
        masks = (1 << _subsets(planes, size)).sum(axis=1)[:, None]
        smaller = np.array(found, np.int64)
        is_minimal = ~(masks & points == masks).any(1) & ~(masks & smaller == smaller).any(1)
        found += masks[is_minimal, 0].tolist()
    return found


def members(masks: Integers, planes: int) -> Integers:
    """A row of zeros and ones for each mask."""
    return masks[:, None] >> np.arange(planes) & 1


def small_vectors(rank: int, ring: Ring, size: int, draw: random.Random) -> Pool:
    """The coordinate planes, and combinations of them."""
    axes = np.zeros((rank - 1, rank, 2), np.int64)
    axes[np.arange(rank - 1), np.arange(1, rank), 0] = 1
    return grown(Pool(ring, axes), size, draw.choice([1, 2, 2]), draw)


def grid(rank: int, families: int, size: int, draw: random.Random) -> Pool:
    """Families of parallel planes. Any two planes of a family decode, which makes good seeds."""
    normals = np.identity(rank - 1, np.int64).tolist()
    for _ in range(families - len(normals)):
        first, second = (np.array(normal) for normal in draw.sample(normals, 2))
        normals.append((first + draw.choice([1, -1]) * second).tolist())
    shares = [draw.random() + 0.3 for _ in normals]
    vectors = []
    for normal, share in zip(normals, shares, strict=True):
        count = max(1, round(size * share / sum(shares)))
        lowest = draw.choice([0, 0, 1, -1]) - count // 2
        vectors += [[offset, *normal] for offset in range(lowest, lowest + count)]
    planes = np.array(vectors)
    return Pool(INTEGERS, _distinct(np.stack([planes, 0 * planes], axis=2), INTEGERS))


def grown(pool: Pool, size: int, height: int, draw: random.Random) -> Pool:
    """`pool` and then small combinations of its planes, which are likely to share its points."""
    ring, planes = pool.ring, list(pool.planes)
    times_theta = np.array([[0, 1], [ring.constant, ring.trace]])
    offset = np.zeros_like(planes[0])
    offset[0, 0] = 1
    for _ in range(_TRIES_FOR_A_PLANE * (size - len(planes))):
        sources = planes if draw.random() < 0.5 else planes[: max(len(pool.planes), size // 2)]
        new = draw.choice(sources) * draw.choice([1, 1, 1, 1, 2])
        for _ in range(draw.choice([1, 1, 1, 2, 2])):
            term = offset if draw.random() < 0.4 else draw.choice(sources)
            if ring is not INTEGERS and draw.random() < 0.4:
                term = term @ times_theta
            new = new + draw.choice([1, -1, 1, -1, 1, -1, 2, -2]) * term
        if new[1:].any() and np.abs(new := new // np.gcd.reduce(new, axis=None)).max() <= height:
            planes.append(new)
    return Pool(ring, _distinct(np.array(planes), ring)[:size])


def _distinct(planes: Integers, ring: Ring) -> Integers:
    """The first of each set of proportional planes, without those at infinity."""
    planes = planes[planes[:, 1:].any(axis=(1, 2))]
    vectors = planes @ np.array([1, complex(ring.theta)])
    leading = vectors[np.arange(len(vectors)), (vectors != 0).argmax(axis=1), None]
    firsts: dict[bytes, int] = {}
    for index, direction in enumerate((vectors / leading).round(6) + 0.0):
        firsts.setdefault(direction.tobytes(), index)
    return planes[list(firsts.values())[:MAX_PLANES]]
