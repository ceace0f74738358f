"""What the runtimes make of a program before it starts, and the faults that need no run."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest

from gcverify.collectives.faults import ScheduleFault
from gcverify.collectives.msccl.program import EFFECTS, Block, MscclProgram, Place, Step
from gcverify.core.budget import Budget

Connection = tuple[int, int, int]  # The sender, the receiver and the channel.
StepIndex = tuple[int, int]  # An index into the program's blocks, and a position in that block.


class Faulty(Exception):
    def __init__(self, fault: ScheduleFault) -> None:
        super().__init__(fault.message)
        self.fault = fault


@dataclass(frozen=True)
class Loaded:
    """`releaser` maps a step that waits to the step whose announcement ends the wait, and
    `sender` and `receiver` map a block to the one at the other end of its connection."""

    program: MscclProgram
    steps: list[list[Step]]
    releaser: dict[StepIndex, StepIndex]
    sender: dict[int, int]
    receiver: dict[int, int]


def load(program: MscclProgram, budget: Budget) -> Loaded:
    steps = []
    for block in program.blocks:
        budget.poll()
        steps.append(_as_loaded(block))
        _check_steps(program, block, steps[-1])
    receiver = _connect(program, steps)
    budget.poll()
    sender = {target: source for source, target in receiver.items()}
    return Loaded(program, steps, _resolve_waits(program, steps), sender, receiver)


def _as_loaded(block: Block) -> list[Step]:
    """The loaders drop trailing nops, and give a run of `re` steps the count of its last."""
    steps = list(block.steps)
    while steps and steps[-1].type == "nop":
        steps.pop()
    later: Step | None = None
    for position, step in reversed(list(enumerate(steps))):
        if step.type == "nop":
            continue
        if later is not None and _merges(step, later):
            steps[position] = step._replace(chunks=later.chunks)
        later = steps[position]
    return steps


def _merges(step: Step, later: Step) -> bool:
    if not (step.type == later.type == "re" and step.source and later.source):
        return False
    alike = step.target == later.target and step.source.buffer == later.source.buffer
    return alike and not step.announces and later.wait is None


def _check_steps(program: MscclProgram, block: Block, steps: list[Step]) -> None:
    nop_waits = False
    for position, step in enumerate(steps):
        if step.type == "nop":
            nop_waits |= step.wait is not None
            continue
        if nop_waits and step.wait is None:
            words = "follows a waiting nop but has no wait of its own, so the loaders reject it"
            raise Faulty(program.fault("rejected", block, position, words))
        nop_waits = False
        for place in filter(None, (step.source, step.target)):
            length = program.length(block.rank, place.buffer)
            if step.chunks and not 0 <= place.offset <= length - step.chunks:
                chunk = place.offset if place.offset < 0 else max(place.offset, length)
                words = f"uses {place.buffer}[{chunk}], but that buffer has length {length}"
                outside = Place(place.buffer, chunk)
                raise Faulty(program.fault("out-of-range", block, position, words, outside))


def _connect(program: MscclProgram, steps: list[list[Step]]) -> dict[int, int]:
    """The block that receives what each block sends."""
    sends: dict[Connection, list[StepIndex]] = defaultdict(list)
    receives: dict[Connection, list[StepIndex]] = defaultdict(list)
    for index, block in enumerate(program.blocks):
        for position, step in enumerate(steps[index]):
            effect = EFFECTS[step.type]
            if step.chunks and effect.sends and block.send is not None:
                sends[block.rank, block.send, block.channel].append((index, position))
            if step.chunks and effect.receives and block.receive is not None:
                receives[block.receive, block.rank, block.channel].append((index, position))

    def fault(kind: str, where: StepIndex, words: str, connection: Connection) -> Faulty:
        words += " the connection from rank {} to rank {} on channel {}".format(*connection)
        return Faulty(program.fault(kind, program.blocks[where[0]], where[1], words))

    for connection, users in (*sends.items(), *receives.items()):
        if intruder := next((user for user in users if user[0] != users[0][0]), None):
            words = f"shares with block {program.blocks[users[0][0]].id} one end of"
            raise fault("shared-connection", intruder, words, connection)
    for connection in sorted(sends.keys() | receives.keys()):
        for send, receive in zip_longest(sends[connection], receives[connection]):
            if send is None:
                words = "waits for ever, since nothing more is sent on"
                raise fault("deadlock", receive, words, connection)
            if receive is None:
                raise fault("unmatched", send, "sends data that is never received on", connection)
            sent, taken = (steps[index][position].chunks for index, position in (send, receive))
            if sent != taken:
                origin = program.blocks[send[0]].name_step(send[1])
                words = f"has cnt {taken}, but its sender {origin} has cnt {sent}, on"
                raise fault("unmatched", receive, words, connection)
    return {users[0][0]: receives[connection][0][0] for connection, users in sends.items()}


def _resolve_waits(program: MscclProgram, steps: list[list[Step]]) -> dict[StepIndex, StepIndex]:
    index_of = {(block.rank, block.id): index for index, block in enumerate(program.blocks)}
    announcements = [_announcements(block_steps) for block_steps in steps]
    releaser = {}
    for index, block in enumerate(program.blocks):
        for position, step in enumerate(steps[index]):
            if step.wait is None:
                continue
            awaited_id, awaited_step = step.wait
            awaited = index_of[block.rank, awaited_id]
            found = bisect_left(announcements[awaited], (awaited_step, 0))
            if found == len(announcements[awaited]):
                words = (
                    f"waits for ever, since block {awaited_id} never announces step "
                    f"{awaited_step} or a later one"
                )
                raise Faulty(program.fault("deadlock", block, position, words))
            releaser[index, position] = awaited, announcements[awaited][found][1]
    return releaser


def _announcements(steps: list[Step]) -> list[tuple[int, int]]:
    """Pairs of the number announced and the position that announces it."""
    announcements, uncounted = [], 0
    for position, step in enumerate(steps):
        if step.type == "nop":
            uncounted += step.wait is None
        elif step.announces:
            announcements.append((position - uncounted, position))
    return announcements
