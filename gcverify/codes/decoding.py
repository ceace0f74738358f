"""Decoding one set of replies, with a witness for either answer."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from gcverify.algebra.elimination import all_ones, solve, transposed
from gcverify.algebra.field import ONE, SparseRow
from gcverify.algebra.number import Cyclotomic
from gcverify.codes.code import GradientCode, Table, noise_of, precision_of, table_of, with_reading
from gcverify.codes.evidence import Approximation, Margin
from gcverify.codes.residues import Residues
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Undecided, require_integer

Verdict = Literal["holds", "refuted", "undecided"]
Numbers = tuple[Cyclotomic, ...] | tuple[complex, ...]
"""Exact numbers, or floats where the arithmetic is numerical."""

SECONDS_TO_COMPARE = 5.0
"""How long the exact reading may take, once a numerical answer is in hand."""
_COARSE_TOLERANCE = 1e-3
_MAX_WORK_TO_APPROXIMATE = 2_000_000_000


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """The answer for one set of replies.

    If they decode, `coefficients` has one number per worker, zero for those that did not reply,
    and the rows weighted by them add up to all ones. If not, `witness` has one number per part:
    a gradient that sums to 1 although every reply to it is 0. `reason` says why neither was found.
    """

    verdict: Verdict
    replied: tuple[int, ...]
    coefficients: Numbers | None = None
    witness: Numbers | None = None
    reason: str | None = None
    arithmetic: Literal["exact", "numerical"] = "exact"
    margin: Margin | None = None
    residual: float | None = None
    """For numerical coefficients: ‖λE − 1‖₂."""
    approximation: Approximation | None = None
    """The best that the replies can do, if they do not decode."""


def decode(
    code: GradientCode,
    replied: Iterable[int],
    *,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
    exact: bool = False,
    tolerance: float | None = None,
) -> Decoding:
    """Find how the replies of the workers in `replied`, counted from 0, give the full gradient.

    Where they suffice in several ways, the answer uses a minimal decodable set among them.
    Rounded entries, `exact` and `tolerance` are treated as by `check`.

    >>> code = GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]])
    >>> [str(number) for number in decode(code, [0, 1]).coefficients]
    ['2', '-1', '0']
    """
    code = with_reading(code, exact, tolerance)
    workers = tuple(sorted(require_integer("a worker", w, 0, code.workers - 1) for w in replied))
    if len(set(workers)) < len(workers):
        raise InputError("a worker is named twice among the replies")
    budget = Budget(time_limit, progress)
    try:
        if precision_of(code) is None:
            result = _decode_exactly(table_of(code), workers, budget)
        else:
            result = _decode_rounded(code, workers, budget)
    except Undecided as stop:
        arithmetic: Literal["exact", "numerical"] = "numerical" if precision_of(code) else "exact"
        return Decoding(
            verdict="undecided", replied=workers, reason=str(stop), arithmetic=arithmetic
        )
    work = len(workers) * code.parts * min(len(workers), code.parts)
    if result.verdict != "holds" and work <= _MAX_WORK_TO_APPROXIMATE:
        from gcverify.codes.numerical.decoding import approximate
        from gcverify.codes.numerical.image import image_of

        with suppress(InputError):  # Exact entries may be beyond floating point.
            result = replace(result, approximation=approximate(image_of(code), workers))
    return result


def rounding_shows(code: GradientCode) -> bool:
    """A quick, sufficient sign that the exact reading of rounded entries is another code."""
    from gcverify.codes.numerical.image import image_of

    precision = precision_of(code)
    if precision is not None and (noise_of(code) or precision.tolerance is not None):
        return True
    return Residues(table_of(code)).rank_with_target() > image_of(code).rank(with_target=True)


def _decode_exactly(table: Table, workers: tuple[int, ...], budget: Budget) -> Decoding:
    budget.stage = "solving exactly"
    coefficients = find_coefficients(table, workers, budget)
    if coefficients is None:
        witness = find_witness(table, workers, budget)
        return Decoding(verdict="refuted", replied=workers, witness=witness)
    return Decoding(verdict="holds", replied=workers, coefficients=coefficients)


def _decode_rounded(code: GradientCode, workers: tuple[int, ...], budget: Budget) -> Decoding:
    from gcverify.codes.numerical.analysis import TOO_CLOSE
    from gcverify.codes.numerical.decoding import as_numbers, judge_replies, numerical_witness
    from gcverify.codes.numerical.image import image_of

    budget.stage = "solving numerically"
    image = image_of(code)
    # Only decimals short enough to have been typed may settle a close call as they stand.
    image_is_coarse = image.tolerance > _COARSE_TOLERANCE
    support, is_clear, margin = judge_replies(image, workers, budget)
    if not rounding_shows(code) and (is_clear or image_is_coarse):
        with suppress(Undecided):
            brief = Budget(min(budget.remaining, SECONDS_TO_COMPARE))
            exact = _decode_exactly(table_of(code), tuple(support or workers), brief)
            if exact.verdict == ("refuted" if is_clear and support is None else "holds"):
                return replace(exact, replied=workers)
    result = Decoding(verdict="undecided", replied=workers, arithmetic="numerical", margin=margin)
    if not is_clear:
        return replace(result, reason=TOO_CLOSE)
    if support is None:
        return replace(result, verdict="refuted", witness=numerical_witness(image, workers))
    coefficients, _ = image.least_squares(support)
    residual = float((abs(coefficients @ image.matrix - 1) ** 2).sum() ** 0.5)
    return replace(
        result, verdict="holds", coefficients=as_numbers(coefficients), residual=residual
    )


def find_coefficients(
    table: Table, replied: Sequence[int], budget: Budget
) -> tuple[Cyclotomic, ...] | None:
    """λ, supported on `replied`, with λE = 1."""
    parts = len(table.grid[0])
    workers = _distinct(table, replied)
    equations = transposed([*map(table.sparse_row, workers), all_ones(parts)], parts)
    solution = solve(table.field, equations, len(workers), budget)
    if solution is None:
        return None
    return table.numbers({workers[i]: value for i, value in solution.items()}, len(table.grid))


def find_witness(table: Table, replied: Sequence[int], budget: Budget) -> tuple[Cyclotomic, ...]:
    """x with sum(x) = 1 that every row in `replied` sends to 0. Those rows must not decode."""
    parts = len(table.grid[0])
    rows = [table.sparse_row(worker) for worker in _distinct(table, replied)]
    unheld = set(range(parts)).difference(*rows)
    solution: SparseRow | None = (
        {min(unheld): ONE}
        if unheld
        else solve(table.field, [*rows, all_ones(parts + 1)], parts, budget)
    )
    if solution is None:
        raise AssertionError("a set that was found not to decode has no witness")
    return table.numbers(solution, parts)


def _distinct(table: Table, workers: Sequence[int]) -> list[int]:
    """The first of `workers` to hold each row."""
    first: dict[tuple[int, ...], int] = {}
    for worker in workers:
        first.setdefault(table.grid[worker], worker)
    return list(first.values())
