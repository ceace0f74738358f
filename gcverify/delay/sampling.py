"""Seeded Monte Carlo on all cores, and the replay of traces."""

import bisect
import itertools
import math
import threading
from dataclasses import replace

import numpy as np
from scipy import special

from gcverify.core.budget import Budget
from gcverify.core.errors import Interrupted, Undecided
from gcverify.core.threads import core_count, run_in_slices
from gcverify.delay.distributions import Floats
from gcverify.delay.model import Trace
from gcverify.delay.result import Delay, Method
from gcverify.delay.rounds import Rounds, TailIndex
from gcverify.delay.workers import Workers

_TRIALS_KEPT = 1 << 20
_TIMES_PER_CHUNK = 1 << 17
_OPERATIONS_PER_CHUNK = 50_000_000
_OPERATIONS_BY_DEFAULT = 3_000_000_000
_CURVE_CHANCES = np.concatenate([np.linspace(0.999, 0.1, 100), np.geomspace(0.09, 0.001, 60)])


class _Moments:
    """A running mean and sum of squared deviations, merged batch by batch."""

    def __init__(self) -> None:
        self.count = 0
        self.mean = self.squares = self.largest = 0.0

    def add(self, values: Floats) -> None:
        with np.errstate(all="ignore"):
            mean = values.mean()
            step, share = mean - self.mean, len(values) / (self.count + len(values))
            self.squares += float(np.square(values - mean).sum() + step * step * self.count * share)
            self.mean = (
                float(self.mean + step * share) if math.isfinite(self.mean + mean) else math.inf
            )
        self.largest = max(self.largest, float(values.max()))
        self.count += len(values)

    @property
    def half_width(self) -> float:
        if self.count < 2 or not math.isfinite(self.squares):
            return math.inf
        return float(special.stdtrit(self.count - 1, 0.975)) * math.sqrt(
            self.squares / (self.count - 1) / self.count
        )


class _Sample:
    """The statistics of rounds. Quantiles come from the first million, so memory is bounded."""

    def __init__(self, trials: int) -> None:
        self.ends, self._messages = _Moments(), _Moments()
        self._kept = np.empty(min(trials, _TRIALS_KEPT))

    def add(self, ends: Floats, messages: Floats | None) -> None:
        room = self._kept[self.ends.count : self.ends.count + len(ends)]
        room[:] = ends[: len(room)]
        self.ends.add(ends)
        if messages is not None:
            self._messages.add(messages)

    def result(self, method: Method) -> Delay:
        ends = np.sort(self._kept[: self.ends.count])
        median, median_error = _quantile(ends, 0.5)
        p99, p99_error = _quantile(ends, 0.99)
        times = np.unique(ends[((1 - _CURVE_CHANCES) * len(ends)).astype(int)])
        times = times[np.isfinite(times)]
        longer = 1 - np.searchsorted(ends, times, "right") / len(ends)
        return Delay(
            mean=self.ends.mean,
            method=method,
            error=self.ends.half_width if math.isfinite(self.ends.mean) else 0.0,
            median=median,
            median_error=median_error,
            p99=p99,
            p99_error=p99_error,
            trials=self.ends.count,
            messages=self._messages.mean if self._messages.count else None,
            messages_error=self._messages.half_width if self._messages.count else None,
            curve=tuple(zip(times.tolist(), longer.tolist(), strict=True)),
        )

    @property
    def is_led_by_one_round(self) -> bool:
        deviation = self.ends.largest - self.ends.mean
        share = max(0.05, 60 / self.ends.count)
        return not deviation * deviation <= share * self.ends.squares + 1e-20 * self.ends.mean**2


