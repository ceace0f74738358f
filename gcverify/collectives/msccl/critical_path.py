"""The cost of a program along its longest chain of steps.

A step starts once its block is free, its wait is over and its data has been sent. It takes alpha
plus beta times its length if it sends, and gamma times its length if it adds. Blocks do not compete
for links.
"""

from collections import deque
from fractions import Fraction
from operator import add

from gcverify.collectives.cost import CollectiveCost
from gcverify.collectives.msccl.loading import Loaded, StepIndex
from gcverify.collectives.msccl.ordering import Move
from gcverify.collectives.msccl.program import EFFECTS
from gcverify.core.budget import Budget

# The most sends, chunks sent and chunks added on any chain, and the most of all three together.
_Longest = tuple[int, ...]
_START: _Longest = (0, 0, 0, 0)


def critical_path(loaded: Loaded, moves: list[Move], budget: Budget) -> tuple[CollectiveCost, bool]:
    """The largest coefficient of each kind, and whether one chain has all three.

    If none has, the longest chain depends on the network, and the cost is an upper bound.
    """
    latest = [_START] * len(loaded.steps)
    finished: dict[StepIndex, _Longest] = {}
    queues: list[deque[_Longest]] = [deque() for _ in loaded.steps]
    for time, (block, position, chunk) in enumerate(moves):
        if not time % 1024:
            budget.poll(time / len(moves))
        step = loaded.steps[block][position]
        if chunk + 1 < step.chunks:
            continue
        effect, start = EFFECTS[step.type], latest[block]
        if step.wait is not None:
            start = tuple(map(max, start, finished[loaded.releaser[block, position]]))
        if step.chunks and effect.receives:
            start = tuple(map(max, start, queues[loaded.sender[block]].popleft()))
        sent, added = step.chunks * effect.sends, step.chunks * effect.adds
        own = (sent > 0, sent, added, (sent > 0) + sent + added)
        latest[block] = tuple(map(add, start, own))
        if step.announces:
            finished[block, position] = latest[block]
        if sent:
            queues[block].append(latest[block])
    sends, sent, added, together = map(max, zip(_START, *latest, strict=True))
    chunks = loaded.program.chunks
    cost = CollectiveCost(Fraction(sends), Fraction(sent, chunks), Fraction(added, chunks))
    return cost, together == sends + sent + added
