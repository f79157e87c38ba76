"""Other pull requests' runs. A job may do less on all of them than on its branch, which is no doing of this one."""

from bisect import bisect
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

import numpy as np

from dashboard.analysis.model.cache_facts import CacheState, in_state
from dashboard.analysis.model.history import History, Point
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.records import MARGIN, Record, size_of
from dashboard.analysis.stats.robust import NAN, Floats, Ints
from dashboard.analysis.timings.whole_job import comparable_points

RECENT_PULLS = 8
LEAST_PULLS = 5
AGREEING_SHARE = 0.75


@dataclass
class Peers:
    """One run of each, oldest first. All finished, had their cache's help, and come from where this one does."""

    history: History
    base_rows: Ints  # for each, the base run that was the latest when it started

    @classmethod
    def of(cls, others: History, head: Point, base_starts: list[datetime]) -> "Peers | None":
        """A fork gets no secrets, so it may skip what a member's branch runs."""
        usable = comparable_points(others) & ~in_state(others, CacheState.COLD, CacheState.PARTLY_CACHED).any(axis=1)
        rows = {point.sha: row for row, point in enumerate(others.points) if usable[row] and point.fork == head.fork}
        if not rows:
            return None
        history = others if len(rows) == len(usable) else others.take_points(sorted(rows.values()))
        in_order = list(accumulate(base_starts, max))
        return cls(history, np.array([bisect(in_order, point.started, lo=1) - 1 for point in history.points]))

    @property
    def keys(self) -> list[str]:
        return [f"#{point.pull}" for point in self.history.points]

    def seconds_of(self, items: Ints, values: Floats) -> Floats:
        """Peers × `items`, from `values`, which has this history's columns."""
        if not len(self.history.items):
            return np.full((len(values), len(items)), NAN)
        columns = np.minimum(np.searchsorted(self.history.items, items), len(self.history.items) - 1)
        return np.where(self.history.items[columns] == items, values[:, columns], NAN)

    def excess(self, seconds: Floats, record: Record) -> Floats:
        """Peers × series: the seconds over the base branch's level of their day."""
        excess: Floats = seconds - record.levels[self.base_rows]
        return excess

    def offset(self, excess: Floats, record: Record) -> Floats:
        """For each series, the seconds by which most recent pull requests differ from the base alike; else 0.

        A rise that would be called a slowdown teaches nothing, unless a maintainer accepted it.
        """
        if len(excess) < LEAST_PULLS:
            return np.zeros(excess.shape[1])
        slower = size_of(record.older + excess, record.older, record.scale) >= MARGIN * record.floor
        accepted = np.array([point.accepted for point in self.history.points])[:, None]
        recent = robust.latest(np.where(slower & ~accepted, NAN, excess), RECENT_PULLS)
        offset = robust.median(recent)
        size = np.abs(size_of(record.older + offset, record.older, record.scale))
        if not (notable := size >= record.floor / 2).any():
            return np.zeros(excess.shape[1])
        apart = np.abs(size_of(record.older + recent - offset, record.older, record.scale))
        agreeing = (apart <= np.minimum(record.floor, size / 2)).sum(axis=0)
        shared = agreeing >= np.maximum(AGREEING_SHARE * robust.count(recent), LEAST_PULLS)
        return np.where(shared & notable, offset, 0)


def with_offset(level: Floats, offset: Floats, took: Floats) -> Floats:
    """What to expect on a pull request. That others take longer than the base is never a gain for this one."""
    expected: Floats = level + np.where(offset > 0, np.clip(robust.zeroed(took - level), 0, offset), offset)
    return expected
