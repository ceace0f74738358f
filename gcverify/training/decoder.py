"""The master's side of a round."""

import warnings
from collections.abc import Iterable

from gcverify.codes.code import GradientCode
from gcverify.core.errors import InputError, quoted, require_integer
from gcverify.orders.order import TaskOrder
from gcverify.training.arrays import (
    Shape,
    Tensor,
    epsilon_of,
    packed_shape,
    shape_of,
    unpacked,
    weighted_sum,
)
from gcverify.training.encoder import valid_scheme
from gcverify.training.tracking import tracker_for

_MAX_INTEGER = 2**63 - 1
_LARGEST_QUIET_ERROR = 0.05


class Decoder:
    """Takes the replies of a round one at a time, and gives the full gradient once they suffice.

    Replies are NumPy arrays or torch tensors, as `Encoder` makes them. Those that are needed are
    kept, not copied, until the next round, so do not write into them. Use it from one thread.

    Args:
        scheme: The gradient code or the task order that the workers follow.
        shape: The shape of a gradient, or its length.

    Attributes:
        reply_shape: The shape of a reply. It differs from `shape` only for a complex code.

    >>> import numpy as np
    >>> decoder = Decoder(GradientCode([[1, 2, 0], [0, 1, -1], [1, 0, 2]]), shape=1)
    >>> decoder.add(2, np.array([201.0]), round=0)
    False
    >>> decoder.add(0, np.array([21.0]), round=0)
    True
    >>> decoder.gradient().round(9)
    array([111.])
    >>> decoder.start_round()
    1
    """

    def __init__(self, scheme: GradientCode | TaskOrder, shape: int | Iterable[int]) -> None:
        self._workers = valid_scheme(scheme).workers
        self._shape: Shape = tuple(
            require_integer("each length in the shape", length, 0, _MAX_INTEGER)
            for length in (shape if isinstance(shape, Iterable) else [shape])
        )
        self._lists = list(map(set, scheme.orders)) if isinstance(scheme, TaskOrder) else None
        self._is_packed = isinstance(scheme, GradientCode) and scheme.to_numpy().dtype.kind == "c"
        self.reply_shape = packed_shape(self._shape) if self._is_packed else self._shape
        self._tracker = tracker_for(scheme)
        self._round = 0
        self._replies: dict[int, Tensor] = {}
        """By worker for a code, and by task for an order."""

    @property
    def round(self) -> int:
        """The number of the round that is being collected. The first is 0."""
        return self._round

    @property
    def done(self) -> bool:
        """Whether the replies so far give the gradient."""
        return self._tracker.done

    @property
    def tasks(self) -> tuple[int, ...]:
        """Under a task order, the tasks that are in the sum so far. Under a code, none."""
        return () if self._lists is None else tuple(sorted(self._replies))

    def start_round(self, round: int | None = None) -> int:
        """Forget all replies, go on to the next round or to this later one, and return it."""
        lowest = self._round + bool(self._replies)
        round = self._round + 1 if round is None else round
        self._round = require_integer("the next round", round, lowest, _MAX_INTEGER)
        self._replies = {}
        self._tracker.reset()
        return self._round

    def add(self, worker: int, reply: Tensor, *, round: int, task: int | None = None) -> bool:
        """Take one reply, and return whether the round is `done`.

        `round` is the one that the worker computed it for, and `task` is needed under an order.
        A reply to an earlier round is ignored, as is a repeat, and any once the round is done.
        """
        if type(worker) is not int or not 0 <= worker < self._workers:
            worker = require_integer("the worker", worker, 0, self._workers - 1)
        tracker = self._tracker
        if round != self._round:
            require_integer("the round of a reply", round, 0, self._round)
            return tracker.done
        if getattr(reply, "shape", None) != self.reply_shape:
            shape = shape_of(reply, "a reply")
            raise InputError(f"worker {worker} sent the shape {shape}, not {self.reply_shape}")
        source = worker if self._lists is None and task is None else self._valid_task(worker, task)
        if not tracker.done and source not in self._replies and tracker.add(source):
            self._replies[source] = reply
        return tracker.done

    def gradient(self) -> Tensor:
        """The sum of all parts' gradients or, under an order, of its `tasks`, as a new array.

        It gives a `RuntimeWarning` if these replies magnify the rounding of their dtype so much
        that the error may exceed 5% of a part's gradient.
        """
        if not self.done:
            raise InputError(f"the replies to round {self._round} do not give the gradient yet")
        weights, amplification = self._tracker.weights()
        terms = [(weight, self._replies[source]) for source, weight in weights.items()]
        if not amplification * epsilon_of(terms[0][1]) <= _LARGEST_QUIET_ERROR:
            warnings.warn(
                f"this code magnifies the rounding of {terms[0][1].dtype} replies too much to "
                "trust the gradient; use a wider dtype, or a code with less amplification",
                RuntimeWarning,
                stacklevel=2,
            )
        total = weighted_sum(terms, self._is_packed)
        return unpacked(total, self._shape) if self._is_packed else total

    def _valid_task(self, worker: int, task: object) -> int:
        if self._lists is None:
            raise InputError(f"a reply under a code has no task, but {quoted(task)} was given")
        if task is None:
            raise InputError("a reply under a task order needs its `task`")
        task = require_integer("the task", task, 0, _MAX_INTEGER)
        if task not in self._lists[worker]:
            raise InputError(f"task {task} is not in the list of worker {worker}")
        return task
