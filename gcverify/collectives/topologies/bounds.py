"""Lower bounds on the time of any schedule over given links.

The proofs are in docs/methods/collectives.md.
"""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from gcverify.collectives.cost import lower_bounds
from gcverify.collectives.network import Network
from gcverify.collectives.rounds import Indices, index_range
from gcverify.collectives.topologies.links import Floats, Links, Partition
from gcverify.collectives.topologies.timing import TimeLine
from gcverify.collectives.units import as_written
from gcverify.core.budget import Budget


def least_time(
    collective: str, root: int, links: Links, network: Network, budget: Budget, *, one_port: bool
) -> TimeLine:
    """With `one_port`, for schedules in which a rank sends one message a round and receives one."""
    budget.stage = "looking for a narrow cut"
    ranks = len(links.places)
    if ranks == 1:
        return TimeLine(Fraction(0), Fraction(0))
    usual = lower_bounds(collective, ranks)
    nearest, farthest = _latency_range(collective, root, links, budget)
    rounds = usual.alpha if one_port else 1
    latency = max(rounds * nearest, farthest if links.has_no_shortcuts else nearest)
    line = TimeLine(latency, _narrowest_cut(collective, root, links, budget))
    return line.adding(usual.gamma, network)


def _latency_range(
    collective: str, root: int, links: Links, budget: Budget
) -> tuple[Fraction, Fraction]:
    """The least latency of any route, and the greatest between two ranks that data must join."""
    ranks = index_range(len(links.places))
    nearest, farthest = np.inf, 0.0
    for source in ranks:
        budget.poll()
        targets = ranks[ranks != source]
        latencies = links.latencies(ranks[source : source + 1], targets)
        nearest = min(nearest, latencies.min())
        if collective in ("reduce", "gather"):
            latencies = latencies[targets == root]
        if source == root or collective not in ("broadcast", "scatter"):
            farthest = max(farthest, latencies.max(initial=0))
    return as_written(nearest), as_written(farthest)


def _narrowest_cut(collective: str, root: int, links: Links, budget: Budget) -> Fraction:
    """Seconds a byte. Floats choose the cut, and fractions give its bound."""
    with np.errstate(divide="ignore"):
        bandwidths = 1 / links.betas
    most, narrowest = 0.0, None
    for partition in links.partitions():
        budget.poll()
        for blocks, cut in _demands(collective, root, partition, bandwidths):
            if (seconds := blocks / bandwidths[cut].sum()) > most:
                most, narrowest = seconds, (blocks, cut)
    if narrowest is None:
        return Fraction(0)
    blocks, cut = narrowest
    capacity = sum(count / as_written(beta) for beta, count in Counter(links.betas[cut]).items())
    return Fraction(blocks, len(links.places)) / Fraction(capacity)


def _demands(
    collective: str, root: int, partition: Partition, bandwidths: Floats
) -> Iterator[tuple[int, Indices]]:
    """Sets of links, each with the number of blocks of n/p that it must carry."""
    sizes = np.bincount(partition.groups)
    ranks, count = len(partition.groups), len(sizes)
    if count == 1:
        return
    has_root = index_range(count) == partition.groups[root]
    for (groups, links), blocks in (
        (partition.exits, _blocks_out(collective, sizes, has_root, ranks)),
        (partition.entries, _blocks_out(collective, ranks - sizes, ~has_root, ranks)),
    ):
        group = np.argmax(blocks / np.bincount(groups, bandwidths[links], count))
        yield int(blocks[group]), links[groups == group]
        if collective == "allreduce":  # Each chunk passes between groups 2(count − 1) times.
            yield 2 * (count - 1) * ranks, np.unique(links)


def _blocks_out(
    collective: str, inside: NDArray[np.intp], has_root: NDArray[np.bool_], ranks: int
) -> NDArray[np.intp]:
    """How many blocks of n/p must leave a set of `inside` ranks."""
    outside = ranks - inside
    blocks = {
        "broadcast": ranks * has_root,
        "reduce": ranks * ~has_root,
        "scatter": outside * has_root,
        "gather": inside * ~has_root,
        "allgather": inside,
        "reduce-scatter": outside,
        "allreduce": np.full_like(inside, ranks),
        "all-to-all": inside * outside,
    }
    return np.asarray(blocks[collective], np.intp)
