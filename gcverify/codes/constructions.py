"""The published gradient codes. Each carries, as its claim, the stragglers it is built for."""

import math
import random

from flint import fmpq_poly, fmpz_mat

from gcverify.algebra.field import ONE, ZERO, cyclotomic_field
from gcverify.algebra.number import Cyclotomic, wrap
from gcverify.codes.cells import Entry
from gcverify.codes.checking import check
from gcverify.codes.code import GradientCode
from gcverify.codes.table import MAX_SIDE, require_shape
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, require_integer

MAX_MINORS_VERIFIED = 200_000_000
_MAX_DIGITS = 100_000_000
_UNVERIFIED_RISK_BITS = 64


def fractional_code(workers: int, stragglers: int, *, parts: int | None = None) -> GradientCode:
    """Fractional repetition: all-ones blocks of s + 1 workers down the diagonal.

    From Tandon, Lei, Dimakis and Karampatziakis, "Gradient Coding: Avoiding Stragglers in
    Distributed Learning".

    Args:
        workers: The number of workers, n. It must be a multiple of s + 1.
        stragglers: The number of stragglers to tolerate, s.
        parts: The number of parts. The default is n.

    Returns:
        The code, with s as its claim.

    >>> fractional_code(4, 1).assignment
    ((0, 1), (0, 1), (2, 3), (2, 3))
    """
    n, s, k = valid_sizes(workers, stragglers, parts)
    blocks, left_over = divmod(n, s + 1)
    if left_over:
        raise InputError(
            f"a fractional code needs s + 1 to divide n, but {s + 1} does not divide {n}"
        )
    if k % blocks:
        raise InputError(f"the {blocks} blocks cannot share {k} parts equally")
    width = k // blocks
    rows = [[0] * (b * width) + [1] * width + [0] * (k - (b + 1) * width) for b in range(blocks)]
    return GradientCode([row for row in rows for _ in range(s + 1)], stragglers=s)


