"""The whole analysis of a code, arranged so that what is known can be read at any moment."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

from flint import fmpq_poly, fmpz_poly

from gcverify.algebra.field import height_bits
from gcverify.algebra.number import as_fraction
from gcverify.budget import Budget
from gcverify.codes.analysis.blocks import split_into_blocks
from gcverify.codes.analysis.listing import list_minimal_sets
from gcverify.codes.analysis.plain_walk import Fatal, walk_plain
from gcverify.codes.analysis.tableau import Tableau, find_tableau
from gcverify.codes.analysis.tally import Tally
from gcverify.codes.code import Table
from gcverify.errors import Undecided

if TYPE_CHECKING:
    from gcverify.codes.analysis.compiled_walk import CompiledWalk

Engine = Literal["plain", "compiled"]

# The plain walk wins while it takes less than loading numba does: about half a second.
_PLAIN_MICROSECONDS = 500_000
# Larger trees may never be finished, so their tolerance is narrowed down first.
_NODES_FINISHED_SOON = 200_000_000
_MOST_MEMBERS_LISTED = 100_000_000


@dataclass(frozen=True)
class Counts:
    """How many sets of each size decode, and how many of those are minimal."""

    profile: tuple[int, ...]
    minimal_set_sizes: tuple[int, ...]
    expected_replies: Fraction | None


class Analysis:
    """Run through `milestones`, or call `prepare` and `count`. Any step may be cut short."""

    def __init__(self, table: Table, max_sets: int, budget: Budget, engine: Engine | None) -> None:
        self._table = table
        self._max_sets = max_sets
        self._budget = budget
        self._workers = len(table.grid)
        self.tallies: list[Tally] = []
        self._tableaux: list[Tableau] = []
        self._walks: dict[int, CompiledWalk] = {}
        self._nothing_decodes = False
        self.engine = engine
        self.counts: Counts | None = None
        self.minimal_sets: list[tuple[int, ...]] | None = None

    @property
    def fatal_workers(self) -> tuple[int, ...]:
        """The fewest workers known to stop decoding when they all straggle."""
        if self._nothing_decodes:
            return ()
        if not self.tallies:
            column = max(zip(*self._table.grid, strict=True), key=lambda column: column.count(0))
            return tuple(worker for worker, index in enumerate(column) if index)
        tally = min(self.tallies, key=lambda tally: tally.weight(tally.fatal))
        return tuple(sorted(w for group in tally.fatal for w in tally.block.groups[group]))

    @property
    def tolerated(self) -> int:
        """The most stragglers known to be always tolerated; -1 if none is."""
        return min((tally.fatal_weight_bound for tally in self.tallies), default=0) - 1

    def milestones(self) -> Iterator[None]:
        """Does all the work, pausing whenever more is known."""
        self.prepare()
        yield
        yield from self._narrow_tolerance()
        self.count()
        yield
        self._list_sets()

    def prepare(self) -> None:
        """Find the blocks, and settle whether all the workers together decode."""
        self._budget.stage = "finding the structure"
        blocks = split_into_blocks(self._table, self._budget)
        self.tallies = [Tally(block, self._max_sets) for block in blocks]
        self._budget.stage = "reducing the matrix exactly"
        for tally in sorted(self.tallies, key=lambda tally: len(tally.block.groups)):
            tableau = find_tableau(tally.block, self._budget)
            if tableau is None:
                self._nothing_decodes = True
                self._tableaux.clear()
                break
            self._tableaux.append(tableau)
            tally.fatal_weight_bound = min(tally.block.weights)
        self.tallies.sort(key=lambda tally: len(tally.block.groups))
        if self.engine is None:
            is_quick = sum(map(_plain_microseconds, self._tableaux)) <= _PLAIN_MICROSECONDS
            self.engine = "plain" if is_quick else "compiled"

    def _narrow_tolerance(self) -> Iterator[None]:
        """In large blocks, try ever larger straggler sets, while that is cheap beside counting."""
        large = [i for i, t in enumerate(self._tableaux) if t.most_nodes > _NODES_FINISHED_SOON]
        depth = 0
        while large and self.engine == "compiled":
            depth += 1
            for index in list(large):
                tally, tableau = self.tallies[index], self._tableaux[index]
                spares = tableau.target - tableau.rank
                work = math.comb(tableau.rank + depth - 1, depth - 1) * tableau.rank * (spares + 1)
                is_settled = tally.fatal_weight_bound >= len(self.fatal_workers)
                if is_settled or work > tableau.most_nodes:
                    large.remove(index)
                    continue
                self._budget.stage = f"testing straggler sets of size {tally.fatal_weight_bound}"
                self._compiled(index).find_fatal_sets(depth)
                next_weight = sum(sorted(tally.block.weights)[: depth + 1])
                tally.fatal_weight_bound = min(tally.weight(tally.fatal), next_weight)
                yield

    def count(self) -> None:
        if self._nothing_decodes:
            none = (0,) * (self._workers + 1)
            self.counts = Counts(none, none, None)
            return
        self._budget.stage = "counting decodable sets"
        for index, (tally, tableau) in enumerate(zip(self.tallies, self._tableaux, strict=True)):
            if self.engine == "compiled":
                self._compiled(index).count()
                del self._walks[index]
            else:
                _count_plain(tableau, tally, self._budget)
            tally.fatal_weight_bound = tally.weight(tally.fatal)
        self.counts = _combine(self.tallies, self._workers, self._budget)

    def _list_sets(self) -> None:
        self._budget.stage = "listing minimal sets"
        left, members = self._max_sets, 0
        for size, count in enumerate(self.counts.minimal_set_sizes if self.counts else ()):
            members += size * min(left, count)
            left -= min(left, count)
        if members > _MOST_MEMBERS_LISTED:
            raise Undecided(
                f"the list would name over {_MOST_MEMBERS_LISTED:,} workers; ask for fewer sets"
            )
        if self._nothing_decodes or not self._max_sets:
            self.minimal_sets = []
        else:
            self.minimal_sets = list_minimal_sets(
                self.tallies, self._workers, self._max_sets, self._budget
            )

    def _compiled(self, index: int) -> "CompiledWalk":
        from gcverify.codes.analysis.compiled_walk import CompiledWalk  # numba loads slowly.

        if index not in self._walks:
            self._walks[index] = CompiledWalk(
                self._tableaux[index], self.tallies[index], self._budget
            )
        return self._walks[index]


def _plain_microseconds(tableau: Tableau) -> int:
    """A rough upper estimate of the plain walk's time."""
    degree = tableau.block.field.degree
    bits = max(height_bits(value) for row in tableau.rows.values() for value in row.values())
    per_entry = 2 + degree * (bits + 64) // 200
    return (tableau.most_nodes - 1) * (2 * tableau.rank + 4 * degree + 10) * per_entry


