"""Algorithms that pass one block a round to the next rank of a ring."""

from collections.abc import Iterator

from gcverify.collectives.algorithms import trees
from gcverify.collectives.rounds import Round, backwards, index_range, listed_round


def _circulate(ranks: int, first_lag: int, *, reduce: bool) -> Iterator[Round]:
    senders = index_range(ranks)
    successors = (senders + 1) % ranks
    for lag in range(first_lag, first_lag + ranks - 1):
        yield listed_round(senders, successors, (senders - lag) % ranks, reduce=reduce)


def allgather(ranks: int, root: int) -> Iterator[Round]:
    return _circulate(ranks, 0, reduce=False)


def reduce_scatter(ranks: int, root: int) -> Iterator[Round]:
    return _circulate(ranks, 1, reduce=True)


def allreduce(ranks: int, root: int) -> Iterator[Round]:
    yield from reduce_scatter(ranks, root)
    yield from allgather(ranks, root)


def broadcast(ranks: int, root: int) -> Iterator[Round]:
    yield from trees.scatter(ranks, root)
    yield from allgather(ranks, root)


def reduce(ranks: int, root: int) -> Iterator[Round]:
    yield from reduce_scatter(ranks, root)
    yield from trees.gather(ranks, root)


def scatter(ranks: int, root: int) -> Iterator[Round]:
    """The farthest block leaves first, so that all arrive in the last round."""
    for under_way in range(1, ranks):
        senders = (root + index_range(under_way)) % ranks
        yield listed_round(senders, (senders + 1) % ranks, (senders - under_way) % ranks)


def gather(ranks: int, root: int) -> Iterator[Round]:
    return backwards(scatter(ranks, root), reduce=False)
