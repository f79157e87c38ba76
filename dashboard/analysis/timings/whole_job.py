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
    comparable: Mask = history.has_job[:, 0] & ~np.logical_or.reduce(history.ended_badly, axis=1)
    if history.has_job.shape[1] > 1:
        jobs, starts = history.has_job.sum(axis=1), history.run_starts()
        comparable &= jobs >= np.repeat(jobs[starts], np.diff(starts, append=len(jobs)))
    for point, _ in stragglers(history):
        comparable[point] = False
    return comparable


def summed_seconds(history: History, level: Level) -> Floats:
    """For each point, the total of its items at that level; NaN where it has none."""
    cost = history.cost()
    timed = history.at_level(level) & ~np.isnan(cost)
    totals: Floats = np.where(timed.any(axis=1), cost.sum(axis=1, dtype=np.float64, where=timed), NAN)
    return totals


def job_seconds(history: History) -> Floats:
    """For each point, its wall time, or its items' total where there are no wall times. Do not write to it.

    Shards are added up, so that dealing the tests out anew changes nothing. Their balance has findings of its own.
    """
    if history.has_wall_times:
        return history.summed_wall_seconds
    steps = summed_seconds(history, Level.STEP)
    return summed_seconds(history, Level.FINE) if np.isnan(steps[[0, -1]]).any() else steps


def least_job_seconds(history: History, thresholds: Thresholds) -> float:
    """The smallest change in a job's time, or in a step's, that counts."""
    clocked = history.has_wall_times or history.at_level(Level.STEP).any()
    return max(thresholds.min_seconds, START_UP_SECONDS if clocked else 0)


def waited_seconds(history: History) -> Floats:
    """For each point, the wall time of its slowest shard."""
    slowest = np.fmax.reduce(history.wall_seconds, axis=1)
    return np.where(slowest > 0, slowest, np.nan)
