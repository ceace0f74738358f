"""Tells labels from times by their values, for traces whose names do not say which is which.

Round numbers, worker numbers and clocks only rise, and measured times almost never do.
"""

import math

import numpy as np

from gcverify.core.errors import InputError
from gcverify.delay.distributions import Floats

# A line is labels if measured times would look so by less than the first chance, and is refused
# below the second. A clock may be in any column, so that takes more evidence.
_SURELY_LABELS = 1e-6
_MAYBE_LABELS = 1e-4
_MAYBE_A_CLOCK = 1e-8
_FEWEST_LONG_ROWS = 8


def starts_with_labels(lines: Floats, doubt: str) -> bool:
    """Whether the first of the lines numbers the others. If that is unclear, raises `doubt`."""
    first, others = lines[0], lines[1:]
    if not (others.size and _are_whole(first).all() and _rise(first)):
        return False
    whole_share = (_are_whole(others).sum() + 1) / (np.isfinite(others).sum() + 2)
    chance = whole_share ** len(first) * _chance_of_rising(others)
    counts_up = len(first) > 4 and first[0] <= 1 and first[-1] - first[0] == len(first) - 1
    if chance < _SURELY_LABELS or (counts_up and len(others) > 4 and first[-1] < others.min()):
        return True
    if chance < _MAYBE_LABELS:
        raise InputError(doubt)
    return False


def find_clock(times: Floats) -> int | None:
    """A column that rises in every round, although most do not."""
    rising = np.flatnonzero(_rise(times.T))
    is_suspect = len(rising) and _chance_of_rising(times.T) < _MAYBE_A_CLOCK
    return int(rising[0]) if is_suspect else None


def starts_like_a_long_trace(table: Floats) -> bool:
    """Whether the first two columns are repeating whole numbers, and sorted by one of them."""
    labels, rows = table[:, :2], len(table)
    if table.shape[1] < 3 or rows < _FEWEST_LONG_ROWS or not _are_whole(labels).all():
        return False
    distinct = np.array([len(np.unique(column)) for column in labels.T])
    # A log that was restarted falls back now and then.
    is_sorted = ((np.diff(labels, axis=0) < 0).sum(axis=0) <= distinct // 10).any()
    repeat = distinct.min() > 1 and 2 * distinct.max() <= rows
    return bool(is_sorted and repeat and 2 * len(np.unique(labels, axis=0)) >= rows)


def _are_whole(values: Floats) -> np.ndarray:
    return np.asarray(np.isfinite(values) & (values == np.floor(values)))


def _rise(lines: Floats) -> np.ndarray:
    return np.asarray((lines[..., 1:] > lines[..., :-1]).all(axis=-1))


def _chance_of_rising(lines: Floats) -> float:
    """For a line like these. If most never fall, the table is sorted and rising shows nothing."""
    never_fall = (lines[:, 1:] >= lines[:, :-1]).all(axis=1)
    return 1.0 if never_fall.mean() > 0.5 else math.exp(-math.lgamma(lines.shape[1] + 1))
