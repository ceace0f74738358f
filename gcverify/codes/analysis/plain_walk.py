"""The walk over a block's subsets in exact arithmetic: the plain twin of the compiled kernels.

At each node some groups are known to reply (included) and some to straggle (excluded). The
all-ones vector has one expansion in the current basis. Either all the groups in it reply, which
decodes, or there is a first that straggles. That one is pivoted out of the basis, giving a child
node, unless no spare group can replace it: then the stragglers are fatal.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gcverify.algebra.elimination import scaled, subtract_multiple
from gcverify.algebra.field import SparseRow
from gcverify.codes.analysis.tableau import Tableau
from gcverify.core.budget import Budget


class Decodable(NamedTuple):
    """Every set with all of `included` and none of `excluded` decodes."""

    included: frozenset[int]
    excluded: frozenset[int]
    coefficients: SparseRow

    @property
    def is_minimal(self) -> bool:
        return len(self.coefficients) == len(self.included)


class Fatal(NamedTuple):
    """No set without `excluded` decodes. `row` is the tableau row that had no pivot."""

    excluded: frozenset[int]
    row: SparseRow


class _Node(NamedTuple):
    rows: dict[int, SparseRow]
    included: frozenset[int]
    excluded: frozenset[int]


def walk_plain(tableau: Tableau, budget: Budget) -> Iterator[Decodable | Fatal]:
    """The leaves of the walk. The decodable ones partition the decodable sets."""
    stack = [_branches(tableau, _Node(tableau.rows, frozenset(), frozenset()), budget)]
    while stack:
        budget.poll()
        branch = next(stack[-1], None)
        if branch is None:
            stack.pop()
        elif isinstance(branch, _Node):
            stack.append(_branches(tableau, branch, budget))
        else:
            yield branch


def _branches(tableau: Tableau, node: _Node, budget: Budget) -> Iterator[Decodable | Fatal | _Node]:
    target = tableau.target
    coefficients = {group: row[target] for group, row in node.rows.items() if target in row}
    yield Decodable(node.included.union(coefficients), node.excluded, coefficients)
    included = node.included
    for leaving in sorted(coefficients.keys() - included):
        excluded = node.excluded | {leaving}
        entering = min(node.rows[leaving])
        if entering == target:
            yield Fatal(excluded, node.rows[leaving])
        else:
            yield _Node(_pivot(tableau, node.rows, leaving, entering, budget), included, excluded)
        included |= {leaving}


def _pivot(
    tableau: Tableau, rows: dict[int, SparseRow], leaving: int, entering: int, budget: Budget
) -> dict[int, SparseRow]:
    field = tableau.block.field
    pivot_row = dict(rows[leaving])
    pivot_row = scaled(field, pivot_row, field.inverse(pivot_row.pop(entering), budget))
    result = {entering: pivot_row}
    for group, row in rows.items():
        if group != leaving:
            result[group] = row
            if entering in row:
                result[group] = changed = dict(row)
                subtract_multiple(field, changed, changed.pop(entering), pivot_row)
    return result
