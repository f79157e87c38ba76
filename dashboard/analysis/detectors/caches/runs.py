"""Run by run, whether a cache did its work, and what a run without it cost."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.detectors.caches.layers import has_layers, reinstalled_layers
from dashboard.analysis.detectors.caches.trail import follow_caches
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.cache_facts import CacheState
from dashboard.analysis.model.changed_files import changed_in
from dashboard.analysis.model.environment import IMAGE_KEYS, Difference, differences
from dashboard.analysis.model.history import History, JobFacts, by_item
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FAR_RUNS, FEW_RUNS
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.stats.streaks import streak_chance, streak_lengths
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.warmth import HIT_SECONDS

PARALLEL_RATIO = 1.2  # items that add up to this much more than the job's time ran side by side
UNCACHEABLE_SHARE = 0.05  # of all calls
UNCACHEABLE_RATIO = 2.0
NOTHING_SHARE = 0.02  # a cache that served no more than this held nothing of use
SUNK_SHARE = 0.2  # of all calls: a fall of the hit rate that is more than commits make
REBUILD_STREAK_CHANCE = 1e-4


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
        points = points[self.worked[points].any(axis=1)][-FAR_RUNS:]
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
    """`lost` first. A job that has no record of any cache has none."""
    if not any(job.caches or job.cache_hits is not None for job in timings.history.all_jobs):
        return []
    cold, bypassed = timings.warmth.cold_jobs, _bypassed(timings)
    helped = cache_facts.in_state(timings.history, CacheState.WARM, CacheState.PARTLY_CACHED) & ~cold
    lost = _lost(timings, cold & ~bypassed, helped & ~bypassed)
    consulted = (timings.history.job_table(lambda job: sum(cache_facts.lookups(job))) > 0) & ~bypassed & ~cold
    return [
        CacheRuns("lost", timings, lost, helped & ~lost, _lost_seconds(timings, lost & ~cold)),
        CacheRuns("uncacheable", timings, bypassed, consulted, timings.seconds),
        _dependency_runs(timings, lost),
    ]


def _lost_seconds(timings: Timings, partly: Mask) -> Floats:
    """A partly cached item is compared with nothing, but its time is part of what a loss costs."""
    mixed = timings.warmth.mixed & by_item(partly, timings.history.job)
    return np.where(mixed, timings.history.cost(), timings.seconds) if mixed.any() else timings.seconds


def _lost(timings: Timings, cold: Mask, helped: Mask) -> Mask:
    """The jobs that lost all of their cache's help, or much of it to a recorded fault.

    A cache that was there and working is not lost, as after an edit to a header that every unit includes. It is lost
    after all if it has never helped, or serves little for longer than rebuilds do.
    """
    history = timings.history
    served = history.job_table(cache_facts.served_share)
    sunk = served <= max(cache_facts.WARM_SHARE, usual_best(served) - SUNK_SHARE)
    doubtful = cold & (history.job_table(cache_facts.restore_missed) == 0) & ~np.isnan(served)
    doubtful |= helped & sunk & (history.job_table(_is_strained) == 1)
    for shares in cache_facts.language_shares(history).values():
        doubtful |= helped & cache_facts.collapsed(usual_best(shares), shares)
    refused = (cold | helped) & sunk & (history.job_table(lambda j: any(map(cache_facts.is_refused, j.caches))) == 1)
    lost: Mask = (cold & ~doubtful) | refused
    rows, columns = np.nonzero(reinstalled_layers(history))
    lost[rows, history.job[rows, columns]] = True
    for point, job in np.argwhere(doubtful & cold & ~lost).tolist():
        lost[point, job] = _was_emptied(history, point, job, served[point, job] <= NOTHING_SHARE)
    doubtful &= ~lost
    in_a_row = streak_lengths(np.any(doubtful, axis=1))
    chance = streak_chance(in_a_row, occurrences=doubtful.any(axis=1).sum(), trials=len(doubtful))
    too_long = (in_a_row >= timings.thresholds.min_runs) & (chance < REBUILD_STREAK_CHANCE)
    unhelped = ~np.logical_or.accumulate((helped & ~doubtful & ~lost).any(axis=1))
    too_long |= unhelped & (len(set(timings.run_of[unhelped & (doubtful | lost).any(axis=1)])) >= FEW_RUNS)
    lost |= doubtful & too_long[:, None]
    return lost


def usual_best(shares: Floats) -> float:
    """What the cache serves when all is well."""
    known = np.sort(shares[~np.isnan(shares)])
    return float(np.median(known[-FEW_RUNS:])) if len(known) else 0.0


def _is_strained(job: JobFacts) -> bool:
    return any(cache_facts.is_full(c) or cache_facts.failed_to_save(c) for c in cache_facts.related_caches(job))


def _was_emptied(history: History, point: int, job: int, served_nothing: bool) -> bool:
    """By a new version, or with no change to a source that could account for it."""
    if any(trail.crossed for trail in follow_caches(history, point, job)):
        return True
    if not served_nothing:
        return False
    changed, facts = changed_in([history.points[point]]), history.points[point].jobs[job]
    if changed and changed.surroundings and has_layers(facts):
        return False  # a new Dockerfile or lock file
    if any(not moved.by_luck or moved.key in IMAGE_KEYS for moved in _moved_at(history, point)):
        return True
    return not (changed.source if changed else cache_facts.was_restored(facts))


def _moved_at(history: History, point: int) -> list[Difference]:
    return differences(history.points[:point], history.points[point:])


def bypassing_calls(history: History) -> Floats:
    """Points × jobs: the calls that the cache refused, and the compiles that never asked it."""
    calls = history.job_table(cache_facts.uncacheable_calls)
    if "cache_hits" in history.numbers:
        asked = history.numbers["cache_hits"] + np.nan_to_num(history.number("cache_misses"))
        unasked = (asked == 0) & (asked > 0).any(axis=0) & (history.number("compile_seconds") >= HIT_SECONDS)
    else:
        silent = history.job_table(lambda job: any(c.hits == c.misses == 0 and not c.uncacheable for c in job.caches))
        compiled = history.of_kind("unit") & (history.cost() >= HIT_SECONDS)
        unasked = compiled & by_item(silent == 1, history.job)
    calls, told = np.nan_to_num(calls), history.number("cache_bypasses")
    if "cache_bypasses" in history.numbers:
        unasked = np.where(np.isnan(told), unasked, told > 0)
    np.add.at(calls, (np.nonzero(unasked)[0], history.job[unasked]), np.nan_to_num(told[unasked], nan=1))
    return calls


def bypass_limit(history: History) -> float:
    """The count of bypassing calls that is clearly more than the usual one."""
    usual = _usual_bypasses(bypassing_calls(history))
    return max(UNCACHEABLE_RATIO * usual, usual + max(UNCACHEABLE_SHARE * _usual_lookups(history), 1))


def _usual_bypasses(calls: Floats) -> float:
    """The lower of two middle counts: in a history of two runs, the later one is what is being judged."""
    return float(np.quantile(calls[:FEW_RUNS], 0.5, method="lower"))


def _usual_lookups(history: History) -> float:
    counts = history.job_table(lambda job: sum(cache_facts.lookups(job)) or None).ravel()
    return float(np.nan_to_num(robust.median(counts[~np.isnan(counts)][:FEW_RUNS])))


def _bypassed(timings: Timings) -> Mask:
    """Calls that used to be looked up no longer are. New calls that were never cacheable take nothing away."""
    history = timings.history
    calls = bypassing_calls(history)
    fewer_lookups = _usual_lookups(history) - history.job_table(lambda job: sum(cache_facts.lookups(job)))
    more_calls = calls - _usual_bypasses(calls)
    bypassed: Mask = (calls >= bypass_limit(history)) & (fewer_lookups >= more_calls / 2)
    return bypassed


def _dependency_runs(timings: Timings, lost: Mask) -> CacheRuns:
    """Its cost shows only in the steps that install."""
    history = timings.history
    steps = cache_facts.fetching_steps(history)
    missed = (history.job_table(cache_facts.dependencies_missed) == 1) & steps.any()
    has = history.job_table(lambda job: any(map(cache_facts.is_dependency_cache, job.caches))) == 1
    seconds = np.where(steps, history.cost(), NAN) if missed.any() else timings.seconds
    return CacheRuns("dependencies", timings, missed & ~lost, has & ~missed, seconds)
