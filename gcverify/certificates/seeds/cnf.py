"""A propositional formula that any (a, b) seed below a bound would satisfy.

It takes nothing from the listing of supports, nor from the search. docs/methods/
seed-certificates.md says why a seed satisfies each group of clauses.

PySAT is called outside the main thread, where it would turn Ctrl-C into an error of its own.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import partial
from itertools import combinations, pairwise, permutations

from pysat.card import ITotalizer
from pysat.formula import IDPool
from pysat.solvers import Cadical195

from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided

VERSION = 1
MAX_CLAUSES = 3_000_000
_CONFLICTS_BETWEEN_POLLS = 2_000
Workers = frozenset[int]


class SeedFormula:
    def __init__(self, a: int, b: int, bound: Fraction, budget: Budget) -> None:
        self._a, self._b, self._bound, self._budget = a, b, bound, budget
        self._workers, self._zeros = frozenset(range(a)), a - b
        self._sets = [
            [frozenset(each) for each in combinations(range(a), size)] for size in range(a - b + 1)
        ]
        self._names = IDPool()
        self.is_zero = [[self._names.id((i, j)) for j in range(a)] for i in range(a)]
        self.fails = {each: self._names.id(each) for sets in self._sets for each in sets}
        """For each set of at most z workers, the variable that says that it does not decode."""
        self.clauses: list[list[int]] = []
        budget.stage = "writing the formula"
        self._require_a_sorted_support()
        self._require_linear_algebra()
        self._require_a_value_below_the_bound()

    def _add(self, premises: Iterable[int], conclusions: Iterable[int | None] = ()) -> None:
        """All the premises imply one of the conclusions. None stands for false."""
        self.clauses.append([*(-each for each in premises), *filter(None, conclusions)])
        if len(self.clauses) % 10_000 == 0:
            self._budget.poll()
            if len(self.clauses) >= MAX_CLAUSES:
                raise Undecided(f"the formula would pass the limit of {MAX_CLAUSES:,} clauses")

    def _require_a_sorted_support(self) -> None:
        columns = [list(column) for column in zip(*self.is_zero, strict=True)]
        for lines in self.is_zero, columns:
            for line in lines:
                for too_many in combinations(line, self._zeros + 1):
                    self._add(too_many)
                for too_many in combinations(line, self._b + 1):
                    self._add([], too_many)
            for first, second in pairwise(lines):
                self._require_descending(first, second)
        for column in columns:
            for members in self._sets[self._zeros]:
                self._add([column[worker] for worker in sorted(members)], [self.fails[members]])

    def _require_descending(self, first: Sequence[int], second: Sequence[int]) -> None:
        tied: list[int] = []
        for upper, lower in zip(first, second, strict=True):
            still_tied = self._names.id(("tied", upper, lower))
            self._add([*tied, lower], [upper])
            self._add([*tied, lower], [still_tied])
            self._add([*tied, -upper], [still_tied])
            tied = [still_tied]

    def _require_linear_algebra(self) -> None:
        fails = self.fails
        for members, own in fails.items():
            others = sorted(self._workers - members)
            if len(members) * self._b < self._a:
                self._add([], [own])
            for worker in sorted(members):
                self._add([own], [fails[members - {worker}]])
            for r in others:
                self._add([own, self._spans(members, r)], [fails.get(members | {r})])
            for p, r in permutations(others, 2) if len(members) < self._zeros else ():
                self._add([self._spans(members, r)], [self._spans(members | {p}, r)])
            for p, q, r in permutations(others, 3) if len(members) + 2 <= self._zeros else ():
                self._add(
                    [fails[members | {q}], fails[members | {p, r}]],
                    [
                        fails[members | {p, q}],
                        fails[members | {q, r}],
                        self._spans(members | {p}, r),
                    ],
                )

    def _spans(self, members: Workers, worker: int) -> int:
        return int(self._names.id((members, worker)))

    def _require_a_value_below_the_bound(self) -> None:
        """Add up the sizes in turn. A variable says that the sum so far is at least some value."""
        reached: dict[Fraction, list[int]] = {Fraction(0): []}
        for size, sets in enumerate(self._sets):
            at_least = self._counter([self.fails[each] for each in sets])
            fewest = len(sets) if size * self._b < self._a else 0
            following = {}
            for value, so_far in reached.items():
                for count in range(fewest, len(sets) + 1):
                    total = value + Fraction(count, math.comb(self._a, size))
                    if total >= self._bound:
                        self._add([*so_far, *at_least[count]])
                        break
                    if size < self._zeros:
                        following[total] = [self._names.id(("sum", size, total))]
                        self._add([*so_far, *at_least[count]], following[total])
            reached = following

    def _counter(self, variables: list[int]) -> list[list[int]]:
        """For each count from 0, the premises that hold if so many of the variables are true."""
        make = partial(ITotalizer, variables, ubound=len(variables), top_id=self._names.top)
        with self._budget.in_parallel([make])[0] as counter:
            self._names.top = max(self._names.top, counter.top_id)
            for clause in counter.cnf.clauses:
                self._add([], clause)
            return [[], *([each] for each in counter.rhs)]

    def dimacs(self) -> str:
        a = self._a
        lines = [
            f"c gcverify seed-bound-cnf, version {VERSION}",
            f"c If unsatisfiable, no ({a}, {self._b}) seed averages under {self._bound} replies.",
            f"c Variable {a}(i - 1) + j says that worker i has a zero for part j.",
            f"c The next {len(self.fails)} say that a set does not decode, by size and then in",
            "c lexicographic order.",
            f"p cnf {self._names.top} {len(self.clauses)}",
            *(" ".join(map(str, [*clause, 0])) for clause in self.clauses),
        ]
        return "\n".join(lines) + "\n"

    def refutation(self) -> str:
        """CaDiCaL's DRAT proof that the formula is unsatisfiable."""
        self._budget.stage = "refuting the formula"
        [proof] = self._budget.in_parallel([self._solve])
        return proof

    def _solve(self) -> str:
        with Cadical195(bootstrap_with=self.clauses, with_proof=True) as solver:
            while not self._budget.stopped.is_set():
                solver.conf_budget(_CONFLICTS_BETWEEN_POLLS)
                is_satisfiable = solver.solve_limited()
                if is_satisfiable:
                    raise Undecided("the formula is satisfiable, so it cannot prove the bound")
                if is_satisfiable is not None:
                    return "\n".join(solver.get_proof()) + "\n"
        raise Undecided("the solver was stopped")
