"""The worst amplification of a code that is built of smaller ones, as a threshold gate is.

A *module* is a set of rows whose span meets that of the other rows and the all-ones vector in one
line. A minimal set uses it to make that line's vector, or not at all. So the module can give way to
one row, which remembers for each part the costliest way to make it.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gcverify.algebra.field import ZERO
from gcverify.algebra.number import wrap
from gcverify.codes.analysis.blocks import Block
from gcverify.codes.analysis.tableau import find_tableau
from gcverify.codes.analysis.tally import Groups
from gcverify.codes.checking import check
from gcverify.codes.code import GradientCode, table_of
from gcverify.codes.numerical.balls import weights_in_balls
from gcverify.codes.numerical.float_code import Array
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, Undecided

_MAX_ROWS, _MAX_DEGREE = 160, 8
_MAX_SETS_OF_A_MODULE = 20_000
_BASES_WORTH_NO_SPLIT = 200


class Worst(NamedTuple):
    factor: float
    groups: Groups
    sets: int
    """The minimal sets of the modules that were measured."""


class _Row(NamedTuple):
    """For each part: the largest Σ|λ_i|·|E_ij| that makes this row, and the rows of E in it."""

    costs: Array
    makers: list[Groups]


class _Module(NamedTuple):
    """Masks over the tableau, and an entry that is not zero and links the module to the rest."""

    rows: Array
    columns: Array
    row: int
    column: int

    @property
    def bases(self) -> int:
        size, rank = self.rows.sum() + self.columns.sum(), self.rows.sum()
        return math.comb(size, rank + (not self.rows[self.row]))


def worst_by_modules(block: Block, matrix: Array, max_sets: int, budget: Budget) -> Worst | None:
    """Over all minimal sets. None unless the block falls into modules of at most `max_sets`."""
    if not max_sets or len(block.groups) > _MAX_ROWS or block.field.degree > _MAX_DEGREE:
        return None
    with suppress(Undecided, InputError, OverflowError), np.errstate(all="ignore"):
        return _Contraction(block, matrix, max_sets, budget).run()
    return None


class _Contraction:
    """The tableau has a row for each row of a basis, and a column for each other. Ones are last."""

    def __init__(self, block: Block, matrix: Array, max_sets: int, budget: Budget) -> None:
        self._max_sets, self._budget, self._sets = max_sets, budget, 0
        tableau = find_tableau(block, budget)
        assert tableau is not None
        order = block.field.order
        entries = [
            [wrap(row.get(column, ZERO), order) for column in (*tableau.spares, tableau.target)]
            for row in tableau.rows.values()
        ]
        self._exact = np.array(entries, object)
        self._floats = self._exact.astype(complex)
        self._basis, self._spares = (
            [_Row(np.abs(matrix[group]), [(group,)] * matrix.shape[1]) for group in groups]
            for groups in (tableau.rows, tableau.spares)
        )

    def run(self) -> Worst | None:
        while True:
            height, width = self._exact.shape
            row = int(np.abs(self._floats[:, -1]).argmax())
            whole = _Module(np.ones(height, bool), np.arange(width) < width - 1, row, width - 1)
            found = self._modules() if whole.bases > _BASES_WORTH_NO_SPLIT else iter(())
            module = next(filter(self._is_exact, found), whole)
            if module.bases > 2 * self._max_sets or (made := self._measured(module)) is None:
                return None
            if module is whole:
                part = int(made.costs.argmax())
                return Worst(float(made.costs[part]), tuple(sorted(made.makers[part])), self._sets)
            self._replace(module, made)

    def _modules(self) -> Iterator[_Module]:
        """For each link of a spanning tree, the least module that it could lead out of.

        Every module has such a link. Doubles only propose them.
        """
        import networkx

        floats, (height, width) = self._floats, self._floats.shape
        is_set = floats != 0
        graph = networkx.Graph((i, height + j) for i, j in np.argwhere(is_set).tolist())
        for ends in reversed(list(networkx.dfs_edges(graph, height + width - 1))):
            self._budget.poll()
            row, column = min(ends), max(ends) - height
            through = np.outer(floats[:, column], floats[row]) / floats[row, column]
            differs = np.abs(floats - through) > 1e-9 * np.abs(floats)
            for inner, outer, across, down in (
                (row, height + column, differs, is_set),
                (height + column, row, is_set, differs),
            ):
                # Whatever an arrow leads to must be in the module too.
                reach = np.eye(height + width, dtype=np.float32)
                reach[:height, height:], reach[height:, :height] = across, down.T
                for _ in range((height + width).bit_length()):
                    reach = np.sign(reach @ reach)
                members = (reach + reach[inner]) > 0
                sizes = members.sum(axis=1)
                sizes[members[:, outer] | members[:, -1] | (sizes < 2)] = height + width
                least = members[sizes.argmin()]
                module = _Module(least[:height], least[height:], row, column)
                if sizes.min() < height + width - 1 and module.bases <= 2 * self._max_sets:
                    yield module

    def _is_exact(self, module: _Module) -> bool:
        """One of the two blocks that join it to the rest must be zero, and the other of rank 1."""
        exact, (rows, columns, row, column) = self._exact, module
        if not rows[row]:
            rows, columns = ~rows, ~columns
        through = np.outer(exact[rows, column], exact[row, ~columns])
        is_of_rank_one = (exact[np.ix_(rows, ~columns)] * exact[row, column] == through).all()
        return bool(is_of_rank_one and not exact[np.ix_(~rows, columns)].astype(bool).any())

    def _measured(self, module: _Module) -> _Row | None:
        exact, (rows, columns, row, column) = self._exact, module
        vectors = np.hstack([np.eye(rows.sum(), dtype=object), exact[np.ix_(rows, columns)]])
        line = exact[rows, column]
        if not rows[row]:
            last = [*[0] * rows.sum(), *exact[row, columns]]
            vectors, line = np.vstack([vectors, last]), np.array([*line * 0, exact[row, column]])
        # In other coordinates the line's vector is all ones, and the coefficients are the same.
        first = int(np.flatnonzero(line)[0])
        ones = vectors[first] / line[first]
        code = GradientCode((vectors + np.outer(1 - line, ones)).T.tolist())
        most = min(self._max_sets, _MAX_SETS_OF_A_MODULE)
        result = check(code, 0, max_sets=most, time_limit=self._budget.remaining)
        if not (sets := result.minimal_sets) or len(sets) != result.minimal_set_count:
            return None
        self._sets += len(sets)
        members = [*_chosen(self._basis, rows), *_chosen(self._spares, columns)]
        weights = np.zeros((len(sets), len(members)))
        for index, own in enumerate(weights_in_balls(table_of(code), sets, self._budget)):
            weights[index, list(sets[index])] = own
        costs = weights @ np.array([member.costs for member in members])
        makers = [
            tuple(group for member in sets[index] for group in members[member].makers[part])
            for part, index in enumerate(costs.argmax(axis=0))
        ]
        return _Row(costs.max(axis=0), makers)

    def _replace(self, module: _Module, made: _Row) -> None:
        """The new row takes the place of the module's end of the link."""
        rows, columns = ~module.rows, ~module.columns
        if module.rows[module.row]:
            self._exact[module.row] /= self._exact[module.row, module.column]
            self._floats[module.row] = self._exact[module.row].astype(complex)
            self._basis[module.row], rows[module.row] = made, True
        else:
            self._spares[module.column], columns[module.column] = made, True
        self._basis, self._spares = _chosen(self._basis, rows), _chosen(self._spares, columns)
        kept = np.ix_(rows, columns)
        self._exact, self._floats = self._exact[kept], self._floats[kept]


def _chosen(rows: list[_Row], mask: Array) -> list[_Row]:
    return [rows[index] for index in np.flatnonzero(mask) if index < len(rows)]
