"""`repair`: a nearby exact code with the support and the tolerance of a rounded one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np
from flint import fmpq, fmpq_poly
from scipy import linalg

from gcverify.algebra.elimination import solve
from gcverify.algebra.field import ONE, ZERO, Element, SparseRow, cyclotomic_field
from gcverify.algebra.number import Cyclotomic, wrap
from gcverify.codes.analysis.blocks import Block, split_into_blocks
from gcverify.codes.checking import CheckResult, check
from gcverify.codes.code import (
    GradientCode,
    matrix_of,
    noise_of,
    precision_of,
    table_of,
    with_precision,
)
from gcverify.codes.evidence import Verdict
from gcverify.codes.numerical.analysis import block_in_floats
from gcverify.codes.numerical.float_code import Array, FloatCode, in_floats
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import Undecided
from gcverify.core.notebook import Displayed

Method = Literal["unchanged", "recognised", "solved"]
_Rows = list[list[Cyclotomic]]

_FARTHEST_MOVE = 0.01
"""As a share of the row's largest entry, unless the entries are rougher than that."""
_TYPED_BY_HAND = 1e-3
_ROUNDINGS_IN_A_COMPUTATION = 1e-13


@dataclass(frozen=True, kw_only=True)
class Repair(Displayed):
    """An exact code near a rounded one, or the reason that there is none.

    Attributes:
        verdict: "holds" if an exact code was found and proved, "refuted" if the rounded matrix
            itself fails, and otherwise "undecided".
        code: The exact code.
        stragglers: The number of stragglers that it is proved to tolerate.
        method: "unchanged", "recognised" as small fractions, or "solved" from the null space.
        moved: The largest change of an entry.
        moved_relative: The largest change as a share of its row's largest entry.
        same_profile: Whether as many sets of each size decode as before. None if that is unknown.
        reason: Why there is no code.

    >>> rounded = GradientCode([[0.3333, 0.6667, 0], [0, 0.3333, -0.3333], [0.5, 0, 1]])
    >>> result = repair(rounded)
    >>> result.method, result.moved < 1e-4
    ('recognised', True)
    """

    verdict: Verdict
    code: GradientCode | None = None
    stragglers: int | None = None
    method: Method | None = None
    moved: float | None = None
    moved_relative: float | None = None
    same_profile: bool | None = None
    reason: str | None = None


