"""A code modulo one large prime, for quick tests of rank."""

import hashlib
from collections.abc import Sequence

from flint import nmod_mat

from gcverify.algebra import modular
from gcverify.codes.table import Table


class Residues:
    """The prime is the field's own, or is drawn by hashing the entries so none can aim at it."""

    def __init__(self, table: Table) -> None:
        digest = hashlib.sha256(" ".join(map(str, table.values)).encode()).digest()
        reductions = modular.reductions(table.field.order, table.values, int.from_bytes(digest[:7]))
        prime = table.field.characteristic
        reduction = modular.Reduction(prime, 1) if prime else next(reductions)
        residues = [reduction.apply(value) for value in table.values]
        self._prime = reduction.prime
        self._rows = [[residues[index] for index in row] for row in table.grid]
        self._ones = [1] * len(table.grid[0])

    def rank_with_target(self) -> int:
        """Never above the exact rank of the rows with the all-ones row."""
        return int(nmod_mat([*self._rows, self._ones], self._prime).rank())

    def minimal_set(self, replied: Sequence[int]) -> list[int] | None:
        """A minimal decodable set among `replied`, if they decode."""
        system = nmod_mat([*map(self._rows.__getitem__, replied), self._ones], self._prime)
        reduced, rank = system.transpose().rref()
        support, column = [], 0
        for row in range(rank):
            while not reduced[row, column]:
                column += 1
            if column == len(replied):
                return None
            if reduced[row, len(replied)]:
                support.append(replied[column])
        return support
