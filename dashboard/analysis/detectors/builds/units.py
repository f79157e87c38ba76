"""A stream's builds: for each run, the units of the attempt that compiled the most and was not cut short."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from dashboard.analysis.model.history import FAILING_CODES, History
from dashboard.analysis.model.stretches import group_attempts
from dashboard.analysis.stats.amounts import COMPLETE_SHARE, LISTED_SHARE
from dashboard.analysis.stats.robust import Floats, Ints, Mask

# A build is full when it compiles for this share of the time of the largest; the others are incremental or cached.
FULL_SHARE = 0.4


@dataclass
class Builds:
    """Matrices of builds × units, oldest first, with NaN for a unit that a build does not list."""

    points: list[int]
    columns: Ints  # each unit's column in the history
    names: list[str]
    jobs: Ints
    starts: Floats
    seconds: Floats

    def work(self) -> Floats:
        return np.asarray(np.nansum(self.seconds, axis=1))

    def full(self) -> Mask:
        work = self.work()
        return np.asarray(work >= FULL_SHARE * work.max())

    def lists_all(self) -> Mask:
        counts = np.count_nonzero(~np.isnan(self.seconds), axis=1)
        return np.asarray(counts >= LISTED_SHARE * counts.max())


def read_builds(history: History, head: int | None = None) -> Builds | None:
    """None when there is no build. With `head`, the last build is the pull request's, or the answer is None."""
    columns = np.flatnonzero(history.of_kind("unit"))
    if not len(columns):
        return None
    seconds = history.number("seconds").take(columns, axis=1)
    usable = _usable(history, columns, np.count_nonzero(~np.isnan(seconds), axis=1).tolist())
    work = np.nansum(seconds, axis=1).tolist()
    groups = group_attempts(history, head)
    attempts = [[point for point in group if usable[point]] for group in groups]
    points = [max(group, key=work.__getitem__) for group in attempts if group]
    if not points or (head is not None and not attempts[-1]):
        return None
    names = [history.names[column] for column in columns.tolist()]
    jobs, starts = history.job[points].take(columns, axis=1), history.number("start")[points].take(columns, axis=1)
    return Builds(points, columns, names, jobs, starts, seconds[points])


def _usable(history: History, columns: Ints, counts: Sequence[int]) -> list[bool]:
    """A build that stops at an error waits for its running units, which would look like a bottleneck."""
    passed = [all(job.ended_well for job in point.jobs) for point in history.points]
    if all(passed):
        return [count > 0 for count in counts]
    usual = median([count for count, ok in zip(counts, passed, strict=True) if ok] or [max(counts)])
    broken = [np.isin(row[columns], FAILING_CODES).any() for row in history.outcomes]
    return [
        count > 0 and (ok or (count >= COMPLETE_SHARE * usual and not error))
        for count, ok, error in zip(counts, passed, broken, strict=True)
    ]
