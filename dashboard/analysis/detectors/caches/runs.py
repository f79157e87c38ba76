"""Run by run, whether a cache did its work, and what a run without it cost."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.history import Mask, by_item
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import NAN, Floats, Ints
from dashboard.analysis.timings.fit import Timings

WARM_RUNS = 15  # the median warm run is taken over this many
PARALLEL_RATIO = 1.2  # items that add up to this much more than the job's time ran side by side
UNCACHEABLE_SHARE = 0.05  # of all calls
UNCACHEABLE_RATIO = 2.0
FIRST_RUNS = 5  # the usual count of uncacheable calls is that of a window's first runs


@dataclass
class CacheRuns:
    """One way for a cache to fail. `failed` and `worked` are points × jobs; a job may be neither."""

    kind: str  # lost, uncacheable or dependencies
    timings: Timings
    failed: Mask
    worked: Mask
    seconds: Floats  # points × items: the times that it bears on

    def job_at(self, point: int) -> int:
        return int(self.failed[point].argmax())

    def usual_seconds(self, points: Ints) -> tuple[Floats, Floats]:
        """In the runs where it worked: each item's seconds, and the time of each of their jobs."""
        points = points[self.worked[points].any(axis=1)][-WARM_RUNS:]
        history, worked = self.timings.history, self.worked[points]
        seconds = np.where(by_item(worked, history.job[points]), self.seconds[points], NAN)
        return seconds, history.job_table(lambda job: job.seconds)[points][worked]

    def cost(self, point: int, usual: tuple[Floats, Floats]) -> "RunCost":
        """Over the median run where it worked, on the items that both have."""
        history, (seconds, walls) = self.timings.history, usual
        typical = robust.median(seconds)
        ran = self.failed[point][history.job[point]] & ~np.isnan(self.seconds[point] + typical)
        before = float(robust.median(np.where(np.isnan(seconds), typical, seconds).sum(axis=1, where=ran)))
        after = float(self.seconds[point].sum(where=ran))
        own_walls = history.job_table(lambda job: job.seconds)[point][self.failed[point]]
        wall, usual_wall = float(own_walls.sum()), float(robust.median(walls)) * len(own_walls)
        parallel = after > PARALLEL_RATIO * wall and after > before
        if (parallel or not len(history.items)) and wall > 0 and usual_wall > 0:
            before, after = usual_wall, wall
        columns = np.flatnonzero(ran)
        return RunCost(before, after, columns, typical[columns], self.seconds[point, columns])


@dataclass
class RunCost:
    before: float
    after: float
    columns: Ints
    usual: Floats
    took: Floats

    @property
    def seconds(self) -> float:
        return self.after - self.before


def read_cache_runs(timings: Timings) -> list[CacheRuns]:
    lost = lost_runs(timings)
    return [lost, _uncacheable_runs(timings, lost.failed), _dependency_runs(timings, lost.failed)]


def lost_runs(timings: Timings) -> CacheRuns:
    history, cold = timings.history, timings.warmth.cold_jobs
    worked = history.job_table(cache_facts.was_served) == 1
    if "cache_hits" in history.numbers:
        hits = history.numbers["cache_hits"] > 0
        worked[np.nonzero(hits)[0], history.job[hits]] = True
    return CacheRuns("lost", timings, cold, worked & ~cold, timings.seconds)


def uncacheable_limit(timings: Timings) -> float:
    """The count of uncacheable calls that is clearly more than the usual one."""
    counts = timings.history.job_table(cache_facts.uncacheable_calls).ravel()
    calls = timings.history.job_table(lambda job: sum((c.hits or 0) + (c.misses or 0) for c in job.caches) or None)
    usual = float(robust.median(counts[~np.isnan(counts)][:FIRST_RUNS]))
    return max(UNCACHEABLE_RATIO * usual, usual + max(UNCACHEABLE_SHARE * float(robust.median(calls.ravel())), 1))


def _uncacheable_runs(timings: Timings, lost: Mask) -> CacheRuns:
    counts, limit = timings.history.job_table(cache_facts.uncacheable_calls), uncacheable_limit(timings)
    return CacheRuns("uncacheable", timings, (counts >= limit) & ~lost, (counts < limit) & ~lost, timings.seconds)


def _dependency_runs(timings: Timings, lost: Mask) -> CacheRuns:
    """Its cost shows only in the steps that install."""
    history = timings.history
    steps = cache_facts.setup_steps(history)
    missed = (history.job_table(cache_facts.dependencies_missed) == 1) & steps.any()
    has = history.job_table(lambda job: any(map(cache_facts.is_dependency_cache, job.caches))) == 1
    seconds = np.where(steps, history.cost(), NAN) if missed.any() else timings.seconds
    return CacheRuns("dependencies", timings, missed & ~lost, has & ~missed, seconds)
