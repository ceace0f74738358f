"""Isomorphisms and symmetries of tables of labels, by refining and splitting colours.

NetworkX refines the colours (Weisfeiler-Leman) and finds the components. Its own matchers do not
refine as they go, and take exponential time on the regular graphs of good codes.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import networkx as nx

from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided

MAX_EDGES = 500_000

Rows = Sequence[Mapping[int, Hashable]]
"""For each row, its labels by column. Blank cells are left out."""
Classes = tuple[tuple[int, ...], ...]
_Node = tuple[int, int]
"""0 for a row or 1 for a column, and the number of its class of equal ones."""
_Colours = dict[_Node, str]


def classes_of(items: Iterable[Hashable]) -> Classes:
    """The positions of equal items, in order of first appearance."""
    positions: dict[Hashable, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        positions[item].append(position)
    return tuple(map(tuple, positions.values()))


class LabelledTable:
    """A table with its equal rows, and its equal columns, gathered into classes."""

    def __init__(self, rows: Rows, width: int) -> None:
        self.row_classes = classes_of(frozenset(row.items()) for row in rows)
        distinct = [rows[same[0]] for same in self.row_classes]
        columns: list[list[Hashable]] = [[] for _ in range(width)]
        for index, row in enumerate(distinct):
            for column, label in row.items():
                columns[column].append((index, label))
        self.column_classes = classes_of(map(tuple, columns))
        place = {same[0]: index for index, same in enumerate(self.column_classes)}
        self._rows = [{place[c]: v for c, v in row.items() if c in place} for row in distinct]

    def labels(self) -> Counter[Hashable]:
        """How often each label stands in the distinct rows and columns. None is a blank."""
        counts = Counter(chain.from_iterable(row.values() for row in self._rows))
        counts[None] = len(self._rows) * len(self.column_classes) - counts.total()
        return counts

    def graph(self, labels: Counter[Hashable]) -> tuple[Any, _Colours]:
        """Cells with the commonest label get no edge, so that dense tables fall apart too."""
        (background, commonest), *_ = labels.most_common(1)
        if labels.total() - commonest > MAX_EDGES:
            raise Undecided(f"its graph has more than the limit of {MAX_EDGES:,} edges")
        names = {label: f"|{number}:" for number, label in enumerate(labels)}
        colours = {
            (side, index): f"{side}x{len(same)}"
            for side, classes in enumerate((self.row_classes, self.column_classes))
            for index, same in enumerate(classes)
        }
        graph = nx.Graph()
        graph.add_nodes_from(colours)
        for index, row in enumerate(self._rows):
            for column in row if background is None else range(len(self.column_classes)):
                if (label := row.get(column)) != background:
                    graph.add_edge((0, index), (1, column), label=names[label])
        return graph, colours


def match_columns(first: LabelledTable, second: LabelledTable, budget: Budget) -> list[int] | None:
    """Where each column goes, so that the rows of `first` become those of `second`, if they can."""
    labels = first.labels()
    if labels != second.labels():
        return None
    try:
        found = _Search(budget).isomorphism(*first.graph(labels), *second.graph(labels))
    except RecursionError:
        raise Undecided("its symmetries are nested too deeply") from None
    if found is None:
        return None
    pairs = (
        zip(same, second.column_classes[found[1, index][1]], strict=True)
        for index, same in enumerate(first.column_classes)
    )
    return [image for _, image in sorted(chain.from_iterable(pairs))]


@dataclass(frozen=True)
class Symmetries:
    """The pairs of permutations, of rows and of columns, that leave a table as it is."""

    count: int
    row_orbits: Classes
    column_orbits: Classes


def find_symmetries(table: LabelledTable, budget: Budget) -> Symmetries:
    search, sides = _Search(budget), (table.row_classes, table.column_classes)
    try:
        count = search.count_symmetries(*table.graph(table.labels()))
    except RecursionError:
        raise Undecided("its symmetries are nested too deeply") from None
    rows, columns = (
        tuple(
            tuple(sorted(chain.from_iterable(classes[index] for index in orbit)))
            for orbit in classes_of(search.orbits[side, index] for index in range(len(classes)))
        )
        for side, classes in enumerate(sides)
    )
    swaps = math.prod(math.factorial(len(same)) for same in chain(*sides))
    return Symmetries(count * swaps, rows, columns)


class _Search:
    """Colours depend on no numbering, so they can be compared between graphs."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.orbits = nx.utils.UnionFind()

    def isomorphism(
        self, graph: Any, colours: _Colours, other: Any, theirs: _Colours
    ) -> dict[_Node, _Node] | None:
        colours, theirs = self._refined(graph, colours), self._refined(other, theirs)
        if _census(colours) != _census(theirs):
            return None
        pieces, rivals = _pieces(graph, colours), _pieces(other, theirs)
        if pieces and len(pieces[0][0]) == len(graph):
            node = _rarest(colours)[0]
            for image in (image for image in other if theirs[image] == colours[node]):
                if found := self.isomorphism(
                    graph, _marked(colours, node), other, _marked(theirs, image)
                ):
                    return found
            return None
        # That is right for nodes of a colour of their own. The others are in the pieces.
        by_colour = {colour: node for node, colour in theirs.items()}
        mapping = {node: by_colour[colour] for node, colour in colours.items()}
        unmatched = defaultdict(list)
        for rival in rivals:
            unmatched[_census(rival[1])].append(rival)
        for piece in pieces:
            alike = unmatched[_census(piece[1])]
            for index, rival in enumerate(alike):
                if found := self.isomorphism(*piece, *rival):
                    mapping |= found
                    del alike[index]
                    break
            else:
                return None
        return mapping

    def count_symmetries(self, graph: Any, colours: _Colours) -> int:
        """An orbit's size times its stabiliser's. `orbits` joins what a symmetry exchanges."""
        colours = self._refined(graph, colours)
        pieces = _pieces(graph, colours)
        if pieces and len(pieces[0][0]) == len(graph):
            node, *alike = _rarest(colours)
            marked = _marked(colours, node)
            fixing = self.count_symmetries(graph, marked)
            for image in alike:
                if self.orbits[image] != self.orbits[node]:
                    self._join(self.isomorphism(graph, marked, graph, _marked(colours, image)))
            return fixing * (1 + sum(self.orbits[image] == self.orbits[node] for image in alike))
        count = 1
        while pieces:
            piece, *rest = pieces
            own, census = self.count_symmetries(*piece), _census(piece[1])
            pieces = [
                rival
                for rival in rest
                if _census(rival[1]) != census or not self._join(self.isomorphism(*piece, *rival))
            ]
            copies = 1 + len(rest) - len(pieces)
            count *= own**copies * math.factorial(copies)
        return count

    def _join(self, mapping: dict[_Node, _Node] | None) -> bool:
        for node, image in (mapping or {}).items():
            self.orbits.union(node, image)
        return mapping is not None

    def _refined(self, graph: Any, colours: _Colours) -> _Colours:
        """Split colours until nodes of one colour have the same colours around them."""
        while True:
            self._budget.poll()
            nx.set_node_attributes(graph, colours, "colour")
            hashes = nx.weisfeiler_lehman_subgraph_hashes(graph, "label", "colour", iterations=1)
            before, colours = colours, {node: rounds[-1] for node, rounds in hashes.items()}
            if len(set(colours.values())) == len(set(before.values())):
                return colours


def _census(colours: _Colours) -> tuple[str, ...]:
    return tuple(sorted(colours.values()))


def _rarest(colours: _Colours) -> list[_Node]:
    rarest, _ = Counter(colours.values()).most_common()[-1]
    return [node for node, colour in colours.items() if colour == rarest]


def _marked(colours: _Colours, node: _Node) -> _Colours:
    return {**colours, node: colours[node] + "*"}


def _pieces(graph: Any, colours: _Colours) -> list[tuple[Any, _Colours]]:
    """The components without the nodes of a colour of their own, whose edges the colours imply."""
    sizes = Counter(colours.values())
    rest = graph.subgraph(node for node, colour in colours.items() if sizes[colour] > 1)
    return [
        (graph.subgraph(nodes).copy(), {node: colours[node] for node in sorted(nodes)})
        for nodes in sorted(nx.connected_components(rest), key=min)
    ]
