"""Splits a code into independent blocks, merging equal columns and proportional rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from gcverify.algebra.elimination import scaled
from gcverify.algebra.field import Field, SparseRow, element_key
from gcverify.codes.table import Table
from gcverify.core.budget import Budget


@dataclass(frozen=True)
class Block:
    """Parts, and the workers that hold them, which share nothing with the rest of the code.

    A set of workers decodes the code exactly when it decodes every block.
    """

    field: Field
    columns: tuple[tuple[int, ...], ...]
    """For each distinct column, the parts that have it."""
    groups: tuple[tuple[int, ...], ...]
    """Workers whose rows are proportional, so that any one of them is as good as all."""
    rows: tuple[SparseRow, ...]
    """The row of each group's first worker, over the distinct columns."""

    @cached_property
    def weights(self) -> tuple[int, ...]:
        return tuple(map(len, self.groups))


def split_into_blocks(table: Table, budget: Budget) -> list[Block]:
    """The blocks, by first part. Workers that hold nothing are in none."""
    columns = _positions_of_equals(list(zip(*table.grid, strict=True)))
    firsts = [parts[0] for parts in columns]
    equal_rows = _positions_of_equals(list(table.grid))
    narrow_grid = [tuple(map(table.grid[same[0]].__getitem__, firsts)) for same in equal_rows]
    narrow = Table(table.field, table.values, narrow_grid)
    rows = [narrow.sparse_row(index) for index in range(len(equal_rows))]
    blocks = []
    for row_indices, column_indices in _components(rows, len(columns)):
        local = {column: index for index, column in enumerate(column_indices)}
        block_rows = [{local[c]: value for c, value in rows[r].items()} for r in row_indices]
        classes = _proportional_classes(table.field, block_rows, budget)
        groups = [sorted(w for i in same for w in equal_rows[row_indices[i]]) for same in classes]
        blocks.append(
            Block(
                table.field,
                tuple(tuple(columns[column]) for column in column_indices),
                tuple(map(tuple, groups)),
                tuple(block_rows[same[0]] for same in classes),
            )
        )
    return blocks


def table_of_block(table: Table, block: Block) -> Table:
    """A row for each group and a column for each distinct part, with only the values it uses."""
    places = {0: 0}
    grid = [
        tuple(
            places.setdefault(table.grid[group[0]][parts[0]], len(places))
            for parts in block.columns
        )
        for group in block.groups
    ]
    return Table(table.field, [table.values[index] for index in places], grid)


def _positions_of_equals(items: list[Hashable]) -> list[list[int]]:
    positions: dict[Hashable, list[int]] = {}
    for position, item in enumerate(items):
        positions.setdefault(item, []).append(position)
    return list(positions.values())


def _components(rows: list[SparseRow], width: int) -> list[tuple[list[int], list[int]]]:
    """The rows and columns of each connected component of the support, by first column."""
    runs: list[tuple[list[int], set[int]]] = []
    for index, row in enumerate(rows):
        if row:
            if not runs or runs[-1][1].isdisjoint(row):
                runs.append(([], set()))
            runs[-1][0].append(index)
            runs[-1][1].update(row)
    held = set().union(*(columns for _, columns in runs))
    # Runs of overlapping rows are the components of a banded or block-diagonal matrix. That
    # spares most small commands the import of NetworkX, which would nearly double their time.
    if sum(len(columns) for _, columns in runs) > len(held):
        import networkx

        graph = networkx.Graph((~run, c) for run, (_, columns) in enumerate(runs) for c in columns)
        runs = [
            ([row for n in nodes if n < 0 for row in runs[~n][0]], {n for n in nodes if n >= 0})
            for nodes in networkx.connected_components(graph)
        ]
    runs += [([], {column}) for column in range(width) if column not in held]
    components = [(sorted(members), sorted(columns)) for members, columns in runs]
    return sorted(components, key=lambda component: component[1][0])


def _proportional_classes(field: Field, rows: list[SparseRow], budget: Budget) -> list[list[int]]:
    classes = []
    for same_support in _positions_of_equals([tuple(row) for row in rows]):
        if len(same_support) == 1:
            classes.append(same_support)
            continue
        directions: list[Hashable] = []
        for index in same_support:
            budget.poll()
            leading = next(iter(rows[index].values()))
            normalised = scaled(field, rows[index], field.inverse(leading, budget))
            directions.append(tuple(map(element_key, normalised.values())))
        classes += [[same_support[i] for i in same] for same in _positions_of_equals(directions)]
    return sorted(classes)
