"""Runs the kernels on one block: chooses the primes, shares the tree out, and gathers leaves."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from gcverify.algebra import modular
from gcverify.algebra.field import ONE
from gcverify.codes.analysis import kernels
from gcverify.codes.analysis.kernels import Words
from gcverify.codes.analysis.leaf_batches import LeafCollector
from gcverify.codes.analysis.tableau import Tableau
from gcverify.codes.analysis.tally import Tally
from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided
from gcverify.core.threads import core_count, run_in_slices

_WORK_PER_SLICE = 1 << 23
_WORDS_PER_BATCH = 1 << 18
_NODES_PER_THREAD = 20_000
_SUBTREES_PER_THREAD = 1_000
_CHEAP_PRIMES = 64
_MAX_TABLEAU_BYTES = 2 << 30


class _Stopped(Exception):
    """A kernel met a zero that it could not go past."""


class _Thread:
    """The state of one thread's walk."""

    def __init__(self, residues: Words, levels: int, number: int, threads: int, split: int) -> None:
        primes, columns, rank = residues.shape
        self.tableaux = np.zeros((primes, levels, columns, rank), np.uint64)
        self.tableaux[:, 0] = residues
        # The padding keeps the threads' small, busy arrays out of each other's cache lines.
        self.path = np.zeros((4, levels + 16), np.int64)
        self.state = np.zeros(kernels.STATE_SIZE + 16, np.int64)
        self.state[[kernels.THREAD, kernels.THREADS, kernels.SPLIT]] = number, threads, split
        self.state[kernels.DEEPEST] = levels

    def fraction_done(self) -> float:
        """The share of a generic code's tree that lies before this thread's place in it."""
        columns, rank = self.tableaux.shape[2:]
        level = int(self.state[kernels.LEVEL])
        rows, left, share = rank, 0.0, 1.0
        for above, cursor in enumerate(self.path[kernels.CURSOR, : level + 1].tolist()):
            spares = columns - 1 - above
            after = min(rows, rank - cursor)
            total = math.comb(rows + spares, spares)
            left += share * (math.comb(after + spares, spares) / total)
            rows = min(rows, after + 1)
            share *= math.comb(rows + max(spares - 1, 0), rows) / total
        return max(0.0, 1 - left)