def _count_plain(tableau: Tableau, tally: Tally, budget: Budget) -> None:
    for leaf in walk_plain(tableau, budget):
        if isinstance(leaf, Fatal):
            if tally.weight(leaf.excluded) <= tally.heaviest_useful_fatal_weight():
                tally.offer_fatal(tuple(sorted(leaf.excluded)))
            continue
        tally.count(leaf.included, tally.weight(leaf.excluded), leaf.is_minimal, 1)
        if leaf.is_minimal:
            tally.offer_minimal(tuple(sorted(leaf.included)))


def _combine(tallies: list[Tally], workers: int, budget: Budget) -> Counts:
    reliability = minimal = fmpz_poly([1])
    for tally in tallies:
        reliability *= tally.reliability(budget)
        minimal *= tally.minimal_sizes()
    # With z = 1/(1+x), the sum of x^|S| over the decodable sets S is (1+x)^n · reliability(z).
    profile = fmpz_poly([reliability[workers - i] for i in range(workers + 1)])(fmpz_poly([1, 1]))
    # If arrival times are uniform on [0, 1], the m-th comes at m/(n+1) on average.
    mean_time = fmpq_poly(1 - reliability).integral()(1)
    return Counts(
        tuple(int(profile[size]) for size in range(workers + 1)),
        tuple(int(minimal[size]) for size in range(workers + 1)),
        as_fraction(mean_time * (workers + 1)),
    )
