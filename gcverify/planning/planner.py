"""`plan_iteration`: checks the question, and gathers the answer wherever work stops."""

import math

import numpy as np

from gcverify.collectives.network import Network, require_amount
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, Interrupted, Undecided, quoted, require_integer
from gcverify.delay.model import Model, Trace, require_workers, resolve_model
from gcverify.planning.assumptions import assumptions
from gcverify.planning.cluster import Cluster
from gcverify.planning.communication import Communication, sizes_around
from gcverify.planning.contest import Contest
from gcverify.planning.result import Plan
from gcverify.planning.timing import Timer

MAX_WORKERS = 256
DEFAULT_SECONDS = 50.0  # With starting and writing, a command then takes under a minute.
_DEFAULT_WORK = 8.0
_MAX_DEFAULT_WORK_A_LOAD = 2.0


def plan_iteration(
    workers: int,
    load: int,
    model: Model,
    size: float,
    network: Network,
    *,
    target: int | None = None,
    packing: bool = True,
    holdout: float | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    work: float | None = None,
    progress: ProgressCallback | None = None,
) -> Plan:
    """Rank the ways to run an iteration, with and without redundancy, by their mean time.

    The data is in as many parts as there are `workers`, and each can hold `load` of them. `model`
    gives the seconds for one part, in any form that `evaluate_delay` takes. The gradient has `size`
    bytes. `target` parts are enough for a round, all by default. Without `packing`, a complex code
    sends twice the bytes. `holdout` is the share of a trace, from its end, that scores the options.

    `work` scales the searches and the samples. After `time_limit` seconds (50 unless `work` is
    given) the plan has the options reached and a `reason`. On Ctrl-C, `Interrupted` carries it.

    >>> plan_iteration(4, 1, "exp(1)", 1e6, Network(0, 0)).best.wait.exact
    Fraction(25, 12)
    """
    if time_limit is None:
        time_limit = DEFAULT_SECONDS if work is None else math.inf
    budget = Budget(time_limit, progress)
    n = require_integer("the number of workers", workers, 1, MAX_WORKERS)
    load = require_integer(f"the load, with {n} parts,", load, 1, n)
    k = n if target is None else require_integer(f"the target, with {n} parts,", target, 1, n)
    seed = require_integer("the seed", seed, 0, 2**64 - 1)
    size = require_amount("the size in bytes", size)
    if not isinstance(network, Network):
        raise InputError(f"a Network is needed, not {quoted(network)}")
    if work is None:
        work = min(_DEFAULT_WORK, _MAX_DEFAULT_WORK_A_LOAD * load)
    work = require_amount("the work", work)
    times = resolve_model(model)
    require_workers(times, n)
    cluster = Cluster(times, n, load, holdout)
    sizes = sizes_around(size, network, float(np.median(cluster.times.typical)))
    timer = Timer(cluster.scoring, Communication(network, size, sizes), packing, cluster.unscored)
    contest = Contest(cluster, timer, k, load, work, seed, budget, progress)
    stop: BaseException | None = None
    try:
        contest.run()
    except (Undecided, KeyboardInterrupt) as error:
        if not contest.ranking:
            raise
        stop = error
    plan = Plan(
        workers=n,
        load=load,
        target=k,
        size=size,
        network=network,
        options=tuple(contest.ranking),
        sizes=sizes,
        rounds_scored=cluster.scoring.rounds if isinstance(cluster.scoring, Trace) else None,
        assumptions=tuple(assumptions(cluster, k, packing)),
        warnings=tuple(contest.warnings),
        reason=None if stop is None else str(stop) or "interrupted",
    )
    if isinstance(stop, KeyboardInterrupt):
        raise Interrupted(plan)
    return plan
