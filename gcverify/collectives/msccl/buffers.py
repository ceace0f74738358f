"""Where a step's ranges lie, and buffers that are stored by range, not by chunk."""

from bisect import bisect_right
from typing import Generic, TypeVar

from gcverify.collectives.msccl.program import MscclProgram, Place

_Value = TypeVar("_Value")


class Layout:
    """In place, the shorter of input and output is a window on the longer."""

    def __init__(self, program: MscclProgram, mode: str) -> None:
        self.short_buffer = program.short_buffer
        self.block_size = program.chunks // program.ranks
        self.in_place = mode == "in-place"

    def start(self, rank: int, buffer: str) -> int:
        """Where the buffer begins in the whole vector."""
        return rank * self.block_size if buffer == self.short_buffer else 0

    def resolve(self, rank: int, place: Place) -> tuple[str, int]:
        """The buffer and the offset at which `place` is really stored."""
        buffer, offset = place
        if self.in_place and buffer != "s":
            return "i", self.start(rank, buffer) + offset
        return place


class Ranges(Generic[_Value]):
    """A value for every offset from 0: `values[i]` holds from `starts[i]` to the next start."""

    def __init__(self, value: _Value) -> None:
        self.starts = [0]
        self.values = [value]

    def span(self, start: int, length: int) -> range:
        """The indices of the ranges that make up just these offsets, cut as needed."""
        starts, values, stop = self.starts, self.values, start + length
        first = bisect_right(starts, start) - 1
        if starts[first] != start:
            first += 1
            starts.insert(first, start)
            values.insert(first, values[first - 1])
        last = bisect_right(starts, stop, first) - 1
        if starts[last] != stop:
            last += 1
            starts.insert(last, stop)
            values.insert(last, values[last - 1])
        return range(first, last)