def cyclic_code(
    workers: int,
    stragglers: int,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> GradientCode:
    """The random cyclic repetition code of Tandon et al., with integer entries.

    Row i is the vector on parts i..i+s in the kernel of a random s×n matrix whose rows sum to
    zero. Draws are repeated until one passes `check`. Past C(n+1, s+1) = 200,000,000 the
    draw is not checked, but comes from a range so wide that it fails with chance below 2^-64.

    Args:
        workers: The number of workers, n.
        stragglers: The number of stragglers to tolerate, s.
        seed: Fixes the draws.
        time_limit: Seconds after which to raise `Undecided`. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The code, with s as its claim.

    >>> cyclic_code(4, 1).assignment
    ((0, 1), (1, 2), (2, 3), (0, 3))
    """
    n, s, _ = valid_sizes(workers, stragglers, None)
    patterns = math.comb(n, s)
    is_verified = cyclic_code_is_verified(n, s)
    # A pattern fails on the zeros of a non-zero polynomial of degree below n·s (Schwartz-Zippel).
    reach = 4 if is_verified else (patterns + n * n) * n * s << _UNVERIFIED_RISK_BITS
    _require_digits(n * (s + 1) * s * (reach * s).bit_length() // 3)
    generator = random.Random(seed)
    budget = Budget(time_limit, progress)
    budget.stage = "drawing a cyclic code"
    while True:
        parity = [[generator.randint(-reach, reach) for _ in range(n - 1)] for _ in range(s)]
        rows = _cyclic_kernel_rows([[*row, -sum(row)] for row in parity], n, budget)
        if rows is not None:
            code = GradientCode(rows, stragglers=s)
            if not is_verified:
                return code
            with budget.shared():
                if check(code, max_sets=0).verdict == "holds":
                    return code
        reach *= 4


def cyclic_code_is_verified(workers: int, stragglers: int) -> bool:
    return math.comb(workers + 1, stragglers + 1) <= MAX_MINORS_VERIFIED


def cyclic_mds_code(
    workers: int,
    stragglers: int,
    *,
    real: bool = False,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> GradientCode:
    """The circulant of the coefficients of ∏(x − ω^j), over s consecutive powers of ω = ζ_n.

    From Raviv, Tamo, Tandon and Dimakis, "Gradient Coding from Cyclic MDS Codes and Expander
    Graphs".

    Args:
        workers: The number of workers, n.
        stragglers: The number of stragglers to tolerate, s.
        real: Whether to take the powers centred on n/2 in place of 1..s, which makes the entries
            real. Then n + s must be odd.
        time_limit: Seconds after which to raise `Undecided`. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The code, with s as its claim.

    >>> [str(entry) for entry in cyclic_mds_code(3, 1).rows[0]]
    ['-w3', '1', '0']
    """
    n, s, _ = valid_sizes(workers, stragglers, None)
    if real and s and (n + s) % 2 == 0:
        raise InputError(f"a real cyclic MDS code needs n + s to be odd, but it is {n + s}")
    field = cyclotomic_field(n)
    _require_digits(n * (s + 1) * field.degree)
    budget = Budget(time_limit, progress)
    budget.stage = "multiplying out the generator polynomial"
    first = (n - s + 1) // 2 if real else 1
    coefficients = [ONE]
    for done in range(s):
        budget.poll((done / s) ** 2)
        root = field.root(first + done)
        pairs = zip([ZERO, *coefficients], [*coefficients, ZERO], strict=True)
        coefficients = [lower - field.multiply(root, own) for lower, own in pairs]
    row: list[Entry] = [*(wrap(value, n) for value in coefficients), *[0] * (n - s - 1)]
    return GradientCode([_rotated(row, worker) for worker in range(n)], stragglers=s)


def reed_solomon_code(
    workers: int,
    stragglers: int | None = None,
    *,
    parts: int | None = None,
    load: int | None = None,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> GradientCode:
    """Reed-Solomon codewords as columns, each on the run of workers after the previous one's.

    From Halbawi, Azizan-Ruhi, Salehi and Hassibi, "Improving Distributed Gradient Descent Using
    Reed-Solomon Codes". Give either `stragglers` or `load`.

    Args:
        workers: The number of workers, n.
        stragglers: The number of stragglers to tolerate, s. Every part goes to s + 1 workers.
        parts: The number of parts, k. The default is n.
        load: The number of parts that every worker gets. Then s = ⌊load·n/k⌋ − 1.
        time_limit: Seconds after which to raise `Undecided`. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The code, with s as its claim.

    >>> reed_solomon_code(8, parts=4, load=3).stragglers
    5
    """
    if (stragglers is None) == (load is None):
        raise InputError("a Reed-Solomon code needs either the stragglers or the load")
    n, s, k = valid_sizes(workers, stragglers or 0, parts)
    longer = 0
    if load is not None:
        holders, longer = divmod(n * require_integer("the load", load, 1, k), k)
        if not holders:
            raise InputError(f"{n} workers of load {load} cannot hold {k} parts")
        s = holders - 1
    lengths = [s + 2] * longer + [s + 1] * (k - longer)
    budget = Budget(time_limit, progress)
    columns = {length: _reed_solomon_column(n, length, k, budget) for length in set(lengths)}
    placed, start = [], 0
    for length in lengths:
        placed.append(_rotated(columns[length], start))
        start = (start + length) % n
    return GradientCode(zip(*placed, strict=True), stragglers=s)


def circulant_code(
    workers: int,
    stragglers: int,
    *,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> GradientCode:
    """The Reed-Solomon code with part j on workers j..j+s. It always needs n − s replies.

    Args:
        workers: The number of workers, n.
        stragglers: The number of stragglers to tolerate, s.
        time_limit: Seconds after which to raise `Undecided`. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The code, with s as its claim.

    >>> check(circulant_code(5, 2)).profile
    (0, 0, 0, 10, 5, 1)
    """
    n, s, _ = valid_sizes(workers, stragglers, None)
    column = _reed_solomon_column(n, s + 1, n, Budget(time_limit, progress))
    return GradientCode(zip(*(_rotated(column, j) for j in range(n)), strict=True), stragglers=s)


def odd_cycle_code(workers: int) -> GradientCode:
    """The seed of load 2 that has only three minimal decodable sets.

    Theorem 3 of Lee, Tjuawinata and Kiah, "Reducing the Average Delay in Gradient Coding".

    Args:
        workers: The number of workers, which must be odd and at least 3.

    Returns:
        The code, with one straggler as its claim.

    >>> check(odd_cycle_code(5)).minimal_sets
    ((0, 2, 4), (1, 3, 4), (0, 1, 2, 3))
    """
    n, _, _ = valid_sizes(workers, 0, None)
    if n < 3 or n % 2 == 0:
        raise InputError(f"an odd-cycle code needs an odd number of workers, 3 or more, not {n}")
    rows = [[0] * n for _ in range(n)]
    for part in range(n - 1):
        rows[2 * part % n][part] = rows[(2 * part + 1) % n][part] = 1
    rows[0][0] = rows[-1][-1] = 2
    rows[-2][-1] = -1
    return GradientCode(rows, stragglers=1)


def rank_two_code(workers: int, load: int) -> GradientCode:
    """A seed that any two different rows decode. `workers − load` must divide `workers`."""
    zeros = workers - load
    rows = [
        [part // zeros - worker // zeros for part in range(workers)] for worker in range(workers)
    ]
    return GradientCode(rows, stragglers=load - 1)


def staircase_code(workers: int) -> GradientCode:
    """The best seed of an odd number of workers in which each lacks two parts.

    The workers are two families of parallel lines and one more line, and the parts are points.
    """
    h = workers // 2
    points = [*((step - step // 2, step // 2) for step in range(2 * h)), (0, 2 * h - 1)]
    columns = [
        [*(x - i for i in range(h)), *(y - i for i in range(h)), x + y - (2 * h - 1)]
        for x, y in points
    ]
    return GradientCode(list(zip(*columns, strict=True)), stragglers=workers - 3)


def comb_code(workers: int, load: int) -> GradientCode | None:
    """A seed of rank 3 that is often the best for a load near `workers`. None if there is none.

    Most workers share a few vertical lines. The others are horizontal, or pass through the origin.
    """
    zeros = workers - load
    teeth, at_the_origin = divmod(workers, zeros) if zeros else (0, 0)
    if not at_the_origin or teeth < 2 or teeth + at_the_origin < zeros:
        return None
    lines = [(slope, 0) for slope in range(zeros)]
    lines += [(0, -depth) for depth in range(1, teeth + at_the_origin - zeros + 1)]
    crossings = [line for line in lines for _ in range(zeros - at_the_origin * (line[1] == 0))]
    points = [(0, 0)] * at_the_origin
    for place, (slope, height) in enumerate(crossings):
        x = 1 + place // zeros
        points.append((x, slope * x + height))
    rows = [[x - 1 - tooth for x, _ in points] for tooth in range(teeth) for _ in range(zeros - 1)]
    rows += [[y - slope * x - height for x, y in points] for slope, height in lines]
    return GradientCode(rows, stragglers=load - 1)


def valid_sizes(workers: int, stragglers: int, parts: int | None) -> tuple[int, int, int]:
    n = require_integer("the number of workers", workers, 1, MAX_SIDE)
    s = require_integer(f"the number of stragglers among {n} workers", stragglers, 0, n - 1)
    k = n if parts is None else require_integer("the number of parts", parts, 1, MAX_SIDE)
    require_shape(n, k)
    return n, s, k


def _require_digits(estimate: int) -> None:
    if estimate > _MAX_DIGITS:
        raise InputError(
            f"this code's exact entries would take about {estimate:,} digits, past the limit of "
            f"{_MAX_DIGITS:,}; repeat a smaller code instead"
        )


def _rotated(entries: list[Entry], shift: int) -> list[Entry]:
    return entries[-shift:] + entries[:-shift]


def _cyclic_kernel_rows(parity: list[list[int]], n: int, budget: Budget) -> list[list[int]] | None:
    """None if some window of `parity` does not have one kernel vector of full support."""
    s = len(parity)
    rows = []
    for worker in range(n):
        budget.poll(worker / n)
        window = [(worker + offset) % n for offset in range(s + 1)]
        kernel, nullity = fmpz_mat(s, s + 1, [row[j] for row in parity for j in window]).nullspace()
        entries = [int(kernel[offset, 0]) for offset in range(s + 1)]
        if nullity != 1 or not all(entries):
            return None
        divisor = math.gcd(*entries) * (1 if entries[0] > 0 else -1)
        rows.append([0] * n)
        for part, entry in zip(window, entries, strict=True):
            rows[-1][part] = entry // divisor
    return rows


def _reed_solomon_column(n: int, length: int, parts: int, budget: Budget) -> list[Entry]:
    """Entry i is ∏(1 − ω^(i−r)) over r from `length` to n − 1, which is zero from `length` on."""
    field = cyclotomic_field(n)
    _require_digits(parts * length * field.degree * (1 + min(length, n - length) // 8))
    budget.stage = "multiplying out the codewords"
    cycle = ONE.left_shift(n) - 1
    entries: list[Cyclotomic] = []
    product: fmpq_poly = ONE
    for exponent in range(1, n - length + 1):
        budget.poll()
        product = (product - product.left_shift(exponent)) % cycle
    product %= field.modulus
    for worker in range(length):
        budget.poll(worker / length)
        if worker:
            gained, lost = ONE - field.root(worker - length), ONE - field.root(worker)
            product = field.multiply(field.multiply(product, gained), field.inverse(lost, budget))
        entries.append(wrap(product, n))
    return [*entries, *[0] * (n - length)]
