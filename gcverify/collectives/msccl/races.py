"""Finds two accesses to one chunk, one of them a write, that nothing orders.

Moves are ordered within a block, from an announcement to its waiter, and from the sending of a
chunk to its receipt. Vector clocks track that order along one valid run.
"""

from collections import Counter, deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gcverify.collectives.faults import ScheduleFault
from gcverify.collectives.msccl.loading import Loaded, StepIndex
from gcverify.collectives.msccl.memory import Cell, Layout
from gcverify.collectives.msccl.ordering import Move
from gcverify.collectives.msccl.program import EFFECTS, Place
from gcverify.core.budget import Budget


class _Event(NamedTuple):
    block: int
    tick: int
    position: int


class _Clocks:
    """`seen[a][b]` is the last tick of another block b known to precede block a's next move.

    An array is never changed once it is stored, so messages can share it.
    """

    def __init__(self, loaded: Loaded, moves: list[Move]) -> None:
        self.loaded = loaded
        count = len(loaded.steps)
        longest = max(Counter(move.block for move in moves).values(), default=0)
        self.nothing = np.zeros(count, np.min_scalar_type(longest))
        self.seen = [self.nothing] * count
        self.ticks = [0] * count
        self.queues: list[deque[tuple[_Event, NDArray[Any]]]] = [deque() for _ in range(count)]
        self.waiters = Counter(loaded.releaser.values())
        self.announced: dict[StepIndex, tuple[_Event, NDArray[Any]]] = {}

    def begin(self, move: Move) -> _Event:
        block, position, chunk = move
        step = self.loaded.steps[block][position]
        if step.wait is not None and chunk == 0:
            releaser = self.loaded.releaser[block, position]
            self._learn(block, *self.announced[releaser])
            self.waiters[releaser] -= 1
            if not self.waiters[releaser]:
                del self.announced[releaser]
        if step.chunks and EFFECTS[step.type].receives:
            self._learn(block, *self.queues[self.loaded.sender[block]].popleft())
        self.ticks[block] += 1
        return _Event(block, self.ticks[block], position)

    def end(self, move: Move, event: _Event) -> None:
        block, position, chunk = move
        steps = self.loaded.steps[block]
        step = steps[position]
        if step.chunks and EFFECTS[step.type].sends:
            self.queues[block].append((event, self.seen[block]))
        if chunk + 1 >= step.chunks:
            if (block, position) in self.waiters:
                self.announced[block, position] = event, self.seen[block]
            if position + 1 == len(steps):
                self.seen[block] = self.nothing  # Frees the array.

    def precedes(self, earlier: _Event, block: int) -> bool:
        return earlier.block == block or bool(self.seen[block][earlier.block] >= earlier.tick)

    def _learn(self, block: int, event: _Event, seen: NDArray[Any]) -> None:
        merged = np.maximum(self.seen[block], seen)
        if merged.item(event.block) < event.tick:
            merged[event.block] = event.tick
        self.seen[block] = merged


def find_race(
    loaded: Loaded, layout: Layout, moves: list[Move], budget: Budget
) -> ScheduleFault | None:
    program, clocks = loaded.program, _Clocks(loaded, moves)
    last_write: dict[Cell, _Event] = {}
    reads_since: dict[Cell, dict[int, _Event]] = {}
    for time, move in enumerate(moves):
        if not time % 1024:
            budget.poll(time / len(moves))
        block, step = program.blocks[move.block], loaded.steps[move.block][move.position]
        event = clocks.begin(move)
        if move.chunk == 0 and step.source and step.target:
            source, target = (layout.cell(block.rank, at) for at in (step.source, step.target))
            if source[1] == target[1] and 0 < abs(source[2] - target[2]) < step.chunks:
                words = "reads and writes ranges that partly overlap, so its own threads race"
                return program.fault("race", block, move.position, words, step.target)
        for place, verb in ((step.source, "reads"), (step.target, "writes")):
            if place is None or not step.chunks:
                continue
            cell = layout.cell(block.rank, place, move.chunk)
            rivals = [(last_write[cell], "writes")] if cell in last_write else []
            if verb == "reads":
                reads_since.setdefault(cell, {})[move.block] = event
            else:
                rivals += [(read, "reads") for read in reads_since.pop(cell, {}).values()]
                last_write[cell] = event
            for rival, rival_verb in rivals:
                if not clocks.precedes(rival, move.block):
                    at = Place(place.buffer, place.offset + move.chunk)
                    other = program.blocks[rival.block].name_step(rival.position)
                    words = (
                        f"{verb} {at.buffer}[{at.offset}] and {other} {rival_verb} it, "
                        "in no fixed order"
                    )
                    return program.fault("race", block, move.position, words, at)
        clocks.end(move, event)
    return None
