"""An MSCCL file as data."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gcverify.collectives.faults import ScheduleFault


class Effect(NamedTuple):
    receives: bool = False
    reads_source: bool = False
    reads_target: bool = False
    writes: bool = False
    sends: bool = False
    adds: bool = False


EFFECTS = {
    "s": Effect(reads_source=True, sends=True),
    "r": Effect(receives=True, writes=True),
    "rcs": Effect(receives=True, writes=True, sends=True),
    "rrs": Effect(receives=True, reads_source=True, sends=True, adds=True),
    "rrc": Effect(receives=True, reads_source=True, writes=True, adds=True),
    "rrcs": Effect(receives=True, reads_source=True, writes=True, sends=True, adds=True),
    "cpy": Effect(reads_source=True, writes=True),
    "re": Effect(reads_source=True, reads_target=True, writes=True, adds=True),
    "nop": Effect(),
}
# How many transfers fit in a connection.
ROOM = {"Simple": 2, "LL": 8, "LL128": 8}


class Place(NamedTuple):
    buffer: str
    offset: int


class Step(NamedTuple):
    """`source` and `target` are None where the type does not use them. `wait` is (block, step)."""

    type: str
    source: Place | None
    target: Place | None
    chunks: int
    wait: tuple[int, int] | None
    announces: bool
    line: int


@dataclass(frozen=True)
class Block:
    rank: int
    id: int
    send: int | None
    receive: int | None
    channel: int
    steps: tuple[Step, ...]

    def name_step(self, position: int) -> str:
        line = self.steps[position].line
        return f"rank {self.rank}, block {self.id}, step {position} (line {line})"


@dataclass(frozen=True)
class MscclProgram:
    """An MSCCL file, as `read_schedule` returns it and `check_schedule` takes it.

    `modes` holds "in-place", "out-of-place" or both. A `root` of None is inferred by the check.
    The blocks are internal.
    """

    name: str
    collective: str
    ranks: int
    chunks: int
    root: int | None
    protocol: str
    modes: tuple[str, ...]
    scratch: tuple[int, ...] = field(repr=False)
    blocks: tuple[Block, ...] = field(repr=False)
    warnings: tuple[str, ...] = ()

    def length(self, rank: int, buffer: str) -> int:
        if buffer == "s":
            return self.scratch[rank]
        return self.chunks // self.ranks if buffer == self.short_buffer else self.chunks

    @property
    def short_buffer(self) -> str | None:
        """The buffer that holds one rank's block only."""
        if self.collective in ("gather", "allgather"):
            return "i"
        return "o" if self.collective in ("scatter", "reduce-scatter") else None

    def fault(
        self, kind: str, block: Block, position: int, words: str, place: Place | None = None
    ) -> ScheduleFault:
        return ScheduleFault(
            kind,
            f"{block.name_step(position)} {words}",
            self.ranks,
            rank=block.rank,
            chunk=place.offset if place else None,
            buffer=place.buffer if place else None,
            block=block.id,
            step=position,
        )
