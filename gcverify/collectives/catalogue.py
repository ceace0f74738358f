"""The built-in schedules, by name."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gcverify.collectives.algorithms import exchanges, rings, trees
from gcverify.collectives.cost import CollectiveCost, cost_of_rounds
from gcverify.collectives.goals import bare_name, collective_named, valid_ranks
from gcverify.collectives.rounds import Round
from gcverify.collectives.schedule import Schedule, filled
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted


def _whole(ranks: int) -> int:
    return 1


def _per_rank(ranks: int) -> int:
    return ranks


@dataclass(frozen=True)
class Algorithm:
    family: str
    collective: str
    rounds: Callable[[int, int], Iterator[Round]]
    chunks: Callable[[int], int] = _per_rank
    needs_scratch: bool = False

    @property
    def name(self) -> str:
        return f"{self.family}-{self.collective}"

    def cost(self, ranks: int, budget: Budget) -> CollectiveCost:
        """Counted from the rounds as they are made, without keeping or running them."""
        budget.stage = f"counting the cost of {self.name}"
        return cost_of_rounds(self.rounds(ranks, 0), self.chunks(ranks), budget)


ALGORITHMS = (
    Algorithm("mst", "broadcast", trees.broadcast, _whole),
    Algorithm("mst", "reduce", trees.reduce, _whole),
    Algorithm("mst", "scatter", trees.scatter),
    Algorithm("mst", "gather", trees.gather),
    Algorithm("mst", "allgather", trees.allgather),
    Algorithm("mst", "reduce-scatter", trees.reduce_scatter),
    Algorithm("mst", "allreduce", trees.allreduce, _whole),
    Algorithm("ring", "broadcast", rings.broadcast),
    Algorithm("ring", "reduce", rings.reduce),
    Algorithm("ring", "scatter", rings.scatter),
    Algorithm("ring", "gather", rings.gather),
    Algorithm("ring", "allgather", rings.allgather),
    Algorithm("ring", "reduce-scatter", rings.reduce_scatter),
    Algorithm("ring", "allreduce", rings.allreduce),
    Algorithm("parameter-server", "broadcast", trees.server_broadcast, _whole),
    Algorithm("parameter-server", "reduce", trees.server_reduce, _whole),
    Algorithm("parameter-server", "allreduce", trees.server_allreduce, _whole),
    Algorithm("recursive-doubling", "allgather", exchanges.doubling_allgather),
    Algorithm("recursive-doubling", "allreduce", exchanges.doubling_allreduce, _whole),
    Algorithm("recursive-halving", "reduce-scatter", exchanges.halving_reduce_scatter),
    Algorithm("rabenseifner", "allreduce", exchanges.rabenseifner_allreduce, exchanges.core_size),
    Algorithm("bruck", "allgather", exchanges.bruck_allgather),
    Algorithm("bruck", "all-to-all", exchanges.bruck_all_to_all),
    Algorithm("pairwise", "reduce-scatter", exchanges.pairwise_reduce_scatter),
    Algorithm("pairwise", "all-to-all", exchanges.pairwise_all_to_all, needs_scratch=True),
)
_BY_BARE_NAME = {bare_name(algorithm.name): algorithm for algorithm in ALGORITHMS}


def find_algorithm(name: str) -> Algorithm | None:
    return _BY_BARE_NAME.get(bare_name(name))


def algorithm_named(name: str) -> Algorithm:
    algorithm = find_algorithm(name) if isinstance(name, str) else None
    if algorithm is None:
        raise InputError(f"no built-in schedule is named {quoted(name)}; {advice_on(str(name))}")
    return algorithm


def advice_on(unknown_name: str) -> str:
    close = difflib.get_close_matches(unknown_name[:60], builtin_schedule_names(), 1)
    return (f"the nearest is {close[0]}, and " if close else "") + (
        "`gcverify collective list` shows all"
    )


def builtin_schedule_names(collective: str | None = None) -> list[str]:
    """The names of the built-in schedules, or of those for one collective.

    >>> builtin_schedule_names("all-to-all")
    ['bruck-all-to-all', 'pairwise-all-to-all']
    """
    wanted = None if collective is None else collective_named(collective)
    return [algorithm.name for algorithm in ALGORITHMS if wanted in (None, algorithm.collective)]


def builtin_schedule(name: str, ranks: int, *, root: int = 0) -> Schedule:
    """The schedule named FAMILY-COLLECTIVE, such as "ring-allreduce", on `ranks` ranks.

    `root` is also the hub of the MST and parameter-server schedules of unrooted collectives.
    """
    algorithm = algorithm_named(name)
    ranks = valid_ranks(ranks)
    empty = Schedule(
        algorithm.collective,
        ranks,
        [],
        chunks=algorithm.chunks(ranks),
        scratch=ranks if algorithm.needs_scratch else 0,
        root=root,
        name=algorithm.name,
    )
    return filled(empty, algorithm.rounds(ranks, empty.root))
