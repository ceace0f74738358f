"""The worker's side of a round."""

from collections.abc import Callable, Iterable, Iterator

from gcverify.codes.code import GradientCode
from gcverify.core.errors import InputError, quoted, require_integer
from gcverify.orders.order import TaskOrder
from gcverify.training.arrays import Tensor, packed, shape_of, weighted_sum


class Encoder:
    """What one worker computes and sends in each round, under a gradient code or a task order.

    Gradients are NumPy arrays or torch tensors. Replies have their type and their dtype. For a
    code with complex entries, a reply is a flat real array that packs two coordinates into each
    complex number, so it is as long as the gradient, rounded up to an even length.

    Args:
        scheme: The code or the order.
        worker: The worker's number, from 0.

    Attributes:
        parts: The parts of the data whose gradients it computes, in that order.

    >>> import numpy as np
    >>> encoder = Encoder(GradientCode([[1, 2, 0], [0, 1, -1], [1, 0, 2]]), worker=1)
    >>> encoder.parts
    (1, 2)
    >>> encoder.encode([np.array([5.0, 5.0]), np.array([1.0, 2.0])])
    array([4., 3.])
    """

    def __init__(self, scheme: GradientCode | TaskOrder, worker: int) -> None:
        worker = require_integer("the worker", worker, 0, valid_scheme(scheme).workers - 1)
        self._weights: list[complex] | None = None
        self.parts: tuple[int, ...]
        if isinstance(scheme, TaskOrder):
            self.parts = scheme.orders[worker]
        else:
            self.parts, matrix = scheme.assignment[worker], scheme.to_numpy()
            self._weights = matrix[worker, list(self.parts)].tolist()
            self._is_packed = matrix.dtype.kind == "c"

    def encode(self, gradients: Iterable[Tensor]) -> Tensor:
        """The reply under a code, from one gradient for each of `parts`.

        A generator of gradients needs memory for only one at a time.
        """
        if not self._weights:
            cause = "has no parts" if self._weights == [] else "follows a task order; use `replies`"
            raise InputError(f"there is nothing to encode: this worker {cause}")
        return weighted_sum(self._terms(self._weights, gradients), self._is_packed)

    def replies(self, gradient_of: Callable[[int], Tensor]) -> Iterator[tuple[int | None, Tensor]]:
        """Each message of a round as soon as it is computed, as a `task` and a `reply`.

        `gradient_of(part)` computes one part's gradient. A code gives one message, whose task is
        None. An order gives one for each task. Stop taking them when a new round begins.
        """
        if self._weights is None:
            yield from ((task, gradient_of(task)) for task in self.parts)
        elif self.parts:
            yield None, self.encode(map(gradient_of, self.parts))

    def _terms(
        self, weights: list[complex], gradients: Iterable[Tensor]
    ) -> Iterator[tuple[complex, Tensor]]:
        shapes, count = set(), 0
        for count, gradient in enumerate(gradients, 1):
            shapes.add(shape_of(gradient, "a gradient"))
            if len(shapes) > 1:
                raise InputError(f"the gradients differ in shape: {min(shapes)} and {max(shapes)}")
            if count > len(weights):
                break
            yield weights[count - 1], packed(gradient) if self._is_packed else gradient
        if count != len(weights):
            given = "more" if count > len(weights) else count
            raise InputError(f"this worker needs {len(weights)} gradients, but was given {given}")


def valid_scheme(scheme: object) -> GradientCode | TaskOrder:
    if not isinstance(scheme, GradientCode | TaskOrder):
        raise InputError(f"a GradientCode or a TaskOrder is needed, not {quoted(scheme)}")
    return scheme
