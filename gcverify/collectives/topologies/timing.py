"""What rounds take when their messages share links."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gcverify.collectives.cost import CollectiveCost, LinkConflicts
from gcverify.collectives.network import Network
from gcverify.collectives.rounds import Round
from gcverify.collectives.topologies.links import Links, Routes
from gcverify.collectives.topologies.ports import NodePorts
from gcverify.collectives.units import as_written
from gcverify.core.budget import Budget


class TimeLine(NamedTuple):
    """A vector of n bytes takes `latency` + n·`seconds_a_byte`."""

    latency: Fraction
    seconds_a_byte: Fraction

    def at(self, size: float) -> Fraction:
        return self.latency + self.seconds_a_byte * as_written(size)

    def adding(self, additions: Fraction, network: Network) -> "TimeLine":
        """With the time to add `additions` times the vector."""
        return TimeLine(self.latency, self.seconds_a_byte + additions * as_written(network.gamma))


def links_of(network: Network, ranks: int, budget: Budget, *, master: bool = False) -> Links:
    """With `master`, there is one rank more, for the master of a plan."""
    if network.topology is None:
        return NodePorts(network, ranks, master=master)
    from gcverify.collectives.topologies.graph import GraphLinks  # SciPy loads slowly.

    budget.stage = "finding the routes"
    return GraphLinks(network.topology, network, ranks, budget, master=master)


def time_line(cost: CollectiveCost, network: Network) -> TimeLine:
    """For a network on which every rank has its own port."""
    sending = TimeLine(cost.alpha * as_written(network.alpha), cost.beta * as_written(network.beta))
    return sending.adding(cost.gamma, network)


def sending_time(rounds: Iterable[Round], chunks: int, links: Links, budget: Budget) -> TimeLine:
    """A round takes its longest latency, plus the time that its busiest link needs for its load."""
    rounds_by_latency: Counter[float] = Counter()
    chunks_by_beta: Counter[float] = Counter()
    previous = None
    for round_ in rounds:
        budget.poll()
        pattern = round_.sources.tobytes(), round_.targets.tobytes(), round_.sizes.tobytes()
        if pattern != previous:  # A ring repeats one pattern.
            previous, (latency, beta, load) = pattern, _bottleneck(round_, links)
        rounds_by_latency[latency] += 1
        chunks_by_beta[beta] += load
    return TimeLine(_total(rounds_by_latency), _total(chunks_by_beta) / chunks)


def _bottleneck(round_: Round, links: Links) -> tuple[float, float, int]:
    """The longest latency, and the beta and the load of the busiest link."""
    remote = round_.sources != round_.targets
    if not remote.any():
        return 0.0, 0.0, 0
    sources, targets = round_.sources[remote], round_.targets[remote]
    loads = links.loads(sources, targets, round_.sizes[remote])
    busiest = np.argmax(loads * links.betas)
    return links.latencies(sources, targets).max(), links.betas[busiest], int(loads[busiest])


def _total(counts: Counter[float]) -> Fraction:
    return sum((as_written(each) * count for each, count in counts.items()), Fraction(0))


def link_conflicts(rounds: Sequence[Round], routes: Routes, budget: Budget) -> LinkConflicts:
    count = worst = 0
    first_round, first_link = None, None
    previous = None
    for number, round_ in enumerate(rounds, 1):
        budget.poll(number / len(rounds))
        pattern = round_.sources.tobytes(), round_.targets.tobytes()
        if pattern != previous:
            remote = round_.sources != round_.targets
            sources, targets = round_.sources[remote], round_.targets[remote]
            previous, loads = pattern, routes.loads(sources, targets, np.ones_like(sources))
            worst = max(worst, int(loads.max(initial=0)))
            shared = np.flatnonzero(loads > 1)
        if len(shared) and not count:
            first_round, first_link = number, routes.ends(int(shared[0]))
        count += len(shared)
    return LinkConflicts(count, worst, first_round, first_link)
