"""What a plan's times take for granted, in words."""

from collections.abc import Iterator

from gcverify.delay.model import Trace
from gcverify.planning.cluster import Cluster


def assumptions(cluster: Cluster, target: int, packing: bool) -> Iterator[str]:
    yield (
        f"the data is in {cluster.workers:,} equal parts; a worker keeps one pace through a round, "
        "and the model gives its seconds for one part"
    )
    if isinstance(cluster.scoring, Trace):
        yield f"further rounds are like the trace's last {cluster.scoring.rounds:,}"
    else:
        yield "the workers' times are independent"
    if target < cluster.workers:
        yield (f"any {target:,} parts end a round, but codes and allreduces still sum all of them")
    yield (
        "the master is a further node with one port, which takes messages as they are ready, "
        "repeats too, and drops those still queued when it has enough"
    )
    yield "collectives start after the wait, and stragglers take part in the broadcast at once"
    yield (
        "a complex code packs two real coordinates into one number"
        if packing
        else "a complex code sends twice the bytes"
    )
    yield "encoding and decoding take no time and lose no digits, and links are not shared"
