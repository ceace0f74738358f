"""Algorithms that fan out from a root: the minimum spanning tree, and the parameter server."""

from collections.abc import Iterator

from gcverify.collectives.rounds import Round, backwards, listed_round, ranged_round


def _halvings(ranks: int, root: int) -> Iterator[tuple[list[int], list[int], list[int]]]:
    """Per round: the holders, and the starts and stops of the halves that they hand over.

    A holder keeps the larger half, so that a scatter meets its bound on beta for every p.
    """
    segments = [(0, ranks, root)]
    while segments := [segment for segment in segments if segment[1] - segment[0] > 1]:
        holders, starts, stops, halves = [], [], [], []
        for low, high, holder in segments:
            given = (high - low) // 2
            if holder < high - given:
                start, kept = high - given, (low, high - given, holder)
            else:
                start, kept = low, (low + given, high, holder)
            holders.append(holder)
            starts.append(start)
            stops.append(start + given)
            halves += [kept, (start, start + given, start)]
        yield holders, starts, stops
        segments = halves


def broadcast(ranks: int, root: int, chunks: int = 1) -> Iterator[Round]:
    for holders, starts, _ in _halvings(ranks, root):
        yield ranged_round(holders, starts, [0] * len(starts), [chunks] * len(starts))


def reduce(ranks: int, root: int, chunks: int = 1) -> Iterator[Round]:
    return backwards(broadcast(ranks, root, chunks), reduce=True)


def scatter(ranks: int, root: int) -> Iterator[Round]:
    for holders, starts, stops in _halvings(ranks, root):
        yield ranged_round(holders, starts, starts, stops)


def gather(ranks: int, root: int) -> Iterator[Round]:
    return backwards(scatter(ranks, root), reduce=False)


def allgather(ranks: int, root: int) -> Iterator[Round]:
    yield from gather(ranks, root)
    yield from broadcast(ranks, root, ranks)


def reduce_scatter(ranks: int, root: int) -> Iterator[Round]:
    yield from reduce(ranks, root, ranks)
    yield from scatter(ranks, root)


def allreduce(ranks: int, root: int) -> Iterator[Round]:
    yield from reduce(ranks, root)
    yield from broadcast(ranks, root)


def server_broadcast(ranks: int, root: int) -> Iterator[Round]:
    """The server has one port, so it talks to one rank a round."""
    return (listed_round([root], [rank], [0]) for rank in range(ranks) if rank != root)


def server_reduce(ranks: int, root: int) -> Iterator[Round]:
    return backwards(server_broadcast(ranks, root), reduce=True)


def server_allreduce(ranks: int, root: int) -> Iterator[Round]:
    yield from server_reduce(ranks, root)
    yield from server_broadcast(ranks, root)
