"""Proves what a Reed-Solomon or cyclic MDS block does from its Fourier transform, with no walk.

If every column of a block of m rows vanishes at the same z consecutive frequencies, the block is
V·C for a Vandermonde matrix V of m − z columns. Any m − z rows of V are independent, so any m − z
rows of the block span them all: this is the BCH bound. Frequencies may be counted in any step that
is coprime to m, since that only takes another primitive root for V.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from flint import nmod_mat

from gcverify.algebra import modular
from gcverify.algebra.elimination import reduce_rows, transposed
from gcverify.algebra.field import ZERO, Element, SparseRow, element_key
from gcverify.codes.analysis.blocks import Block
from gcverify.core.bitsets import mask_of
from gcverify.core.budget import Budget

NODES_FINISHED_SOON = 200_000_000
"""A larger tree may never be walked to its end."""


@dataclass(frozen=True)
class Spectrum:
    rank_bound: int
    """Any so many groups decode, if the whole block does."""
    shows_decoding: bool
    """Whether that is proved here too."""
    is_uniform: bool
    """Whether, besides, no fewer groups decode, and all have one weight."""


def find_spectrum(block: Block, budget: Budget) -> Spectrum | None:
    """None if the field lacks the roots of unity, or a walk would soon prove as much."""
    size = len(block.groups)
    if not size or block.field.order % size or math.comb(size, size // 2) <= NODES_FINISHED_SOON:
        return None
    spectrum = _bch_proof(block, budget)
    fewest_holders = min(map(len, transposed(block.rows, len(block.columns))))
    is_tight = spectrum is not None and spectrum.rank_bound == size + 1 - fewest_holders
    if not is_tight and (circulant := _as_circulant(block, budget)):
        found = filter(None, [spectrum, _bch_proof(circulant, budget)])
        return min(found, key=lambda spectrum: spectrum.rank_bound, default=None)
    return spectrum


def _as_circulant(block: Block, budget: Budget) -> Block | None:
    """The block with its rows reordered and rescaled to be circulant, if its support is a band.

    This is only a guess. Neither change alters what decodes, and the proof starts afresh.
    """
    supports = [mask_of(row) for row in block.rows]
    order, waiting = [0], set(range(1, len(supports)))
    while waiting:
        budget.poll()
        last = supports[order[-1]]
        following = next((g for g in waiting if (supports[g] ^ last).bit_count() == 2), None)
        if following is None:
            return None
        order.append(following)
        waiting.remove(following)
    rows, inverses = [], {}
    quotients: dict[tuple[int, int], Element] = {}
    distinct: dict[Hashable, Element] = {}
    for previous, group in pairwise([order[-1], *order]):
        row, gained = block.rows[group], supports[group] & ~supports[previous]
        if gained.bit_count() != 1:
            return None
        divisor = row[gained.bit_length() - 1]
        if id(divisor) not in inverses:
            inverses[id(divisor)] = block.field.inverse(divisor, budget)
        for value in row.values():
            if (key := (id(value), id(divisor))) not in quotients:
                budget.poll()
                quotient = block.field.multiply(value, inverses[id(divisor)])
                quotients[key] = distinct.setdefault(element_key(quotient), quotient)
        rows.append({column: quotients[id(value), id(divisor)] for column, value in row.items()})
    return replace(block, groups=tuple(block.groups[group] for group in order), rows=tuple(rows))


def _bch_proof(block: Block, budget: Budget) -> Spectrum | None:
    size = len(block.groups)
    columns = transposed(block.rows, len(block.columns))
    zeros = set(range(size))
    for column in _up_to_rotation(columns, size):
        zeros = {f for f in zeros if not _transform(block, column, f, budget)}
    run, before, after = max(_runs(zeros, size))
    rank_bound = size - run
    if math.comb(size, rank_bound) <= NODES_FINISHED_SOON:
        return None

    def is_constant(frequency: int) -> bool:
        """If so, that row of C, which is a combination of the block's rows, decodes."""
        first = _transform(block, columns[0], frequency, budget)
        others = (_transform(block, column, frequency, budget) for column in columns)
        return bool(first) and all(other == first for other in others)

    # If the rows of C are independent and an outer one is constant, decoding is reading off the
    # lowest or highest coefficient of a polynomial from its values. That takes m − z of them.
    is_outer = is_constant(before) or is_constant(after)
    is_uniform = is_outer and len(set(block.weights)) == 1 and _has_rank(block, rank_bound, budget)
    return Spectrum(rank_bound, is_outer or is_constant(0), is_uniform)


def _transform(block: Block, column: SparseRow, frequency: int, budget: Budget) -> Element:
    budget.poll()
    order = block.field.order
    step = order // len(block.groups) * frequency
    terms = (value.left_shift(step * group % order) for group, value in column.items())
    return sum(terms, ZERO) % block.field.modulus


def _up_to_rotation(columns: list[SparseRow], size: int) -> list[SparseRow]:
    """Rotation keeps the zeros of a transform. A repeat that goes unseen only costs time."""
    distinct = {}
    for column in columns:
        start = next((group for group in column if (group - 1) % size not in column), 0)
        distinct[frozenset(((g - start) % size, id(value)) for g, value in column.items())] = column
    return list(distinct.values())


def _runs(zeros: set[int], size: int) -> Iterator[tuple[int, int, int]]:
    """The length of each run of frequencies in `zeros`, and the two on either side of it.

    No column is zero, so some frequency is not among them.
    """
    for step in range(1, max(size // 2, 1) + 1):
        if math.gcd(step, size) == 1:
            non_zeros = [count for count in range(size) if count * step % size not in zeros]
            for before, after in pairwise([*non_zeros, non_zeros[0] + size]):
                yield after - before - 1, before * step, after * step


def _has_rank(block: Block, rank: int, budget: Budget) -> bool:
    """Whether the block has at least this rank. Only a shortfall modulo a prime is in doubt."""
    width = len(block.columns)
    if width < rank:
        return False
    entries = {id(value): value for row in block.rows for value in row.values()}
    reduction = next(modular.reductions(block.field.order, entries.values()))
    residues = {key: reduction.apply(value) for key, value in entries.items()}
    matrix = nmod_mat(len(block.rows), width, reduction.prime)
    for group, row in enumerate(block.rows):
        budget.poll()
        for column, value in row.items():
            matrix[group, column] = residues[id(value)]
    if matrix.rank() >= rank:
        return True
    return len(reduce_rows(block.field, block.rows, width, budget)[0]) >= rank
