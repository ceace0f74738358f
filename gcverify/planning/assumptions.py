"""What a plan's times take for granted, in words."""

from collections.abc import Iterator

from gcverify.collectives.network import Network
from gcverify.planning.candidates import part_size
from gcverify.planning.cluster import Cluster
from gcverify.planning.communication import link_assumptions
from gcverify.planning.request import Request


def assumptions(
    cluster: Cluster, request: Request, network: Network, packing: bool
) -> Iterator[str]:
    timing, target = cluster.scoring, request.target
    yield f"the data is in {cluster.workers:,} equal parts; " + (
        "each part takes its own time, which the model gives"
        if timing.independent_tasks
        else "a worker keeps one pace through a round, and the model gives its seconds for one part"
    )
    for name, scheme in request.own.items():
        if (size := part_size(scheme)) != 1:
            yield f"{name} cuts up the same data, so each of its parts is {size} of ours"
    if timing.send is not None:
        yield "each result, reply or uncoded sum then travels for its own time, within the wait"
    if timing.trace:
        yield f"further rounds are like the trace's last {timing.trace.rounds:,}"
    else:
        yield "the workers' times are independent"
    if target < cluster.workers:
        yield (f"any {target:,} parts end a round, but codes and allreduces still sum all of them")
    if request.constraints.racks:
        yield "the times are of rounds in which no rack is lost, unless the trace has such losses"
    if not request.counts_communication:
        yield "combining the results and sending the sum back take no time"
        return
    yield (
        "the master is a further node with one port, which takes messages as they are ready, "
        "repeats too, and drops those still queued when it has enough"
    )
    yield (
        "a -reduce option needs a reduce over a group of workers that changes every round; the "
        "Decoder does not carry that out, and the messages that agree on the group are not counted"
    )
    yield "collectives start after the wait, and stragglers take part in the broadcast at once"
    yield (
        "a complex code packs two real coordinates into one number"
        if packing
        else "a complex code sends twice the bytes"
    )
    yield "encoding and decoding take no time"
    yield from link_assumptions(network)
