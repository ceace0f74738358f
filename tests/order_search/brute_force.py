"""Small random cases, and their optimum from the definitions, with no symmetry assumed."""

import itertools
from fractions import Fraction
from functools import cache

import numpy as np

import gcverify as gc
from tests.delay.simulation import play_order


def random_case(generator, most_orders):
    """The arguments of a search, without its model, and every order that it could return."""
    while True:
        workers, tasks = generator.randint(2, 4), generator.randint(2, 4)
        loads = [min(tasks, generator.choice([0, 1, 2, 2, 2, 3, 3])) for _ in range(workers)]
        sets = [range(tasks)] * workers
        placement = None
        if any(loads) and generator.random() < 0.3:
            sets = [generator.sample(range(tasks), load) for load in loads]
            placement = gc.TaskOrder(sets, tasks=tasks)
        target = generator.choice([tasks, tasks, generator.randint(1, tasks)])
        choices = [list(itertools.permutations(*each)) for each in zip(sets, loads, strict=True)]
        if np.prod([len(own) for own in choices]) > most_orders:
            continue
        orders = [
            gc.TaskOrder(lists, tasks=tasks, target=target)
            for lists in itertools.product(*choices)
            if len(set().union(*lists)) >= target
        ]
        if len(orders) > 1:
            sizes = {"tasks": tasks, "target": target, "placement": placement}
            return {"workers": workers, "load": loads, **sizes}, orders


def mean_over(order, times):
    return play_order(order, times)[0].mean()


def exponential_mean(order, rates):
    """The k-th finish by inclusion and exclusion over minima, whose means are 1/Σ rates."""
    total = Fraction(0)
    held = sorted(set().union(*order.orders))
    spare = len(held) - order.target

    @cache
    def coefficient(size):
        smaller = itertools.chain(*(itertools.combinations(range(size), s) for s in range(size)))
        return int(size > spare) - sum(coefficient(len(subset)) for subset in smaller)

    for size in range(spare + 1, len(held) + 1):
        for chosen in itertools.combinations(held, size):
            pooled = sum(
                max(
                    (rate / place for place, task in enumerate(own, 1) if task in chosen), default=0
                )
                for own, rate in zip(order.orders, rates, strict=True)
            )
            total += coefficient(size) / pooled
    return total
