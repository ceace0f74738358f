"""`safe_code`: a code that works in a floating-point type, with as little more load as it can."""

import math
from collections.abc import Iterator
from contextlib import suppress

from gcverify.atlas.best import best_code
from gcverify.codes.code import GradientCode, rearranged, table_of
from gcverify.codes.constructions import valid_sizes
from gcverify.codes.numerical.dtypes import Dtype, float_type
from gcverify.codes.numerical.survival import SETS_OF_A_THOROUGH_PROOF, dtype_objection
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Undecided

_MAX_LOAD_OF_A_SEED = 12
_SHARE_FOR_A_PROOF = 0.25


def safe_code(
    workers: int,
    stragglers: int,
    dtype: Dtype,
    *,
    parts: int | None = None,
    real: bool = False,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> GradientCode:
    """A code whose worst decoding error, over all minimal sets, is small for a floating-point type.

    It is `best_code` if that qualifies. Otherwise it is the repetition of a smaller seed that has
    the least load, or groups of equal rows, which amplify nothing. The limits on the relative error
    are 1e-10 in float64, 1e-4 in float32 and 0.02 in bfloat16.

    Args:
        workers: The number of workers, n.
        stragglers: The number of stragglers to tolerate, s.
        dtype: "float64", "float32" or "bfloat16": the type of the replies.
        parts: The number of parts. The default is n.
        real: Whether the entries must be real.
        time_limit: Seconds after which to settle for the least load so far. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The code, with s as its claim. Its `load` may be above the least possible. On Ctrl-C,
        `Interrupted` carries the best so far.

    >>> safe_code(5, 1, "float32").load
    2
    """
    n, s, k = valid_sizes(workers, stragglers, parts)
    kind, budget = float_type(dtype), Budget(time_limit, progress)

    def working(a: int, b: int, parts: int) -> Iterator[GradientCode]:
        """The atlas's codes of a workers and b − 1 stragglers that work in the type."""
        budget.stage = f"trying the ({a}, {b}) code in {kind.name}"
        for is_real in sorted({real, True}):
            budget.poll()
            share = budget.portion(_SHARE_FOR_A_PROOF)
            with suppress(InputError, Undecided):  # It need not exist, or be within reach.
                code = best_code(a, b - 1, parts=parts, real=is_real, time_limit=share.remaining)
                if not dtype_objection(code, kind, share, SETS_OF_A_THOROUGH_PROOF):
                    yield code
                if code.field_order <= 2:
                    return

    groups = n // (s + 1)
    rows = [tuple(int(part * groups // k == g) for part in range(k)) for g in range(groups)]
    chosen = rearranged(GradientCode([[1]]), [rows[w % groups] for w in range(n)], s)
    with budget.until_stopped():
        if code := next(working(n, s + 1, k), None):
            return code
        for least_load, b, a in sorted(_seeds_that_fit(n, s, k)):
            if least_load < chosen.load and (seed := next(working(a, b, a), None)):
                chosen = min(chosen, _spread(seed, n, s, k), key=lambda code: code.load)
    return budget.finish(chosen)


def _seeds_that_fit(n: int, s: int, k: int) -> Iterator[tuple[int, int, int]]:
    """A bound on the load, b and a, for each seed of which enough copies fit among the workers."""
    for b in range(2, min(s + 1, _MAX_LOAD_OF_A_SEED) + 1):
        most = min(n // math.ceil((s + 1) / b), k)
        for a in range(max(most - b, b) + 1, most + 1):
            if math.gcd(a, b) == 1 and (a, b) != (n, s + 1):
                yield math.ceil(k * b / a), b, a


def _spread(seed: GradientCode, n: int, s: int, k: int) -> GradientCode:
    """The workers take the rows in turn. Parts left over go to columns whose holders have least.

    Every row and column is used, and to repeat them does not change the amplification.
    """
    grid, (copies, left_over) = table_of(seed).grid, divmod(k, seed.parts)
    holders = [[w for w, entry in enumerate(column) if entry] for column in zip(*grid, strict=True)]
    columns, extra = list(range(seed.parts)) * copies, [0] * seed.workers
    for _ in range(left_over):
        loads = [sorted((extra[w] for w in own), reverse=True) for own in holders]
        columns.append(loads.index(min(loads)))
        for worker in holders[columns[-1]]:
            extra[worker] += 1
    columns.sort()
    rows = [tuple(row[column] for column in columns) for row in grid]
    return rearranged(seed, [rows[worker % seed.workers] for worker in range(n)], s)
