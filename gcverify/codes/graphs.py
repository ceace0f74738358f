"""The graph that joins each worker to the parts, or the tasks, that it holds."""

from collections.abc import Mapping, Sequence
from typing import Any

from gcverify.algebra.number import Cyclotomic
from gcverify.core.errors import InputError


def holding_graph(
    rows: Sequence[Mapping[int, object]], columns: int, noun: str, attribute: str
) -> Any:
    """Nodes are ("worker", i) and (noun, j), and each edge has its entry as `attribute`."""
    import networkx as nx

    graph = nx.Graph()
    graph.add_nodes_from((("worker", i) for i in range(len(rows))), bipartite=0)
    graph.add_nodes_from(((noun, j) for j in range(columns)), bipartite=1)
    edges = ((("worker", i), (noun, j), v) for i, row in enumerate(rows) for j, v in row.items())
    graph.add_weighted_edges_from(edges, weight=attribute)
    return graph


def as_weight(entry: object) -> object:
    """NetworkX computes with Python's integers, and writes them to files."""
    if isinstance(entry, Cyclotomic) and entry.order == 1:
        [value] = entry.coefficients
        return value.numerator if value.denominator == 1 else entry
    return entry


def graph_rows(graph: Any, attribute: str, default: object) -> tuple[list[dict[int, Any]], int]:
    """Each worker's entries by column, and the number of columns, in the order of the nodes."""
    if graph.is_directed() or graph.is_multigraph():
        raise InputError("the graph must be undirected, with at most one edge between two nodes")
    sides: dict[object, dict[object, int]] = {0: {}, 1: {}}
    for node, side in graph.nodes(data="bipartite"):
        if side not in (0, 1):
            raise InputError(
                f'the node {node!r:.60} needs the attribute "bipartite": 0 for a worker, '
                "and 1 for what workers hold"
            )
        sides[side][node] = len(sides[side])
    workers, columns = sides.values()
    for first, second in graph.edges:
        if (first in workers) == (second in workers):
            raise InputError(f"the edge from {first!r:.60} to {second!r:.60} stays on one side")
    rows = [
        {columns[node]: data.get(attribute, default) for node, data in graph[worker].items()}
        for worker in workers
    ]
    return rows, len(columns)
