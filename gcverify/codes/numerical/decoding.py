"""One set of replies, in floating point."""

import math
from collections.abc import Sequence

import numpy as np

from gcverify.codes.evidence import Approximation, Margin
from gcverify.codes.numerical.image import EXACT_AS_WRITTEN, Array, Image
from gcverify.codes.numerical.judging import EXCLUDED, FREE, Judge, Rulings
from gcverify.core.budget import Budget

_MAX_WORKERS_PLAINLY = 80


def as_numbers(vector: Array) -> tuple[complex, ...]:
    return tuple((vector + 0).tolist())  # Adding zero removes the sign of a zero.


def rule_on(judge: Judge, replied: Sequence[int], budget: Budget | None = None) -> Rulings:
    states = np.full((1, len(judge.image.matrix)), EXCLUDED, np.int8)
    states[0, list(replied)] = FREE
    return judge.rule(states, budget)


def judge_replies(
    image: Image, replied: Sequence[int], budget: Budget
) -> tuple[list[int] | None, bool, Margin]:
    """A minimal decodable set among them or None, whether that is clear, and how clear."""
    judge = Judge(image, "plain" if len(replied) <= _MAX_WORKERS_PLAINLY else "compiled")
    [decodes], [support], [accepted], [rejected], *_ = rule_on(judge, replied, budget)
    margin = Margin(
        tolerance=image.tolerance,
        largest_accepted=float(accepted) if decodes else None,
        smallest_rejected=float(rejected) if rejected < math.inf else None,
    )
    if decodes:
        return np.flatnonzero(support).tolist(), True, margin
    gap = image.clear if accepted <= EXACT_AS_WRITTEN else image.wide
    is_clear = rejected >= gap or not image.matrix[list(replied)].any(axis=0).all()
    return None, bool(is_clear), margin


def approximate(image: Image, replied: Sequence[int]) -> Approximation:
    coefficients, _ = image.least_squares(replied, image.tolerance)
    error = float(np.linalg.norm(coefficients @ image.matrix - 1))
    return Approximation(coefficients=as_numbers(coefficients), error=error)


def numerical_witness(image: Image, replied: Sequence[int]) -> tuple[complex, ...]:
    """x with sum(x) = 1 that the rows send nearly to 0: a part that none holds, or the residual."""
    witness = np.zeros(image.matrix.shape[1])
    witness[np.flatnonzero(~image.matrix[list(replied)].any(axis=0))[:1]] = 1
    if not witness.any():
        _, residual = image.least_squares(replied, image.clear)
        # Once more, since a short residual is mostly the rounding error of the subtraction.
        rows = image.rows[list(replied)]
        witness = residual.conj()
        witness = witness - np.linalg.pinv(rows, rtol=image.clear) @ (rows @ witness)
    return as_numbers(witness / witness.sum())
