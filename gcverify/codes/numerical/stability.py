"""How much decoding amplifies rounding error, and how far off the sets that do not decode are."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby
from typing import Literal

import numpy as np

from gcverify.codes.analysis.analysis import Analysis
from gcverify.codes.analysis.blocks import Block, split_into_blocks
from gcverify.codes.analysis.tally import Groups
from gcverify.codes.checking import needs_numerics
from gcverify.codes.code import GradientCode, matrix_of, table_of
from gcverify.codes.numerical.analysis import NumericalAnalysis, block_image
from gcverify.codes.numerical.image import Array, Image, image_of
from gcverify.codes.numerical.judging import (
    EXCLUDED,
    FREE,
    Judge,
    engine_for,
    random_orders,
    seconds_per_set,
    states_without,
)
from gcverify.codes.solving import find_coefficients
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Undecided, require_integer

Coverage = Literal["all-sets", "sampled"]

_MAX_MINIMAL_SETS = 500_000
_RESOLVED_BY_DOUBLES = 1e13
_SECONDS_A_SIZE = 0.3
_CELLS_A_BATCH = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Amplification:
    """How much decoding can magnify the rounding errors of the replies.

    Attributes:
        factor: The largest Σ_i |λ_i|·|E_ij| over the parts j and the minimal decodable sets, where
            λ decodes the set. Replies with relative error u give each part's gradient a relative
            error of up to u times this.
        replied: The set that has this factor.
        method: "all-sets", or "sampled" if only some were tried, so that the worst may be larger.
        sets: The number of sets tried.

    >>> code = GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]])
    >>> f"{worst_amplification(code).float32_error:.1e}"
    '1.8e-07'
    """

    factor: float
    replied: tuple[int, ...]
    method: Coverage
    sets: int

    @property
    def float32_error(self) -> float:
        return self.factor * 2.0**-24


@dataclass(frozen=True, kw_only=True)
class LeastSquaresLoss:
    """The error ‖λE − 1‖₂ of least-squares decoding, over the sets of so many stragglers.

    Attributes:
        stragglers: The size of the sets.
        mean: The mean error.
        mean_error: If the sets were sampled, `mean` is within this of the truth, at 95%.
        mean_square: The mean of the squared errors.
        worst: The largest error found. If the sets were sampled, the true worst may be larger.
        worst_stragglers: The set that has that error.
        method: "all-sets" or "sampled".
        sets: The number of sets tried.

    >>> loss = approximation_errors(GradientCode([[1, 0], [0, 1]]))[1]
    >>> loss.stragglers, loss.mean, loss.method
    (1, 1.0, 'all-sets')
    """

    stragglers: int
    mean: float
    mean_error: float
    mean_square: float
    worst: float
    worst_stragglers: tuple[int, ...]
    method: Coverage
    sets: int


def worst_amplification(
    code: GradientCode,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> Amplification:
    """Find the decodable set that magnifies the rounding errors of the replies most.

    Args:
        code: The code to measure.
        seed: Fixes the sample, where there are too many sets to try them all.
        time_limit: Seconds after which to raise `Undecided`. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The factor, and the set that has it.

    >>> code = GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]])
    >>> worst_amplification(code).factor
    3.0
    """
    budget, image, generator = (
        Budget(time_limit, progress),
        image_of(matrix_of(code)),
        _generator(seed),
    )
    is_rounded = needs_numerics(code, budget)
    worst, replied, sets, is_whole = 0.0, [], 0, True
    for block, listed in _minimal_sets(code, image, is_rounded, budget):
        budget.stage = "measuring amplification"
        own = block_image(image, block)
        candidates = listed or _sampled_sets(own, generator, budget)
        factor, groups = max(_worst_of_batches(own.rows, candidates, budget))
        worst, sets = max(worst, factor), sets + len(candidates)
        replied += [block.groups[group][0] for group in groups]
        is_whole &= bool(listed)
    if not is_rounded:
        exact = find_coefficients(table_of(code), sorted(replied), budget)
        if exact is None:
            raise Undecided("the code is too ill-conditioned to sample in double precision")
        worst = float((np.abs(list(map(complex, exact))) @ np.abs(image.matrix)).max())
    method: Coverage = "all-sets" if is_whole and worst < _RESOLVED_BY_DOUBLES else "sampled"
    return Amplification(factor=worst, replied=tuple(sorted(replied)), method=method, sets=sets)


def approximation_errors(
    code: GradientCode,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> tuple[LeastSquaresLoss, ...]:
    """Measure the error of least-squares decoding, which goes on past the stragglers tolerated.

    Args:
        code: The code to measure.
        seed: Fixes the sample, where there are too many sets to try them all.
        time_limit: Seconds after which to raise `Undecided`. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The errors for each number of stragglers from 0 to n.

    >>> [round(row.worst, 3) for row in approximation_errors(GradientCode([[1, 0], [0, 1]]))]
    [0.0, 1.0, 1.414]
    """
    budget, image, n = Budget(time_limit, progress), image_of(matrix_of(code)), code.workers
    generator = _generator(seed)
    # Least squares uses every direction that is more than rounding.
    judge = Judge(replace(image, clear=image.tolerance), engine_for(2 ** min(n, 60), n))
    affordable = max(30, int(_SECONDS_A_SIZE / seconds_per_set(image)))
    rows = []
    for count in range(n + 1):
        budget.stage = f"measuring the error with {count} straggling"
        sets = math.comb(n, count)
        is_whole = sets <= affordable
        if is_whole:
            stragglers = np.array(list(combinations(range(n), count)), int).reshape(sets, count)
        else:
            sets = min(affordable, 10_000)
            stragglers = random_orders(generator, sets, n)[:, :count]
        rulings = judge.rule(states_without(stragglers, n), budget)
        errors = np.where(rulings.decodes, 0, rulings.residual)
        fair = errors[:sets]
        rows.append(
            LeastSquaresLoss(
                stragglers=count,
                mean=float(fair.mean()),
                mean_error=0.0 if is_whole else float(1.96 * fair.std(ddof=1) / math.sqrt(sets)),
                mean_square=float((fair**2).mean()),
                worst=float(errors.max()),
                worst_stragglers=tuple(sorted(stragglers[errors.round(12).argmax()].tolist())),
                method="all-sets" if is_whole else "sampled",
                sets=sets,
            )
        )
    return tuple(rows)


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(require_integer("the seed", seed, 0, 2**64 - 1))


def _minimal_sets(
    code: GradientCode, image: Image, is_rounded: bool, budget: Budget
) -> Sequence[tuple[Block, list[Groups] | None]]:
    """For each block, all of them, or None if they are too many or too close to call."""
    blocks, share = split_into_blocks(table_of(code), budget), budget.portion(0.5)
    analysis = (
        NumericalAnalysis(matrix_of(code), _MAX_MINIMAL_SETS, share)
        if is_rounded
        else Analysis(table_of(code), _MAX_MINIMAL_SETS, share, None)
    )
    try:
        analysis.prepare()
        if not analysis.fatal_workers:
            raise InputError("the code cannot decode even with every worker")
        if all(
            math.comb(len(block.groups), block_image(image, block).rank()) < 2 * _MAX_MINIMAL_SETS
            for block in blocks
        ):
            analysis.count()
    except Undecided:
        budget.poll()
    if analysis.counts is None:
        return [(block, None) for block in blocks]
    listed = [(tally.block, tally.smallest_minimal_sets(budget)) for tally in analysis.tallies]
    return [(block, sets if len(sets) < _MAX_MINIMAL_SETS else None) for block, sets in listed]


def _sampled_sets(image: Image, generator: np.random.Generator, budget: Budget) -> list[Groups]:
    count = int(np.clip(_SECONDS_A_SIZE / seconds_per_set(image), 30, 20_000))
    judge = Judge(image, "compiled")
    rulings = judge.rule_in_order(random_orders(generator, count, len(image.matrix)), budget)
    rulings = judge.rule(np.where(rulings.support[rulings.decodes], FREE, EXCLUDED), budget)
    sets = {tuple(np.flatnonzero(support).tolist()) for support in rulings.support[rulings.decodes]}
    if not sets:
        raise Undecided("no sampled set decodes clearly in floating point")
    return sorted(sets, key=lambda groups: (len(groups), groups))


def _worst_of_batches(
    rows: Array, sets: list[Groups], budget: Budget
) -> Iterator[tuple[float, Groups]]:
    for size, group in groupby(sets, len):
        alike, step = list(group), max(1, _CELLS_A_BATCH // (size * rows.shape[1]))
        for start in range(0, len(alike), step):
            budget.poll(start / len(alike))
            columns = rows[np.array(alike[start : start + step])].transpose(0, 2, 1)
            q, r = np.linalg.qr(columns)
            diagonal = np.einsum("sii->si", r)
            diagonal[diagonal == 0] = 1e-17  # Independent exactly, but not in doubles.
            weights = np.linalg.solve(r, q.conj().sum(axis=1)[..., None])
            factors = (np.abs(columns) @ np.abs(weights)).max(axis=(1, 2))
            yield float(factors.max()), alike[start + int(factors.argmax())]
