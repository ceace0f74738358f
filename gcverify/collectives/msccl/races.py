"""Finds two accesses to one chunk, one of them a write, that nothing orders.

Steps are ordered within a block, from an announcement to its waiter, and from a send to its
receive. The last link is weaker than the others: chunk k is sent before chunk k is received, but
later chunks may not be. Vector clocks track this order along one valid run. Step t of a block has
the tick 2t + 1 while its chunks are under way, and 2t + 2 once it has ended.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gcverify.collectives.faults import ScheduleFault
from gcverify.collectives.msccl.buffers import Layout, Ranges
from gcverify.collectives.msccl.loading import Loaded, StepIndex
from gcverify.collectives.msccl.ordering import Run
from gcverify.collectives.msccl.program import Place, Step
from gcverify.core.budget import Budget

_Access = tuple[int, int, int, str]  # The block, the position, the first offset and the verb.
_Reads = tuple[_Access, "_Reads"] | None  # A linked list, which two ranges can share.
_History = tuple[_Access | None, _Reads]  # The last write, and the reads since.
_Signal = tuple[int, int, NDArray[Any]]  # A block, its tick, and what it has seen.


class _Clocks:
    """`seen[a][b]` is the last tick of another block b known to precede block a's present step.

    An array is never changed once it is stored, so messages can share it.
    """

    def __init__(self, loaded: Loaded) -> None:
        self.loaded = loaded
        count = len(loaded.steps)
        self.nothing = np.zeros(count, np.min_scalar_type(2 * max(map(len, loaded.steps))))
        self.seen = [self.nothing] * count
        self.queues: list[deque[_Signal]] = [deque() for _ in range(count)]
        self.waiters = Counter(loaded.releaser.values())
        self.announced: dict[StepIndex, _Signal] = {}

    def begin(self, block: int, position: int, step: Step) -> None:
        if step.wait is not None:
            releaser = self.loaded.releaser[block, position]
            self._learn(block, *self.announced[releaser])
            self.waiters[releaser] -= 1
            if not self.waiters[releaser]:
                del self.announced[releaser]
        if step.chunks and step.effect.receives:
            self._learn(block, *self.queues[self.loaded.sender[block]].popleft())

    def end(self, block: int, position: int, step: Step) -> None:
        ended, is_long = 2 * position + 2, step.chunks > 1
        if step.chunks and step.effect.sends:
            self.queues[block].append((block, ended - is_long, self.seen[block]))
        if is_long and step.effect.receives:  # The steps that fed this one have ended too.
            self.seen[block] = self.seen[block] + (self.seen[block] & 1)
        if step.announces and (block, position) in self.waiters:
            self.announced[block, position] = block, ended, self.seen[block]
        if position + 1 == len(self.loaded.steps[block]):
            self.seen[block] = self.nothing  # Frees the array.

    def precedes(self, earlier: _Access, block: int, offset: int) -> bool:
        """Whether `earlier` is done with each chunk before a range from `offset` reaches it."""
        rival, position, rival_offset, _ = earlier
        needed = 2 * position + (1 if rival_offset >= offset else 2)
        return rival == block or bool(self.seen[block].item(rival) >= needed)

    def _learn(self, block: int, other: int, tick: int, seen: NDArray[Any]) -> None:
        merged = np.maximum(self.seen[block], seen)
        if merged.item(other) < tick:
            merged[other] = tick
        self.seen[block] = merged


def find_race(run: Run, layout: Layout, budget: Budget) -> ScheduleFault | None:
    program = run.loaded.program
    fault = _race_within_a_step(run.loaded, layout)
    if fault or len({block.rank for block in program.blocks}) == len(program.blocks):
        return fault  # A race between blocks needs two on one rank.
    clocks = _Clocks(run.loaded)
    histories: dict[tuple[int, str], Ranges[_History]] = defaultdict(lambda: Ranges((None, None)))
    for index, position, step in run.steps(budget):
        block = program.blocks[index]
        clocks.begin(index, position, step)
        for place, verb in ((step.source, "reads"), (step.target, "writes")):
            if place is None or not step.chunks:
                continue
            name, offset = layout.resolve(block.rank, place)
            history, access = histories[block.rank, name], (index, position, offset, verb)
            for part in history.span(offset, step.chunks):
                write, reads = history.values[part]
                if verb == "reads":
                    history.values[part], reads = (write, (access, reads)), None
                else:
                    history.values[part] = access, None
                for rival in _listed(write, reads) if write or reads else ():
                    if not clocks.precedes(rival, index, offset):
                        at = Place(place.buffer, place.offset + history.starts[part] - offset)
                        other = program.blocks[rival[0]].name_step(rival[1])
                        words = (
                            f"{verb} {at.buffer}[{at.offset}] and {other} {rival[3]} it, "
                            "in no fixed order"
                        )
                        return program.fault("race", block, position, words, at)
        clocks.end(index, position, step)
    return None


def _listed(write: _Access | None, reads: _Reads) -> Iterator[_Access]:
    if write is not None:
        yield write
    while reads is not None:
        read, reads = reads
        yield read


def _race_within_a_step(loaded: Loaded, layout: Layout) -> ScheduleFault | None:
    for block, steps in zip(loaded.program.blocks, loaded.steps, strict=True):
        for position, step in enumerate(steps):
            if step.chunks > 1 and step.source and step.target:
                source, read_at = layout.resolve(block.rank, step.source)
                target, written_at = layout.resolve(block.rank, step.target)
                if source == target and 0 < abs(read_at - written_at) < step.chunks:
                    words = "reads and writes ranges that partly overlap, so its own threads race"
                    return loaded.program.fault("race", block, position, words, step.target)
    return None
