"""A topology, as NetworkX writes one: GraphML or node-link JSON."""

import io
import re
import warnings
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from gcverify.collectives.network import Network, require_network
from gcverify.collectives.topologies.attributes import directed_links
from gcverify.core.errors import InputError, quoted
from gcverify.formats.collectives.schedule_file import is_xml
from gcverify.formats.files import FilePath, naming, read_bytes
from gcverify.formats.json_text import parse_json

_OTHER_FORMAT = re.compile(rb"(?:\s|#.*+)*+\w")  # GML, DOT and lists of edges begin with a word.


def read_topology(path: FilePath, network: Network | None = None) -> Network:
    """Read a graph of ranks and switches from GraphML or node-link JSON.

    Args:
        path: The file, or "-" for standard input. Its edges have a `latency` in seconds and a
            `bandwidth` in bytes a second, or either as text with a unit.
        network: Gives gamma, and the alpha and beta of edges that lack a figure. Without it, every
            edge needs both.

    Returns:
        A network with the graph as its `topology`.

    >>> len(read_topology("examples/collectives/two-racks.json").topology)
    10
    """
    with naming(path):
        content = read_bytes(path)
        if is_xml(content) and b"<gexf" not in content[:1_000]:
            graph = _from_graphml(content)
        elif is_xml(content) or _OTHER_FORMAT.match(content):
            raise InputError(
                "this is neither GraphML nor node-link JSON, and gcverify reads no other form of "
                "graph; convert it with networkx.write_graphml"
            )
        else:
            graph = _from_node_link(parse_json(content))
        directed_links(graph, network)  # So that a bad figure is blamed on this file.
    return replace(require_network(network or Network(0, 0)), topology=graph)


def _from_graphml(content: bytes) -> nx.Graph:
    if re.search(rb"<\0?!\0?E\0?N\0?T", content):
        raise InputError("XML entities are not allowed, since they can expand without limit")
    try:
        with warnings.catch_warnings(action="ignore"):  # A key without a type is read as text.
            return nx.read_graphml(io.BytesIO(content))
    except ParseError as error:
        raise InputError(f"not valid XML: {error}") from None
    except (nx.NetworkXError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"NetworkX cannot read it as GraphML: {quoted(str(error), 120)}") from None


def _from_node_link(document: Any) -> nx.Graph:
    """NetworkX calls the list of edges "links" before version 3.6, and "edges" from then on."""
    keys = [key for key in ("edges", "links") if isinstance(document, dict) and key in document]
    if len(keys) != 1 or "nodes" not in document:
        raise InputError('a topology is GraphML, or node-link JSON with "nodes" and "edges"')
    try:
        graph = nx.node_link_graph(document, edges=keys[0])
        declared = len(document["nodes"])
    except (nx.NetworkXError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise InputError(
            f'"nodes" must list objects with an "id", and "{keys[0]}" objects with a "source" and '
            'a "target"'
        ) from None
    if len(graph) > declared:
        raise InputError(f'an edge ends at {quoted(list(graph)[-1])}, which "nodes" does not list')
    if not isinstance(graph.graph, dict):
        graph.graph = {}
    return graph
