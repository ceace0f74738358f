"""A table with its precision: all that the analyses need to know of a gradient code."""

import math
from functools import cached_property
from itertools import islice

from gcverify.codes.precision import Precision, noise_ceiling, noise_level
from gcverify.codes.table import Table


class Matrix:
    """`written` has the entries as they were given. `precision` is None if they are exact.

    `is_clean` says that noise has been removed from them before.
    """

    def __init__(
        self, written: Table, precision: Precision | None, *, is_clean: bool = False
    ) -> None:
        self.written, self.precision, self._is_clean = written, precision, is_clean
        self.workers, self.parts = len(written.grid), len(written.grid[0])

    @property
    def table(self) -> Table:
        """The entries, with zeros where a rounded matrix has only noise."""
        return self._cleaned[0]

    @property
    def noise(self) -> float:
        """The largest entry, relative to its row, that was taken for a zero."""
        return self._cleaned[1]

    @cached_property
    def _cleaned(self) -> tuple[Table, float]:
        return _without_noise(self.written, None if self._is_clean else self.precision)


def _without_noise(table: Table, precision: Precision | None) -> tuple[Table, float]:
    if precision is None:
        return table, 0.0
    sizes = [math.hypot(value.real, value.imag) for value in table.floats]
    if min(islice(sizes, 1, None), default=0) > noise_ceiling(precision) * max(sizes):
        return table, 0.0
    largest = [max(map(sizes.__getitem__, row)) or 1.0 for row in table.grid]
    rows = list(zip(table.grid, largest, strict=True))
    level = noise_level({sizes[i] / top for row, top in rows for i in set(row) if i}, precision)
    if not level or math.inf in largest:
        return table, 0.0
    # What is small in its row, but not in its column, may be all that there is of that part.
    share = max(1e-3, 100 * level)
    floors = [
        share * max(map(sizes.__getitem__, column)) for column in zip(*table.grid, strict=True)
    ]
    grid = [
        tuple(
            i if sizes[i] / top > level or sizes[i] >= floor else 0
            for i, floor in zip(row, floors, strict=True)
        )
        for row, top in rows
    ]
    if grid == list(table.grid):
        return table, 0.0
    # A row of nothing but noise has no gap of its own, and is as small as the other rows' noise.
    faintest = 10 * level * min((top for row, top in zip(grid, largest, strict=True) if 0 in row))
    grid = [
        (0,) * len(row) if all(row) and top <= faintest else row
        for row, top in zip(grid, largest, strict=True)
    ]
    return Table(table.field, table.values, grid), level