def _quantile(ascending: Floats, chance: float) -> tuple[float, float]:
    """With the reach of its 95% interval between order statistics, which may be infinite."""
    count = len(ascending)
    middle, spread = chance * count, 1.96 * math.sqrt(count * chance * (1 - chance))
    value = float(ascending[math.ceil(middle) - 1])
    if chance == 0.5:
        value = (value + float(ascending[count // 2])) / 2
    low, high = math.floor(middle - spread) - 1, math.ceil(middle + spread)
    if low < 0 or high >= count or value == math.inf:
        return value, math.inf
    return value, float(max(value - ascending[low], ascending[high] - value))


def _chunk_size(rounds: Rounds, workers: int) -> int:
    return max(1, min(_TIMES_PER_CHUNK // workers, _OPERATIONS_PER_CHUNK // rounds.operations))


def replay(rounds: Rounds, trace: Trace, budget: Budget) -> Delay:
    budget.stage = "replaying the trace"
    sample, size, endless = _Sample(trace.rounds), _chunk_size(rounds, trace.workers), 0
    for start in range(0, trace.rounds, size):
        budget.poll(start / trace.rounds)
        ends, messages = rounds.play(np.array(trace.times[start : start + size].T, order="C"))
        sample.add(ends, messages)
        endless += int(np.isinf(ends).sum())
    warnings = []
    if endless:
        warnings.append(f"{endless:,} of {trace.rounds:,} rounds never end, for want of replies")
    elif sample.is_led_by_one_round:
        warnings.append("one round dominates the variance, so the interval cannot be trusted")
    return replace(sample.result("replay"), warnings=tuple(warnings))


def simulate(
    rounds: Rounds,
    workers: Workers,
    trials: int | None,
    seed: int,
    budget: Budget,
    fewest_slow: int = 1,
) -> Delay:
    """Each chunk of trials has its own stream, so the result does not depend on the cores.

    `fewest_slow` is how many workers are claimed to be needed to hold up a round.
    """
    budget.stage = "sampling"
    wanted = trials or max(
        10_000, min(1_000_000, round(_OPERATIONS_BY_DEFAULT // rounds.operations, -4))
    )
    sample, size = _Sample(wanted), _chunk_size(rounds, len(workers.kinds))
    starts, lock = itertools.count(0, size), threading.Lock()
    finished: dict[int, tuple[Floats, Floats | None]] = {}
    is_open = True

    def play_a_chunk() -> bool:
        start = next(starts)
        if start >= wanted:
            return False
        generator = np.random.Generator(np.random.SFC64([seed, start]))
        played = rounds.play(workers.sample(generator, min(size, wanted - start)))
        with lock:
            finished[start] = played
            while is_open and sample.ends.count in finished:
                sample.add(*finished.pop(sample.ends.count))
        return True

    stop: BaseException | None = None
    try:
        run_in_slices(
            [play_a_chunk] * core_count(), lambda: budget.poll(sample.ends.count / wanted)
        )
    except (Undecided, KeyboardInterrupt) as error:
        with lock:
            is_open, stop = False, error
        if sample.ends.count < 100:
            raise
    result = _with_tail_verdict(sample, rounds, workers, fewest_slow)
    if stop is not None:
        warning = f"stopped after {sample.ends.count:,} of {wanted:,} trials"
        result = replace(result, warnings=(*result.warnings, warning))
    if isinstance(stop, KeyboardInterrupt):
        raise Interrupted(result)
    return result


def _with_tail_verdict(
    sample: _Sample, rounds: Rounds, workers: Workers, fewest_slow: int
) -> Delay:
    """A sample's mean is always finite, so the tails decide whether the true one is."""
    result = sample.result("monte-carlo")
    indices = [distribution.tail_index * workers.copies for distribution in workers.distributions]
    lowest = highest = min(indices)
    if lowest <= 2:
        lowest, highest = rounds.tail_index_bounds(indices)
        highest = min(highest, _heaviest_tails_that_stall(rounds, indices))
    if highest <= 1:
        return replace(result, mean=math.inf, error=0.0)
    if lowest <= 2 < min(highest, sum(sorted(indices)[:fewest_slow])):
        warning = "with tails this heavy, the interval holds only if the code's claim does"
        return replace(result, warnings=(warning,))
    if lowest <= 2:
        cause = ("makes" if highest <= 2 else "may make") + " the variance infinite"
        cause += ", and perhaps the mean" if lowest <= 1 else ""
    elif sample.is_led_by_one_round:
        cause = "lets one trial dominate the variance"
    else:
        return result
    return replace(result, warnings=(f"a heavy tail {cause}, so the interval cannot be trusted",))


def _heaviest_tails_that_stall(rounds: Rounds, indices: list[TailIndex]) -> TailIndex:
    """Silence workers, heaviest tail first, until the round never ends, and add their indices."""
    sequence = sorted(range(len(indices)), key=indices.__getitem__)

    def stalls(count: int) -> bool:
        times = np.ones((len(indices), 1))
        times[sequence[:count]] = np.inf
        return bool(rounds.play(times)[0][0] == np.inf)

    return sum(sorted(indices)[: bisect.bisect_left(range(len(indices)), True, key=stalls)])