class CompiledWalk:
    """The compiled walks of one block, which all write to its tally."""

    def __init__(self, tableau: Tableau, tally: Tally, budget: Budget) -> None:
        self._tableau = tableau
        self._tally = tally
        self._budget = budget
        self._spares = tableau.spares
        # The norm bound is for the block's rows with their denominators cleared, so those must be
        # units too, even where they cancel in the tableau.
        entries = [
            value for row in (*tableau.block.rows, *tableau.rows.values()) for value in row.values()
        ]
        self._reductions = modular.reductions(tableau.block.field.order, entries)
        self._reduced: list[tuple[int, Words]] = []

    def count(self) -> None:
        """Count every leaf."""
        if len(self._tally.distinct_weights) == 1 and self._is_uniform():
            self._tally.record_uniform(self._tableau.rank)
        else:
            self._walk(len(self._spares) + 1, counting=True)

    def find_fatal_sets(self, most_groups: int) -> None:
        """Find the lightest fatal set among those of at most `most_groups` groups."""
        self._walk(min(most_groups, len(self._spares) + 1), counting=False)

    def _is_uniform(self) -> bool:
        residues, moduli = self._modulo_primes(1)
        if not residues.all():
            return False

        def advance(thread: _Thread) -> int:
            return kernels.walk_uniform(
                thread.tableaux, moduli, thread.path, thread.state, _WORK_PER_SLICE
            )

        return self._run(self._threads(residues, len(self._spares) + 1), advance)

    def _walk(self, levels: int, *, counting: bool) -> None:
        # Many primes take long to set up, and a walk that meets no zero needs just one.
        is_costly = self._primes_needed > max(_CHEAP_PRIMES, len(self._reduced))
        primes = 1 if is_costly else self._primes_needed
        while not self._try_walk(levels, counting, primes):
            if primes == self._primes_needed:
                # One divided a minor that is not zero. Only finitely many can, so take others.
                self._reduced.clear()
            primes = self._primes_needed
            self._tally.restart()

    def _try_walk(self, levels: int, counting: bool, primes: int) -> bool:
        self._require_memory(primes, levels)
        residues, moduli = self._modulo_primes(primes)
        tally, collector = self._tally, LeafCollector(self._tally)
        weights = np.array(tally.block.weights, np.int64)
        width = kernels.MASK + collector.words
        batch = min(_WORDS_PER_BATCH // width, 2 * self._tableau.most_nodes + 64)
        buffers = {}
        for thread in self._threads(residues, levels):
            thread.path[kernels.CURSOR, 0] = -1
            thread.state[kernels.DOUBT] = self._primes_needed > 1
            thread.state[kernels.HEAVIEST] = tally.heaviest_useful_fatal_weight()
            groups = np.zeros((levels + 1, len(weights) + 1), np.int64)
            groups[0] = [*self._tableau.rows, self._tableau.target, *self._spares]
            included = np.zeros((levels + 16, collector.words), np.uint64)
            buffers[thread] = groups, included, np.zeros((batch, width), np.uint64)

        def advance(thread: _Thread) -> int:
            groups, included, leaves = buffers[thread]
            walk = thread.tableaux, moduli, thread.path, thread.state
            status = kernels.walk_general(
                *walk, _WORK_PER_SLICE, weights, groups, included, leaves, counting
            )
            if status != kernels.UNCONFIRMED:
                collector.add(leaves[: thread.state[kernels.EMITTED]])
            return status

        try:
            return self._run(list(buffers), advance)
        finally:
            collector.close()

    def _run(self, threads: list[_Thread], advance: Callable[[_Thread], int]) -> bool:
        """Whether every thread reached the end of its walk."""

        def one_slice(thread: _Thread) -> bool:
            status = advance(thread)
            if status not in (kernels.PAUSED, kernels.FINISHED):
                raise _Stopped
            return status == kernels.PAUSED

        try:
            run_in_slices(
                [partial(one_slice, thread) for thread in threads],
                lambda: self._budget.poll(min(thread.fraction_done() for thread in threads)),
            )
        except _Stopped:
            return False
        return True

    def _threads(self, residues: Words, levels: int) -> list[_Thread]:
        self._require_memory(len(residues), levels)
        rank = self._tableau.rank
        count = min(core_count(), 1 + math.comb(rank + levels - 1, rank) // _NODES_PER_THREAD)
        count = min(count, _MAX_TABLEAU_BYTES // (residues.nbytes * levels))
        split = 1
        while split < levels - 2 and math.comb(rank + split, rank) < _SUBTREES_PER_THREAD * count:
            split += 1
        return [_Thread(residues, levels, number, count, split) for number in range(count)]

    def _require_memory(self, primes: int, levels: int) -> None:
        if 8 * primes * levels * (len(self._spares) + 1) * self._tableau.rank > _MAX_TABLEAU_BYTES:
            raise Undecided(f"going on would take more than {_MAX_TABLEAU_BYTES >> 30} GiB")

    @cached_property
    def _primes_needed(self) -> int:
        """Enough that a minor which vanishes modulo all of them is zero."""
        block, rank = self._tableau.block, self._tableau.rank
        vectors = [list(row.values()) for row in block.rows] + [[ONE] * len(block.columns)]
        return modular.minor_norm_bits(block.field, vectors, rank) // modular.PRIME_BITS + 1

    def _modulo_primes(self, count: int) -> tuple[Words, Words]:
        """The tableau modulo `count` primes, and each prime with its Montgomery constant."""
        place = {group: i for i, group in enumerate([self._tableau.target, *self._spares])}
        while len(self._reduced) < count:
            reduction = next(self._reductions)
            residues = np.zeros((len(place), self._tableau.rank), np.uint64)
            for index, row in enumerate(self._tableau.rows.values()):
                self._budget.poll()
                for group, value in row.items():
                    residues[place[group], index] = reduction.apply(value)
            self._reduced.append((reduction.prime, residues))
        primes, tableaux = zip(*self._reduced[:count], strict=True)
        moduli = list(map(modular.with_montgomery_constant, primes))
        return np.stack(tableaux), np.array(moduli, np.uint64)
