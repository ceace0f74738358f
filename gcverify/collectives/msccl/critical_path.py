"""The cost of a program along its longest chain of steps.

A step starts once its block is free, its wait is over and its data has been sent. It takes alpha
plus beta times its length if it sends, and gamma times its length if it adds. Blocks do not compete
for links.
"""

from collections import deque
from fractions import Fraction

from gcverify.collectives.cost import CollectiveCost
from gcverify.collectives.msccl.loading import StepIndex
from gcverify.collectives.msccl.ordering import Run
from gcverify.core.budget import Budget

# The most sends, chunks sent and chunks added on any chain, and the most of all three together.
_Longest = tuple[int, int, int, int]
_START: _Longest = (0, 0, 0, 0)


def critical_path(run: Run, budget: Budget) -> tuple[CollectiveCost, bool]:
    """The largest coefficient of each kind, and whether one chain has all three.

    If none has, the longest chain depends on the network, and the cost is an upper bound.
    """
    loaded = run.loaded
    latest = [_START] * len(loaded.steps)
    finished: dict[StepIndex, _Longest] = {}
    queues: list[deque[_Longest]] = [deque() for _ in loaded.steps]
    for block, position, step in run.steps(budget):
        effect, chunks, start = step.effect, step.chunks, latest[block]
        if step.wait is not None:
            start = _later(start, finished[loaded.releaser[block, position]])
        if chunks and effect.receives:
            start = _later(start, queues[loaded.sender[block]].popleft())
        sends, sent, added, together = start
        if chunks and effect.adds:
            added, together = added + chunks, together + chunks
        if chunks and effect.sends:
            sends, sent, together = sends + 1, sent + chunks, together + chunks + 1
            queues[block].append((sends, sent, added, together))
        latest[block] = sends, sent, added, together
        if step.announces:
            finished[block, position] = latest[block]
    sends, sent, added, together = map(max, zip(_START, *latest, strict=True))
    chunks = loaded.program.chunks
    cost = CollectiveCost(Fraction(sends), Fraction(sent, chunks), Fraction(added, chunks))
    return cost, together == sends + sent + added


def _later(one: _Longest, other: _Longest) -> _Longest:
    (a, b, c, d), (e, f, g, h) = one, other  # Spelt out, since `max` takes four times as long.
    return a if a > e else e, b if b > f else f, c if c > g else g, d if d > h else h
