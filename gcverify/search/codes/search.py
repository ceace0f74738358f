"""A code search: constructions to start from, engines in turn, and a final check and score."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from gcverify.codes.checking import check
from gcverify.codes.code import GradientCode, with_precision
from gcverify.codes.numerical.stability import worst_amplification
from gcverify.core.bitsets import mask_of
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, Undecided
from gcverify.delay.timing import Timing
from gcverify.search.codes import supports
from gcverify.search.codes.bounds import delay_bound, replies_bound
from gcverify.search.codes.cover_engines import AnnealingCovers, CoveredCode, OrToolsCovers
from gcverify.search.codes.moves import Moves
from gcverify.search.codes.partition_engines import AnnealingPartitions, OrToolsPartitions
from gcverify.search.codes.partitions import Partition, Partitions
from gcverify.search.codes.problem import CodeProblem
from gcverify.search.codes.result import CodeBaseline, CodeSearchResult
from gcverify.search.codes.scoring import Score, estimate, score
from gcverify.search.codes.templates import Template
from gcverify.search.codes.times import TimeGrid
from gcverify.search.engines import Engine, FoundBy, Portfolio, RandomStreams
from gcverify.search.seeds.arrangements import INTEGERS, irrational_rings, seed_of
from gcverify.search.seeds.objective import Objective
from gcverify.search.seeds.provers import MeanProver
from gcverify.search.seeds.realisation import realise
from gcverify.search.seeds.result import BoundSource

PARTITION_ENGINES = {"or-tools": OrToolsPartitions, "annealing": AnnealingPartitions}
COVER_ENGINES = {"or-tools": OrToolsCovers, "annealing": AnnealingCovers}

_SHARE_FOR_A_BASELINE = 0.05
_SHARE_FOR_ENGINES = 0.85
_SECONDS_TO_FINISH = 2.0
_TURNS_TO_FIND_A_PARTITION = 8
_PATIENCE = 8.0
_FINALISTS = 3


@dataclass(frozen=True)
class KnownCodes:
    """What the search is given from outside it."""

    baselines: Mapping[str, Callable[[Budget], GradientCode]]
    uses_the_atlas: bool
    seeds: Sequence[Template]
    replies_bound: Fraction
    """From an earlier matroid search, or 0."""


class CodeSearch:
    """The first of the `timings` guides it and the second scores it. None counts replies."""

    def __init__(
        self,
        problem: CodeProblem,
        timings: tuple[Timing | None, Timing | None],
        streams: RandomStreams,
        budget: Budget,
    ) -> None:
        guiding, scoring = timings
        self._problem, self._guiding, self._scoring = problem, guiding, scoring
        self._streams, self._budget = streams, budget
        self._seed = streams("scoring").getrandbits(63)
        self._least = supports.least_support(problem)
        self._support = supports.usable_placement(problem, self._least)
        self._partitions = Partitions(
            problem, TimeGrid(problem, guiding.tasks if guiding else None)
        )
        self._bound: Fraction | float = 0.0
        self._bound_source: BoundSource = "formula"
        self._is_stored = False
        self._codes: list[tuple[GradientCode, FoundBy]] = []
        """Candidates that have met the constraints. The engines' own are below."""
        self._found: dict[type, list[tuple[Partition | CoveredCode, FoundBy]]] = {}
        self._fewest_replies: Fraction | None = None
        self._spent_at_last_gain, self._realises = 0.0, False
        self._baselines: list[CodeBaseline] = []
        self._warnings: list[str] = []

    def run(self, engine_names: Sequence[str], known: KnownCodes, is_patient: bool) -> None:
        """Unless it `is_patient`, it stops once it has long found nothing better."""
        problem, budget = self._problem, self._budget
        self._find_bound(known.replies_bound)
        moves = Moves(self._partitions, known.seeds)
        if problem.placement is not None:
            self._construct(budget.overtime(_SECONDS_TO_FINISH))
        else:
            self._form_groups(moves, budget)
        self._score_baselines(known)
        part = budget.portion(_SHARE_FOR_ENGINES) if budget.remaining_work == math.inf else budget
        part.stage = "searching"
        if problem.placement is None:
            kinds = [PARTITION_ENGINES[name] for name in engine_names]
            engines = [kind(self._partitions, moves, self._streams, part) for kind in kinds]
            with suppress(Undecided):
                self._take_turns(engines, self._found[Partition][-1][0], None, is_patient, part)
            if self._has_a_partition:
                return
            self._construct(budget.overtime(_SECONDS_TO_FINISH))
        if problem.entries != "binary":
            self._search_covers(engine_names, is_patient, part)

    def _form_groups(self, moves: Moves, budget: Budget) -> None:
        budget.stage = "forming groups"
        for pieces in moves.starts():
            self._offer(self._partitions.filled(pieces), "construction")
            budget.poll()

    def _find_bound(self, stored: Fraction) -> None:
        budget = self._budget.portion(0.1, seconds=10).overtime(_SECONDS_TO_FINISH / 2)
        with suppress(Undecided):
            if self._scoring is not None:
                self._bound = delay_bound(self._problem, self._scoring, budget)
            else:
                self._raise_bound(replies_bound(self._problem, budget), "formula")
                self._is_stored = stored > self._bound
                self._raise_bound(stored, "matroid-search")

    def _raise_bound(self, bound: Fraction, source: BoundSource) -> None:
        if bound > self._bound:
            self._bound, self._bound_source = bound, source

    def _score_baselines(self, known: KnownCodes) -> None:
        for name, build in known.baselines.items():
            budget = self._budget.portion(_SHARE_FOR_A_BASELINE, seconds=10)
            budget.stage = f"scoring the {name} code"
            try:
                code = build(budget)
                value = score(code, self._scoring, self._seed, budget.portion(0.5))
                unfit = self._problem.broken_constraint(code, budget)
            except Undecided:
                self._warnings.append(f"the {name} code could not be scored in its share of time")
                continue
            except InputError:  # It does not exist at this size.
                continue
            self._baselines.append(
                CodeBaseline(
                    name=name, load=code.load, objective=value.value, error=value.error, unfit=unfit
                )
            )
            if unfit is None and (name != "atlas" or known.uses_the_atlas):
                self._keep(code, "atlas" if name == "atlas" else "construction")

    def _construct(self, budget: Budget) -> None:
        """Codes that need no search, for when the workers cannot be divided into pieces."""
        problem = self._problem
        ones = [[int(w in holders) for holders in self._support] for w in range(problem.workers)]
        builders: list[tuple[Callable[[], GradientCode | None], FoundBy]] = [
            (lambda: GradientCode(ones), "construction"),
            (lambda: supports.polynomial_code(problem.workers, self._least), "construction"),
            (lambda: supports.team_code(problem, self._support, budget), "or-tools"),
        ]
        for build, found_by in builders:
            with suppress(Undecided):
                if (code := build()) and not problem.broken_constraint(code, budget.portion(0.3)):
                    self._keep(code, found_by)
        is_forced = {len(holders) for holders in problem.placement or ()} == {problem.copies}
        is_forced &= problem.entries == "binary" and not self._codes
        if is_forced and (
            cause := replace(problem, dtype=None).broken_constraint(GradientCode(ones), budget)
        ):
            raise InputError(
                "no such code exists: binary entries and the placement cannot be met together. "
                f"Every copy is needed, so the code must be the placement's own table ({cause})"
            )

    def _search_covers(self, engine_names: Sequence[str], is_patient: bool, part: Budget) -> None:
        problem, grid, prover = self._problem, self._partitions.grid, None
        slowness = [
            grid.typical[kind] * (max(limit, 1) if self._guiding else 1)
            for kind, limit in zip(grid.kind_of, problem.limits, strict=True)
        ]
        engines = [
            COVER_ENGINES[name](problem, self._support, slowness, self._judge, self._streams, part)
            for name in engine_names
        ]
        if self._guiding is None and problem.placement is not None:
            everyone = (1 << problem.workers) - 1
            missing = tuple(everyone ^ mask_of(holders) for holders in problem.placement)
            objective = Objective(problem.workers, problem.stragglers + 1, None, part)
            prover = MeanProver(objective, Fraction(self._bound), missing)
        self._realises = "annealing" in engine_names
        self._take_turns(engines, None, prover, is_patient, part)

    def _take_turns(
        self,
        engines: Sequence[Engine[object]],
        start: Partition | CoveredCode | None,
        prover: MeanProver | None,
        is_patient: bool,
        budget: Budget,
    ) -> None:
        portfolio = Portfolio(engines, self._offer, budget)
        if start is not None:
            portfolio.tell(start, "construction")
        self._spent_at_last_gain = self._budget.spent
        for turn in itertools.count():
            idle = self._budget.spent - self._spent_at_last_gain
            if self._is_proved or (
                not is_patient and idle > max(_PATIENCE, self._spent_at_last_gain)
            ):
                return
            if start and turn == _TURNS_TO_FIND_A_PARTITION and not self._has_a_partition:
                return
            if self._guiding is self._scoring:
                budget.bound = float(self._bound)
            if prover is not None:
                prover.best = self._fewest_replies
            portfolio.take_turn(min(0.3, 0.04 * (1 + turn)), prover if turn > 1 else None)
            budget.best = self._budget.best
            if prover is not None:
                self._conclude_proof(prover, budget)

    def _conclude_proof(self, prover: MeanProver, budget: Budget) -> None:
        problem, blueprints = self._problem, prover.conclude_turn()
        self._raise_bound(prover.bound, "matroid-search")
        rings = [INTEGERS, *irrational_rings(problem.entries == "real")]
        for blueprint in blueprints if self._realises else ():
            if not self._is_proved and (found := realise(blueprint, rings, budget)):
                code = seed_of(found, budget, sort_parts=False)
                if code is not None and not problem.broken_constraint(code, budget):
                    self._keep(code, "branch-and-bound")

    def _judge(self, code: GradientCode) -> tuple[float, float]:
        budget, problem = self._budget.portion(), self._problem
        size = problem.workers * problem.parts
        spent = 0.003 + 4e-5 * size
        if (
            check(code, problem.stragglers, max_sets=0, time_limit=budget.remaining).verdict
            != "holds"
        ):
            return math.inf, spent
        if (problem.racks or problem.dtype) and problem.broken_constraint(code, budget):
            return math.inf, 3 * spent
        return estimate(code, self._guiding, self._seed, budget), 3 * spent

    def _offer(self, solution: object, found_by: FoundBy) -> bool:
        assert isinstance(solution, Partition | CoveredCode)
        history = self._found.setdefault(type(solution), [])
        if history and not _gains(solution, history[-1][0]):
            return False
        history.append((solution, found_by))
        self._spent_at_last_gain = self._budget.spent
        if isinstance(solution, CoveredCode) or not solution.parts_left_out:
            self._budget.best = _ranking(solution)[1]
            if self._guiding is None:
                self._count_replies(self._code_of(solution))
        return True

    def _keep(self, code: GradientCode, found_by: FoundBy) -> None:
        self._codes.append((code, found_by))
        if self._guiding is None:
            self._count_replies(code)

    def _count_replies(self, code: GradientCode) -> None:
        seconds = self._budget.remaining * _SHARE_FOR_A_BASELINE
        replies = check(code, 0, max_sets=0, time_limit=min(seconds, 10)).expected_replies
        if replies is not None:
            self._fewest_replies = min(replies, self._fewest_replies or replies)

    @property
    def _is_proved(self) -> bool:
        return self._fewest_replies is not None and self._fewest_replies <= self._bound

    @property
    def _has_a_partition(self) -> bool:
        return not _ranking(self._found[Partition][-1][0])[0]

    def _code_of(self, solution: Partition | CoveredCode) -> GradientCode:
        return (
            solution.code if isinstance(solution, CoveredCode) else self._partitions.code(solution)
        )

    def _finalists(self) -> Iterator[tuple[GradientCode, FoundBy]]:
        for history in self._found.values():
            for solution, found_by in reversed(history[-_FINALISTS:]):
                if isinstance(solution, CoveredCode):
                    yield solution.code, found_by
                elif not solution.parts_left_out:
                    sources = {piece.template.found_by for piece in solution.pieces}
                    searched = sources - {"construction"} if found_by == "construction" else set()
                    source = "atlas" if "atlas" in sources else min(searched, default=found_by)
                    yield self._partitions.code(solution), source
        yield from self._codes

    def result(self) -> CodeSearchResult:
        problem, budget = self._problem, self._budget.overtime(_SECONDS_TO_FINISH)
        if not any(self._finalists()):  # It was stopped before it had a code.
            with suppress(Undecided):
                if problem.placement is None:
                    self._form_groups(Moves(self._partitions, []), budget.portion(0.5))
            if not any(self._finalists()):
                self._construct(budget)
        budget.stage = "scoring the best codes"
        code, found_by, value = self._winner(budget)
        final = budget.overtime(_SECONDS_TO_FINISH)
        if self._scoring is not self._guiding:
            value = score(code, self._scoring, self._seed, final)
        checked = check(code, problem.stragglers, max_sets=0, time_limit=final.remaining)
        stragglers = max(problem.stragglers, checked.stragglers_at_least or 0)
        if value.method != "monte-carlo" and value.value + value.error < self._bound * (1 - 1e-9):
            raise AssertionError("a code is below the lower bound")
        is_proved = value.exact is not None and self._scoring is None and value.exact <= self._bound
        searched = self._guiding and self._guiding.trace
        held_out = self._scoring and self._scoring.trace
        return CodeSearchResult(
            code=with_precision(code, None, stragglers),
            status="optimal" if is_proved else "best-found",
            minimised="replies" if self._scoring is None else "delay",
            objective=value.value,
            exact=value.exact,
            method=value.method,
            error=value.error,
            lower_bound=value.value if is_proved else math.nextafter(float(self._bound), 0),
            bound_source=self._bound_source,
            bound_stored=self._is_stored,
            engine=found_by,
            stragglers=stragglers,
            loads=tuple(map(len, code.assignment)),
            dtype_error=self._dtype_error(code),
            rounds_searched=searched.rounds if searched else None,
            rounds_held_out=held_out.rounds * (held_out is not searched) if held_out else None,
            baselines=tuple(self._baselines),
            work=self._budget.spent,
            warnings=(*value.warnings, *self._warnings),
        )

    def _winner(self, budget: Budget) -> tuple[GradientCode, FoundBy, Score]:
        """The engines' values were estimates, so their last few and the known codes meet here."""
        scored: list[tuple[GradientCode, FoundBy, Score]] = []
        finalists = list(self._finalists())
        for place, (code, found_by) in enumerate(finalists):
            own = (
                budget.portion(1 / (len(finalists) - place))
                if scored
                else Budget(default_seconds=60)
            )
            with suppress(Undecided):
                if self._problem.broken_constraint(code, own) is None:
                    scored.append((code, found_by, score(code, self._guiding, self._seed, own)))
        if not scored and self._budget.is_interrupted:
            raise KeyboardInterrupt
        if not scored:
            raise Undecided(
                "the parts can be placed, but no entries were found that meet the constraints, and "
                "none are proved impossible; groups of equal rows would need a load of "
                f"{self._problem.load_of_groups}"
            )
        return min(scored, key=lambda each: (each[2].value, each[1] == "atlas"))

    def _dtype_error(self, code: GradientCode) -> float | None:
        if self._problem.dtype is None:
            return None
        return worst_amplification(code, time_limit=math.inf).factor * self._problem.dtype.rounding


def _ranking(solution: Partition | CoveredCode) -> tuple[int, float]:
    if isinstance(solution, CoveredCode):
        return 0, solution.value
    return solution.parts_left_out, solution.mean


def _gains(new: Partition | CoveredCode, old: Partition | CoveredCode) -> bool:
    left_out, value = _ranking(old)
    return _ranking(new) < (left_out, value * (1 - 1e-9))
