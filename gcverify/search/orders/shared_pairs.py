"""For a placement: CP-SAT chooses pairs of workers that begin with the same two tasks.

Such a pair is the smallest block. Its two tasks are late together, which shortens the wait.
"""

import itertools
import random
import threading
from collections import defaultdict

import numpy as np

from gcverify.search.orders.problem import Integers, Lists

_MAX_CANDIDATES, _TASKS_COMPARED = 2_000, 16


def paired_openings(
    placement: Lists, stream: random.Random, work: float, stopped: threading.Event
) -> tuple[Integers, float]:
    """Each worker's first two tasks, or −1, and the work done. No task is in two pairs."""
    from ortools.sat.python import cp_model

    from gcverify.search.cp_sat import solve

    holders = defaultdict(list)
    for worker, held in enumerate(placement):
        for tasks in itertools.combinations(sorted(held)[:_TASKS_COMPARED], 2):
            holders[tasks].append(worker)
    pairs = [(two, tasks) for tasks, own in holders.items() for two in itertools.pairwise(own)]
    pairs = stream.sample(pairs, min(len(pairs), _MAX_CANDIDATES))
    model, users = cp_model.CpModel(), defaultdict(list)
    chosen = [model.new_bool_var("") for _ in pairs]
    for is_chosen, (workers, tasks) in zip(chosen, pairs, strict=True):
        for used in (*workers, *(-1 - task for task in tasks)):
            users[used].append(is_chosen)
    for rivals in users.values():
        model.add_at_most_one(rivals)
    model.maximize(sum(chosen))
    solved = solve(model, work, stream.getrandbits(31), stopped, use_ls_only=True)
    openings = np.full((len(placement), 2), -1)
    if solved.answer in ("optimal", "feasible"):
        for workers, tasks in itertools.compress(pairs, map(solved.solver.value, chosen)):
            openings[list(workers)] = tasks, tasks[::-1]
    return openings, solved.work
