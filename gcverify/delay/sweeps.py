"""The mean delay as the copies of a seed, or the load of an order, grow."""

from collections.abc import Iterable

from gcverify.codes.code import GradientCode
from gcverify.codes.constructions import reed_solomon_code
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Interrupted, require_integer
from gcverify.delay.evaluation import MethodChoice, Settings, evaluate
from gcverify.delay.model import Independent, Model, resolve_model
from gcverify.delay.result import Delay, Rule
from gcverify.orders.order import TaskOrder, with_target

MAX_POINTS = 1_000


def sweep_delay(
    scheme: GradientCode | TaskOrder,
    model: Model,
    *,
    copies: int = 1,
    rule: Rule = "earliest",
    target: int | None = None,
    reed_solomon: bool = False,
    method: MethodChoice = "auto",
    trials: int | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> dict[int, Delay]:
    """`evaluate_delay` for a code at 1 to `copies` copies, or for an order at each load.

    An order of a lower load keeps the start of every list; loads that cannot reach the target are
    left out. With `reed_solomon`, each repetition is replaced by Halbawi et al.'s code with as many
    workers and the same share of the data each: the other curve of Lee, Tjuawinata and Kiah's
    Figure 1. `time_limit` is for the whole sweep.

    >>> from gcverify import odd_cycle_code
    >>> sweep = sweep_delay(odd_cycle_code(3), "exp(1)", copies=2)
    >>> {copies: str(delay.exact) for copies, delay in sweep.items()}
    {1: '5/6', 2: '5/12'}
    """
    times = resolve_model(model)
    settings = Settings(method, trials, seed, Budget(time_limit, progress))
    cases: Iterable[tuple[int, GradientCode | TaskOrder, int]]
    if isinstance(scheme, TaskOrder):
        if reed_solomon:
            raise InputError("Reed-Solomon codes are a baseline for seeds, not for task orders")
        order, target = with_target(scheme, target), None
        require_integer("the load of a sweep", order.load, 1, MAX_POINTS)
        cases = ((load, cut, copies) for load, cut in _cuts(order))
    else:
        counts = range(1, require_integer("the copies of a sweep", copies, 1, MAX_POINTS) + 1)
        if not (isinstance(times, Independent) and times.is_shared):
            raise InputError("a sweep over copies needs one distribution for any number of workers")
        cases = ((c, _halbawi(scheme, c), 1) if reed_solomon else (c, scheme, c) for c in counts)
    points: dict[int, Delay] = {}
    try:
        for position, case, case_copies in cases:
            points[position] = evaluate(case, times, case_copies, rule, target, settings)
    except KeyboardInterrupt:
        raise Interrupted(points) from None
    return points


def _cuts(order: TaskOrder) -> Iterable[tuple[int, TaskOrder]]:
    for load in range(1, order.load + 1):
        lists = [tasks[:load] for tasks in order.orders]
        if load == order.load or len(set().union(*lists)) >= order.target:
            yield load, TaskOrder(lists, tasks=order.tasks, target=order.target)


def _halbawi(seed: GradientCode, copies: int) -> GradientCode:
    # Widening to as many parts as workers only repeats these columns.
    return reed_solomon_code(seed.workers * copies, parts=seed.parts, load=seed.load)
