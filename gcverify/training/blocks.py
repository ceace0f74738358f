"""Follows an exact code block by block, with one step of elimination for each reply.

A block whose rows are all proportional needs any one of them, and costs no arithmetic. In another,
each new row is reduced by the earlier ones modulo a 62-bit prime, and the all-ones row by it. The
block is done when nothing is left of that row. Its weights are then solved for in floating point.
"""

import secrets
from contextlib import suppress

import numpy as np
from flint import nmod_mat

from gcverify.algebra.modular import reductions, with_montgomery_constant
from gcverify.algebra.montgomery import cross
from gcverify.codes.analysis.blocks import Block, split_into_blocks
from gcverify.codes.code import GradientCode, table_of
from gcverify.codes.numerical.float_code import Array
from gcverify.core.budget import Budget
from gcverify.core.compiled import Integers, Words, inlined, kernel

_REDUNDANT, _USEFUL, _ENOUGH = range(3)
_NEGLIGIBLE = 1e-15
_LARGEST_RESIDUAL = 1e-3


class BlockTracker:
    def __init__(self, code: GradientCode) -> None:
        table, matrix = table_of(code), code.to_numpy()
        blocks = split_into_blocks(table, Budget.unlimited())
        # The prime is drawn at random, so no matrix can be aimed at it.
        reduction = next(reductions(table.field.order, table.values, secrets.randbits(56)))
        values = np.array(list(map(reduction.apply, table.values)), np.uint64)
        residues = values[np.array(table.grid)]
        self._count = len(blocks)
        self._block_of: dict[int, int] = {}
        self._weight_alone: dict[int, complex] = {}
        """For the workers that decode their block by themselves."""
        self._eliminations: dict[int, _Elimination] = {}
        for index, block in enumerate(blocks):
            workers = [worker for group in block.groups for worker in group]
            self._block_of |= dict.fromkeys(workers, index)
            if len(block.columns) == 1:
                entries = matrix[workers, block.columns[0][0]]
                self._weight_alone |= zip(workers, (1 / entries).tolist(), strict=True)
            else:
                self._eliminations[index] = _Elimination(block, matrix, residues, reduction.prime)
        self.reset()

    def reset(self) -> None:
        self._waiting = set(range(self._count))
        self._weights: dict[int, complex] = {}
        self.done = False
        for elimination in self._eliminations.values():
            elimination.reset()

    def add(self, source: int) -> bool:
        index = self._block_of.get(source, -1)
        if index not in self._waiting:
            return False
        if source in self._weight_alone:
            self._weights[source] = self._weight_alone[source]
        elif (outcome := self._eliminations[index].add(source)) != _ENOUGH:
            return outcome == _USEFUL
        self._waiting.remove(index)
        self.done = not self._waiting
        return True

    def weights(self) -> tuple[dict[int, complex], float]:
        weights, worst = dict(self._weights), 1.0
        for elimination in self._eliminations.values():
            own, amplification = elimination.weights()
            weights, worst = weights | own, max(amplification, worst)
        return weights, worst


class _Elimination:
    def __init__(self, block: Block, matrix: Array, residues: Words, prime: int) -> None:
        parts = [equal[0] for equal in block.columns]
        self._group_of = {w: index for index, group in enumerate(block.groups) for w in group}
        self._modulus = np.array(with_montgomery_constant(prime), np.uint64)
        firsts = [group[0] for group in block.groups]
        rows = np.vstack([residues[np.ix_(firsts, parts)], np.ones(len(parts), np.uint64)])
        self._rows = rows.take(_independent_columns(rows.tolist(), prime), axis=1)
        """A row for each group, and then the all-ones row."""
        width = self._rows.shape[1]
        self._basis, self._pivots = np.zeros((width + 1, width), np.uint64), np.zeros(width, int)
        largest = np.abs(matrix[:, parts]).max(axis=1)
        self._scales = np.where(largest > 0, largest, 1.0)
        self._scaled = matrix[:, parts] / self._scales[:, None]
        self._sizes = np.abs(self._scaled)
        # In an orthonormal basis of the rows' span, the system for the weights is square at most.
        spanning = np.vstack([self._scaled[firsts], np.ones(len(parts))])
        axes = np.linalg.svd(spanning, full_matrices=False).Vh[:width].conj().T
        self._coordinates, self._target = self._scaled @ axes, axes.sum(axis=0)

    def reset(self) -> None:
        self._workers: list[int] = []
        self._seen: set[int] = set()
        self._basis[-1] = self._rows[-1]

    def add(self, worker: int) -> int:
        if (group := self._group_of[worker]) in self._seen:
            return _REDUNDANT
        self._seen.add(group)
        rank = len(self._workers)
        outcome = _absorb(self._rows, group, self._basis, self._pivots, rank, self._modulus)
        if outcome != _REDUNDANT:
            self._workers.append(worker)
        return outcome

    def weights(self) -> tuple[dict[int, complex], float]:
        workers = self._workers
        system, weights = self._coordinates[workers].T, None
        if len(workers) == len(self._target):
            with suppress(np.linalg.LinAlgError):  # Rows may differ only past a float's digits.
                weights = np.linalg.solve(system, self._target)
        if weights is None:
            weights = np.linalg.lstsq(system, self._target)[0]
        is_solved = np.abs(weights @ self._scaled[workers] - 1).max() <= _LARGEST_RESIDUAL
        amplification = (np.abs(weights) @ self._sizes[workers]).max() if is_solved else np.inf
        shares, weights = np.abs(weights).tolist(), (weights / self._scales[workers]).tolist()
        terms = zip(workers, weights, shares, strict=True)
        used = {worker: weight for worker, weight, share in terms if not share <= _NEGLIGIBLE}
        return used, float(amplification)


def _independent_columns(rows: list[list[int]], prime: int) -> list[int]:
    """The other columns follow from these, in every combination of the rows."""
    reduced, rank = nmod_mat(rows, prime).rref()
    return [next(j for j, entry in enumerate(row) if entry) for row in reduced.tolist()[:rank]]


@inlined
def _eliminate(basis: Words, row: int, by: int, column: int, modulus: Words) -> None:
    factor, pivot = basis[row, column], basis[by, column]
    prime, inverse = modulus[0], modulus[1]
    if factor:
        for j in range(basis.shape[1]):
            basis[row, j] = cross(basis[row, j], pivot, factor, basis[by, j], prime, inverse)


@kernel
def _absorb(
    rows: Words, row: int, basis: Words, pivots: Integers, rank: int, modulus: Words
) -> int:
    """The first `rank` rows of `basis` are in echelon form. Its last is the rest of all ones."""
    for j in range(basis.shape[1]):
        basis[rank, j] = rows[row, j]
    for earlier in range(rank):
        _eliminate(basis, rank, earlier, pivots[earlier], modulus)
    for column in range(basis.shape[1]):
        if basis[rank, column]:
            pivots[rank] = column
            _eliminate(basis, len(basis) - 1, rank, column, modulus)
            return _USEFUL if basis[len(basis) - 1].any() else _ENOUGH
    return _REDUNDANT
