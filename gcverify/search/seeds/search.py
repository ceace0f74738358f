"""`search_seed`: walks for better seeds on one side, and proofs of a bound on the other."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import count

import numpy as np

from gcverify.codes import constructions
from gcverify.codes.checking import check
from gcverify.codes.code import GradientCode, rearranged, table_of
from gcverify.codes.combinations import beside_blocks
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Undecided, require_integer
from gcverify.delay.model import MAX_MODEL_WORKERS, Model, Trace, require_workers, resolve_model
from gcverify.delay.workers import Workers
from gcverify.search.control import Search
from gcverify.search.seeds import bound_kernel
from gcverify.search.seeds.arrangements import INTEGERS, Arrangement, irrational_rings, seed_of
from gcverify.search.seeds.formula_bound import formula_bound
from gcverify.search.seeds.matroid_bound import Blueprint, Exploration
from gcverify.search.seeds.objective import Objective
from gcverify.search.seeds.realisation import realise
from gcverify.search.seeds.result import BoundSource, ScoredSeed, SeedResult
from gcverify.search.seeds.walks import Outcome, Walks

MAX_SEED_WORKERS = 512
DEFAULT_SECONDS = 60.0
MAX_WORKERS_CONFIRMED = 11
_SECONDS_TO_SET_UP = 3.0
_LARGEST_SECOND_CORE = 48
_MAX_MINORS_AS_A_LAST_RESORT = 20_000_000
_MAX_WORKERS_AS_A_LAST_RESORT = 160
_ROUNDS_OF_POLISH = 6


def search_seed(
    a: int,
    b: int,
    *,
    model: Model | None = None,
    copies: int = 1,
    real: bool = False,
    confirm: bool = False,
    seed: int = 0,
    time_limit: float | None = None,
    work: float | None = None,
    progress: ProgressCallback | None = None,
) -> SeedResult:
    """Find an optimal a×a code of load b, tolerating b − 1 stragglers, that decodes soonest.

    The objective is the expected number of replies or, under a `model` of identical workers, the
    expected delay with `copies` of each row. `real` allows only real entries, and `confirm` has
    CP-SAT check the bound by a second method, which is far slower than finding it.

    It stops at a proof, after `time_limit` seconds (60 if neither limit is given), or after
    `work` units of about a core-second. With `work`, a `seed` repeats a run. On Ctrl-C it raises
    `Interrupted` with the best so far.

    >>> result = search_seed(5, 2)
    >>> result.status, result.exact
    ('optimal', Fraction(17, 5))
    """
    a = require_integer("a, the number of workers,", a, 1, MAX_SEED_WORKERS)
    b = require_integer("b, the load, which cannot exceed a,", b, 1, a)
    search = Search(seed, time_limit, work, progress, DEFAULT_SECONDS)
    if confirm and a > MAX_WORKERS_CONFIRMED:
        raise InputError(f"a bound can be confirmed only for a up to {MAX_WORKERS_CONFIRMED}")
    setup = Budget(max(search.budget.remaining, _SECONDS_TO_SET_UP), progress)
    objective = Objective(a, b, _row_times(model, a, copies), setup)
    state = _SeedSearch(objective, formula_bound(objective, setup), real, search)
    with search.until_stopped():
        state.run(confirm)
    return search.finish(state.result())


def _row_times(model: Model | None, rows: int, copies: int) -> Workers | None:
    copies = require_integer("the number of copies", copies, 1, MAX_MODEL_WORKERS)
    if model is None:
        if copies != 1:
            raise InputError("copies change only the delay, so they need a model")
        return None
    times = resolve_model(model)
    if isinstance(times, Trace) or times.common is None or times.common.has_atoms:
        raise InputError(
            "a seed search needs one continuous distribution for all the workers, as "
            "`fit --pooled` writes; `plan` places a seed's rows on unequal workers"
        )
    require_workers(times, rows * copies)
    return Workers([times.common], copies)


@dataclass(frozen=True)
class _Candidate:
    """A core that has passed `check`. All-ones blocks make up the other workers."""

    core: GradientCode
    value: Fraction
    awkwardness: tuple[bool, float, float]
    """Whether it is irrational, the spread of its entries, and its condition number."""


class _SeedSearch:
    def __init__(self, objective: Objective, bound: Fraction, real: bool, search: Search) -> None:
        self._objective, self._search, self._real = objective, search, real
        self._a, self._b = a, b = objective.a, objective.b
        self._bound = bound
        self._source: BoundSource = "formula"
        self._is_confirmed = False
        self._best: _Candidate | None = None
        self._core = core = b + a % b
        self._proof: Exploration | None = None
        # Hard proofs close the gap in equal steps, so that a stop still leaves a better bound.
        self._proofs_left = min(max(1, a - 9), 6) if a <= bound_kernel.MAX_WORKERS else 0
        if core == b:
            self._offer(constructions.fractional_code(b, b - 1), Budget.unlimited())
        elif core % (core - b) == 0:
            self._offer(constructions.rank_two_code(core, b), Budget.unlimited())

    def run(self, confirm: bool) -> None:
        search = self._search
        if self._is_closed:
            return
        # A core of rank 2 is the best of its size, but one that takes in a block may do better.
        sizes = [self._core] if self._best is None else []
        if self._core + self._b <= min(self._a, _LARGEST_SECOND_CORE):
            sizes.append(self._core + self._b)
        walks = [Walks(n, self._b, self._objective.core_weights(n), self._real) for n in sizes]
        polish = 0
        for number in count():
            # A rational seed of the same value is worth a longer look.
            is_irrational = self._best is not None and self._best.core.field_order > 1
            if polish >= _ROUNDS_OF_POLISH * (1 + 4 * is_irrational) or not (
                walks or self._proofs_left
            ):
                break
            search.budget.stage = "simplifying the entries" if self._is_closed else "searching"
            search.budget.best = None if self._best is None else float(self._best.value)
            search.budget.bound = float(self._bound)
            self._play_round(number, walks)
            polish += self._is_closed
            if confirm and not self._proofs_left:
                confirm = False
                self._confirm()

    @property
    def _is_closed(self) -> bool:
        return self._best is not None and self._best.value <= self._bound

    def _play_round(self, number: int, walks: list[Walks]) -> None:
        """Rounds start short, so that easy cells finish soon."""
        search, draw = self._search, self._search.random("round", number)
        units = 0.03 if self._is_closed else min(0.25, 0.02 * (1 + number))
        proof = self._next_proof() if number >= 2 else None
        chosen = [
            walks[-1 if draw.random() < 0.25 else 0] for _ in range(2 if proof else 4) if walks
        ]
        tasks: list[Callable[[], Outcome]] = [
            each.next_walk(draw, units, search.stopped, None if each is walks[0] else walks[0])
            for each in chosen
        ]
        outcomes = search.in_parallel(
            [partial(_advance, proof, 2 * units), *tasks] if proof else tasks
        )
        for each, (found, _) in zip(chosen, outcomes[len(outcomes) - len(chosen) :], strict=True):
            if found is not None:
                self._consider(each, found)
        if proof is not None and proof.is_finished:
            self._proof = None
            if proof.threshold > self._bound:
                self._bound, self._source = proof.threshold, "matroid-search"
            # A family at the threshold means that this method can prove no more.
            self._proofs_left = 0 if proof.blueprints else self._proofs_left - 1
            self._realise(proof.blueprints)
        if self._is_closed:
            self._proofs_left = 0
        search.spend(sum(spent for _, spent in outcomes))

    def _next_proof(self) -> Exploration | None:
        if not self._proofs_left or self._best is None:
            return None
        if self._proof is None:
            threshold = self._bound + (self._best.value - self._bound) / self._proofs_left
            self._proof = Exploration(self._objective, threshold)
        self._proof.lower_to(self._best.value)
        return self._proof

    def _realise(self, blueprints: list[Blueprint]) -> None:
        budget = self._search.budget
        for blueprint in blueprints:
            if not self._is_closed:
                budget.stage = "realising a blueprint"
                found = realise(blueprint, [INTEGERS, *irrational_rings(self._real)], budget)
                if found is not None and (seed := seed_of(found, budget)):
                    self._offer(seed, budget)

    def _confirm(self) -> None:
        from gcverify.search.seeds.confirmation import confirm_bound

        if self._source == "matroid-search":
            answer = confirm_bound(self._objective, self._bound, self._search)
            if answer == "feasible":
                raise AssertionError("CP-SAT found a matroid below the bound")
            self._is_confirmed = answer == "infeasible"

    def _consider(self, walks: Walks, found: Arrangement) -> None:
        """Only those that may be the best of their size are worth checking."""
        if not walks.elite or found.cost <= walks.elite[0].cost + 1e-7:
            core = seed_of(found, self._search.budget)
            if core is None or not self._offer(core, self._search.budget):
                return
        walks.keep(found)

    def _offer(self, core: GradientCode, budget: Budget) -> bool:
        """Keep `core` if it is the best so far. False if it is no seed."""
        result = check(core, self._b - 1, max_sets=0, time_limit=budget.remaining)
        if result.profile is None:
            raise Undecided(result.reason)
        if not (result.verdict == "holds" and result.optimal and core.load == self._b):
            return False
        new = _Candidate(core, self._objective.of_core(result.profile), _awkwardness(core))
        self._best = min(self._best or new, new, key=lambda each: (each.value, each.awkwardness))
        return True

    def result(self) -> SeedResult:
        a, b, objective = self._a, self._b, self._objective
        if self._best is None and (classical := _classical_core(self._core, b, self._real)):
            self._offer(classical, Budget.unlimited())
        if self._best is None:
            raise Undecided(
                f"no ({self._core}, {b}) core was found in time, "
                "and the classical ones are too large to verify"
            )
        whole = beside_blocks(self._best.core, b, a)
        code = rearranged(whole, table_of(whole).grid, b - 1)
        found = self._scored("found", code)
        if found.objective != float(self._best.value) or self._best.value < self._bound:
            raise AssertionError("the seed contradicts its core or its lower bound")
        sizes = tuple(math.comb(a, size) * (size == a - b + 1) for size in range(a + 1))
        mds = objective.of_mds
        baselines = [
            ScoredSeed(
                name="MDS",
                objective=float(mds),
                exact=mds if objective.is_exact else None,
                minimal_set_sizes=sizes,
            )
        ]
        if b == 2 and a % 2:
            baselines.append(self._scored("Theorem 3", constructions.odd_cycle_code(a)))
        return SeedResult(
            code=code,
            status="optimal" if self._is_closed else "best-found",
            objective=found.objective,
            exact=found.exact,
            minimal_set_sizes=found.minimal_set_sizes,
            lower_bound=found.objective
            if self._is_closed
            else math.nextafter(float(self._bound), 0),
            bound_source=self._source,
            bound_confirmed=self._is_confirmed,
            baselines=tuple(baselines),
            work=self._search.spent,
        )

    def _scored(self, name: str, code: GradientCode) -> ScoredSeed:
        result = check(code, self._b - 1, max_sets=0, time_limit=math.inf)
        if not (
            result.verdict == "holds"
            and result.optimal
            and result.profile
            and result.minimal_set_sizes
        ):
            raise AssertionError("a seed failed its final check")
        value = self._objective.of_profile(result.profile)
        exact = value if self._objective.is_exact else None
        return ScoredSeed(
            name=name,
            objective=float(value),
            exact=exact,
            minimal_set_sizes=result.minimal_set_sizes,
        )


def _classical_core(workers: int, load: int, real: bool) -> GradientCode | None:
    """One whose decodable sets `check` can count within seconds."""
    if math.comb(workers + 1, load) <= _MAX_MINORS_AS_A_LAST_RESORT:
        return constructions.cyclic_code(workers, load - 1)
    if not real and workers <= _MAX_WORKERS_AS_A_LAST_RESORT:
        return constructions.cyclic_mds_code(workers, load - 1)
    return None


def _advance(proof: Exploration, units: float) -> Outcome:
    proof.advance(units)
    return None, units


def _awkwardness(core: GradientCode) -> tuple[bool, float, float]:
    table = table_of(core)
    values = np.array(
        [
            complex(number)
            for number in table.numbers(dict(enumerate(table.values)), len(table.values))
        ]
    )
    matrix = values[np.array(table.grid)]
    singular = np.linalg.svd(
        matrix / np.linalg.norm(matrix, axis=1, keepdims=True), compute_uv=False
    )
    condition = singular[0] / singular[singular > 1e-9 * singular[0]][-1]
    # Rounded, so that the last digits of one machine's arithmetic cannot change the choice.
    return (
        core.field_order > 1,
        round(np.abs(values).max() / np.abs(values[1:]).min(initial=1), 6),
        round(condition, 4),
    )
