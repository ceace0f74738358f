"""The messages of a program, put into rounds so that it is timed as any other schedule is."""

from collections import defaultdict, deque

import numpy as np

from gcverify.collectives.msccl.loading import StepIndex
from gcverify.collectives.msccl.ordering import Run
from gcverify.collectives.rounds import Round, indices
from gcverify.core.budget import Budget


def earliest_rounds(run: Run, budget: Budget) -> list[Round]:
    """A send goes in the round after the last send that it follows, on any chain of steps.

    An addition is local work in the round in which its operands are there. The rounds say who
    sends how much, but not which chunks.
    """
    loaded = run.loaded
    latest = [0] * len(loaded.steps)
    finished: dict[StepIndex, int] = {}
    queues: list[deque[int]] = [deque() for _ in latest]
    records: dict[int, list[int]] = defaultdict(list)  # Sender, receiver and size, end to end.
    ranks = [block.rank for block in loaded.program.blocks]
    for block, position, step in run.steps(budget):
        number, rank = latest[block], ranks[block]
        if step.wait is not None:
            number = max(number, finished[loaded.releaser[block, position]])
        if step.chunks and step.effect.receives:
            number = max(number, queues[loaded.sender[block]].popleft())
        if step.chunks and step.effect.adds:
            records[number] += rank, rank, step.chunks
        if step.chunks and step.effect.sends:
            number += 1
            records[number] += rank, ranks[loaded.receiver[block]], step.chunks
            queues[block].append(number)
        latest[block] = number
        if step.announces:
            finished[block, position] = number
    rounds, no_chunks = [], indices([])
    for number in sorted(records):
        sources, targets, sizes = indices(np.reshape(records[number], (-1, 3))).T
        rounds.append(Round(sources, targets, sources == targets, sizes, no_chunks, no_chunks))
    return rounds
