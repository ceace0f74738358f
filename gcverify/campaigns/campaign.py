"""`run_campaign`: hands out the jobs of a recipe, and keeps what survives verification."""

import json
import time
from collections import deque
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from math import inf
from pathlib import Path

from gcverify.campaigns.cluster import ClusterPool
from gcverify.campaigns.jobs import Cell, Job
from gcverify.campaigns.journal import Journal, sole_use_of
from gcverify.campaigns.order_store import OrderStore
from gcverify.campaigns.pools import LocalPool, Pending, Pool
from gcverify.campaigns.recipe import Recipe, read_recipe
from gcverify.campaigns.result import CampaignResult
from gcverify.campaigns.seed_store import SeedStore
from gcverify.campaigns.worker import request_for
from gcverify.core.budget import Budget, Progress, ProgressCallback
from gcverify.core.errors import InputError, Interrupted, Undecided, quoted, require_integer
from gcverify.core.threads import core_count
from gcverify.formats.files import FilePath, naming

MAX_PROCESSES = 1_024
_SECONDS_BETWEEN_POLLS = 0.02
_SECONDS_TO_COLLECT = 5.0


def run_campaign(
    recipe: FilePath,
    *,
    scheduler: str | None = None,
    processes: int | None = None,
    runs: Iterable[str] | None = None,
    results: FilePath | None = None,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> CampaignResult:
    """Carry out the searches that a TOML `recipe` describes, or those that are still to do.

    They run on local `processes`, by default one a core, or on the Dask cluster whose `scheduler`
    has this address. `runs` picks some of the recipe's runs by name, and `results` replaces its
    folder and its journal. Each result is verified, and is written only if it is an improvement.

    There is no time limit by default. On Ctrl-C it raises `Interrupted` with the result so far.
    Running jobs first hand in their best. However it stops, the same call takes up the jobs that
    had not finished.
    """
    plan = read_recipe(recipe)
    if results is not None:
        plan = replace(plan, results=Path(results), journal=None)
    with naming(recipe):
        names = _chosen_runs(plan, runs)
    if scheduler is not None and processes is not None:
        raise InputError("give a scheduler or a number of local processes, not both")
    size = core_count() if processes is None else processes
    size = require_integer("the number of processes", size, 1, MAX_PROCESSES)
    campaign = _Campaign(plan, names, inf if time_limit is None else time_limit, progress)
    pool = LocalPool(size) if scheduler is None else ClusterPool(scheduler, campaign.seconds_left)
    try:
        with closing(pool), sole_use_of(plan.results):
            campaign.carry_out(pool)
    except Undecided as stop:
        return campaign.result(str(stop))
    except KeyboardInterrupt:
        raise Interrupted(campaign.result("it was interrupted")) from None
    return campaign.result(None)


def _chosen_runs(recipe: Recipe, runs: Iterable[str] | None) -> list[str]:
    wanted = list(recipe.runs if runs is None else [runs] if isinstance(runs, str) else runs)
    for name in wanted:
        if name not in recipe.runs:
            raise InputError(f"there is no run {quoted(name)}, only {', '.join(recipe.runs)}")
    return [name for name in recipe.runs if name in wanted]


class _Campaign:
    """Only this process writes, and a job enters the journal after its result is on disk."""

    def __init__(
        self, recipe: Recipe, names: list[str], time_limit: float, progress: ProgressCallback | None
    ) -> None:
        self._recipe, self._names = recipe, names
        self._jobs = sum(len(recipe.runs[name]) for name in names)
        self._searched = self._skipped = 0
        self._failures: list[str] = []
        self._running: dict[Job, Pending] = {}

        def report(update: Progress) -> None:
            if progress is not None:
                progress(Progress(update.stage, self._handled / max(self._jobs, 1)))

        self._budget = Budget(time_limit, report)
        self._seeds = SeedStore(recipe.results, self._budget)
        self._orders = OrderStore(recipe.results, self._budget)

    @property
    def seconds_left(self) -> float:
        return self._budget.remaining

    @property
    def _handled(self) -> int:
        return self._searched + self._skipped + len(self._failures)

    def carry_out(self, pool: Pool) -> None:
        recipe = self._recipe
        journal = Journal(recipe.journal or recipe.results / "journal.json", recipe.results)
        self._budget.stage = "verifying the stored results"
        for subject in dict.fromkeys(job.subject for jobs in recipe.runs.values() for job in jobs):
            if isinstance(subject, Cell):
                self._seeds.load(subject)
            else:
                self._orders.load(subject)
        for name in self._names:
            try:
                self._run(name, pool, journal)
            except (Undecided, KeyboardInterrupt):
                with suppress(Undecided):
                    self._collect_the_best_so_far(pool, journal)
                raise
            self._budget.stage = "spreading the cores"
            self._seeds.spread_cores()

    def _run(self, name: str, pool: Pool, journal: Journal) -> None:
        """Jobs are handed out only as workers come free, since a proof may make them needless."""
        waiting, running = deque(self._recipe.runs[name]), self._running
        while waiting or running:
            finished = self._receive_finished(pool, journal)
            capacity = pool.capacity()
            while waiting:
                if waiting[0].key in journal or self._is_settled(waiting[0]):
                    waiting.popleft()
                    self._skipped += 1
                elif len(running) < capacity:
                    job = waiting.popleft()
                    running[job] = pool.submit(request_for(job))
                else:
                    break
            if waiting or running:
                doing = f"running {name}" if capacity else "waiting for a worker to join"
                self._budget.stage = f"{doing}, after {self._handled:,} of {self._jobs:,} jobs"
                self._budget.poll()
                time.sleep(0 if finished else _SECONDS_BETWEEN_POLLS)

    def _collect_the_best_so_far(self, pool: Pool, journal: Journal) -> None:
        self._budget.stage = "collecting the best so far"
        self._budget.end_in(_SECONDS_TO_COLLECT)
        pool.interrupt()
        while self._running:
            self._receive_finished(pool, journal)
            pool.capacity()  # No reply comes through a lost scheduler.
            self._budget.poll()
            time.sleep(_SECONDS_BETWEEN_POLLS)

    def _receive_finished(self, pool: Pool, journal: Journal) -> int:
        finished = [job for job, pending in self._running.items() if pending.done()]
        for job in finished:
            self._receive(job, self._running[job], pool, journal)
            del self._running[job]  # Only now, or a stop during its check would lose the reply.
        return len(finished)

    def _is_settled(self, job: Job) -> bool:
        if isinstance(job.subject, Cell):
            return self._seeds.is_settled(job.subject, job)
        return self._orders.is_settled(job.subject)

    def _receive(self, job: Job, pending: Pending, pool: Pool, journal: Journal) -> None:
        try:
            reply = json.loads(str(pending.result()))
            content = None if "error" in reply else reply["file"].encode()
        except Exception as error:  # Dask passes on whatever went wrong on a worker.
            pool.capacity()  # A lost scheduler is no fault of this job.
            reply, content = {"error": f"{type(error).__name__}: {error}"}, None
        if content is None:
            if not reply.get("partial"):
                self._failures.append(f"{job}: {quoted(str(reply['error']), 300)}")
            return
        try:
            if isinstance(job.subject, Cell):
                file = self._seeds.keep(job.subject, job, content)
            else:
                file = self._orders.keep(job.subject, content)
        except InputError as error:
            self._failures.append(f"{job}: the result was not kept: {error}")
            return
        if reply.get("partial"):
            return
        journal.record(job.key, file)
        self._searched += 1

    def result(self, reason: str | None) -> CampaignResult:
        remaining = self._jobs - self._searched - self._skipped
        if reason is None and remaining:
            reason = f"{remaining:,} of the jobs failed"
        return CampaignResult(
            status="done" if reason is None else "unfinished",
            reason=reason,
            folder=self._recipe.results,
            jobs=self._jobs,
            searched=self._searched,
            skipped=self._skipped,
            remaining=remaining,
            failures=tuple(self._failures),
            results=(*self._seeds.kept(), *self._orders.kept()),
        )