def repair(
    code: GradientCode,
    stragglers: int | None = None,
    *,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> Repair:
    """Find an exact code near a rounded one, with the same support, and prove what it tolerates.

    Args:
        code: The rounded code.
        stragglers: The number of stragglers to tolerate. The default is what `code` tolerates.
        time_limit: Seconds after which the verdict is "undecided". The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The exact code and how far it is from `code`, or why none was found.

    >>> rounded = GradientCode([[0.3333, 0.6667, 0], [0, 0.3333, -0.3333], [0.5, 0, 1]])
    >>> [str(entry) for entry in repair(rounded).code.rows[0]]
    ['1/3', '2/3', '0']
    """
    matrix_of(code, "a repair of rounding")
    budget = Budget(time_limit, progress)
    result = None
    with budget.until_stopped(), budget.shared():
        before = check(code, stragglers, max_sets=0)
        if before.verdict == "refuted" or before.stragglers_at_most is None:
            claim = before.claimed_stragglers
            fault = f"does not tolerate {claim} stragglers" if claim else "cannot decode at all"
            reason = f"even as it stands, the matrix {fault}; `check` shows why"
            return Repair(verdict="refuted", reason=reason)
        result = _search(code, before, budget)
    return budget.finish(result or Repair(verdict="undecided", reason=budget.reason))


def _search(code: GradientCode, before: CheckResult, budget: Budget) -> Repair:
    wanted = before.stragglers_at_most or 0
    if before.stragglers is None and before.claimed_stragglers is not None:
        wanted = max(before.claimed_stragglers, before.stragglers_at_least or 0)
    fallback, is_exact = None, before.arithmetic == "exact"
    if is_exact:
        if (before.stragglers_at_least or 0) < wanted:
            raise Undecided(before.reason)
        unmoved = Repair(verdict="holds", moved=0.0, moved_relative=0.0, same_profile=True)
        exact = with_precision(code, None, wanted)
        fallback = replace(unmoved, code=exact, stragglers=wanted, method="unchanged")
        # 0.333333 may work as it stands, but is still better written as a third.
        if (
            not wanted
            or precision_of(code) is None
            or in_floats(matrix_of(code)).tolerance > _TYPED_BY_HAND
        ):
            return fallback
    floats, faults = in_floats(matrix_of(code)), ["its entries are not recognisable fractions"]
    for method, rows in _candidates(code, floats, faults, budget, solving=not is_exact):
        candidate = GradientCode(rows, stragglers=wanted)
        moves = np.abs(candidate.to_numpy() - code.exactly().to_numpy())
        share = float((moves.max(axis=1) / _largest_entries(floats)).max())
        fault = None
        if candidate.assignment != code.assignment:
            fault = "has another support"
        elif share > max(_FARTHEST_MOVE, floats.clear):
            fault = f"is too far away, by {share:.2g} of a row"
        else:
            with budget.portion().shared():
                proof = check(candidate, max_sets=0)
            if proof.verdict == "undecided":
                raise Undecided(f"an exact code was found but not proved: {proof.reason}")
            if proof.verdict == "refuted":
                fault = f"does not tolerate {wanted} stragglers"
        if fault is not None:
            if method == "solved":
                faults.append(f"the exact code solved from its null space {fault}")
            continue
        is_known = before.profile is not None and proof.profile is not None
        found = Repair(
            verdict="holds",
            code=candidate,
            stragglers=wanted,
            method=method,
            moved=float(moves.max()),
            moved_relative=share,
            same_profile=before.profile == proof.profile if is_known else None,
        )
        if found.same_profile is not False:
            return found
        fallback = fallback or found
    return fallback or Repair(verdict="undecided", reason=", and ".join(faults))


def _largest_entries(floats: FloatCode) -> Array:
    largest = np.abs(floats.matrix).max(axis=1)
    return np.asarray(np.where(largest > 0, largest, largest.max()))


def _candidates(
    code: GradientCode, floats: FloatCode, faults: list[str], budget: Budget, *, solving: bool
) -> Iterator[tuple[Method, _Rows]]:
    budget.stage = "recognising the entries"
    for order in (4, 3) if np.iscomplexobj(floats.matrix) else (1,):
        if (rows := _recognised(code, floats, order, budget)) is not None:
            yield "recognised", rows
    if not solving:
        return
    budget.stage = "solving for exact entries"
    rows = [[Cyclotomic(0)] * code.parts for _ in range(code.workers)]
    for block in split_into_blocks(table_of(code), budget):
        columns = _solved_columns(block_in_floats(floats, block), budget)
        if columns is None:
            faults.append("its rank is too low for its columns to be solved from its null space")
            return
        _spread(code, block, columns, rows)
    yield "solved", rows


def _recognised(code: GradientCode, floats: FloatCode, order: int, budget: Budget) -> _Rows | None:
    """Each entry as a + b·w with small fractions a and b, for the root w of this order."""
    precision, root = precision_of(code), Cyclotomic.root_of_unity(order)
    if precision is None:
        return None
    relative = max(precision.tolerance or 0, noise_of(code), _ROUNDINGS_IN_A_COMPUTATION)
    w, rows = complex(root), []
    for entries, largest in zip(floats.matrix.tolist(), _largest_entries(floats), strict=True):
        budget.poll()
        known: dict[complex, Cyclotomic] = {0: Cyclotomic(0)}
        for entry in set(entries) - {0}:
            error = precision.absolute + precision.relative * abs(entry) + relative * largest
            error *= 1.6 if order == 3 else 1  # In that basis both parts' errors reach a.
            along = entry.imag / w.imag if order > 1 else 0.0
            a, b = (_small_fraction(x, error) for x in (entry.real - along * w.real, along))
            if a is None or b is None:
                return None
            known[entry] = root * b + a
        rows.append([known[entry] for entry in entries])
    return rows


def _small_fraction(value: float, error: float) -> Fraction | None:
    """Denominators past error^(−1/2) would fit any number, so they show nothing."""
    limit = 1
    while limit == 1 or limit * limit * error <= 1:
        fraction = Fraction(value).limit_denominator(limit)
        if abs(fraction - value) <= error:
            return fraction
        limit += 1 + limit // 8
    return Fraction(f"{value:.3g}") if float(f"{value:.3g}") == value else None


def _solved_columns(floats: FloatCode, budget: Budget) -> list[SparseRow] | None:
    """Round a decoding vector and the left null space into Λ; solve Λe = (1, 0, …) by column."""
    scales = 2.0 ** np.round(np.log2(floats.scales))  # Powers of two add no digits.
    rows, rank = floats.matrix * scales[:, None], floats.rank()
    left, values, right = np.linalg.svd(rows)
    decoding = (right[:rank].conj().sum(axis=1) / values[:rank]) @ left[:, :rank].conj().T
    conditions = np.vstack([decoding, left[:, rank:].conj().T])
    bits = min(56, math.ceil(-math.log2(floats.tolerance)) + 16)
    exact = [[_rounded(x, bits, np.abs(row).max()) for x in row] for row in conditions]
    field, count = cyclotomic_field(4 if np.iscomplexobj(rows) else 1), len(conditions)
    columns = []
    for column in rows.T:
        support = np.flatnonzero(column)
        if len(support) < count:
            return None
        # Where there is a choice, the best-conditioned entries are solved for and the others kept.
        chosen = support[linalg.qr(conditions[:, support], mode="r", pivoting=True)[1]].tolist()
        entries = {i: _rounded(column[i], bits, abs(column[i])) for i in chosen[count:]}
        equations = []
        for index, row in enumerate(exact):
            kept = sum((field.multiply(row[i], entry) for i, entry in entries.items()), ZERO)
            terms = [*(row[i] for i in chosen[:count]), (ZERO if index else ONE) - kept]
            equations.append({place: term for place, term in enumerate(terms) if term})
        solution = solve(field, equations, count, budget)
        if solution is None:
            return None
        entries |= {chosen[place]: value for place, value in solution.items()}
        columns.append(
            {i: e * fmpq(*(1 / scales[i]).as_integer_ratio()) for i, e in entries.items()}
        )
    return columns


def _rounded(value: complex, bits: int, size: float) -> Element:
    shift = bits - math.frexp(size)[1]
    parts = [round(math.ldexp(part, shift)) for part in (value.real, value.imag)]
    return fmpq_poly(parts) * fmpq(2) ** -shift


def _spread(code: GradientCode, block: Block, columns: list[SparseRow], rows: _Rows) -> None:
    """Write a block's solved entries into `rows`, for its equal parts and proportional workers."""
    for parts, column in zip(block.columns, columns, strict=True):
        for group, value in column.items():
            first, *others = block.groups[group]
            entries = {first: wrap(value, 4)}
            for worker in others:
                ratio = code.rows[worker][parts[0]] / code.rows[first][parts[0]]
                entries[worker] = entries[first] * ratio
            for worker, entry in entries.items():
                for part in parts:
                    rows[worker][part] = entry
