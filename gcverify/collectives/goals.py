"""What each collective starts from, and what it must end with.

A symbol x(q, j) is rank q's contribution to chunk j of the whole vector. Every right value is a
sum of x(q, j) for one j, each q at most once, so it is stored as j and a bit mask of ranks.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from gcverify.core.errors import InputError, quoted, require_integer

MAX_RANKS = 4_096

COLLECTIVES = (
    "broadcast",
    "reduce",
    "scatter",
    "gather",
    "allgather",
    "reduce-scatter",
    "allreduce",
    "all-to-all",
)
ROOTED = ("broadcast", "reduce", "scatter", "gather")
REDUCING = ("reduce", "reduce-scatter", "allreduce")
IN_BLOCKS = ("scatter", "gather", "allgather", "reduce-scatter", "all-to-all")


class Sum(NamedTuple):
    chunk: int
    ranks: int


def valid_ranks(ranks: object) -> int:
    return require_integer("the number of ranks", ranks, 1, MAX_RANKS)


def bare_name(name: str) -> str:
    """Libraries disagree on case and separators: AllReduce, all_reduce, all-reduce."""
    return re.sub(r"[-_ ]", "", name.lower()).replace("all2all", "alltoall")


def find_collective(name: str) -> str | None:
    return {bare_name(known): known for known in COLLECTIVES}.get(bare_name(name))


def collective_named(name: object) -> str:
    found = find_collective(name) if isinstance(name, str) else None
    if found is None:
        raise InputError(
            f"unknown collective {quoted(name)}; the known ones are {', '.join(COLLECTIVES)}"
        )
    return found


@dataclass(frozen=True)
class Goal:
    collective: str
    ranks: int
    chunks: int
    root: int

    def __post_init__(self) -> None:
        if self.collective in IN_BLOCKS and self.chunks % self.ranks:
            raise InputError(
                f"{self.collective} gives each rank an equal block, but {self.chunks:,} chunks "
                f"do not divide among {self.ranks:,} ranks"
            )

    def block(self, rank: int) -> range:
        size = self.chunks // self.ranks
        return range(rank * size, (rank + 1) * size)

    def inputs(self, rank: int) -> range:
        """The chunks j for which `rank` starts with x(rank, j)."""
        if self.collective in ("gather", "allgather"):
            return self.block(rank)
        if self.collective in ("broadcast", "scatter") and rank != self.root:
            return range(0)
        return range(self.chunks)

    def outputs(self, rank: int) -> range:
        """The chunks that `rank` must end with."""
        if self.collective in ("scatter", "reduce-scatter"):
            return self.block(rank)
        if self.collective in ("reduce", "gather") and rank != self.root:
            return range(0)
        return range(self.chunks)

    def required_runs(self, rank: int) -> list[tuple[int, Sum]]:
        """`outputs(rank)` as runs of consecutive chunks: the length and first `Sum` of each."""
        outputs, size = self.outputs(rank), self.chunks // self.ranks
        if not outputs:
            return []
        if self.collective in REDUCING:
            return [(len(outputs), Sum(outputs.start, (1 << self.ranks) - 1))]
        if self.collective in ROOTED and self.collective != "gather":
            return [(len(outputs), Sum(outputs.start, 1 << self.root))]
        is_exchange = self.collective == "all-to-all"
        return [
            (size, Sum((rank if is_exchange else owner) * size, 1 << owner))
            for owner in range(self.ranks)
        ]

    def required(self, rank: int) -> tuple[list[int], list[int]]:
        """The same chunk by chunk, as the two fields of each `Sum`. Expanding runs is slower."""
        outputs = list(self.outputs(rank))
        if self.collective in REDUCING:
            return outputs, [(1 << self.ranks) - 1] * len(outputs)
        if self.collective in ("broadcast", "scatter"):
            return outputs, [1 << self.root] * len(outputs)
        size = self.chunks // self.ranks
        owners = [1 << (chunk // size) for chunk in outputs]
        if self.collective == "all-to-all":
            return list(self.block(rank)) * self.ranks, owners
        return outputs, owners
