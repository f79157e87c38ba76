"""Other pull requests' runs. What nearly all of them show is not this one's doing."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.history import History
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.records import Record, size_of
from dashboard.analysis.stats.robust import NAN, Floats, Ints
from dashboard.analysis.timings.whole_job import comparable_points

RECENT_PULLS = 8
LEAST_PULLS = 5
AGREEING_SHARE = 0.75


@dataclass
class Peers:
    """One run of each, oldest first."""

    history: History
    base_rows: Ints  # for each, the base run that was the latest when it started

    @classmethod
    def of(cls, history: History, base_starts: list[float]) -> "Peers":
        started = [point.started.timestamp() for point in history.points]
        rows = np.searchsorted(np.maximum.accumulate(base_starts), started, side="right") - 1
        return cls(history, np.maximum(rows, 0))

    @property
    def keys(self) -> list[str]:
        return [f"#{point.pull}" for point in self.history.points]

    def seconds_of(self, items: Ints, values: Floats) -> Floats:
        """Peers × `items`, from `values`, which has this history's columns."""
        if not len(self.history.items):
            return np.full((len(values), len(items)), NAN)
        columns = np.minimum(np.searchsorted(self.history.items, items), len(self.history.items) - 1)
        known = (self.history.items[columns] == items) & comparable_points(self.history)[:, None]
        return np.where(known, values[:, columns], NAN)

    def excess(self, seconds: Floats, record: Record) -> Floats:
        """Peers × series: the seconds over the base branch's level of their day."""
        excess: Floats = seconds - record.levels[self.base_rows]
        return excess


def habit(excess: Floats, record: Record) -> Floats:
    """For each series, the seconds by which most recent pull requests differ from the base; else 0."""
    recent = robust.latest(excess, RECENT_PULLS)
    low, high = robust.quantile(recent, 1 - AGREEING_SHARE), robust.quantile(recent, AGREEING_SHARE)
    least = np.where(low > 0, low, np.minimum(high, 0))
    shared = np.abs(size_of(record.older + least, record.older, record.scale)) >= record.floor / 2
    return np.where(shared & (robust.count(recent) >= LEAST_PULLS), robust.median(recent), 0)
