"""Adds the leaves that a kernel wrote to a tally, without a Python step for each."""

import threading

import numpy as np

from gcverify.codes.analysis.kernels import (
    EXCLUDED_WEIGHT,
    FATAL,
    KIND,
    MASK,
    MINIMAL,
    Integers,
    Words,
)
from gcverify.codes.analysis.tally import Groups, Tally

_MAX_BINS = 1 << 18


class LeafCollector:
    """Takes batches of leaves from any thread, until it is closed."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._lock = threading.Lock()
        self._is_open = True
        weights = np.array(tally.block.weights)
        self.words = -(-len(weights) // 64)
        self._weight_masks = [self._pack(weights == weight) for weight in tally.distinct_weights]
        self._offered = 0
        # The size and first word of a minimal set that has `max_sets` others before it.
        self._cutoff = (len(weights) + 1 if tally.max_sets else 0, np.uint64(0))

    def close(self) -> None:
        with self._lock:
            self._is_open = False

    def add(self, leaves: Words) -> None:
        is_fatal = leaves[:, KIND] == FATAL
        fatal: list[Groups] = []
        if is_fatal.any():
            ends, leaves = leaves[is_fatal], leaves[~is_fatal]
            fatal = self._first(ends[:, MASK:], ends[:, EXCLUDED_WEIGHT].astype(np.int64), 1)
        samples, counts = self._one_of_each_shape(leaves)
        smallest = self._smallest(leaves)
        with self._lock:
            if not self._is_open:
                return
            for groups in fatal:
                self._tally.offer_fatal(groups)
            for leaf, groups, count in zip(
                samples.tolist(), self._unpack(samples[:, MASK:]), counts.tolist(), strict=True
            ):
                self._tally.count(groups, leaf[EXCLUDED_WEIGHT], leaf[KIND] == MINIMAL, count)
            for groups in smallest:
                self._tally.offer_minimal(groups)
            self._offered += len(smallest)
            if smallest and self._offered >= self._tally.max_sets:
                self._offered = 0
                largest = self._tally.smallest_minimal_sets()[-1]
                members = np.isin(np.arange(len(self._tally.block.groups)), largest)
                self._cutoff = (len(largest), self._pack(members)[0])

    def _one_of_each_shape(self, leaves: Words) -> tuple[Words, Integers]:
        keys = (2 * leaves[:, EXCLUDED_WEIGHT] + leaves[:, KIND]).astype(np.int64)
        for weight_mask in self._weight_masks:
            members = _sizes(leaves[:, MASK:] & weight_mask)
            keys = keys * (members.max(initial=0) + 1) + members
            if keys.max(initial=0) >= _MAX_BINS:
                keys = np.unique(keys, return_inverse=True)[1].astype(np.int64)
        counts = np.bincount(keys)
        sample = np.empty(len(counts), np.int64)
        sample[keys] = np.arange(len(keys))
        return leaves[sample[counts > 0]], counts[counts > 0]

    def _smallest(self, leaves: Words) -> list[Groups]:
        size, first_word = self._cutoff
        sizes = _sizes(leaves[:, MASK:])
        is_early = (sizes < size) | ((sizes == size) & (leaves[:, MASK] >= first_word))
        chosen = is_early & (leaves[:, KIND] == MINIMAL)
        return self._first(leaves[chosen, MASK:], sizes[chosen], self._tally.max_sets)

    def _first(self, masks: Words, sizes: Integers, count: int) -> list[Groups]:
        """The first `count` sets, by size and then lexicographically."""
        return self._unpack(masks[np.lexsort((*~masks.T[::-1], sizes))[:count]])

    def _pack(self, members: np.ndarray) -> Words:
        padded = np.pad(members, (0, 64 * self.words - len(members)))
        return np.packbits(padded).view(">u8").astype(np.uint64)

    @staticmethod
    def _unpack(masks: Words) -> list[Groups]:
        bits = np.unpackbits(masks.astype(">u8", order="C").view(np.uint8), axis=1)
        members = np.nonzero(bits)[1].tolist()
        ends = np.cumsum(_sizes(masks)).tolist()
        return [tuple(members[start:end]) for start, end in zip([0, *ends], ends, strict=False)]


def _sizes(masks: Words) -> Integers:
    sizes: Integers = np.bitwise_count(masks).sum(axis=1, dtype=np.int64)
    return sizes
