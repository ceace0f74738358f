"""A code as floating-point rows, scaled so that one tolerance serves them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gcverify.codes.matrix import Matrix
from gcverify.codes.precision import Precision
from gcverify.codes.table import Table
from gcverify.core.errors import InputError

Array = NDArray[Any]

# Doubles are saved to 1e-16, but come out of a computation that has lost some digits.
_FINEST_TOLERANCE = 1e-12
_FINEST_CLEAR = 1e-10
_COARSEST_TOLERANCE = 0.02
CLEAR_FACTOR = 10.0
_WIDE_FACTOR = 300.0
_SLACK = 4.0
LARGEST_RESIDUAL = 0.1
"""Past this the decoded gradient is useless, however small the backward error."""
EXACT_AS_WRITTEN = 1e-14
"""A backward error up to this is that of our own arithmetic."""


@dataclass(frozen=True)
class FloatCode:
    """`rows` is `matrix` with row i times `scales[i]`. A typical row has length 1.

    A backward error up to `tolerance` is rounding, and one from `clear` on is not.
    """

    matrix: Array
    scales: Array
    tolerance: float
    clear: float
    errors: Array | None = None
    """How far each entry of `matrix` may be off, unless the user chose the tolerance."""

    @cached_property
    def rows(self) -> Array:
        return np.asarray(self.matrix * self.scales[:, None])

    @cached_property
    def wide(self) -> float:
        """The gap needed to believe in a coincidence, such as dependent rows.

        An ill-conditioned code has errors of every size, and some fall under the tolerance by
        chance. Others then fall not far above it. And an entry that is nearly lost in its row's
        error can make any two rows look alike.
        """
        if np.abs(self.rows[self.matrix != 0]).min(initial=np.inf) < self.clear:
            return np.inf
        return _WIDE_FACTOR * self.tolerance

    def part(self, workers: Sequence[int], parts: Sequence[int]) -> "FloatCode":
        matrix = self.matrix[np.ix_(workers, parts)]
        errors = None if self.errors is None else self.errors[np.ix_(workers, parts)]
        return FloatCode(matrix, self.scales[list(workers)], self.tolerance, self.clear, errors)

    def rounding_explains(self, workers: Array) -> bool:
        """Whether it can account for each part's residual, for independent rows that decode.

        The tolerance pools a whole row's rounding, and one bad entry could use all of that.
        """
        if self.errors is None:
            return True
        coefficients, residual = self.least_squares(workers.tolist())
        span = np.linalg.qr(self.rows[workers].T).Q
        rest = np.abs(np.eye(len(span)) - span @ span.conj().T)
        allowed = _SLACK * rest @ (np.abs(coefficients) @ self.errors)
        return bool(
            (
                np.abs(residual)
                <= allowed + _FINEST_CLEAR * np.abs(coefficients / self.scales).sum()
            ).all()
        )

    def rank(self, *, with_target: bool = False) -> int:
        rows = self.rows
        if with_target:
            rows = np.vstack([rows, np.full(rows.shape[1], rows.shape[1] ** -0.5)])
        return int((np.linalg.svd(rows, compute_uv=False) > 2 * self.tolerance).sum())

    def least_squares(self, workers: Sequence[int], cutoff: float = 0.0) -> tuple[Array, Array]:
        """λ, with a number for every worker, and 1 − λE. Directions under `cutoff` go unused."""
        workers = list(workers)
        left, values, right = np.linalg.svd(self.rows[workers].T, full_matrices=False)
        kept = values > cutoff
        along = left[:, kept].conj().sum(axis=0)
        coefficients = np.zeros(len(self.matrix), self.matrix.dtype)
        coefficients[workers] = right[kept].conj().T @ (along / values[kept]) * self.scales[workers]
        return coefficients, 1 - left[:, kept] @ along


def float_matrix(table: Table) -> Array:
    values = np.array(table.floats)
    matrix = (values if values.imag.any() else values.real)[np.array(table.grid)]
    is_lost = ~(np.abs(matrix) < 1e305) | ((np.abs(matrix) < 1e-300) & (np.array(table.grid) != 0))
    for row, column in np.argwhere(is_lost)[:1]:
        raise InputError(
            f"row {row + 1}, column {column + 1}: the entry is outside the range of floating point"
        )
    return np.asarray(matrix)


def in_floats(code: Matrix) -> FloatCode:
    matrix, precision = float_matrix(code.table), code.precision or Precision()
    largest = np.abs(matrix).max(axis=1)
    largest[largest == 0] = 1
    lengths = largest * np.maximum(np.linalg.norm(matrix / largest[:, None], axis=1), 1)
    if precision.tolerance is not None:
        return FloatCode(
            matrix, 1 / lengths, precision.tolerance, CLEAR_FACTOR * precision.tolerance
        )
    # The roundings of several rows add up, hence twice the most that one row can be off.
    rounding = precision.absolute * np.sqrt(np.count_nonzero(matrix, axis=1)) / lengths
    noise = code.noise * np.sqrt(np.count_nonzero(matrix, axis=1))
    errors = np.clip(
        2 * (rounding + precision.relative + noise), _FINEST_TOLERANCE, _COARSEST_TOLERANCE
    )
    # Rough rows shrink and precise ones grow, until all are off by as much as the typical one.
    typical = float(np.median(errors))
    clear = max(CLEAR_FACTOR * typical, _FINEST_CLEAR)
    of_entries = (
        precision.absolute + precision.relative * np.abs(matrix) + code.noise * largest[:, None]
    )
    return FloatCode(matrix, typical / errors / lengths, typical, clear, of_entries)
