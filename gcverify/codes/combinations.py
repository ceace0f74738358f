"""Larger codes from smaller ones."""

import itertools
import math
from collections.abc import Iterable, Sequence

from gcverify.algebra.field import MAX_ORDER
from gcverify.algebra.number import Cyclotomic
from gcverify.codes.cells import Entry
from gcverify.codes.code import (
    GradientCode,
    characteristic_of,
    family_of,
    matrix_in_any_field,
    precision_without_noise,
    rearranged,
    table_of,
    with_precision,
)
from gcverify.codes.precision import coarsest
from gcverify.codes.table import MAX_SIDE, require_shape
from gcverify.core.errors import InputError, require_integer


def repeat_code(code: GradientCode, copies: int, *, widen: int = 1) -> GradientCode:
    """The repetition scheme: a code tiled downwards and across.

    Args:
        code: The code to repeat.
        copies: How many workers take each of its rows.
        widen: How many parts take each of its columns.

    Returns:
        The larger code. A claim of s stragglers becomes one of copies·(s + 1) − 1, by Theorem 2 of
        Lee, Tjuawinata and Kiah, "Reducing the Average Delay in Gradient Coding".

    >>> repeat_code(GradientCode([[1, 0], [0, 1]], stragglers=0), 3).stragglers
    2
    """
    family = family_of(code)
    copies = require_integer("the number of copies", copies, 1, MAX_SIDE)
    widen = require_integer("the widening", widen, 1, MAX_SIDE)
    require_shape(code.workers * copies, code.parts * widen)
    claim = code.stragglers
    if claim is not None:
        claim = min(copies * (claim + 1) - 1, copies * code.workers)
    if family:
        return GradientCode([row * widen for row in code.rows] * copies, stragglers=claim)
    grid = matrix_in_any_field(code).table.grid
    return rearranged(code, [row * widen for row in grid] * copies, claim)


def beside_blocks(core: GradientCode, load: int, workers: int) -> GradientCode:
    """A square seed, followed by as many all-ones blocks of its load as make up `workers`."""
    block = GradientCode([[1] * load] * load, stragglers=load - 1)
    return direct_sum([core, *[block] * ((workers - core.workers) // load)])


def sum_of_seeds(seeds: Sequence[tuple[GradientCode, int]]) -> GradientCode:
    """`direct_sum` of so many copies of each exact seed. It is far quicker for large ones."""
    parts = sum(seed.parts * copies for seed, copies in seeds)
    require_shape(parts, parts)
    entries: list[Entry] = [0]
    firsts = []
    for seed, _ in seeds:
        firsts.append(len(entries))
        entries += _entries(seed)
    parsed = GradientCode([entries])
    places, grid = table_of(parsed).grid[0], list[tuple[int, ...]]()
    for (seed, copies), first in zip(seeds, firsts, strict=True):
        own = places[first:]
        rows = [tuple(map(own.__getitem__, row)) for row in table_of(seed).grid]
        for _ in range(copies):
            before, after = (0,) * len(grid), (0,) * (parts - len(grid) - seed.parts)
            grid += [before + row + after for row in rows]
    return rearranged(parsed, grid, seeds[0][0].load - 1)


def direct_sum(codes: Iterable[GradientCode]) -> GradientCode:
    """Codes placed down a diagonal, so that each has workers and parts of its own.

    Args:
        codes: The codes, in order. Parameters that have one name are one parameter.

    Returns:
        The larger code. If each of the codes has a claim, it claims the least of them.

    >>> direct_sum([GradientCode([[1], [1]]), GradientCode([[1, 1]])]).assignment
    ((0,), (0,), (1, 2))
    """
    blocks = list(codes)
    if not blocks:
        raise InputError("a direct sum needs at least one code")
    if len(set(map(characteristic_of, blocks))) > 1:
        fields = " and ".join(dict.fromkeys(block.field for block in blocks))
        raise InputError(f"the codes are over {fields}, and a direct sum needs one field")
    parts = sum(block.parts for block in blocks)
    require_shape(sum(block.workers for block in blocks), parts)
    orders = sorted({block.field_order for block in blocks} - {1})
    if math.lcm(*orders) > MAX_ORDER:
        raise InputError(
            f"the codes use roots of unity of orders {', '.join(map(str, orders))}, whose least "
            f"common multiple is past the limit of {MAX_ORDER:,}"
        )
    rows: list[list[Entry]] = []
    before = 0
    for block in blocks:
        after = parts - before - block.parts
        rows += [[*[0] * before, *row, *[0] * after] for row in block.rows]
        before += block.parts
    claims = [block.stragglers for block in blocks if block.stragglers is not None]
    claim = min(claims) if len(claims) == len(blocks) else None
    precisions = [precision for precision in map(precision_without_noise, blocks) if precision]
    whole = GradientCode(rows, field=blocks[0].field)
    return with_precision(whole, coarsest(precisions) if precisions else None, claim)


def threshold_gate(children: Sequence[GradientCode], fatal: int) -> GradientCode:
    """A seed that decodes unless `fatal` of its children, square seeds of one load, fail to.

    An outer code gives each part to `fatal` children, and each child applies its own seed to its
    parts, `fatal` at a time. No child may have more than 1/`fatal` of the workers.
    """
    parts = sum(child.workers for child in children)
    require_shape(parts, parts)
    ends = list(itertools.accumulate(fatal * child.workers for child in children))
    held = [[p % parts for p in range(*run)] for run in itertools.pairwise([0, *ends])]
    places: dict[tuple[Cyclotomic, int], int] = {}
    """Of each product of a child's entry and an outer one, among the entries of the result."""
    grid: list[list[int]] = []
    holdings = list(map(set, held))
    for index, child in enumerate(children):
        # Each column of the outer code is a monic polynomial in the child's index.
        outer = [
            math.prod(index - other for other, own in enumerate(holdings) if part not in own)
            for part in held[index]
        ]
        entries, factors, rows = _entries(child), set(outer), {}
        for row in dict.fromkeys(table_of(child).grid):
            products = {
                (entry, factor): places.setdefault((entries[entry], factor), len(places) + 1)
                for entry in set(row)
                for factor in factors
            }
            rows[row] = [0] * parts
            for place, part in enumerate(held[index]):
                rows[row][part] = products[row[place // fatal], outer[place]]
        grid += map(rows.__getitem__, table_of(child).grid)
    values = [entry * factor for entry, factor in places]
    return _laid_out([0, *values], grid, fatal * children[0].load - 1)


def _entries(code: GradientCode) -> tuple[Cyclotomic, ...]:
    """Its distinct entries, in the order of its table."""
    table = table_of(code)
    return table.numbers(dict(enumerate(table.values)), len(table.values))


def _laid_out(entries: list[Entry], grid: Sequence[Sequence[int]], claim: int) -> GradientCode:
    """The matrix with these indices into `entries`, each of which is parsed only once."""
    used = sorted(set().union(*grid))
    parsed = GradientCode([[entries[index] for index in used]])
    places = dict(zip(used, table_of(parsed).grid[0], strict=True))
    return rearranged(parsed, [tuple(map(places.__getitem__, row)) for row in grid], claim)
