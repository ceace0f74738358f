"""Runs the kernels on one block: shares the tree out among threads, and gathers their results."""

import math
from collections.abc import Iterator

import numpy as np

from gcverify.codes.analysis import masks
from gcverify.codes.analysis.reduced_tableau import (
    MAX_BYTES,
    ReducedTableau,
    UnluckyPrime,
    require_memory,
)
from gcverify.codes.analysis.tableau import Tableau
from gcverify.codes.analysis.tally import Groups, Tally
from gcverify.codes.analysis.uniform_walk import has_no_zero_minor
from gcverify.codes.analysis.walk_thread import WalkThread, shared_tree
from gcverify.core.budget import Budget
from gcverify.core.compiled import Words
from gcverify.core.threads import core_count, run_in_slices

_NODES_PER_THREAD = 20_000
_SUBTREES_PER_THREAD = 200
_SETS_UNPACKED_AT_ONCE = 10_000


class CompiledWalk:
    """The compiled walks of one block, which all write to its tally."""

    def __init__(self, tableau: Tableau, tally: Tally, budget: Budget) -> None:
        self._tableau, self._tally, self._budget = tableau, tally, budget
        self._reduced = ReducedTableau(tableau, budget)

    def count(self) -> None:
        """Count every leaf."""
        levels = len(self._reduced.columns)
        if len(self._tally.distinct_weights) == 1 and has_no_zero_minor(
            self._reduced, self._thread_count(levels), self._budget
        ):
            self._tally.record_uniform(self._tableau.rank)
            return
        threads = self._walk(levels, counting=True)
        for thread in threads:
            self._tally.add_counts(thread.tally)
        listed = np.concatenate([thread.smallest_minimal_sets for thread in threads])
        self._tally.list_in_order(_unpacked(masks.first_in_order(listed, self._tally.max_sets)))

    def find_fatal_sets(self, most_groups: int) -> None:
        """Find the lightest fatal set among those of at most `most_groups` groups."""
        self._walk(min(most_groups, len(self._reduced.columns)), counting=False)

    def _walk(self, levels: int, *, counting: bool) -> list[WalkThread]:
        count = self._thread_count(levels)
        small = _small_subtrees(self._tableau.rank, levels, count * _SUBTREES_PER_THREAD)
        while True:
            tree = shared_tree(self._reduced, self._tally, small, counting)
            threads = [WalkThread(self._reduced, tree, self._tally, i == 0) for i in range(count)]
            try:
                self._run(threads)
                return threads
            except UnluckyPrime:
                self._reduced = self._reduced.with_other_primes()

    def _run(self, threads: list[WalkThread]) -> None:
        try:
            run_in_slices(
                [thread.advance for thread in threads],
                lambda: self._budget.poll(min(thread.fraction_done() for thread in threads)),
            )
        finally:
            for thread in threads:
                if thread.fatal:
                    self._tally.offer_fatal(thread.fatal)

    def _thread_count(self, levels: int) -> int:
        rank, size = self._tableau.rank, levels * self._reduced.residues.nbytes
        require_memory(size)
        nodes = math.comb(rank + levels - 1, rank)
        return min(core_count(), 1 + nodes // _NODES_PER_THREAD, MAX_BYTES // size)


def _small_subtrees(rank: int, levels: int, shares: int) -> list[int]:
    """For each level, the most free rows of a node whose subtree is within one of the shares."""
    most_nodes, free, small = max(1, math.comb(rank + levels - 1, rank) // shares), 1, []
    for below in range(levels - 1, -1, -1):
        while free < rank and math.comb(free + 1 + below, below) <= most_nodes:
            free += 1
        small.append(free)
    return [*small, rank]


def _unpacked(sets: Words) -> Iterator[Groups]:
    for start in range(0, len(sets), _SETS_UNPACKED_AT_ONCE):
        yield from masks.unpack(sets[start : start + _SETS_UNPACKED_AT_ONCE])
