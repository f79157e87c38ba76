"""What people wait for: a job's wall time, and the steps that it is made of."""

import numpy as np

from dashboard.analysis.model.context import Thresholds
from dashboard.analysis.model.environment import stragglers
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import NAN, Floats, Mask
from ingest.schema.kinds import Level

START_UP_SECONDS = 30.0  # setting up a runner varies by about this much, however short the job


def comparable_points(history: History) -> Mask:
    """Those in which every shard ran, to its end. A partial re-run holds only some."""
    jobs = history.has_job.sum(axis=1)
    starts = history.run_starts()
    re_run = len(starts) < len(jobs)
    in_first_attempt = np.repeat(jobs[starts], np.diff(starts, append=len(jobs))) if re_run else jobs
    comparable: Mask = ~history.ended_badly.any(axis=1) & (jobs >= np.maximum(in_first_attempt, 1))
    for point, _ in stragglers(history):
        comparable[point] = False
    return comparable


def has_wall_times(history: History) -> bool:
    """Whether the latest point and some other do. An upload may have none."""
    timed, starts = _all_timed(history), history.run_starts()
    return bool(timed[-1] and (timed[: starts[-1]].any() or len(starts) == 1))


def _all_timed(history: History) -> Mask:
    timed: Mask = np.all(history.wall_seconds, axis=1, where=history.has_job)
    return timed


def summed_seconds(history: History, level: Level) -> Floats:
    """For each point, the total of its items at that level; NaN where it has none."""
    cost = history.cost()
    timed = history.at_level(level) & ~np.isnan(cost)
    totals: Floats = np.where(timed.any(axis=1), cost.sum(axis=1, dtype=np.float64, where=timed), NAN)
    return totals


def job_seconds(history: History) -> Floats:
    """For each point, its wall time, or its items' total where there are no wall times.

    Shards are added up, so that dealing the tests out anew changes nothing. Their balance has findings of its own.
    """
    if has_wall_times(history):
        total = history.wall_seconds.sum(axis=1)
        return np.where(_all_timed(history) & (total > 0), total, np.nan)
    steps = summed_seconds(history, Level.STEP)
    return summed_seconds(history, Level.FINE) if np.isnan(steps[[0, -1]]).any() else steps


def least_job_seconds(history: History, thresholds: Thresholds) -> float:
    """The smallest change in a job's time, or in a step's, that counts."""
    clocked = has_wall_times(history) or history.at_level(Level.STEP).any()
    return max(thresholds.min_seconds, START_UP_SECONDS if clocked else 0)


def waited_seconds(history: History) -> Floats:
    """For each point, the wall time of its slowest shard."""
    slowest = history.wall_seconds.max(axis=1)
    return np.where(slowest > 0, slowest, np.nan)
