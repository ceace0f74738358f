"""Builds a large order from small blocks, which CP-SAT chooses.

A block is a few workers that share a few tasks. Its tasks are late together, which shortens the
wait for the last task. Blocks are independent, so ∫ F·(−log P(a block is done)) dt adds up over
them, where F is the chance that the present order's round is over.
"""

import itertools
import math
import threading
from dataclasses import dataclass, replace

import numpy as np

from gcverify.search.orders.assignment import Assigner
from gcverify.search.orders.costs import Costs, Values
from gcverify.search.orders.problem import Lists, Problem
from gcverify.search.orders.starts import filled
from gcverify.search.orders.times import Times

_MAX_TASKS, _MAX_WORKERS = 12, 32
_MAX_CLASSES, _MIXES_OF_A_SIZE = 4, 4
_FIRST_STEPS, _FURTHER_STEPS = 10, 40
_WORK_OF_A_CALL, _WORK_OF_A_NUMBER = 1e-4, 4e-9
_WORK_OF_A_CHOICE = 0.01


@dataclass
class _Block:
    """`counts` has its workers of each class. They have the `lists` in that sequence."""

    counts: tuple[int, ...]
    problem: Problem
    lists: Lists
    steps: int = 0
    cost: float = math.inf


class Blocks:
    """Workers fall in classes: by kind if there are few, and else by quarters of speed."""

    def __init__(self, problem: Problem, times: Times) -> None:
        self._problem, self._typical = problem, times.typical
        keys = list(zip(problem.loads, -times.typical, times.kinds, strict=True))
        ranked = sorted(filter(problem.loads.__getitem__, range(len(keys))), key=keys.__getitem__)
        self._classes = [list(own) for _, own in itertools.groupby(ranked, keys.__getitem__)]
        if len(self._classes) > _MAX_CLASSES:
            # Dealing back and forth evens out the blocks.
            quarters = np.array_split(ranked, _MAX_CLASSES)
            self._classes = [own[:: (-1) ** index].tolist() for index, own in enumerate(quarters)]
        load = max(problem.loads)
        sizes = range(1, min(problem.tasks, 2 * load + 2, _MAX_TASKS) + 1)
        mixes = sorted(
            (error > 1e-9, abs(tasks - load - 0.1), tasks, counts)
            for tasks in sizes
            for error, counts in self._mixes(tasks)
        )
        self._blocks = [
            own for *_, tasks, counts in mixes if (own := self._new_block(counts, tasks))
        ]
        self._chosen: list[_Block] = []

    def improve(
        self, costs: Costs, generator: np.random.Generator, work: float, stopped: threading.Event
    ) -> tuple[Lists | None, float]:
        """Work on the new blocks, and then on those that promise most. Then choose again."""
        late = costs.lateness.reshape(self._problem.workers, -1, len(costs.weights))
        of_class = np.array([late[own].mean(axis=0) for own in self._classes])
        spent = _WORK_OF_A_CHOICE
        for block in self._blocks:
            if block.steps:
                spent += self._refine(block, of_class, costs, generator, 0)
        while spent < work and self._blocks and not stopped.is_set():
            # New blocks come first, but not always, since there may be too many to try.
            begun = [block for block in self._blocks if block.steps]
            is_exploring = len(begun) < 3 or generator.random() < 0.8
            block = min(self._blocks if is_exploring else begun, key=self._urgency)
            steps = _FURTHER_STEPS if block.steps else _FIRST_STEPS
            spent += self._refine(block, of_class, costs, generator, steps)
        self._chosen = self._choose(stopped)
        return self._laid_out() if self._chosen else None, spent

    def _mixes(self, tasks: int) -> list[tuple[float, tuple[int, ...]]]:
        """The counts of workers nearest to these tasks' share of each class, and how near."""
        shares = np.array([len(own) * tasks / self._problem.tasks for own in self._classes])
        mixes = itertools.product(*({math.floor(share), math.ceil(share)} for share in shares))
        errors = [(abs((mix - shares).sum()) + abs(mix - shares).sum(), mix) for mix in mixes]
        return sorted(errors)[:_MIXES_OF_A_SIZE]

    def _new_block(self, counts: tuple[int, ...], tasks: int) -> _Block | None:
        examples = [min(own, key=self._problem.loads.__getitem__) for own in self._classes]
        members = np.repeat(examples, counts)
        loads = tuple(min(self._problem.loads[worker], tasks) for worker in members)
        if sum(loads) < tasks or len(loads) > _MAX_WORKERS:
            return None
        # If everyone holds every task, only the sequences are left to choose.
        held = (tuple(range(tasks)),) * len(loads) if min(loads) == tasks else None
        problem = Problem(loads, tasks, tasks, held)
        return _Block(counts, problem, filled(problem, self._typical[members]))

    def _urgency(self, block: _Block) -> float:
        """Least for a new block. Then a cost per task that is 10% lower earns twice the steps."""
        if not block.steps:
            return -math.inf
        cost = math.log(max(block.cost, 1e-300) / block.problem.tasks)
        return math.log2(block.steps) + 10 * cost - 2 * (block in self._chosen)

    def _refine(
        self,
        block: _Block,
        of_class: Values,
        costs: Costs,
        generator: np.random.Generator,
        steps: int,
    ) -> float:
        """Assignments with blurred costs propose, and the block's exact cost decides."""
        late = np.repeat(of_class, block.counts, axis=0)[:, : max(block.problem.loads)]
        own = replace(costs, lateness=late.reshape(-1, late.shape[2]))
        assigner = Assigner(block.problem, block.lists, generator)
        block.cost = cost_of_block(block.problem, block.lists, own)
        scored = 1
        for _ in range(steps):
            assigner.step(own, noise=0.3 * generator.random() ** 2)
            if (lists := assigner.lists) != block.lists:
                cost, scored = cost_of_block(block.problem, lists, own), scored + 1
                if cost <= block.cost:
                    block.lists, block.cost = lists, cost
                assigner.restart(block.lists)
        block.steps += steps
        numbers: int = len(late) * late.shape[2] << block.problem.tasks
        return assigner.work + scored * (_WORK_OF_A_CALL + _WORK_OF_A_NUMBER * numbers)

    def _choose(self, stopped: threading.Event) -> list[_Block]:
        """The cheapest blocks that hold every task once, and use no worker twice."""
        from ortools.sat.python import cp_model

        from gcverify.search.cp_sat import solve

        blocks, m = [block for block in self._blocks if block.steps], self._problem.tasks
        model = cp_model.CpModel()
        copies = [model.new_int_var(0, m // block.problem.tasks, "") for block in blocks]
        total = cp_model.LinearExpr.weighted_sum
        model.add(total(copies, [block.problem.tasks for block in blocks]) == m)
        for index, own in enumerate(self._classes):
            model.add(total(copies, [block.counts[index] for block in blocks]) <= len(own))
        unit = min((block.cost for block in blocks), default=0) / 1e5 or 1e-30
        model.minimize(total(copies, [round(min(block.cost / unit, 1e11)) for block in blocks]))
        solved = solve(model, 10 * _WORK_OF_A_CHOICE, 0, stopped)
        if solved.answer not in ("optimal", "feasible"):
            return []
        counts = map(solved.solver.value, copies)
        return [block for block, count in zip(blocks, counts, strict=True) for _ in range(count)]

    def _laid_out(self) -> Lists:
        """The places that no block fills are filled greedily."""
        begun: list[tuple[int, ...]] = [()] * self._problem.workers
        free, first = list(map(iter, self._classes)), 0
        for block in self._chosen:
            members = np.repeat(np.arange(len(free)), block.counts)
            for member, tasks in zip(members, block.lists, strict=True):
                begun[next(free[member])] = tuple(first + task for task in tasks)
            first += block.problem.tasks
        return filled(self._problem, self._typical, tuple(begun))


def cost_of_block(problem: Problem, lists: Lists, costs: Costs) -> float:
    """By inclusion and exclusion: a set of tasks is missing if no worker has reached one of it."""
    grid, sets = problem.to_array(lists), np.arange(1 << problem.tasks)
    prefixes = np.where(grid < 0, 0, 1 << np.maximum(grid, 0)).cumsum(axis=1)
    firsts = (prefixes[:, :, None] & sets == 0).sum(axis=1)
    late = np.ones((len(grid), grid.shape[1] + 1, len(costs.weights)))
    late[:, :-1] = costs.lateness.reshape(*grid.shape, -1)
    missing = late[np.arange(len(grid))[:, None], firsts].prod(axis=0)
    signs = np.where(np.bitwise_count(sets) % 2, 1.0, -1.0)
    waiting = np.clip(signs[1:] @ missing[1:], 0, 1 - 1e-12)
    return float(-np.log1p(-waiting) @ costs.weights)
