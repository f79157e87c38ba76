"""Whether the compiler had more to do. Times vary by half from run to run; memory and includes do not."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from dashboard.analysis.model.compiles.growth import TracePair
from dashboard.analysis.model.compiles.pairs import MEMORY, TRACED, Pairs, pair_up
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Ints, Mask

SAME_MEMORY_RATIO = 1.02  # the same compile has been seen to move by 1.2%
MOVED_MEMORY_RATIO = 1.05
MOVED_HEADERS_RATIO = 1.3
MOVED_INCLUDES_SHARE = 0.15  # of the unit's time, in headers that only one side has


class WorkEvidence(NamedTuple):
    """One entry an item of the history. Where none is set, nothing tells."""

    same: Mask
    more: Mask
    less: Mask


def compare_work(history: History, previous: int, first: int, columns: Ints) -> WorkEvidence:
    """Each of these items' first compile from `first` on, against its last up to `previous`."""
    if not history.numbers.keys() & {MEMORY, TRACED}:
        return WorkEvidence(*np.zeros((3, len(history.items)), np.bool_))
    ratio = np.full(len(history.items), np.nan)
    pairs = pair_up(history, MEMORY, previous, first, columns)
    before, after = pairs.values(history, MEMORY)
    ratio[pairs.columns] = np.maximum(after, 1) / np.maximum(before, 1)
    same = np.fmax(ratio, 1 / ratio) <= SAME_MEMORY_RATIO
    more, less = ratio >= MOVED_MEMORY_RATIO, ratio <= 1 / MOVED_MEMORY_RATIO
    traced = pair_up(history, TRACED, previous, first, columns[~(more | less)[columns]])
    for column, was, now in compress(traced.cells(), _headers_may_differ(history, traced)):
        pair = TracePair.of(history, column, was, now)
        gain = _added_share(pair) - _added_share(pair.reversed())
        if abs(gain) >= MOVED_INCLUDES_SHARE:
            more[column], less[column] = gain > 0 and not same[column], gain < 0 and not same[column]
            same[column] = False
    return WorkEvidence(same, more, less)


def _added_share(pair: TracePair) -> float:
    added = sum(growth.seconds for growth in pair.grown_headers() if growth.added)
    return added and added / max(pair.new.whole_seconds, added)


def _headers_may_differ(history: History, pairs: Pairs) -> Mask:
    """Reading outlines is slow. A runner's speed seldom moves headers' time this far, and never their share."""
    headers, frontend = (
        np.log(np.maximum(after, 1e-3) / np.maximum(before, 1e-3))
        for before, after in (pairs.values(history, metric) for metric in ("header_seconds", TRACED))
    )
    differ: Mask = (np.abs(headers) >= np.log(MOVED_HEADERS_RATIO)) | (
        np.abs(headers - frontend) >= MOVED_INCLUDES_SHARE / 3
    )
    return differ
