"""The partitions that a search starts from, and the changes that it tries."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from gcverify.search.codes.partitions import Partitions, Piece
from gcverify.search.codes.templates import Template, group, split_group

_GROUP_COUNTS_TRIED = 12


class Moves:
    """Every piece that it makes tolerates the problem's stragglers."""

    def __init__(self, partitions: Partitions, seeds: Sequence[Template]) -> None:
        self._partitions, self._seeds = partitions, seeds
        self._fewest = partitions.problem.copies

    def starts(self) -> Iterator[list[Piece]]:
        """Groups of each size, and each seed beside groups, with the workers dealt three ways."""
        kinds = sorted(self._partitions.supply.elements())
        by_rack = sorted(kinds, key=self._partitions.grid.rack.__getitem__)
        most = len(kinds) // self._fewest
        counts = {*np.geomspace(1, most, _GROUP_COUNTS_TRIED).round().astype(int).tolist()}
        layouts = [
            [group(len(share)) for share in np.array_split(kinds, count)]
            for count in sorted(counts | {*range(max(1, most - 3), most)})
        ]
        for seed in self._seeds:
            load = seed.rows.load  # The columns are all kept, so this is also the size of a block.
            if seed.workers <= len(kinds) and (len(kinds) - seed.workers) % load == 0:
                layouts.append([seed, *[group(load)] * ((len(kinds) - seed.workers) // load)])
        for templates in layouts:
            sizes = [template.workers for template in templates]
            alike = [index for index, size in enumerate(sizes) for _ in range(size)]
            turns = [(turn, index) for index, size in enumerate(sizes) for turn in range(size)]
            dealt = [index for _, index in sorted(turns)]
            snaked = [i for _, i in sorted(turns, key=lambda x: (x[0], x[1] * (-1) ** x[0]))]
            for owners, order in ((alike, kinds), (snaked, kinds), (dealt, by_rack)):
                seated: list[list[int]] = [[] for _ in templates]
                for owner, kind in zip(owners, order, strict=True):
                    seated[owner].append(kind)
                yield list(map(_piece, templates, seated))

    def changed(self, pieces: Sequence[Piece], idle: list[int], draw: random.Random) -> list[Piece]:
        """Other pieces for the workers of a few `pieces`, and for some `idle` ones."""
        seated = [list(piece.kinds) for piece in pieces]
        style, idle = draw.random(), draw.sample(idle, min(len(idle), 2 * self._fewest))
        if style < 0.3 and seated:
            one, other = draw.choice(seated), draw.choice([*seated, idle or seated[0]])
            i, j = draw.randrange(len(one)), draw.randrange(len(other))
            one[i], other[j] = other[j], one[i]
            return [_piece(old.template, own) for old, own in zip(pieces, seated, strict=True)]
        if style < 0.65 and seated:
            giver = draw.choice(seated)
            moving = [*idle, giver.pop(draw.randrange(len(giver)))]
            if len(giver) < self._fewest:
                moving += seated.pop(seated.index(giver))
            for kind in moving if seated else ():
                draw.choice(seated).append(kind)
        else:
            kinds = [kind for own in (*seated, idle) for kind in own]
            draw.shuffle(kinds)
            if draw.random() < 0.3:
                kinds.sort()
            count = max(
                1, min(len(seated) + draw.choice([-1, 0, 0, 1]), len(kinds) // self._fewest)
            )
            sizes = [self._fewest] * count
            for _ in range(len(kinds) - sum(sizes)):
                sizes[draw.choice([0, draw.randrange(count)])] += 1
            seated = [own.tolist() for own in np.split(kinds, np.cumsum(sizes)[:-1])]
        return [self._any_piece(own, draw) for own in seated if len(own) >= self._fewest]

    def _any_piece(self, kinds: list[int], draw: random.Random) -> Piece:
        size, style = len(kinds), draw.random()
        if style < 0.3 and (seeds := [seed for seed in self._seeds if seed.workers == size]):
            return _piece(draw.choice(seeds), draw.sample(kinds, size))
        if style < 0.5 and (pairs := min(size - self._fewest, size // 2)):
            template = split_group(size, draw.randint(1, pairs))
            return _piece(template, sorted(kinds) if draw.random() < 0.8 else kinds)
        return _piece(group(size), kinds)


def _piece(template: Template, kinds: Sequence[int]) -> Piece:
    return Piece(template, template.in_order(kinds))
