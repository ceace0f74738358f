"""The task-order problems that the reports cover. `searches/orders.toml` solves them."""

from typing import NamedTuple

MODELS = {
    "equal": "exp(1)",
    "skewed": "3*shifted-exp(1, 2); 2*shifted-exp(2, 1); shifted-exp(4, 0.5)",
}
SWEPT_WORKERS = 6
LOAD_OF_TARGET_SWEEP = 3
_SMALL_SIZES = ((3, 2), (3, 3), (4, 2), (4, 3), (4, 4), (5, 2), (5, 3))


class Case(NamedTuple):
    """There are as many tasks as workers."""

    model: str
    workers: int
    load: int
    target: int


def load_sweep(model: str) -> list[Case]:
    n = SWEPT_WORKERS
    return [Case(model, n, load, n) for load in range(1, n + 1)]


def target_sweep(model: str) -> list[Case]:
    n = SWEPT_WORKERS
    return [Case(model, n, LOAD_OF_TARGET_SWEEP, target) for target in range(1, n + 1)]


def all_cases() -> list[Case]:
    cases = [Case(MODELS["equal"], n, load, n) for n, load in _SMALL_SIZES]
    for model in MODELS.values():
        cases += sorted({*load_sweep(model), *target_sweep(model)})
    return cases


def certified_cases() -> list[Case]:
    """`python -m benchmarks.order_search certificates` certifies and verifies each one."""
    return [case for case in all_cases() if case.workers < SWEPT_WORKERS or case.load <= 3]
