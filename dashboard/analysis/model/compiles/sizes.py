"""Whether the compiler had more to do, by the measures that no runner can move: memory, includes and graphs."""

from functools import cache
from typing import NamedTuple

import numpy as np

from dashboard.analysis.model.compiles.growth import TracePair
from dashboard.analysis.model.compiles.pairs import SIZES, TRACED, Pairs
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import NEARLY_ALL
from dashboard.analysis.stats.robust import Floats, Mask
from ingest.schema.cache_keys import KEY, SETTINGS, Parts

SAME_RATIO = 1.02  # the same compile's memory has been seen to move by 1.2%
MOVED_HEADERS_RATIO = 1.3
MOVED_INCLUDES_SHARE = 0.15  # of the unit's time, in headers that only one side has


class Sizes(NamedTuple):
    """One entry a pair of compiles."""

    way: Floats  # 1 for more work, -1 for less, 0 for the same, and NaN where nothing tells
    ratio: Floats  # of the most telling measure


def compare_sizes(history: History, pairs: Pairs) -> Sizes:
    way, ratio = np.full((2, len(pairs.columns)), np.nan)
    for metric in (metric for metric in SIZES if metric in history.numbers):
        own = pairs.ratios(history, metric)
        ratio = np.where(np.isnan(ratio), own, ratio)
        # Text that takes no memory, such as a licence, is no work.
        moved = (np.fmax(own, 1 / own) >= SIZES[metric]) & ((metric == "kernels") | ~same_size(ratio))
        way = np.where(np.isnan(way) & moved, np.sign(own - 1), way)
    _read_traces(history, pairs, way, ratio)
    return Sizes(np.where(np.isnan(way) & same_size(ratio), 0, way), ratio)


def same_size(ratio: Floats) -> Mask:
    same: Mask = np.fmax(ratio, 1 / ratio) <= SAME_RATIO
    return same


def _read_traces(history: History, pairs: Pairs, way: Floats, ratio: Floats) -> None:
    """A trace shows a header that came or went. In a large build, the units that keep theirs speak for the rest."""
    if TRACED not in history.numbers:
        return
    headers, frontend = (np.log(pairs.ratios(history, metric)) for metric in ("header_seconds", TRACED))
    # Reading outlines is slow. A runner's speed seldom moves headers' time this far, and never their share.
    far = (np.abs(headers) >= np.log(MOVED_HEADERS_RATIO)) | (np.abs(headers - frontend) >= MOVED_INCLUDES_SHARE / 3)
    rows = np.flatnonzero(far & np.isnan(way) & ~same_size(ratio))
    traces = [TracePair.of(history, *cells) for cells in pairs.take(rows).cells()]
    gains = np.array([_added_share(t) - _added_share(t.reversed()) if t.outlined else np.nan for t in traces])
    for sign in (1, -1):
        alike = np.sign(headers[rows] - frontend[rows]) == sign
        shown, read = sign * gains >= MOVED_INCLUDES_SHARE, alike & ~np.isnan(gains)
        way[rows[shown | (alike & ~read & (shown[read].sum() > NEARLY_ALL * read.sum()))]] = sign


def _added_share(pair: TracePair) -> float:
    added = sum(growth.seconds for growth in pair.grown_headers() if growth.added)
    return added and added / max(pair.new.whole_seconds, added)


def flag_changes(history: History, pairs: Pairs) -> dict[int, tuple[frozenset[str], frozenset[str]]]:
    """By the position of each pair whose flags differ, those that went and those that came."""
    if (flags := history.texts.get("flags")) is None:
        return {}
    old, new = flags[pairs.before, pairs.columns], flags[pairs.after, pairs.columns]
    split = cache(lambda text: frozenset(text.split()))
    return {
        at: (split(old[at]) - split(new[at]), split(new[at]) - split(old[at]))
        for at in np.flatnonzero(old != new).tolist()
        if old[at] is not None and new[at] is not None
    }


def options_changed(history: History, pairs: Pairs) -> Mask:
    """A macro that matters shows in the sizes. An optimiser's flag, or Inductor's, may show in the CPU time alone."""

    def settings(point: int, column: int) -> str | None:
        key: Parts = history.details.get((point, column), {}).get(KEY, {})
        return key.get(SETTINGS)

    changed = np.zeros(len(pairs.columns), np.bool_)
    for at, (gone, come) in flag_changes(history, pairs).items():
        changed[at] = any(not flag.startswith("-D") for flag in gone | come)
    tests = np.flatnonzero(~history.of_kind("unit")[pairs.columns])
    for at, (column, old, new) in zip(tests.tolist(), pairs.take(tests).cells(), strict=True):
        changed[at] |= len({settings(old, column), settings(new, column)} - {None}) > 1
    return changed
