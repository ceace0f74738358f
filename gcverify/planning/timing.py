"""Turns a candidate into options: the wait, plus combining, plus sending the sum back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from gcverify.codes.code import GradientCode
from gcverify.core.budget import Budget
from gcverify.delay.distributions import Floats
from gcverify.delay.model import Independent, Trace
from gcverify.delay.result import Delay, Method
from gcverify.delay.sampling import describe_sample
from gcverify.delay.workers import Workers
from gcverify.orders.order import TaskOrder
from gcverify.planning.candidates import Candidate, is_complex
from gcverify.planning.communication import Communication
from gcverify.planning.port import queue_at_port
from gcverify.planning.result import PlanOption, Route
from gcverify.planning.waiting import Replies

_FEWEST_TRIALS, _MAX_TRIALS = 2_000, 1_000_000
_MAX_QUEUES = 50_000
_CLEARLY_SLOWER = 1.05
_OPERATIONS_OF_QUEUEING = 300
_TIMES_PER_CHUNK = 1 << 16


@dataclass(frozen=True)
class _Played:
    """A row per round. `backlogs` has a column per size."""

    waits: Floats
    messages: Floats
    backlogs: Floats


@dataclass(frozen=True)
class Timer:
    model: Independent | Trace
    communication: Communication
    packing: bool
    unscored: Trace | None = None
    """The rounds of a trace before those that score the options."""

    def options(
        self, candidate: Candidate, operations: float, seed: int, budget: Budget
    ) -> list[PlanOption]:
        """One for each route. `operations` sets the trials, at about a nanosecond each."""
        replies, scheme = Replies(candidate, budget), candidate.scheme
        trials = _trials(operations / replies.operations, _MAX_TRIALS)
        wait = replies.wait(self.model, trials, seed, budget)
        if self.unscored is not None:
            wait = _mindful_of(replies.wait(self.unscored, trials, seed, budget), wait)
        is_doubled = not self.packing and isinstance(scheme, GradientCode) and is_complex(scheme)
        widening, played = 1 + is_doubled, None
        if "allreduce" not in candidate.names:
            of_a_round = replies.operations + _OPERATIONS_OF_QUEUEING * scheme.workers
            rounds = self._rounds(
                scheme.workers, _trials(operations / of_a_round, _MAX_QUEUES), seed
            )
            played = _play(replies, rounds, self.communication.message(widening), budget)
        return [
            self._option(candidate, route, wait, played, widening, budget)
            for route in candidate.names
        ]

    def _rounds(self, workers: int, trials: int, seed: int) -> Iterator[Floats]:
        """In chunks with a row per worker. All candidates begin with the same rounds."""
        step = max(1, _TIMES_PER_CHUNK // workers)
        if isinstance(self.model, Trace):
            for start in range(0, self.model.rounds, step):
                yield np.array(self.model.times[start : start + step].T, order="C")
            return
        source = Workers(self.model.of_workers(workers))
        generator = np.random.default_rng(seed)
        for start in range(0, trials, step):
            yield source.sample(generator, min(step, trials - start))

    def _option(
        self,
        candidate: Candidate,
        route: Route,
        wait: Delay,
        played: _Played | None,
        widening: int,
        budget: Budget,
    ) -> PlanOption:
        network, n = self.communication, candidate.scheme.workers
        here = network.here
        if played is None:
            collective, combine = network.fastest("allreduce", n)
            back = errors = np.zeros_like(combine)
            messages = float(sum(map(bool, candidate.shares or ())))
            is_steady = True
        else:
            collective, back = network.fastest("broadcast", n + (route == "master"))
            times = (
                played.backlogs if route == "master" else self._reduced(played, widening, budget)
            )
            ended = np.isfinite(played.waits)
            ended |= not ended.any()
            combine, errors = _mean_and_error(times[ended])
            messages = float(played.messages[ended].mean())
            is_steady = not np.ptp(times[:, here])
        means = wait.mean + combine + back
        errors = wait.error + errors if wait.mean < np.inf else np.zeros_like(means)
        method: Method = wait.method
        p99, p99_error = wait.p99 + float(combine[here]), wait.p99_error
        if played is not None and self._may_vary(candidate, route, is_steady):
            method = "replay" if wait.method == "replay" else "monte-carlo"
            totals = describe_sample(played.waits + times[:, here])
            p99, p99_error = totals.p99, totals.p99_error
        return PlanOption(
            name=candidate.names[route],
            kind=candidate.kind,
            load=candidate.load,
            route=route,
            scheme=candidate.scheme,
            shares=candidate.shares,
            mean=float(means[here]),
            error=float(errors[here]),
            method=method,
            p99=p99 + float(back[here]),
            p99_error=p99_error,
            wait=wait,
            combine=float(combine[here]),
            send_back=float(back[here]),
            collective=collective,
            messages=messages,
            message_bytes=widening * network.size,
            warnings=wait.warnings,
            curve=tuple(zip(means.tolist(), errors.tolist(), strict=True)),
        )

    def _may_vary(self, candidate: Candidate, route: Route, is_steady: bool) -> bool:
        """Samples that happen to agree prove nothing, unless messages are free or counted."""
        is_free = not self.communication.message(1)[self.communication.here]
        return not is_steady or not (is_free or (route, candidate.kind) == ("reduce", "uncoded"))

    def _reduced(self, played: _Played, widening: int, budget: Budget) -> Floats:
        counts, of_round = np.unique(np.maximum(played.messages, 1), return_inverse=True)
        times = []
        for count in counts:
            budget.poll()
            times.append(self.communication.fastest("reduce", int(count), widening)[1])
        return np.asarray(np.array(times)[of_round])


def _mindful_of(earlier: Delay, wait: Delay) -> Delay:
    """Rare stragglers are the case for redundancy, so those before the holdout must not vanish."""
    if earlier.mean == np.inf > wait.mean:
        warning = "an earlier round of the trace never ends, for want of replies"
        return replace(wait, mean=np.inf, error=0.0, warnings=(*wait.warnings, warning))
    if earlier.mean > _CLEARLY_SLOWER * wait.mean + 2 * wait.error:
        warning = "the trace's earlier rounds are clearly slower; --holdout 0 scores them too"
        return replace(wait, warnings=(*wait.warnings, warning))
    return wait


def _trials(affordable: float, most: int) -> int:
    return int(min(max(round(affordable, -3), _FEWEST_TRIALS), most))


def _play(replies: Replies, chunks: Iterator[Floats], costs: Floats, budget: Budget) -> _Played:
    scheme = replies.scheme
    lists = np.arange(scheme.workers)[:, None].copy()
    if isinstance(scheme, TaskOrder):
        lists = np.array(scheme.orders, np.int64)
    results = []
    for times in chunks:
        budget.poll()
        needed = replies.needed(times).astype(np.int64)
        results.append(queue_at_port(replies.message_times(times).T, lists, needed, costs))
    return _Played(*map(np.concatenate, zip(*results, strict=True)))


def _mean_and_error(times: Floats) -> tuple[Floats, Floats]:
    """Combining takes a bounded time, so its interval holds however heavy the workers' tails."""
    count = len(times)
    if count < 2:
        return times[0], np.full(times.shape[1], np.inf)
    steps = times - times[0]  # Equal times then have no error at all.
    error = special.stdtrit(count - 1, 0.975) * steps.std(axis=0, ddof=1) / np.sqrt(count)
    return times[0] + steps.mean(axis=0), error
