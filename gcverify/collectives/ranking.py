"""Ranks the built-in algorithms for a message size and a network."""

from dataclasses import dataclass
from fractions import Fraction

from gcverify.collectives.catalogue import algorithm_named, builtin_schedule_names
from gcverify.collectives.cost import CollectiveCost, lower_bounds
from gcverify.collectives.goals import collective_named, valid_ranks
from gcverify.collectives.network import Network, as_written, require_amount
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import InputError, quoted
from gcverify.core.notebook import Displayed


@dataclass(frozen=True)
class TimedAlgorithm:
    """A built-in schedule, its exact cost, and the `seconds` that the model gives it."""

    name: str
    cost: CollectiveCost
    seconds: float


@dataclass(frozen=True)
class Crossover:
    """At `size` bytes, the fastest algorithm changes from `below` to `above`.

    `formula` gives that size for any network.
    """

    size: Fraction
    below: str
    above: str
    formula: str


@dataclass(frozen=True)
class CollectiveRanking(Displayed):
    """`options` holds the built-in algorithms, fastest first.

    No one-port schedule, built in or not, takes less than `lower_bound` seconds in the model.
    """

    collective: str
    ranks: int
    size: float
    network: Network
    options: tuple[TimedAlgorithm, ...]
    lower_bound: float

    def crossovers(self) -> tuple[Crossover, ...]:
        """The sizes at which the fastest algorithm changes, ascending. This loads SymPy."""
        lines = {option: time_line(option.cost, self.network) for option in self.options}
        current = min(lines, key=lines.__getitem__)
        found = []
        while flatter := [option for option in lines if lines[option][1] < lines[current][1]]:
            meetings = {option: _meeting(current, option, self.network) for option in flatter}
            current = min(flatter, key=lambda option: (meetings[option].size, lines[option][1]))
            found.append(meetings[current])
        return tuple(found)


def rank_collective(
    collective: str,
    ranks: int,
    size: float,
    network: Network,
    *,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> CollectiveRanking:
    """Time each built-in algorithm for a vector of `size` bytes, by counting its rounds.

    >>> rank_collective("allreduce", 12, 1e9, Network(1e-5, 1e-10)).options[0].name
    'ring-allreduce'
    """
    budget = Budget(time_limit, progress)
    collective, ranks = collective_named(collective), valid_ranks(ranks)
    size = require_amount("the size in bytes", size)
    if not isinstance(network, Network):
        raise InputError(f"a Network is needed, not {quoted(network)}")

    def seconds(cost: CollectiveCost) -> Fraction:
        start, slope = time_line(cost, network)
        return start + slope * as_written(size)

    names = builtin_schedule_names(collective)
    costs = {name: algorithm_named(name).cost(ranks, budget) for name in names}
    names.sort(key=lambda name: (seconds(costs[name]), costs[name].alpha, costs[name].beta))
    options = tuple(
        TimedAlgorithm(name, costs[name], float(seconds(costs[name]))) for name in names
    )
    bound = float(seconds(lower_bounds(collective, ranks)))
    return CollectiveRanking(collective, ranks, size, network, options, bound)


def time_line(cost: CollectiveCost, network: Network) -> tuple[Fraction, Fraction]:
    """The seconds for an empty vector, and for each byte."""
    alpha, beta, gamma = map(as_written, (network.alpha, network.beta, network.gamma))
    return cost.alpha * alpha, cost.beta * beta + cost.gamma * gamma


def _meeting(below: TimedAlgorithm, above: TimedAlgorithm, network: Network) -> Crossover:
    import sympy

    n, alpha, beta, gamma = sympy.symbols("n alpha beta gamma")
    first, second = (
        cost.alpha * alpha + n * (cost.beta * beta + cost.gamma * gamma)
        for cost in (below.cost, above.cost)
    )
    [solution] = sympy.solve(first - second, n)
    values = {alpha: network.alpha, beta: network.beta, gamma: network.gamma}
    size = solution.xreplace(
        {symbol: sympy.Rational(as_written(value)) for symbol, value in values.items()}
    )
    return Crossover(Fraction(int(size.p), int(size.q)), below.name, above.name, str(solution))
