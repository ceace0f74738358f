"""`check`: what a gradient code does, known exactly or, if its entries are rounded, numerically."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from gcverify.codes.analysis.analysis import Analysis, Engine
from gcverify.codes.code import (
    GradientCode,
    noise_of,
    precision_of,
    table_of,
    transposed_code,
    valid_claim,
    with_reading,
)
from gcverify.codes.decoding import (
    SECONDS_TO_COMPARE,
    Numbers,
    Verdict,
    find_witness,
    rounding_shows,
)
from gcverify.codes.evidence import Margin, Sample
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Interrupted, Undecided, quoted, require_integer

DEFAULT_MAX_SETS = 1_000
MAX_LISTED_SETS = 10_000_000
NOT_CERTIFIABLE = (
    "the matrix is rounded, and a certificate is about an exact one; use `repair` to get one, "
    "or --exact to take the decimals as they stand"
)
_SECONDS_AFTER_A_VERDICT = 30.0
_SECONDS_FOR_A_LATE_WITNESS = 1.0
_SECONDS_FOR_A_HINT = 1.0
_MAX_ENTRIES_FOR_A_HINT = 10_000
_ENTRIES_ALWAYS_COMPARED = 150


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """Stragglers that stop decoding, with the proof.

    `witness` has one number per part. Taken as the gradient, it sums to 1 while every other
    worker replies 0, so no combination of those replies is the sum.
    """

    stragglers: tuple[int, ...]
    witness: Numbers


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """What `check` proved. Workers count from 0, and what it did not reach is None."""

    code: GradientCode
    verdict: Verdict
    arithmetic: Literal["exact", "numerical"]
    workers: int
    parts: int
    load: int
    claimed_stragglers: int | None
    stragglers: int | None
    """The most stragglers that are always tolerated. None too if nothing decodes."""
    stragglers_at_least: int | None
    stragglers_at_most: int | None
    """None if nothing decodes."""
    optimal: bool | None
    """Whether workers · load = parts · (stragglers + 1): no code of this load tolerates more."""
    profile: tuple[int, ...] | None
    """The number of decodable sets of each size, from 0 to `workers`."""
    expected_replies: Fraction | None
    """The mean number of replies until decoding, in a uniformly random order of arrival."""
    minimal_set_count: int | None
    minimal_set_sizes: tuple[int, ...] | None
    """The number of minimal decodable sets of each size, from 0 to `workers`."""
    minimal_sets: tuple[tuple[int, ...], ...] | None
    """The first `max_sets` of them, by size and then lexicographically."""
    counterexample: Counterexample | None
    engine: Engine | None
    """Which one walked. None if no walk was needed, or time ran out before one."""
    reason: str | None
    """Why the analysis is incomplete. None if it is complete."""
    margin: Margin | None = None
    """For a numerical verdict: its tolerance, and how clear it was."""
    sample: Sample | None = None
    """For a numerical analysis that was too large to finish."""


def check(
    code: GradientCode,
    stragglers: int | None = None,
    *,
    max_sets: int = DEFAULT_MAX_SETS,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
    engine: Engine | None = None,
    exact: bool = False,
    tolerance: float | None = None,
    seed: int = 0,
) -> CheckResult:
    """Analyse `code`, and test the claim that it tolerates `stragglers` stragglers.

    The claim defaults to the code's own. It holds or is refuted as soon as that is proved, even
    if time runs out before the counts. With no claim the verdict is "holds" once the analysis is
    complete. A code that never decodes is always refuted.

    Without a `time_limit` the analysis stops after 600 s, or 30 s after the claim is settled;
    `math.inf` lifts both. On Ctrl-C it raises `Interrupted`, which carries what is known.
    `engine` forces the "plain" or the "compiled" walk, even where a theorem could spare it.

    Rounded entries are judged numerically, unless reading them exactly gives the same structure.
    `exact` and `tolerance` override that. `seed` fixes the sample of a code too large to judge.

    >>> code = GradientCode([["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]])
    >>> result = check(code)
    >>> result.verdict, result.stragglers, result.optimal, result.minimal_sets
    ('holds', 1, True, ((0, 1), (0, 2), (1, 2)))
    >>> check(code, 2).counterexample.stragglers
    (0, 2)
    """
    code = with_reading(code, exact, tolerance)
    seed = require_integer("the seed", seed, 0, 2**64 - 1)
    claim = code.stragglers if stragglers is None else valid_claim(stragglers, code.workers)
    max_sets = require_integer("the number of sets to list", max_sets, 0, MAX_LISTED_SETS)
    if engine not in (None, "plain", "compiled"):
        raise InputError(f"the engine must be 'plain' or 'compiled', not {quoted(engine)}")
    budget = Budget(time_limit, progress)
    hurry, allowed = time_limit is None, budget.remaining

    def exactly(seconds: float = math.inf) -> CheckResult:
        # A budget of its own, since a numerical analysis that stops early shortens its deadline.
        own = Budget(max(0.0, min(allowed - budget.elapsed, seconds)), progress)
        analysis = Analysis(table_of(code), max_sets, own, engine)
        return run_analysis(code, claim, analysis, own, hurry_when_settled=hurry)

    if (precision := precision_of(code)) is None:
        return exactly()
    from gcverify.codes.numerical.analysis import USUAL_SECONDS, NumericalAnalysis
    from gcverify.codes.numerical.decoding import numerical_witness

    seconds = USUAL_SECONDS if time_limit is None else max(time_limit, USUAL_SECONDS)
    analysis = NumericalAnalysis(
        code, max_sets, budget, engine, claim=claim, seconds=seconds, seed=seed
    )
    result, interrupted = _run(
        code,
        claim,
        analysis,
        budget,
        lambda replied: numerical_witness(analysis.image, replied),
        hurry,
    )
    result = replace(result, arithmetic="numerical", margin=analysis.margin, sample=analysis.sample)
    if interrupted:
        raise Interrupted(result)
    if precision.tolerance is not None or noise_of(code):
        return result
    if code.workers * code.parts > _ENTRIES_ALWAYS_COMPARED and rounding_shows(code):
        return result
    try:
        as_written = exactly(math.inf if result.profile is None else SECONDS_TO_COMPARE)
    except KeyboardInterrupt:
        raise Interrupted(result) from None
    return as_written if _agrees(as_written, result) else result


def _agrees(exact: CheckResult, numerical: CheckResult) -> bool:
    if numerical.profile is not None:
        return exact.profile == numerical.profile
    # Rounding destroys coincidences, so decimals that reach the bound as written were meant so.
    most = numerical.stragglers_at_most
    return exact.stragglers_at_least == most and (bool(most) or numerical.stragglers == 0)


def needs_numerics(code: GradientCode, budget: Budget) -> bool:
    """Whether the exact reading of `code` would answer differently from the numerical one."""
    if precision_of(code) is None:
        return False
    if code.workers * code.parts > _ENTRIES_ALWAYS_COMPARED and rounding_shows(code):
        return True
    try:
        result = check(code, 0, max_sets=0, time_limit=min(budget.remaining / 2, 60.0))
    except Interrupted:
        raise KeyboardInterrupt from None
    return result.arithmetic == "numerical"


def require_exact(code: GradientCode, budget: Budget) -> None:
    if needs_numerics(code, budget):
        raise InputError(NOT_CERTIFIABLE)


def transpose_would_pass(result: CheckResult) -> bool:
    """Whether a refuted matrix is quickly seen to pass with its columns as the workers."""
    code, claim = result.code, result.claimed_stragglers or 0
    if result.verdict != "refuted" or code.workers * code.parts > _MAX_ENTRIES_FOR_A_HINT:
        return False
    if claim >= min(len(parts) for parts in code.assignment):
        return False
    other = transposed_code(code)
    return check(other, claim, max_sets=0, time_limit=_SECONDS_FOR_A_HINT).verdict == "holds"


def run_analysis(
    code: GradientCode,
    claim: int | None,
    analysis: Analysis,
    budget: Budget,
    *,
    hurry_when_settled: bool = False,
) -> CheckResult:
    """`check` for callers that go on to use the analysis."""
    result, interrupted = _run(
        code,
        claim,
        analysis,
        budget,
        lambda replied: find_witness(table_of(code), replied, budget),
        hurry_when_settled,
    )
    if interrupted:
        raise Interrupted(result)
    return result


def _run(
    code: GradientCode,
    claim: int | None,
    analysis: Analysis,
    budget: Budget,
    witness: Callable[[list[int]], Numbers],
    hurry_when_settled: bool = False,
) -> tuple[CheckResult, bool]:
    """The result, and whether Ctrl-C cut it short."""

    def refutation() -> Counterexample | None:
        fatal, known = analysis.fatal_workers, counterexample
        if _verdict(analysis, claim) != "refuted" or (known and known.stragglers == fatal):
            return known
        budget.stage = "solving for a witness"
        replied = sorted({*range(code.workers)} - {*fatal})
        return Counterexample(stragglers=fatal, witness=witness(replied))

    counterexample: Counterexample | None = None
    reason, interrupted = None, False
    try:
        for _ in analysis.milestones():
            # At once, so that the counting cannot use up the time for it.
            counterexample = refutation()
            if hurry_when_settled and _verdict(analysis, claim) != "undecided":
                budget.end_in(min(budget.remaining, _SECONDS_AFTER_A_VERDICT))
    except Undecided as stop:
        reason = str(stop)
    except KeyboardInterrupt:
        reason, interrupted = f"interrupted while {budget.stage}", True
    if reason is not None:
        budget.end_in(_SECONDS_FOR_A_LATE_WITNESS)
        with suppress(Undecided):
            counterexample = refutation()
    return _result(code, claim, analysis, counterexample, reason), interrupted


def _verdict(analysis: Analysis, claim: int | None) -> Verdict:
    if len(analysis.fatal_workers) <= (claim or 0):
        return "refuted"
    is_proved = analysis.minimal_sets is not None if claim is None else analysis.tolerated >= claim
    return "holds" if is_proved else "undecided"


def _result(
    code: GradientCode,
    claim: int | None,
    analysis: Analysis,
    counterexample: Counterexample | None,
    reason: str | None,
) -> CheckResult:
    verdict, fatal = _verdict(analysis, claim), analysis.fatal_workers
    if verdict == "refuted" and counterexample is None:
        verdict, reason = "undecided", "the claim is false, but time ran out before its witness"
    at_most = len(fatal) - 1
    at_least = min(analysis.tolerated, at_most)
    # The load allows no more stragglers than this, so optimal codes are those that reach it.
    is_optimal = code.workers * code.load == code.parts * (at_most + 1) and at_most >= 0
    counts, sets = analysis.counts, analysis.minimal_sets
    return CheckResult(
        code=code,
        verdict=verdict,
        arithmetic="exact",
        workers=code.workers,
        parts=code.parts,
        load=code.load,
        claimed_stragglers=claim,
        stragglers=at_most if at_least == at_most >= 0 else None,
        stragglers_at_least=at_least if at_least >= 0 else None,
        stragglers_at_most=at_most if at_most >= 0 else None,
        optimal=None if is_optimal and at_least < at_most else is_optimal,
        profile=counts.profile if counts else None,
        expected_replies=counts.expected_replies if counts else None,
        minimal_set_count=sum(counts.minimal_set_sizes) if counts else None,
        minimal_set_sizes=counts.minimal_set_sizes if counts else None,
        minimal_sets=None if sets is None else tuple(sets),
        counterexample=counterexample,
        engine=analysis.engine,
        reason=reason,
    )
