"""The workers' times as a search sees them: a model to draw from, or rounds of a trace."""

from functools import cached_property

import numpy as np

from gcverify.delay.distributions import Floats
from gcverify.delay.model import Independent, Trace
from gcverify.delay.workers import Workers
from gcverify.search.control import Search
from gcverify.search.orders.problem import Problem

_LATEST = 1e290


def generator_for(search: Search, *purpose: object) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(search.random(*purpose).getrandbits(128)))


class Times:
    """Every time is finite. In a trace, a missing reply comes so late that an order which waits
    for one loses to any order which never does.
    """

    def __init__(self, source: Workers | Trace, load: int) -> None:
        self.source = source
        self._load = load
        self.can_overtake = False

    @classmethod
    def of(cls, model: Independent | Trace, problem: Problem) -> "Times":
        source = model if isinstance(model, Trace) else Workers(model.of_workers(problem.workers))
        return cls(source, max(problem.loads))

    def hazards(self, moments: Floats) -> Floats:
        """−log P(a result is still out), by place, kind of worker and moment."""
        if isinstance(self.source, Workers):
            return np.array([self.source.hazards(moments / j) for j in range(1, self._load + 1)])
        limits = moments / np.arange(1, self._load + 1)[:, None]
        done = np.stack([np.searchsorted(own, limits, "right") for own in self._ascending], axis=1)
        return np.asarray(-np.log1p(-done / (self.source.rounds + 1)))

    @cached_property
    def _ascending(self) -> Floats:
        return np.sort(self.recorded, axis=1)

    @property
    def span(self) -> tuple[float, float]:
        """Two times between which nearly all results of a model arrive."""
        assert isinstance(self.source, Workers)
        marks = times_at_hazards(self.source, np.array([1e-9, 0.5, 30.0])).ravel()
        marks = np.clip(marks[marks > 0], 1e-280, 1e280)
        return (marks.min() / 2, marks.max() * self._load) if len(marks) else (0.0, 0.0)

    @cached_property
    def recorded(self) -> Floats:
        """A trace's times, with a row per worker."""
        assert isinstance(self.source, Trace)
        times = self.source.times
        slowest = float(times[np.isfinite(times)].max(initial=0)) or 1.0
        return np.ascontiguousarray(np.minimum(times, 2 * self._load * len(times) * slowest).T)

    @cached_property
    def kinds(self) -> list[int]:
        """Equal for workers that are interchangeable. No two in a trace are taken to be."""
        if isinstance(self.source, Trace):
            return list(range(self.source.workers))
        return [int(kind) for kind in self.source.kinds]

    @cached_property
    def typical(self) -> Floats:
        """Each worker's harmonic mean of nine quantiles, which no outlier can move."""
        chances = np.linspace(0.1, 0.9, 9)
        if isinstance(self.source, Trace):
            quantiles = np.quantile(self.recorded, chances, axis=1).T
        else:
            quantiles = times_at_hazards(self.source, -np.log(chances))[self.kinds]
        return np.asarray(1 / (1 / np.clip(quantiles, 1 / _LATEST, _LATEST)).mean(axis=1))

    def draw(
        self, generator: np.random.Generator, rounds: int, workers: list[int] | None = None
    ) -> Floats:
        """A row per worker. A trace gives its rounds in random order, and again if need be."""
        if isinstance(self.source, Trace):
            chosen = np.resize(generator.permutation(self.source.rounds), rounds)
            rows = self.recorded if workers is None else self.recorded[workers]
            return np.ascontiguousarray(rows[:, chosen])
        source = self.source
        if workers is not None:
            source = Workers([source.distributions[worker] for worker in workers])
        return np.minimum(source.sample(generator, rounds), _LATEST)


def times_at_hazards(workers: Workers, hazards: Floats) -> Floats:
    """The times that are exceeded with chance exp(−hazard), with a row per distribution."""
    with np.errstate(all="ignore"):
        return np.array(
            [
                own.family.time_at_hazard(float(first), float(second), hazards.copy())
                for own in workers.distinct
                for first, second in [own.parameters]
            ]
        )
