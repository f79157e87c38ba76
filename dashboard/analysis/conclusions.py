"""What the analysis makes of each job in a history: its runner's speed, and what its cache did for it."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from dashboard.analysis.detectors.caches.losses import find_losses, miss_evidence
from dashboard.analysis.detectors.caches.reasons import explain_rebuild
from dashboard.analysis.detectors.caches.runs import CacheRuns, read_cache_runs
from dashboard.analysis.finding_types import TIME_CHANGE_TYPES
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.cache_facts import CacheState
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import HELPED, CacheOutcome, Conclusion, Event
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.timings.cold_build import ColdBuild, cold_build
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.whole_job import summed_seconds
from ingest.schema.kinds import Level

# Two runs are of the same code unless changes between them explain more than this share of their gap.
SAME_CODE_SHARE = 0.1

Grid = dict[tuple[int, int], Conclusion]  # by point and position


def conclude(timings: Timings, events: Sequence[Event], points: range, context: Context) -> list[Conclusion]:
    """For the jobs of these points. `events` are those found in the same history."""
    history = timings.history
    found = {
        (row, at): Conclusion(job.id) for row, point in enumerate(history.points) for at, job in enumerate(point.jobs)
    }
    for (row, at), job in found.items() if timings.has_common_factor else ():
        job.speed = round(float(timings.speed[row][at]), 3)
    if build := cold_build(history, context.unit_costs):
        _note_cold_build(found, history, build, points)
    if ways := read_cache_runs(timings):
        _name_states(found, *ways[:2])
        for runs in ways[:2]:
            _price_losses(found, runs, points, context)
        _price_rebuilds(found, ways[0], points)
        _price_hits(found, history, events, points)
    return [job for (row, _), job in found.items() if row in points]


def _note_cold_build(found: Grid, history: History, build: ColdBuild, points: range) -> None:
    """A run's first job stands for all of its shards."""
    items, last = history.items[build.columns], np.full(len(build.columns), np.nan)
    for row in (row for row, total in enumerate(build.totals.tolist()) if row in points and total == total):
        seconds = build.seconds[row].round(3)
        changed = (seconds != last) & ~np.isnan(seconds)
        found[row, 0].cold_build_seconds = round(float(np.nansum(seconds)), 3)
        found[row, 0].unit_costs = dict(zip(items[changed].tolist(), seconds[changed].tolist(), strict=True))
        last = seconds


def _name_states(found: Grid, lost: CacheRuns, bypassed: CacheRuns) -> None:
    history, has_tried = lost.timings.history, False
    for (row, at), job in found.items():
        facts = history.points[row].jobs[at]
        state = cache_facts.cache_state(facts)
        has_tried = has_tried or bool(cache_facts.related_caches(facts) or facts.cache_hits)
        if lost.failed[row, at] or bypassed.failed[row, at]:
            job.cache = CacheOutcome.LOST if has_tried else CacheOutcome.UNCACHED
        elif lost.timings.warmth.cold_jobs[row, at]:
            job.cache = CacheOutcome.REBUILT if has_tried else CacheOutcome.UNCACHED
        elif state:
            job.cache = {CacheState.WARM: CacheOutcome.WARM, CacheState.COLD: CacheOutcome.LOST}.get(
                state, CacheOutcome.PARTLY
            )


def _price_losses(found: Grid, runs: CacheRuns, points: range, context: Context) -> None:
    """By the same rule as a finding of the loss."""
    for loss in find_losses(runs, context):
        if not (rows := [row for row in loss.points.tolist() if row in points]):
            continue
        evidence = miss_evidence(loss, context)
        for first in (int(spell[0]) for spell in loss.spells if int(spell[0]) in points):
            found[first, runs.job_at(first)].cache_reason = evidence | {"goes_on": first > loss.first}
        for row in (row for row in rows if not runs.timings.history.ended_badly[row].any()):
            if loss.is_estimated and evidence["reason"] and (seconds := loss.estimate(row).seconds):
                _charge(found, runs, row, seconds)
            elif len(loss.usual[0]) and (cost := runs.cost(row, loss.usual)).after > 0:
                _charge(found, runs, row, cost.seconds)


def _price_rebuilds(found: Grid, lost: CacheRuns, points: range) -> None:
    history, runs = lost.timings.history, replace(lost, failed=np.zeros_like(lost.failed))
    for cell, job in found.items():
        runs.failed[cell] = job.cache == CacheOutcome.REBUILT and cell[0] in points
    for row in np.flatnonzero(runs.failed.any(axis=1)).tolist():
        found[row, runs.job_at(row)].cache_reason = explain_rebuild(history, row, runs.job_at(row))
        if len((usual := runs.usual_seconds(np.arange(row)))[0]) and not history.ended_badly[row].any():
            _charge(found, runs, row, runs.cost(row, usual).seconds)


def _charge(found: Grid, runs: CacheRuns, row: int, seconds: float) -> None:
    jobs = np.flatnonzero(runs.failed[row]).tolist()
    for at in jobs:
        found[row, at].cache_seconds = -round(max(seconds, 0) / len(jobs), 3)


def _price_hits(found: Grid, history: History, events: Sequence[Event], points: range) -> None:
    """A run that had help saved what the nearest cold runs of the same code took more."""
    moved = np.zeros(len(history.points))
    for event in (event for event in events if event.type in TIME_CHANGE_TYPES and event.cause != "cache"):
        moved[event.first : event.end if event.type == "regression" else None] += event.seconds_lost or 0
    items = np.nan_to_num(np.fmax(*(summed_seconds(history, level) for level in (Level.STEP, Level.FINE))))
    lengths = np.where(history.wall_seconds > 0, history.wall_seconds, (items / history.has_job.sum(axis=1))[:, None])
    usable = {cell: job for cell, job in found.items() if job.cache and lengths[cell] and not history.ended_badly[cell]}
    cold = defaultdict(list)
    for (row, at), job in usable.items():
        if job.cache not in HELPED:
            cold[history.points[row].jobs[at].shard].append((row, float(lengths[row, at])))
    for (row, at), job in usable.items():
        if job.cache in HELPED and row in points:
            others = cold[history.points[row].jobs[at].shard]
            near = others[max((middle := bisect(others, (row,))) - FEW_RUNS, 0) : middle + FEW_RUNS]
            gaps = sorted(
                (abs(other - row), length - lengths[row, at], moved[other] - moved[row]) for other, length in near
            )
            if alike := [gap for _, gap, code in gaps if abs(code) <= SAME_CODE_SHARE * abs(gap)][:FEW_RUNS]:
                job.cache_seconds = round(max(float(median(alike)), 0), 3)
