"""Recursive doubling and halving, Rabenseifner, Bruck and pairwise exchange.

Where p is not a power of two, the recursive ones first fold pairs of neighbours into one rank each,
until a power of two is left, and unfold at the end.
"""

from collections.abc import Iterator

import numpy as np

from gcverify.collectives.rounds import (
    Indices,
    Round,
    backwards,
    index_range,
    indices,
    listed_round,
    ranged_round,
)


def core_size(ranks: int) -> int:
    """The largest power of two up to `ranks`."""
    return 1 << (ranks.bit_length() - 1)


def _distances(ranks: int) -> list[int]:
    return [1 << bit for bit in range((ranks - 1).bit_length())]


def _core_and_folded(ranks: int) -> tuple[Indices, Indices]:
    """The ranks that take part in the recursion, and those that their left neighbour stands for."""
    members = index_range(core_size(ranks))
    extra = ranks - len(members)
    return indices(members + np.minimum(members, extra)), 2 * index_range(extra) + 1


def _doubling(core: Indices, bounds: Indices) -> Iterator[Round]:
    """An allgather in which member i starts with the chunks from bounds[i] to bounds[i + 1]."""
    members = index_range(len(core))
    for distance in _distances(len(core)):
        first = members - members % distance
        yield ranged_round(core, core[members ^ distance], bounds[first], bounds[first + distance])


def _unfolding(folded: Indices, chunks: int) -> list[Round]:
    if not len(folded):
        return []
    return [listed_round(folded - 1, folded, np.tile(index_range(chunks), len(folded)))]


def doubling_allgather(ranks: int, root: int) -> Iterator[Round]:
    core, folded = _core_and_folded(ranks)
    if len(folded):
        yield listed_round(folded, folded - 1, folded)
    yield from _doubling(core, indices([*core, ranks]))
    if len(folded):
        yield listed_round(folded - 1, folded, (folded[:, None] + index_range(ranks)[1:]) % ranks)


def halving_reduce_scatter(ranks: int, root: int) -> Iterator[Round]:
    return backwards(doubling_allgather(ranks, root), reduce=True)


def doubling_allreduce(ranks: int, root: int) -> Iterator[Round]:
    core, folded = _core_and_folded(ranks)
    yield from backwards(_unfolding(folded, 1), reduce=True)
    for distance in _distances(len(core)):
        partners = core[index_range(len(core)) ^ distance]
        yield listed_round(core, partners, np.zeros_like(core), reduce=True)
    yield from _unfolding(folded, 1)


def rabenseifner_allreduce(ranks: int, root: int) -> Iterator[Round]:
    core, folded = _core_and_folded(ranks)
    spreading = [*_doubling(core, index_range(len(core) + 1)), *_unfolding(folded, len(core))]
    yield from backwards(spreading, reduce=True)
    yield from spreading


def bruck_allgather(ranks: int, root: int) -> Iterator[Round]:
    senders = index_range(ranks)
    for distance in _distances(ranks):
        blocks = (senders[:, None] + index_range(min(distance, ranks - distance))) % ranks
        yield listed_round(senders, (senders - distance) % ranks, blocks)


def bruck_all_to_all(ranks: int, root: int) -> Iterator[Round]:
    """Between two local rotations, place d holds a block that travels d ranks in all."""
    senders = index_range(ranks)
    places = np.tile(senders, ranks)
    yield listed_round(senders, senders, (senders[:, None] + senders) % ranks, places)
    for distance in _distances(ranks):
        moving = np.tile(senders[senders & distance != 0], ranks)
        yield listed_round(senders, (senders + distance) % ranks, moving)
    yield listed_round(senders, senders, places, (senders[:, None] - senders) % ranks)


def pairwise_all_to_all(ranks: int, root: int) -> Iterator[Round]:
    """Blocks arrive in scratch, since their places may hold blocks that have yet to leave."""
    senders = index_range(ranks)
    for distance in range(1, ranks):
        partners = (senders + distance) % ranks
        yield listed_round(senders, partners, partners, senders + ranks)
    if ranks > 1:
        others = (senders[:, None] + senders[1:]) % ranks
        yield listed_round(senders, senders, others + ranks, others)


def pairwise_reduce_scatter(ranks: int, root: int) -> Iterator[Round]:
    senders = index_range(ranks)
    for distance in range(1, ranks):
        partners = (senders + distance) % ranks
        yield listed_round(senders, partners, partners, reduce=True)
