"""An iteration played one message at a time, with none of the planner's code."""

import math

import gcverify as gc


def messages_taken(scheme, times):
    """When each message that the round takes is ready."""
    if isinstance(scheme, gc.TaskOrder):
        sent = sorted(
            (place * times[worker], worker, place, task)
            for worker, tasks in enumerate(scheme.orders)
            for place, task in enumerate(tasks, 1)
        )
        enough = lambda taken: len({each[3] for each in taken}) >= scheme.target  # noqa: E731
    else:
        shares = [len(parts) * scheme.workers / scheme.parts for parts in scheme.assignment]
        sent = sorted((share * times[w], w) for w, share in enumerate(shares) if share)
        enough = lambda taken: scheme.can_decode([each[1] for each in taken])  # noqa: E731
    count = next(count for count in range(1, len(sent) + 1) if enough(sent[:count]))
    return [each[0] for each in sent[:count]]


def port_is_done(ready, cost):
    free = -math.inf
    for moment in ready:
        free = max(free, moment) + cost
    return free


def iteration(option, times, size, network):
    def best(collective, ranks, length):
        return gc.rank_collective(collective, ranks, length, network).options[0].seconds

    n = len(times)
    if option.route == "allreduce":
        wait = max(share * time for share, time in zip(option.shares, times, strict=True) if share)
        return wait + best("allreduce", n, size)
    ready, length = messages_taken(option.scheme, times), option.message_bytes
    if option.route == "reduce":
        return ready[-1] + best("reduce", len(ready), length) + best("broadcast", n, size)
    cost = network.alpha + length * (network.beta + network.gamma)
    return port_is_done(ready, cost) + best("broadcast", n + 1, size)
