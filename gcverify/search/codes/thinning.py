"""Which copies of a placement to leave unused. Under a model, each copy costs its worker time."""

import random
from collections import Counter
from collections.abc import Sequence

from gcverify.core.bitsets import positions_in
from gcverify.search.codes.problem import CodeProblem, Holders


class Thinning:
    """Supports within `allowed`. `times` has each worker's typical time for one part."""

    def __init__(self, problem: CodeProblem, allowed: Holders, times: Sequence[float]) -> None:
        self._copies, self._rack_of = problem.copies, problem.rack_of
        self._allowed, self._times = allowed, times
        self._parts = Counter[int]()
        """What each worker may hold, as a mask."""
        for part, holders in enumerate(allowed):
            self._parts.update(dict.fromkeys(holders, 1 << part))

    def dealt(self, draw: random.Random) -> Holders:
        """Each part goes to the group that would finish it first, or to holders with time left."""
        groups, loads = self._groups(draw), Counter[int]()
        support = list(self._allowed)

        def finish(worker: int) -> float:
            return (loads[worker] + 1) * self._times[worker]

        able = [list(filter({*own}.issuperset, groups)) for own in support]
        for part in sorted(range(len(support)), key=lambda part: len(able[part])):
            options = able[part] or [self._team(sorted(support[part], key=finish), self._copies)]
            support[part] = min(options, key=lambda group: min(map(finish, group)))
            loads.update(support[part])
        return tuple(support)

    def changed(self, support: Holders, draw: random.Random) -> Holders:
        """A part takes another part's holders, or a worker another worker's parts."""
        new = list(map(set, support))
        part, worker = draw.randrange(len(new)), draw.choice(sorted(self._parts))
        if draw.random() < 0.5:
            others = [own for own in new if own != new[part] and own <= {*self._allowed[part]}]
            new[part] = draw.choice(others or [{*self._allowed[part]}])
        else:
            parts = positions_in(self._parts[worker])
            other = draw.choice(self._allowed[draw.choice(parts)])
            for part in parts:
                if other in support[part] and other != worker:
                    new[part].add(worker)
                elif len(new[part]) > self._copies:
                    new[part].discard(worker)
        return tuple(tuple(sorted(own)) for own in new)

    def _groups(self, draw: random.Random) -> list[tuple[int, ...]]:
        """A fast worker leads each, and is joined by those that may hold most of its parts."""
        free, groups = set(self._parts), []
        size = self._copies + int(draw.expovariate(1.2))
        taste = draw.choice([-1, 0, 1])  # For slow, any or fast partners.
        noisy = {w: self._times[w] * draw.uniform(0.9, 1.1) for w in sorted(free)}
        for leader in sorted(free, key=noisy.__getitem__):
            if leader in free:
                own = self._parts[leader]
                ranked = sorted(
                    (-(own & self._parts[w]).bit_count(), taste * noisy[w], draw.random(), w)
                    for w in sorted(free - {leader})
                    if own & self._parts[w]
                )
                group = self._team([leader, *(each[-1] for each in ranked)], size)
                if len(group) >= self._copies:
                    groups.append(group)
                    free.difference_update(group)
        return groups

    def _team(self, ranked: list[int], size: int) -> tuple[int, ...]:
        """The first so many, with one from another rack than the first, if there is one."""
        rack = self._rack_of[ranked[0]]
        outsider = [worker for worker in ranked if self._rack_of[worker] != rack][:1]
        return tuple(sorted(list(dict.fromkeys([ranked[0], *outsider, *ranked]))[:size]))
