"""Finds an order in which every block finishes, or the cycle of waits that prevents one.

Each chunk is a transfer of its own here, which is the cautious model: if that cannot hang, whole
steps cannot. No move ever disables another, so one greedy run settles the question.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from gcverify.collectives.msccl.loading import Faulty, Loaded
from gcverify.collectives.msccl.program import EFFECTS, ROOM
from gcverify.core.budget import Budget

_WAITS_IN_WORDS = 3


class Move(NamedTuple):
    """The work of one step on one of its chunks. A step with no chunks has one idle move."""

    block: int
    position: int
    chunk: int


def order_moves(loaded: Loaded, budget: Budget) -> list[Move]:
    run = _Run(loaded, whole_steps=False)
    if run.finishes(budget):
        return run.moves
    only_when_large = _Run(loaded, whole_steps=True).finishes(budget)
    raise run.deadlock(only_when_large)


class _Run:
    def __init__(self, loaded: Loaded, *, whole_steps: bool) -> None:
        self.loaded = loaded
        self.whole_steps = whole_steps
        self.room = ROOM[loaded.program.protocol]
        count = len(loaded.steps)
        self.position, self.chunk, self.in_flight = [0] * count, [0] * count, [0] * count
        self.moves: list[Move] = []

    def obstacle(self, block: int) -> tuple[int, str] | None:
        """The block that must move before this one can, and what is wanted of it."""
        loaded, position = self.loaded, self.position[block]
        step = loaded.steps[block][position]
        if step.wait is not None:
            awaited, awaited_position = loaded.releaser[block, position]
            if self.position[awaited] <= awaited_position:
                return awaited, "an announcement"
        effect = EFFECTS[step.type]
        if step.chunks and effect.receives and not self.in_flight[loaded.sender[block]]:
            return loaded.sender[block], "data"
        if step.chunks and effect.sends and self.in_flight[block] == self.room:
            return loaded.receiver[block], "room"
        return None

    def finishes(self, budget: Budget) -> bool:
        steps = self.loaded.steps
        ready = deque(range(len(steps)))
        sleepers: list[list[int]] = [[] for _ in steps]
        while ready:
            block = ready.popleft()
            moves_before = len(self.moves)
            while self.position[block] < len(steps[block]):
                if obstacle := self.obstacle(block):
                    sleepers[obstacle[0]].append(block)
                    break
                self._move(block)
                if not len(self.moves) % 1024:
                    budget.poll()
            if len(self.moves) > moves_before:
                ready += sleepers[block]
                sleepers[block] = []
        return self.position == list(map(len, steps))

    def _move(self, block: int) -> None:
        position, chunk = self.position[block], self.chunk[block]
        step = self.loaded.steps[block][position]
        self.moves.append(Move(block, position, chunk))
        if step.chunks:
            effect = EFFECTS[step.type]
            self.in_flight[block] += effect.sends
            if effect.receives:
                self.in_flight[self.loaded.sender[block]] -= 1
        if self.whole_steps or chunk + 1 >= step.chunks:
            self.position[block], self.chunk[block] = position + 1, 0
        else:
            self.chunk[block] = chunk + 1

    def deadlock(self, only_when_large: bool) -> Faulty:
        # Loading matched every wait and transfer, so a stuck block waits for another stuck one.
        program, steps = self.loaded.program, self.loaded.steps
        block = next(index for index, at in enumerate(self.position) if at < len(steps[index]))
        wants: dict[int, str] = {}
        while block not in wants and (obstacle := self.obstacle(block)):
            wants[block] = obstacle[1]
            block = obstacle[0]
        members = list(wants)[list(wants).index(block) :]
        cycle = tuple(
            (program.blocks[at].rank, program.blocks[at].id, self.position[at], wants[at])
            for at in members
        )
        links = [
            f"waits for {wait[3]} from rank {rank}, block {block_id}, step {step}"
            for wait, (rank, block_id, step, _) in zip(cycle, (*cycle[1:], cycle[0]), strict=True)
        ]
        words = ", which ".join(links[:_WAITS_IN_WORDS])
        if len(cycle) > _WAITS_IN_WORDS:
            words += f", and so on round a cycle of {len(cycle):,}"
        if only_when_large:
            words += ". It hangs only on large messages, where each chunk is a transfer of its own"
        fault = program.fault("deadlock", program.blocks[block], self.position[block], words)
        return Faulty(replace(fault, cycle=cycle))
