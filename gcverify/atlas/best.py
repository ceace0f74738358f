"""`best_code`: a code of any size from the atlas, by direct sums and repetition."""

import math
import operator
from itertools import accumulate

from gcverify.algebra.field import ONE, ZERO
from gcverify.atlas.entries import LARGEST_SEED, atlas_entry
from gcverify.codes import constructions
from gcverify.codes.code import GradientCode, assemble, table_of
from gcverify.codes.combinations import beside_blocks, repeat_code
from gcverify.codes.table import Table
from gcverify.core.budget import ProgressCallback
from gcverify.core.errors import InputError

LARGEST_CLASSICAL_CORE = 128
_GOLDEN_SECTION = (math.sqrt(5) - 1) / 2


def best_code(
    workers: int,
    stragglers: int,
    *,
    parts: int | None = None,
    real: bool = False,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> GradientCode:
    """The code of least load with the fewest expected replies that the atlas can give.

    With n/(s + 1) = a/b in lowest terms, it repeats an (a, b) seed: the largest stored one that
    fits, beside all-ones blocks. If the atlas lacks even the core, of b + (a mod b) workers, a
    classical code of up to 128 workers stands in.

    Args:
        workers: The number of workers, n.
        stragglers: The number of stragglers to tolerate, s.
        parts: The number of parts, which may be any multiple of a. The default is n.
        real: Whether the entries must be real.
        time_limit: Seconds after which to raise `Undecided`. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The code, with s as its claim.

    >>> from gcverify import check
    >>> check(best_code(5, 1)).expected_replies
    Fraction(17, 5)
    """
    n, s, k = constructions.valid_sizes(workers, stragglers, parts)
    a, b, core = _cell(n, s)
    if k % a:
        raise InputError(f"the parts must be a multiple of {a}; reed-solomon takes any number")
    if advice := missing_core_advice(n, s, real):
        if core > LARGEST_CLASSICAL_CORE:
            raise InputError(
                f"a classical core may have at most {LARGEST_CLASSICAL_CORE} workers, and {advice}."
                " A core is smaller when s + 1 shares a factor with n"
            )
        # Real cyclic MDS codes need an odd sum of workers and stragglers.
        is_real = (core + b) % 2 == 0
        if real and not is_real:
            seed = constructions.cyclic_code(core, b - 1, time_limit=time_limit, progress=progress)
        else:
            seed = _with_scattered_roots(
                constructions.cyclic_mds_code(
                    core, b - 1, real=is_real, time_limit=time_limit, progress=progress
                )
            )
    elif entry := atlas_entry(
        max(range(core, min(a, LARGEST_SEED) + 1, b), default=core), b, real=real
    ):
        seed = entry.code
    else:
        seed = constructions.rank_two_code(core, b)
    return repeat_code(beside_blocks(seed, b, a), n // a, widen=k // a)


def missing_core_advice(workers: int, stragglers: int, real: bool) -> str | None:
    """None if the atlas has the core, or if it has rank 2 and so cannot be improved."""
    _, b, core = _cell(workers, stragglers)
    if core <= LARGEST_SEED or core == b + 1:
        return None
    search = f"gcverify search seed -a {core} -b {b}" + " --real" * real
    return f"the atlas has no ({core}, {b}) core; `{search}` looks for a better one"


def _with_scattered_roots(code: GradientCode) -> GradientCode:
    """The Galois conjugate ζ → ζ^k, with k near N over the golden ratio. The same sets decode.

    Neighbouring roots give a generator polynomial huge coefficients, and at 128 workers a random
    set of replies then magnifies rounding about 1e18 times. With scattered roots it is about 1e3.
    The worst sets stay as bad, but they are no longer the typical ones, or runs of neighbours.
    """
    table, order = table_of(code), code.field_order
    steps = (step for step in range(1, order + 1) if math.gcd(step, order) == 1)
    root = table.field.root(min(steps, key=lambda step: abs(step / order - _GOLDEN_SECTION)))
    powers = list(accumulate([root] * table.field.degree, table.field.multiply, initial=ONE))
    values = [sum(map(operator.mul, powers, value.coeffs()), ZERO) for value in table.values]
    return assemble(Table(table.field, values, table.grid), None, code.stragglers)


def _cell(workers: int, stragglers: int) -> tuple[int, int, int]:
    """a, b and the size of the core."""
    copies = math.gcd(workers, stragglers + 1)
    a, b = workers // copies, (stragglers + 1) // copies
    return a, b, b + a % b
