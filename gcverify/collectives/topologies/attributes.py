"""Finds the links, the ranks and the master in a NetworkX graph."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, cast

import networkx as nx

from gcverify.collectives.network import Network, latency_warnings
from gcverify.collectives.units import inverse_bandwidth, number_or_text, seconds, seconds_a_byte
from gcverify.core.errors import InputError, quoted

MAX_VERTICES = 8_192
MAX_EDGES = 1 << 18
_Unit = Callable[[str, object], float]
_LATENCY: dict[str, _Unit] = {"latency": seconds, "alpha": seconds}
_BETA: dict[str, _Unit] = {"bandwidth": inverse_bandwidth, "beta": seconds_a_byte}


class Link(NamedTuple):
    """The ends are positions in the graph's list of vertices."""

    tail: int
    head: int
    latency: float
    beta: float


def directed_links(graph: nx.Graph, defaults: Network | None) -> tuple[list[Link], list[str]]:
    """Two for an undirected edge, and warnings. Without `defaults`, all figures are needed."""
    if len(graph) > MAX_VERTICES or graph.number_of_edges() > MAX_EDGES:
        raise InputError(
            f"the topology is past the limit of {MAX_VERTICES:,} vertices and {MAX_EDGES:,} edges"
        )
    position = {vertex: index for index, vertex in enumerate(graph)}
    common = graph.graph.get("edge_default")  # GraphML's <default>, which NetworkX does not apply.
    links, warnings = [], {}
    for tail, head, own in graph.edges(data=True):
        attributes = _in_lower_case(common if isinstance(common, dict) else {}) | _in_lower_case(
            own
        )
        figures = []
        for units, default in ((_LATENCY, "alpha"), (_BETA, "beta")):
            usual, names = next(iter(units)), [name for name in units if name in attributes]
            try:
                if len(names) > 1:
                    raise InputError(f"give {' or '.join(names)}, not both")
                if names:
                    figures.append(units[names[0]](names[0], number_or_text(attributes[names[0]])))
                elif defaults is None:
                    raise InputError(f"it has no {usual}; add one, or give --alpha and --beta")
                else:
                    figures.append(getattr(defaults, default))
                    warnings[usual] = f"links with no {usual} take the network's {default}"
            except InputError as error:
                raise InputError(
                    f"the link {quoted(str(tail))} to {quoted(str(head))}: {error}"
                ) from None
        latency, beta = figures
        for warning in latency_warnings("a link's latency", latency, beta):
            warnings["seconds"] = warning
        if beta > 1e-3:
            warnings["unit"] = (
                f"a link carries only {1 / beta:g} bytes a second; if that is a slip, give its "
                "bandwidth with a unit, as in 25GB/s or 25Gbit/s"
            )
        if tail != head:
            links.append(Link(position[tail], position[head], latency, beta))
            if not graph.is_directed():
                links.append(Link(position[head], position[tail], latency, beta))
    return links, list(warnings.values())


def rank_vertices(graph: nx.Graph, ranks: int) -> tuple[list[int], list[str]]:
    """By the attribute `rank`; or else the vertices named 0, 1, ...; or else all. And warnings."""
    stated = attribute_of_vertices(graph, "rank")
    numbered: dict[float, int] = {}
    for index, label in (stated or dict(enumerate(graph))).items():
        number = number_or_text(label)
        is_rank = isinstance(number, Real) and not number < 0
        if is_rank and numbered.setdefault(cast(float, number), index) != index:
            raise InputError(f"two vertices of the topology are rank {quoted(str(label))}")
    missing = [rank for rank in range(ranks) if rank not in numbered]
    if not missing:
        surplus = [f"the topology's vertices numbered {ranks} or more only pass messages on"]
        return [numbered[rank] for rank in range(ranks)], surplus * (len(numbered) > ranks)
    others = [index for index, vertex in enumerate(graph) if vertex != "master"]
    if not stated and len(others) == ranks and len(numbered) in (0, ranks):
        return others, ["every vertex of the topology was taken as a rank, in the order listed"]
    raise InputError(
        f"the topology has no rank {missing[0]}; name the vertices of the ranks 0 to {ranks - 1}, "
        'or give them the attribute "rank"'
    )


def master_vertex(graph: nx.Graph) -> int | None:
    return list(graph).index("master") if "master" in graph else None


def attribute_of_vertices(graph: nx.Graph, name: str) -> dict[int, Any]:
    """By position, for the vertices that have it."""
    values = (_in_lower_case(attributes).get(name) for attributes in graph.nodes.values())
    return {index: value for index, value in enumerate(values) if value is not None}


def _in_lower_case(attributes: dict[Any, Any]) -> dict[str, Any]:
    return {str(name).lower(): value for name, value in attributes.items()}
