"""What the runtimes make of a program before it starts, and the faults that need no run."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import zip_longest

from gcverify.collectives.faults import ScheduleFault
from gcverify.collectives.msccl.program import Block, MscclProgram, Place, Step
from gcverify.core.budget import Budget

_MAX_REDUCE_FUSION = 16

Connection = tuple[int, int, int]  # The sender, the receiver and the channel.
StepIndex = tuple[int, int]  # An index into the program's blocks, and a position in that block.


class FaultFound(Exception):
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
    """The loaders drop trailing nops, and give a run of `re` steps the count of its last.

    A run ends at the block's 16th `re`, however short the run is by then.
    """
    steps = list(block.steps)
    while steps and steps[-1].type == "nop":
        steps.pop()
    additions = [position for position, step in enumerate(steps) if step.type == "re"]
    if not additions:
        return steps
    forced_end = additions[_MAX_REDUCE_FUSION - 1 : _MAX_REDUCE_FUSION]
    later: Step | None = None
    for position, step in reversed(list(enumerate(steps))):
        if step.type == "nop":
            continue
        if later is not None and position not in forced_end and _merges(step, later):
            steps[position] = step._replace(chunks=later.chunks)
        later = steps[position]
    return steps


def _merges(step: Step, later: Step) -> bool:
    if not (step.type == later.type == "re" and step.source and later.source):
        return False
    alike = step.target == later.target and step.source.buffer == later.source.buffer
    return alike and not step.announces and later.wait is None


def _check_steps(program: MscclProgram, block: Block, steps: list[Step]) -> None:
    lengths = {buffer: program.length(block.rank, buffer) for buffer in "ios"}
    is_connected = program.channels is None or block.channel < program.channels
    nop_waits = False
    for position, step in enumerate(steps):
        if step.type == "nop":
            nop_waits |= step.wait is not None
            continue
        if nop_waits and step.wait is None:
            words = "follows a waiting nop but has no wait of its own, so the loaders reject it"
            raise FaultFound(program.fault("rejected", block, position, words))
        nop_waits = False
        if not step.chunks:
            continue
        if not is_connected and (step.effect.sends or step.effect.receives):
            words = (
                f"uses channel {block.channel}, which is never connected, since nchannels is "
                f"{program.channels}"
            )
            raise FaultFound(program.fault("unconnected", block, position, words))
        for place in (step.source, step.target):
            if place and not 0 <= place.offset <= lengths[place.buffer] - step.chunks:
                length = lengths[place.buffer]
                chunk = place.offset if place.offset < 0 else max(place.offset, length)
                words = f"uses {place.buffer}[{chunk}], but that buffer has length {length}"
                outside = Place(place.buffer, chunk)
                raise FaultFound(program.fault("out-of-range", block, position, words, outside))


def _connect(program: MscclProgram, steps: list[list[Step]]) -> dict[int, int]:
    """The block that receives what each block sends."""

    def fault(
        kind: str, index: int, position: int, words: str, connection: Connection
    ) -> FaultFound:
        words += " the connection from rank {} to rank {} on channel {}".format(*connection)
        return FaultFound(program.fault(kind, program.blocks[index], position, words))

    # For each end of a connection: its block, and the positions of the steps that use it.
    senders: dict[Connection, tuple[int, list[int]]] = {}
    receivers: dict[Connection, tuple[int, list[int]]] = {}
    for index, block in enumerate(program.blocks):
        sends = [at for at, step in enumerate(steps[index]) if step.effect.sends and step.chunks]
        takes = [at for at, step in enumerate(steps[index]) if step.effect.receives and step.chunks]
        for ends, source, target, positions in (
            (senders, block.rank, block.send, sends),
            (receivers, block.receive, block.rank, takes),
        ):
            if positions and source is not None and target is not None:
                connection = source, target, block.channel
                owner, _ = ends.setdefault(connection, (index, positions))
                if owner != index:
                    words = f"shares with block {program.blocks[owner].id} one end of"
                    raise fault("shared-connection", index, positions[0], words, connection)
    for connection in sorted(senders.keys() | receivers.keys()):
        sender, sends = senders.get(connection, (0, []))
        receiver, takes = receivers.get(connection, (0, []))
        for send, take in zip_longest(sends, takes):
            if send is None:
                words = "waits for ever, since nothing more is sent on"
                raise fault("deadlock", receiver, take, words, connection)
            if take is None:
                words = "sends data that is never received on"
                raise fault("unmatched", sender, send, words, connection)
            sent, taken = steps[sender][send].chunks, steps[receiver][take].chunks
            if sent != taken:
                origin = program.blocks[sender].name_step(send)
                words = f"has cnt {taken}, but its sender {origin} has cnt {sent}, on"
                raise fault("unmatched", receiver, take, words, connection)
    return {sender: receivers[connection][0] for connection, (sender, _) in senders.items()}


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
                raise FaultFound(program.fault("deadlock", block, position, words))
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
