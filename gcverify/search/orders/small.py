"""The search on the exact objective: annealing for good orders, beside the branch and bound."""

import itertools
import math
from functools import partial

from gcverify.search.control import Search
from gcverify.search.orders import enumeration
from gcverify.search.orders.annealing import anneal_on_table
from gcverify.search.orders.problem import Lists, Problem
from gcverify.search.orders.proof import MAX_LISTS, TOLERANCE, Proof, list_counts
from gcverify.search.orders.starts import random_lists
from gcverify.search.orders.states import StateTable
from gcverify.search.orders.times import Times, generator_for

_FIRST_WORK, _MAX_WORK = 0.02, 0.6
_WORK_OF_A_BATCH = 0.02


class SmallSearch:
    """`best` and `proof` are up to date whenever `run` is stopped."""

    def __init__(self, problem: Problem, times: Times, search: Search, start: Lists) -> None:
        self._problem, self._times, self._search = problem, times, search
        self._table = StateTable(problem, times, search.poll)
        self.work_of_judging = 1e-5 + problem.workers * (1e-5 + 1e-8 * 2**problem.tasks)
        self._best, self._value = start, self._table.mean(start)
        self.proof: Proof | None = None
        if max(list_counts(problem)) <= MAX_LISTS:
            self.proof = Proof(self._table, times, start)
        self.is_confirmed = False

    @property
    def best(self) -> Lists:
        return self._best if self.proof is None else self.proof.best

    def glance(self, lists: Lists) -> float:
        self._search.poll()
        return self._table.quick_mean(self._problem.cut(lists))

    def judge(self, lists: Lists) -> float:
        return self._table.mean(self._problem.cut(lists))

    def offer(self, lists: Lists) -> None:
        lists = self._problem.cut(lists)
        if (value := self._table.mean(lists)) < self._value:
            self._best, self._value = lists, value
        if self.proof is not None:
            self.proof.offer(lists)
        self._search.budget.best = self._value if self.proof is None else self.proof.value

    def run(self) -> None:
        search, proof = self._search, self.proof
        search.budget.stage = "annealing" if proof is None else "annealing and proving"
        search.spend(0)
        for turn in itertools.count():
            work = min(_FIRST_WORK * 2 ** min(turn, 10), _MAX_WORK)
            second = partial(self._anneal, (turn, 1)) if proof is None else self._prove
            done = search.in_parallel([partial(self._anneal, turn, work), partial(second, work)])
            for lists, _ in done:
                self.offer(lists)
            if proof is not None:
                search.budget.bound = max(search.budget.bound or 0, proof.lower_bound)
            search.spend(sum(spent for _, spent in done))
            if proof is not None and proof.is_complete:
                self._confirm(proof.value)
                return

    def _anneal(self, label: object, work: float) -> tuple[Lists, float]:
        search = self._search
        start = random_lists(self._problem, search.random("start", label))
        generator = generator_for(search, "annealing", label)
        return anneal_on_table(self._table, start, work, generator, search.stopped), work

    def _prove(self, work: float) -> tuple[Lists, float]:
        assert self.proof is not None
        spent = self.proof.advance(work, self._search.stopped)
        return self.proof.best, spent

    def _confirm(self, value: float) -> None:
        kinds = self._times.kinds
        if enumeration.terms_to_enumerate(self._problem, kinds) > enumeration.MAX_TERMS:
            return
        self._search.budget.stage = "confirming by enumeration"
        poll = partial(self._search.spend, _WORK_OF_A_BATCH)
        low, high = enumeration.least_mean(self._table, kinds, poll)
        if high < value * (1 - TOLERANCE) and not self._table.is_capped:
            raise AssertionError(f"the optimum was proved to be {value}, but an order has {high}")
        self.is_confirmed = math.isclose(low, value, rel_tol=TOLERANCE)
