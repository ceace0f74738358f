"""Models of the workers' times: their text form, traces, and what the Python API accepts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from gcverify.algebra.grammar import parse_number
from gcverify.core.errors import InputError, quoted
from gcverify.delay.distributions import BuiltIn, Distribution, Floats, Frozen

MAX_MODEL_WORKERS = 1_000_000
MAX_TRACE_TIME = 1e100
_ANY_SCALE = (Fraction(1, 10**50), Fraction(10**50))
# Past these ranges the times, or their means, leave what floating point can hold.
_PARAMETERS: dict[str, dict[str, tuple[Fraction | int, Fraction | int]]] = {
    "pareto": {"t0": _ANY_SCALE, "xi": (Fraction(1, 20), 10**6)},
    "exp": {"rate": _ANY_SCALE},
    "shifted-exp": {"shift": (0, 10**50), "rate": _ANY_SCALE},
    "weibull": {"scale": _ANY_SCALE, "shape": (Fraction(1, 20), 10**6)},
    "lognormal": {"mu": (-100, 100), "sigma": (Fraction(1, 10**6), 10)},
}
_OTHER_NAMES = {
    "exponential": "exp",
    "shifted-exponential": "shifted-exp",
    "log-normal": "lognormal",
}
_TERM = re.compile(r"(?:([0-9]{1,9}) ?\* ?)?([A-Za-z_-]+) ?\((.*)\)")


class FrozenDistribution(Protocol):
    """Such as `scipy.stats.gamma(2, scale=0.5)`."""

    def logsf(self, x: Any) -> Any: ...


class Trace:
    """Measured times, with a row per round and a column per worker.

    Infinity or NaN is a worker that never replied in that round.
    """

    def __init__(self, times: ArrayLike) -> None:
        try:
            given = np.asarray(times)
            if np.iscomplexobj(given):
                raise TypeError
            array = given.astype(np.float64)
        except (TypeError, ValueError):
            raise InputError("a trace must be a rectangular table of real numbers") from None
        if array.ndim != 2 or not array.size:
            raise InputError("a trace needs a row for each round and a column for each worker")
        array[np.isnan(array)] = np.inf
        for row, column in np.argwhere((array < 0) | ((array > MAX_TRACE_TIME) & (array < np.inf)))[
            :1
        ]:
            raise InputError(
                f"round {row + 1}, worker {column + 1}: a time must be from 0 to "
                f"{MAX_TRACE_TIME:g}, not {array[row, column]:g}"
            )
        array.flags.writeable = False
        self._times = array

    @property
    def times(self) -> Floats:
        return self._times

    @property
    def rounds(self) -> int:
        return len(self._times)

    @property
    def workers(self) -> int:
        return int(self._times.shape[1])

    def __repr__(self) -> str:
        return f"<Trace of {self.rounds} rounds and {self.workers} workers>"


@dataclass(frozen=True)
class Independent:
    """Independent times: one distribution for any number of workers, or one for each."""

    distributions: tuple[Distribution, ...]
    is_shared: bool

    @property
    def common(self) -> Distribution | None:
        """The distribution that all workers have, if they are identical."""
        return self.distributions[0] if len(set(self.distributions)) == 1 else None

    def of_workers(self, workers: int) -> Sequence[Distribution]:
        return self.distributions * workers if self.is_shared else self.distributions


Model = str | FrozenDistribution | Trace | Independent | Iterable[str | FrozenDistribution]


def resolve_model(model: Model) -> Independent | Trace:
    if isinstance(model, Trace | Independent):
        return model
    if isinstance(model, str):
        return parse_model(model)
    if not isinstance(model, Iterable):
        return Independent((_frozen(model),), is_shared=True)
    distributions: list[Distribution] = []
    for item in model:
        distributions += (
            parse_model(item).distributions if isinstance(item, str) else [_frozen(item)]
        )
    if not distributions:
        raise InputError("the model has no workers")
    return Independent(tuple(distributions), is_shared=False)


def require_workers(model: Independent | Trace, workers: int) -> None:
    if isinstance(model, Trace):
        if model.workers != workers:
            raise InputError(f"the trace has {model.workers:,} workers, but {workers:,} are needed")
    elif not model.is_shared and len(model.distributions) != workers:
        count = len(model.distributions)
        raise InputError(f"the model has {count:,} workers, but {workers:,} are needed")


def parse_model(text: str) -> Independent:
    """Such as `exp(2)` for all workers, or `3*shifted-exp(1, 2); 2*exp(0.5)` for five."""
    terms = [" ".join(term.split()) for term in text.strip().removesuffix(";").split(";")]
    distributions: list[Distribution] = []
    is_shared = len(terms) == 1
    for term in terms:
        try:
            match = _TERM.fullmatch(term)
            if match is None:
                raise InputError(f"expected one of {_signatures()}, with ';' between workers")
            count = int(match[1] or 1)
            if not 1 <= count <= MAX_MODEL_WORKERS - len(distributions):
                raise InputError(f"the count must be from 1 to {MAX_MODEL_WORKERS:,} in all")
            distributions += [_built_in(match[2], match[3].split(","))] * count
            is_shared &= match[1] is None
        except InputError as error:
            raise InputError(f"the model {quoted(term)}: {error}") from None
    return Independent(tuple(distributions), is_shared)


def _signatures() -> str:
    return ", ".join(f"{name}({', '.join(names)})" for name, names in _PARAMETERS.items())


def _built_in(name: str, arguments: list[str]) -> BuiltIn:
    name = name.lower().replace("_", "-")
    name = _OTHER_NAMES.get(name, name)
    if name not in _PARAMETERS:
        raise InputError(f"unknown distribution {quoted(name)}; the known ones are {_signatures()}")
    ranges = _PARAMETERS[name]
    if any(re.search(r"[a-z]{3} ?\(", argument) for argument in arguments):
        raise InputError("parameters are plain numbers, and workers are separated by ';'")
    if len(arguments) != len(ranges):
        raise InputError(f"expected {name}({', '.join(ranges)})")
    values = []
    for (parameter, (lowest, highest)), argument in zip(ranges.items(), arguments, strict=True):
        try:
            number = parse_number(argument)
        except InputError:
            number = None
        if number is None or number.order != 1 or len(str(number)) > 200:
            raise InputError(f"{parameter} must be a number, not {quoted(argument.strip())}")
        value = sum(number.coefficients, Fraction(0))
        if value <= 0 < lowest or value < 0 == lowest:
            needed = "be positive" if lowest else "not be negative"
            raise InputError(f"{parameter} must {needed}, but it is {argument.strip()}")
        if not lowest <= value <= highest:
            raise InputError(f"{parameter} must be from {float(lowest):g} to {float(highest):g}")
        values.append(value)
    if name == "exp":
        return BuiltIn("shifted-exp", (Fraction(0), values[0]))
    return BuiltIn(name, (values[0], values[1]))


def _frozen(distribution: Any) -> Frozen:
    if not all(hasattr(distribution, name) for name in ("dist", "logsf", "isf", "support")):
        raise InputError(
            "a model is text such as 'exp(1)', a frozen scipy.stats distribution, a list of "
            f"those, or a Trace, not {quoted(distribution)}"
        )
    median = distribution.median()
    if np.ndim(median) or not median >= 0:
        raise InputError(
            "a SciPy distribution needs valid scalar parameters and a median of 0 or more"
        )
    return Frozen(distribution)
