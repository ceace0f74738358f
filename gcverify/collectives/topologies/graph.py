"""Routes and cuts in any graph of ranks and switches.

The graph comes from NetworkX. Its paths and components are found by SciPy, which takes all ranks
in one call on arrays.
"""

import math
from collections.abc import Iterator

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from gcverify.collectives.network import Network
from gcverify.collectives.rounds import Indices, index_range, indices
from gcverify.collectives.topologies import attributes
from gcverify.collectives.topologies.links import Border, Ends, Floats, Links, Partition
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError

_MAX_SPEED_CLASSES = 16
_NO_GROUP = -1


class GraphLinks(Links):
    """A message takes a path of least latency and, among those, of fewest links.

    Where several next links would do, it takes the fastest. If k are equally fast, a message for
    rank r takes number r mod k, which spreads traffic over them. A *place* is a rank or the master.
    """

    def __init__(
        self, graph: nx.Graph, network: Network, ranks: int, budget: Budget, *, master: bool = False
    ) -> None:
        links, warnings = attributes.directed_links(graph, network)
        vertices, doubts = attributes.rank_vertices(graph, ranks)
        if master:
            own = attributes.master_vertex(graph)
            vertices.append(vertices[0] if own is None else own)
        links.sort(key=lambda link: (link.tail, link.beta))
        tails, heads, latencies, self.betas = np.array(links, np.float64).reshape(-1, 4).T
        self._tails, self._heads, self._vertex = indices(tails), indices(heads), indices(vertices)
        self._graph, self._size = graph, len(graph)
        self.places, self.warnings = index_range(len(vertices)), (*warnings, *doubts)

        # Whole ticks of latency, times more than any count of links, plus that count. Floats add
        # these exactly, so that paths which tie on paper tie here.
        digits = math.log10(2**51 / self._size**2 / (latencies.max(initial=0) or 1))
        self._ticks_a_second = 10.0 ** math.floor(digits)
        self._lengths = np.rint(latencies * self._ticks_a_second) * self._size + 1
        self._distances = self._distances_to_places(budget)
        self._require_connected(ranks)
        self._next_link = np.zeros(self._distances.shape, np.int32)
        for place in range(len(vertices)):
            budget.poll()
            self._route_to(place)
        self._node_of = self._find_nodes(ranks)

    def _distances_to_places(self, budget: Budget) -> Floats:
        """A row for each place, and a column for each vertex from which to reach it."""
        by_length = np.argsort(self._lengths)
        pairs = self._heads[by_length] * self._size + self._tails[by_length]
        kept = by_length[np.unique(pairs, return_index=True)[1]]  # SciPy would add parallel links.
        ends = self._heads[kept], self._tails[kept]
        backwards = csr_array((self._lengths[kept], ends), shape=(self._size, self._size))
        rows = []
        for start in range(0, len(self._vertex), 64):
            budget.poll()
            rows.append(csgraph.dijkstra(backwards, indices=self._vertex[start : start + 64]))
        return np.concatenate(rows)

    def _require_connected(self, ranks: int) -> None:
        for pair in np.argwhere(np.isinf(self._distances[:, self._vertex]))[:1]:
            target, source = ("the master" if at == ranks else f"rank {at}" for at in pair)
            raise InputError(f"the topology has no path from {source} to {target}")

    def _route_to(self, place: int) -> None:
        distance = self._distances[place]
        useful = np.flatnonzero(distance[self._tails] == self._lengths + distance[self._heads])
        _, first, counts = np.unique(self._tails[useful], return_index=True, return_counts=True)
        fastest = useful[self.betas[useful] == np.repeat(self.betas[useful[first]], counts)]
        tails, first, counts = np.unique(self._tails[fastest], True, return_counts=True)
        self._next_link[place, tails] = fastest[first + place % counts]

    def loads(self, sources: Indices, targets: Indices, sizes: Indices) -> Floats:
        at, goals = self._vertex[self.places[sources]], self.places[targets]
        links, amounts = [at[:0]], [sizes[:0]]
        while (under_way := at != self._vertex[goals]).any():
            goals, sizes = goals[under_way], sizes[under_way]
            links.append(self._next_link[goals, at[under_way]])
            amounts.append(sizes)
            at = self._heads[links[-1]]
        totals = np.bincount(np.concatenate(links), np.concatenate(amounts), len(self.betas))
        return np.asarray(totals, float)

    def ends(self, link: int) -> Ends:
        names = [name if type(name) is int else str(name) for name in self._graph]
        return names[self._tails[link]], names[self._heads[link]]

    def latencies(self, sources: Indices, targets: Indices) -> Floats:
        distances = self._distances[self.places[targets], self._vertex[self.places[sources]]]
        return np.asarray(distances // self._size / self._ticks_a_second)

    def nodes(self) -> Indices:
        return self._node_of[self.places]

    def _find_nodes(self, ranks: int) -> Indices:
        """The first clustering that puts some ranks together and others apart."""
        for labels in self._clusterings():
            if 1 < len(np.unique(labels[self._vertex[:ranks]])) < ranks:
                return labels[self._vertex]
        return np.zeros_like(self.places)

    def partitions(self) -> Iterator[Partition]:
        places = index_range(len(self._vertex))
        alone = np.full(self._size, _NO_GROUP, np.int32)
        alone[self._vertex] = places
        for labels in (alone, self._with_switches(places), *self._clusterings()):
            yield self._partition(labels)
        _, last_nearest = self._nearest(places)
        for split in places[1:]:
            yield self._partition(indices(last_nearest >= split))

    def _clusterings(self) -> Iterator[Indices]:
        """A label for each vertex: by stated nodes, by fast links, and by nearest neighbours."""
        if stated := attributes.attribute_of_vertices(self._graph, "node"):
            names = [f"={stated[at]}" if at in stated else str(at) for at in self._vertex.tolist()]
            yield self._with_switches(indices(np.unique(names, return_inverse=True)[1]))
        for slow in np.unique(self.betas)[:0:-1][:_MAX_SPEED_CLASSES]:
            is_fast = self.betas < slow
            yield _components(self._tails[is_fast], self._heads[is_fast], self._size)
        between = self._distances[:, self._vertex]
        nearest = between.min(axis=0, where=between > 0, initial=np.inf)
        neighbours, places = np.nonzero(between <= nearest)
        yield self._with_switches(_components(neighbours, places, len(between)))

    def _nearest(self, groups: Indices) -> tuple[Indices, Indices]:
        """For each vertex, the least and the greatest group among the places nearest to it."""
        is_nearest = self._distances == self._distances.min(axis=0)
        labels = np.broadcast_to(groups[:, None], is_nearest.shape)
        least = labels.min(axis=0, where=is_nearest, initial=groups.max())
        return least, labels.max(axis=0, where=is_nearest, initial=0)

    def _with_switches(self, groups: Indices) -> Indices:
        """A switch joins the group of its nearest places, if they are all in one."""
        least, greatest = self._nearest(groups)
        labels = np.where(least == greatest, least, _NO_GROUP)
        labels[self._vertex] = groups
        return indices(labels)

    def _partition(self, labels: Indices) -> Partition:
        used, groups = np.unique(labels[self._vertex[self.places]], return_inverse=True)
        renamed = np.where(np.isin(labels, used), np.searchsorted(used, labels), _NO_GROUP)
        tails, heads = renamed[self._tails], renamed[self._heads]
        exits, entries = (
            indices(np.flatnonzero((tails != heads) & (end != _NO_GROUP))) for end in (tails, heads)
        )
        return Partition(
            indices(groups), Border(tails[exits], exits), Border(heads[entries], entries)
        )


def _components(tails: NDArray[np.integer], heads: NDArray[np.integer], size: int) -> Indices:
    joined = csr_array((np.ones(len(tails)), (tails, heads)), shape=(size, size))
    return indices(csgraph.connected_components(joined, directed=False)[1])
