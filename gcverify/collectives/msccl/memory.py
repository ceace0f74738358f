"""The buffers of all ranks in one mode, and the symbolic run that fills them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gcverify.collectives.faults import ScheduleFault, bad_addition, bad_ending
from gcverify.collectives.goals import ROOTED, Goal, Sum
from gcverify.collectives.msccl.loading import Loaded
from gcverify.collectives.msccl.ordering import Move
from gcverify.collectives.msccl.program import EFFECTS, MscclProgram, Place
from gcverify.core.budget import Budget

Cell = tuple[int, str, int]  # The rank, the buffer and the offset, with aliasing resolved.


class Layout:
    """In place, the shorter of input and output is a window on the longer."""

    def __init__(self, program: MscclProgram, mode: str) -> None:
        self.short_buffer = program.short_buffer
        self.block_size = program.chunks // program.ranks
        self.in_place = mode == "in-place"

    def start(self, rank: int, buffer: str) -> int:
        """Where the buffer begins in the whole vector."""
        return rank * self.block_size if buffer == self.short_buffer else 0

    def cell(self, rank: int, place: Place, chunk: int = 0) -> Cell:
        if self.in_place and place.buffer != "s":
            return rank, "i", self.start(rank, place.buffer) + place.offset + chunk
        return rank, place.buffer, place.offset + chunk


class _Spoiled(NamedTuple):
    """A value that can never be right, as in `collectives.execution`, and where it arose."""

    time: int
    start: Place
    operands: tuple[Sum, Sum] | None


class Memory:
    def __init__(self, loaded: Loaded, layout: Layout, moves: list[Move], budget: Budget) -> None:
        self.program, self.layout, self.moves = loaded.program, layout, moves
        self.budget = budget
        self.values: dict[Cell, Sum | _Spoiled] = {}
        self.written_at: dict[Cell, int] = {}
        queues: list[deque[Sum | _Spoiled]] = [deque() for _ in loaded.steps]
        for time, (index, position, chunk) in enumerate(moves):
            if not time % 1024:
                budget.poll(time / len(moves))
            step = loaded.steps[index][position]
            if not step.chunks:
                continue
            effect, rank = EFFECTS[step.type], self.program.blocks[index].rank
            operands = [queues[loaded.sender[index]].popleft()] if effect.receives else []
            for place in (step.source, step.target if effect.reads_target else None):
                if place is not None:
                    held = self.value(layout.cell(rank, place, chunk))
                    operands.append(held or _Spoiled(time, place, None))
            value = operands[0]
            if effect.adds and (place := step.target or step.source):
                value = _added(operands[1], value, time, place)
            if step.target is not None:
                cell = layout.cell(rank, step.target, chunk)
                self.values[cell], self.written_at[cell] = value, time
            if effect.sends:
                queues[index].append(value)

    def value(self, cell: Cell) -> Sum | _Spoiled | None:
        if cell in self.values:
            return self.values[cell]
        rank, buffer, offset = cell
        start = self.layout.start(rank, "i")
        chunk = offset if self.layout.in_place else start + offset
        is_input = buffer == "i" and 0 <= chunk - start < self.program.length(rank, "i")
        return Sum(chunk, 1 << rank) if is_input else None

    def likely_root(self) -> int:
        """The root for which the run is right, if there is one."""
        program = self.program
        if program.collective not in ROOTED:
            return 0
        if program.collective in ("broadcast", "scatter"):
            first = self.value(self.layout.cell(0, Place("o", 0)))
            return first.ranks.bit_length() - 1 if isinstance(first, Sum) else 0
        return min(range(program.ranks), key=lambda root: sum(1 for _ in self._wrong_outputs(root)))

    def _wrong_outputs(self, root: int) -> Iterator[tuple[int, int, Sum | _Spoiled | None, Sum]]:
        program = self.program
        goal = Goal(program.collective, program.ranks, program.chunks, root)
        for rank in [root] if program.collective in ("reduce", "gather") else range(program.ranks):
            self.budget.poll()
            for offset, required in enumerate(map(Sum, *goal.required(rank))):
                held = self.value(self.layout.cell(rank, Place("o", offset)))
                if not isinstance(held, Sum) or held != required:
                    yield rank, offset, held, required

    def wrong_output(self, root: int) -> ScheduleFault | None:
        for rank, offset, held, required in self._wrong_outputs(root):
            output = f"o[{offset}] of rank {rank}"
            if isinstance(held, _Spoiled):
                return self._spoiled_fault(held, output)
            kind, words = bad_ending(held, required)
            place = Place("o", offset)
            time = self.written_at.get(self.layout.cell(rank, place))
            if time is not None:
                return self._fault(kind, time, f"last writes {output}, which {words}", place)
            fault = ScheduleFault(kind, f"{output} {words}", self.program.ranks, rank=rank)
            return replace(fault, buffer="o", chunk=offset)
        return None

    def _spoiled_fault(self, value: _Spoiled, output: str) -> ScheduleFault:
        place = Place(value.start.buffer, value.start.offset + self.moves[value.time].chunk)
        if value.operands is None:
            kind, words = "undefined", "reads {}[{}], which is undefined".format(*place)
        else:
            kind, words = bad_addition(*value.operands)
        return self._fault(kind, value.time, f"{words}; this reaches {output}", place)

    def _fault(self, kind: str, time: int, words: str, place: Place) -> ScheduleFault:
        move = self.moves[time]
        block = self.program.blocks[move.block]
        return self.program.fault(kind, block, move.position, words, place)


def _added(left: Sum | _Spoiled, right: Sum | _Spoiled, time: int, place: Place) -> Sum | _Spoiled:
    if isinstance(left, _Spoiled):
        return left
    if isinstance(right, _Spoiled):
        return right
    if left.chunk != right.chunk or left.ranks & right.ranks:
        return _Spoiled(time, place, (left, right))
    return Sum(left.chunk, left.ranks | right.ranks)
