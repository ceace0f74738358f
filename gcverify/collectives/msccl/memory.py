"""The symbolic run that fills the buffers of all ranks, in one mode.

Data moves in pieces: runs of consecutive chunks with the same contributors. So a step costs the
same whatever its `cnt`, unless earlier steps have cut its range up.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gcverify.collectives.faults import ScheduleFault, bad_addition, bad_ending
from gcverify.collectives.goals import ROOTED, Goal, Sum
from gcverify.collectives.msccl.buffers import Layout, Ranges
from gcverify.collectives.msccl.loading import StepIndex
from gcverify.collectives.msccl.ordering import Run
from gcverify.collectives.msccl.program import Place
from gcverify.core.budget import Budget


class _Spoiled(NamedTuple):
    """A value that can never be right, as in `collectives.execution`, and where it arose."""

    step: StepIndex
    start: Place
    operands: tuple[Sum, Sum] | None
    """What was added, as of the step's first chunk. None if undefined data was read."""


# A mask of contributing ranks, or None for undefined data.
_Content = int | _Spoiled | None
# (stop, shift, content) covers the positions of a range up to `stop`. Position k holds input chunk
# k + shift or, if it is spoiled, what chunk k + shift of the spoiling step made.
_Piece = tuple[int, int, _Content]
# In a buffer: the shift, the content, and the step that wrote it.
_Stored = tuple[int, _Content, StepIndex | None]
_UNDEFINED: _Stored = (0, None, None)


class Memory:
    def __init__(self, run: Run, layout: Layout, budget: Budget) -> None:
        loaded = run.loaded
        self.program, self.layout, self.budget = loaded.program, layout, budget
        self.buffers = [self._at_start(rank) for rank in range(self.program.ranks)]
        ranks = [block.rank for block in self.program.blocks]
        queues: list[deque[list[_Piece]]] = [deque() for _ in ranks]
        for block, position, (_, source, target, count, _, _, effect) in run.steps(budget):
            if not count:
                continue
            rank, step = ranks[block], (block, position)
            pieces = queues[loaded.sender[block]].popleft() if effect.receives else []
            if source:
                held = self._read(rank, source, count, step)
                pieces = _added(held, pieces, step, target or source) if pieces else held
            if target:
                if effect.reads_target:
                    pieces = _added(self._read(rank, target, count, step), pieces, step, target)
                self._write(rank, target, count, pieces, step)
            if effect.sends:
                queues[block].append(pieces)

    def _at_start(self, rank: int) -> dict[str, Ranges[_Stored]]:
        buffers = {name: Ranges(_UNDEFINED) for name in "ios"}
        _, offset = self.layout.resolve(rank, Place("i", 0))
        [index] = buffers["i"].span(offset, self.program.length(rank, "i"))
        buffers["i"].values[index] = self.layout.start(rank, "i") - offset, 1 << rank, None
        return buffers

    def _read(self, rank: int, place: Place, count: int, step: StepIndex | None) -> list[_Piece]:
        """If a `step` does the reading, undefined data comes back spoiled by it."""
        name, offset = self.layout.resolve(rank, place)
        buffer = self.buffers[rank][name]
        pieces: list[_Piece] = []
        for index in buffer.span(offset, count):
            shift, content, _ = buffer.values[index]
            if content is None and step:
                shift, content = -offset, _Spoiled(step, place, None)
            pieces.append((buffer.starts[index + 1] - offset, shift + offset, content))
        return pieces

    def _write(
        self, rank: int, place: Place, count: int, pieces: list[_Piece], step: StepIndex
    ) -> None:
        name, offset = self.layout.resolve(rank, place)
        buffer = self.buffers[rank][name]
        span = buffer.span(offset, count)
        stops, values = [], []
        for stop, shift, content in pieces:
            stops.append(offset + stop)
            values.append((shift - offset, content, step))
        buffer.starts[span.start + 1 : span.stop + 1] = stops
        buffer.values[span.start : span.stop] = values

    def likely_root(self) -> int:
        """The root for which the run is right, if there is one."""
        if self.program.collective not in ROOTED:
            return 0
        if self.program.collective in ("broadcast", "scatter"):
            [(_, _, first)] = self._read(0, Place("o", 0), 1, None)
            return first.bit_length() - 1 if isinstance(first, int) else 0
        return min(
            range(self.program.ranks),
            key=lambda root: sum(len(offsets) for _, offsets, _, _ in self._wrong_outputs(root)),
        )

    def _wrong_outputs(self, root: int) -> Iterator[tuple[int, range, tuple[int, _Content], Sum]]:
        """A rank, offsets in its output, and what the first of them holds and should hold."""
        program = self.program
        goal = Goal(program.collective, program.ranks, program.chunks, root)
        for rank in [root] if program.collective in ("reduce", "gather") else range(program.ranks):
            self.budget.poll()
            offset = 0
            for length, (chunk, ranks) in goal.required_runs(rank):
                start = 0
                for stop, shift, content in self._read(rank, Place("o", offset), length, None):
                    if shift != chunk or content != ranks:
                        offsets = range(offset + start, offset + stop)
                        yield rank, offsets, (shift + start, content), Sum(chunk + start, ranks)
                    start = stop
                offset += length

    def wrong_output(self, root: int) -> ScheduleFault | None:
        for rank, offsets, (chunk, content), required in self._wrong_outputs(root):
            place = Place("o", offsets.start)
            output = f"o[{place.offset}] of rank {rank}"
            if isinstance(content, _Spoiled):
                return self._spoiled_fault(content, chunk, output)
            kind, words = bad_ending(None if content is None else Sum(chunk, content), required)
            name, offset = self.layout.resolve(rank, place)
            buffer = self.buffers[rank][name]
            _, _, writer = buffer.values[buffer.span(offset, 1).start]
            if writer is not None:
                return self._fault(kind, writer, f"last writes {output}, which {words}", place)
            fault = ScheduleFault(kind, f"{output} {words}", self.program.ranks, rank=rank)
            return replace(fault, buffer="o", chunk=place.offset)
        return None

    def _spoiled_fault(self, value: _Spoiled, chunk: int, output: str) -> ScheduleFault:
        place = Place(value.start.buffer, value.start.offset + chunk)
        if value.operands is None:
            kind, words = "undefined", "reads {}[{}], which is undefined".format(*place)
        else:
            kind, words = bad_addition(*(Sum(at + chunk, ranks) for at, ranks in value.operands))
        return self._fault(kind, value.step, f"{words}; this reaches {output}", place)

    def _fault(self, kind: str, step: StepIndex, words: str, place: Place) -> ScheduleFault:
        return self.program.fault(kind, self.program.blocks[step[0]], step[1], words, place)


def _added(left: list[_Piece], right: list[_Piece], step: StepIndex, place: Place) -> list[_Piece]:
    """The sum of two ranges of one length, cut wherever either is."""
    total: list[_Piece] = []
    on_left = on_right = 0
    while on_left < len(left):
        left_stop, shift, content = left[on_left]
        right_stop, other_shift, other = right[on_right]
        if isinstance(content, int):
            if not isinstance(other, int):
                shift, content = other_shift, other
            elif shift != other_shift or content & other:
                operands = Sum(shift, content), Sum(other_shift, other)
                shift, content = 0, _Spoiled(step, place, operands)
            else:
                content |= other
        total.append((min(left_stop, right_stop), shift, content))
        on_left += left_stop <= right_stop
        on_right += right_stop <= left_stop
    return total
