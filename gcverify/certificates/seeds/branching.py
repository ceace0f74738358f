"""Refutes one support by branch and cut. The duals of its linear programs are the evidence.

The programs are solved in floats. A case is closed only once the rounded duals close it exactly.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from ortools.linear_solver import pywraplp

from gcverify.certificates.seeds.families import (
    PARTS_OF_A_UNIT,
    Costs,
    implication,
    subsets_of,
    with_subsets,
)
from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided

Instance = tuple[int, ...]
Step = int | list[Instance]
_TOLERANCE = 1e-4
_CUTS_A_ROUND = 60


class Refuter:
    """For all the supports of one size of seed. Sets of at most z workers have an index."""

    def __init__(self, costs: Costs, budget: Budget) -> None:
        self.costs, self.budget = costs, budget
        workers = costs.workers
        masks = np.arange(1 << workers)
        self.sets = sets = masks[np.bitwise_count(masks) <= costs.zeros]
        self.index = np.full(1 << workers, len(sets))  # All larger sets share the last index.
        self.index[sets] = np.arange(len(sets))
        self.prices = np.array(costs.of_size)[np.bitwise_count(sets)]
        padded = np.append(sets, masks[-1])
        self._joined = self.index[padded[:, None] | 1 << np.arange(workers)]
        triples = np.array(list(itertools.permutations(range(workers), 3))).reshape(-1, 3)
        bases = sets[np.bitwise_count(sets) <= costs.zeros - 2]
        rows, columns = np.nonzero(bases[:, None] & (1 << triples).sum(axis=1) == 0)
        self._bases, self._triples = bases[rows], triples[columns]
        base, (p, q, r) = self._bases, (1 << self._triples).T
        self._xp, self._xq, self._xpr, self._xpq, self._xqr = self.index[
            [base | p, base | q, base | p | r, base | p | q, base | q | r]
        ]

    def refutation(self, columns: Sequence[int]) -> list[Step]:
        undecodable = with_subsets(columns)
        steps: list[Step] = []
        _Program(self, undecodable).refute(undecodable, frozenset(), steps)
        return steps

    def violated(self, values: NDArray[np.float64]) -> list[Instance]:
        """The instances of the two rules that these values of the x_S break by the most."""
        x = np.append(values, 0.0)
        drops = x[:, None] - x[self._joined]
        subsets = [
            (int(self.sets[self._joined[at, worker]]), int(self.sets[at]))
            for at, worker in np.argwhere(drops < -_TOLERANCE)
        ]
        # For each set and r, the superset T that has the greatest x_T − x_(T+r).
        best = np.repeat(np.arange(len(x))[:, None], drops.shape[1], axis=1)
        for above in self._joined.T:
            is_better = drops[above] > drops
            drops, best = np.maximum(drops[above], drops), np.where(is_better, best[above], best)
        excess = x[self._xq] + x[self._xpr] - x[self._xpq] - x[self._xqr] - 2
        excess += drops[self._xp, self._triples[:, 2]]
        broken = np.flatnonzero(excess > _TOLERANCE)
        # One for each pair of conclusions, since the others would say much the same.
        broken = broken[np.argsort(-excess[broken], kind="stable")]
        pairs = np.sort([self._xpq[broken], self._xqr[broken]], axis=0)
        _, firsts = np.unique(pairs[0] * len(x) + pairs[1], return_index=True)
        broken = broken[np.sort(firsts)][:_CUTS_A_ROUND]
        wholes = self.sets[best[self._xp[broken], self._triples[broken, 2]]]
        exchanges = np.column_stack([wholes, self._bases[broken], self._triples[broken] + 1])
        return [*subsets, *map(tuple, exchanges.tolist())]


class _Program:
    """The least cost of fractional x_S that obey the instances found so far."""

    def __init__(self, refuter: Refuter, forced: int) -> None:
        self._refuter, self._costs, self._forced = refuter, refuter.costs, forced
        self._solver = solver = pywraplp.Solver.CreateSolver("GLOP")
        solver.SetSolverSpecificParametersAsString("use_dual_simplex:true use_preprocessing:false")
        self._floor = np.array([forced >> each & 1 for each in refuter.sets.tolist()], float)
        self._variables: dict[int, pywraplp.Variable] = {}
        self._rows: dict[Instance, pywraplp.Constraint] = {}
        # Breaking the rules is allowed at a high price, so that there always are duals.
        self._slack = solver.NumVar(0, solver.infinity(), "")
        solver.Objective().SetCoefficient(self._slack, 100 * self._costs.limit)
        self._spare = self._costs.limit - self._costs.of_family(forced)

    def refute(self, undecodable: int, decodable: frozenset[int], steps: list[Step]) -> None:
        refuter = self._refuter
        while True:
            refuter.budget.poll()
            if self._solver.Solve() != pywraplp.Solver.OPTIMAL:
                raise Undecided("a linear program failed, so no certificate was found")
            if self._solver.Objective().Value() > self._spare:
                terms = self._terms()
                if self._costs.exceed_the_limit(undecodable, decodable, terms):
                    steps.append(terms)
                    return
            values = self._floor.copy()
            values[refuter.index[list(self._variables)]] = [
                variable.solution_value() for variable in self._variables.values()
            ]
            new = [each for each in refuter.violated(values) if each not in self._rows]
            if not new:
                break
            for instance in new:
                self._add(instance)
        doubts = np.minimum(values, 1 - values)
        if doubts.max() < _TOLERANCE**2:
            raise Undecided(
                "the exchange rule allows a smaller value, so it cannot prove the bound"
            )
        members = int(refuter.sets[np.argmax(doubts * refuter.prices)])
        steps.append(members)
        variable = self._variables[members]
        variable.SetBounds(0, 0)
        self.refute(undecodable, decodable | {members}, steps)
        variable.SetBounds(1, 1)
        self.refute(undecodable | subsets_of(members), decodable, steps)
        variable.SetBounds(0, 1)

    def _terms(self) -> list[Instance]:
        duals = (round(row.dual_value() * PARTS_OF_A_UNIT) for row in self._rows.values())
        return [(dual, *each) for dual, each in zip(duals, self._rows, strict=True) if dual > 0]

    def _add(self, instance: Instance) -> None:
        premises, conclusions = implication(self._costs.workers, instance)
        self._rows[instance] = row = self._solver.Constraint()
        row.SetCoefficient(self._slack, 1)
        least = 1 - len(premises)
        for sign, sets in (-1, premises), (1, conclusions):
            for members in sets:
                if self._forced >> members & 1:
                    least -= sign
                elif members.bit_count() <= self._costs.zeros:
                    variable = self._variable(members)
                    row.SetCoefficient(variable, row.GetCoefficient(variable) + sign)
        row.SetLb(least)

    def _variable(self, members: int) -> pywraplp.Variable:
        if members not in self._variables:
            self._variables[members] = variable = self._solver.NumVar(0, 1, "")
            price = self._costs.of_size[members.bit_count()]
            self._solver.Objective().SetCoefficient(variable, price)
        return self._variables[members]
