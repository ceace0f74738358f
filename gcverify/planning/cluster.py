"""The workers' times, split into what may guide a choice and what scores it."""

from numbers import Real

import numpy as np

from gcverify.core.errors import InputError, quoted
from gcverify.delay.model import Independent, Trace
from gcverify.delay.workers import Workers
from gcverify.search.orders.times import Times, times_at_hazards

_DEFAULT_HOLDOUT = 0.25
_FEWEST_ROUNDS_TO_SPLIT = 40
_CHANCES = (np.arange(2000) + 0.5) / 2000


class Cluster:
    """Choices are made on `guiding` and `times`. Every figure that is reported is of `scoring`."""

    def __init__(
        self, model: Independent | Trace, workers: int, load: int, holdout: float | None
    ) -> None:
        self.workers = workers
        self.guiding = self.scoring = model
        self.unscored: Trace | None = None
        if isinstance(model, Trace):
            if held_out := _held_out_rounds(model.rounds, holdout):
                self.guiding = self.unscored = Trace(model.times[:-held_out])
                self.scoring = Trace(model.times[-held_out:])
        elif holdout is not None:
            raise InputError("rounds can be held out only from a trace")
        if isinstance(self.guiding, Trace):
            self.times = Times(self.guiding, load)
            seconds = self.times.recorded.mean(axis=1)
        else:
            source = Workers(self.guiding.of_workers(workers))
            self.times = Times(source, load)
            # A mean of quantiles is close to the true mean, and finite where that is not.
            seconds = times_at_hazards(source, -np.log(_CHANCES)).mean(axis=1)[source.kinds]
        self.speeds = 1 / np.clip(seconds, 1e-100, 1e100)
        self.is_uniform = len(set(self.times.kinds)) == 1

    @property
    def is_scored_where_fitted(self) -> bool:
        return isinstance(self.scoring, Trace) and self.scoring is self.guiding


def _held_out_rounds(rounds: int, holdout: float | None) -> int:
    if holdout is None:
        holdout = _DEFAULT_HOLDOUT if rounds >= _FEWEST_ROUNDS_TO_SPLIT else 0.0
    if not (isinstance(holdout, Real) and 0 <= holdout < 1):
        raise InputError(f"the holdout must be at least 0 and below 1, not {quoted(holdout)}")
    held_out = max(round(holdout * rounds), int(holdout > 0))
    if held_out == rounds:
        raise InputError(f"a holdout of {holdout:g} leaves no round of the trace to choose on")
    return int(held_out)
