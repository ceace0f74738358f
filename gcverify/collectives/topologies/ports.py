"""Nodes of consecutive ranks, each node with one port in and one out."""

from collections.abc import Iterator

import numpy as np

from gcverify.collectives.network import Network
from gcverify.collectives.rounds import Indices, index_range, indices
from gcverify.collectives.topologies.links import Border, Ends, Floats, Links, Partition
from gcverify.core.errors import InputError


class NodePorts(Links):
    """A message between nodes uses their ports, and one within a node its ranks' local links.

    The outward links come first: each node's, then each rank's. The inward ones follow likewise.
    A network without nodes has one for each rank. A master has a node of its own.
    """

    def __init__(self, network: Network, ranks: int, *, master: bool = False) -> None:
        count = network.nodes or ranks
        if count > ranks:
            raise InputError(f"{count:,} nodes are more than the {ranks:,} ranks")
        sizes = [ranks // count + (node < ranks % count) for node in range(count)] + [1] * master
        self._network, self._count = network, len(sizes)
        self._node_of = np.repeat(index_range(len(sizes)), sizes)
        self._outward = len(sizes) + len(self._node_of)
        self.places = index_range(len(self._node_of))
        betas = np.repeat([network.beta, network.local_beta], [len(sizes), len(self.places)])
        self.betas = np.tile(betas, 2)
        self.has_no_shortcuts = count == 1 or network.local_alpha <= 2 * network.alpha

    def loads(self, sources: Indices, targets: Indices, sizes: Indices) -> Floats:
        ends = self.places[np.stack([sources, targets])]
        nodes = self._node_of[ends]
        links = np.where(nodes[0] == nodes[1], self._count + ends, nodes)
        links[1] += self._outward
        return np.asarray(np.bincount(links.ravel(), np.tile(sizes, 2), len(self.betas)), float)

    def ends(self, link: int) -> Ends:
        is_inward, index = divmod(link, self._outward)
        ends = f"node {index}", "the network"
        if index >= self._count:
            ends = f"rank {index - self._count}", "its node"
        return ends[::-1] if is_inward else ends

    def latencies(self, sources: Indices, targets: Indices) -> Floats:
        is_local = self._node_of[self.places[sources]] == self._node_of[self.places[targets]]
        return np.where(is_local, self._network.local_alpha, self._network.alpha)

    def nodes(self) -> Indices:
        return self._node_of[self.places]

    def partitions(self) -> Iterator[Partition]:
        ports, groups = np.unique(self.nodes(), return_inverse=True)
        if len(ports) > 1:
            yield self._partition(indices(groups), index_range(len(ports)), ports)
        ranks = index_range(len(self.places))
        with_port = ranks if len(ports) > 1 else ranks[:0]
        with_neighbour = ranks[np.bincount(groups)[groups] > 1]
        links = self.nodes()[with_port], self._count + self.places[with_neighbour]
        yield self._partition(ranks, np.append(with_port, with_neighbour), np.concatenate(links))

    def _partition(self, groups: Indices, owners: Indices, outward: Indices) -> Partition:
        return Partition(groups, Border(owners, outward), Border(owners, outward + self._outward))
