"""Cache-miss events: a cache that usually helps was lost, or is bypassed. A first fill is neither."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dashboard.analysis.detectors.caches.reasons import explain_miss
from dashboard.analysis.detectors.caches.runs import (
    CacheRuns,
    RunCost,
    bypass_limit,
    bypassing_calls,
    read_cache_runs,
)
from dashboard.analysis.detectors.caches.usefulness import first_help, helped_items, never_helps
from dashboard.analysis.explain.inside import look_inside
from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.stats.robust import Ints
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.warmth import HELPED_RATIO
from ingest.schema.results import Json

USUALLY_WARM_SHARE = 1 / 3  # of the runs since it first helped


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    events, ways = [], read_cache_runs(timings)
    for runs in ways:
        for points, end in failing_stretches(runs):
            held = runs.kind != "uncacheable" or len(points) >= context.thresholds.min_runs
            if held and (event := _miss(runs, points, int(points[0]), context)):
                event.end = end
                events.append(event)
    return events + first_help(ways[0], context) + never_helps(ways[0]) if ways else []


def on_pull(history: History, head: int, timings: Timings, context: Context) -> list[Event]:
    """A re-run that had the cache shows that it is not lost. Calls that bypass it will do so in every later run."""
    events, ways = [], read_cache_runs(timings)
    for runs in ways:
        known = np.flatnonzero((runs.failed | runs.worked).any(axis=1))
        base, attempts = known[known < head], known[known >= head]
        if not len(base) or not len(attempts) or not runs.failed[attempts[-1]].any():
            continue
        inherited = bool(runs.failed[base[-1]].any())
        regresses = runs.kind == "uncacheable" and not inherited
        if event := _miss(runs, attempts[-1:], head, context, whatever_it_costs=regresses):
            own = replace(event, type="regression")  # this run need not be slower
            events.append(own if regresses else replace(event, inherited=inherited))
    return events + first_help(ways[0], context, head) if ways else []


def find_end(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    kind = event.evidence.get("cache", "lost")
    if kind == "uncacheable":
        over = (bypassing_calls(history) < event.evidence["limit"]).any(axis=1)
    else:
        over = np.zeros(len(history.points), np.bool_)
        for runs in read_cache_runs(timings):
            over |= runs.worked.any(axis=1) & ~runs.failed.any(axis=1) & (runs.kind == kind)
    return int(over.argmax()) if over.any() else None


def failing_stretches(runs: CacheRuns) -> Iterator[tuple[Ints, int | None]]:
    """The first failing point of each run in a stretch, and the point at which the cache is back."""
    failed, worked = np.any(runs.failed, axis=1), np.any(runs.worked, axis=1)
    run_of, whole = runs.timings.run_of, [len(point.jobs) for point in runs.timings.history.points]
    points: list[int] = []
    for point in np.flatnonzero(failed | worked).tolist():
        same_run = bool(points) and run_of[points[-1]] == run_of[point]
        if failed[point] and not same_run:
            points.append(point)
        elif points and not failed[point] and not (same_run and whole[point] < whole[points[-1]]):
            yield np.array(points), point
            points = []
    if points:
        yield np.array(points), None


def _usually_helps(runs: CacheRuns, stop: int) -> bool:
    worked, failed = np.any(runs.worked[:stop], axis=1), np.all(runs.failed[:stop], axis=1)
    return bool(worked.any() and worked.sum() >= USUALLY_WARM_SHARE * (worked | failed)[worked.argmax() :].sum())


def _miss(
    runs: CacheRuns, points: Ints, stop: int, context: Context, *, whatever_it_costs: bool = False
) -> Event | None:
    """`stop` ends the points that say what is usual."""
    if not _usually_helps(runs, stop):
        return None
    usual = runs.usual_seconds(np.arange(stop))
    costs = sorted((runs.cost(point, usual) for point in points[:FEW_RUNS].tolist()), key=lambda cost: cost.seconds)
    costs = [cost for cost in costs if cost.after > 0] or costs
    cost, history, first = costs[len(costs) // 2], runs.timings.history, int(points[0])
    costly = cost.seconds >= context.thresholds.cache_miss_seconds and not _within_noise(runs, cost)
    if not costly and not whatever_it_costs:
        return None
    point, items = history.points[first], helped_items(history, cost)
    columns = np.flatnonzero(np.isin(history.items, [item.item for item in items])) if costly else cost.columns
    evidence = miss_evidence(runs, first, context) | {"cache": runs.kind, "sha": "" if point.pull else point.sha}
    evidence |= look_inside(Inspection(history, max(stop - 1, 0), first, columns, by_cache=True))
    if runs.kind == "uncacheable":
        evidence["limit"] = bypass_limit(history)
    event = Event("cache-miss", "cache", point.jobs[runs.job_at(first)].name, first, None, items, evidence=evidence)
    return replace(event, before=cost.before, after=cost.after, seconds_lost=cost.seconds) if costly else event


def miss_evidence(runs: CacheRuns, point: int, context: Context) -> Json:
    """The reason, or where nothing recorded gives one, the symptom."""
    history, position = runs.timings.history, runs.job_at(point)
    found, job = explain_miss(history, point, position, context), history.points[point].jobs[position]
    symptoms = {
        "bypassed": runs.kind == "uncacheable",
        "first fill": not runs.worked[:point].any(),
        "unproven": runs.kind == "lost" and not any(cache.state for cache in cache_facts.related_caches(job)),
        "of no use": runs.kind == "lost" and cache_facts.was_restored(job),
    }
    return found if found["reason"] else found | {"symptom": next(filter(symptoms.get, symptoms), "missed")}


def _within_noise(runs: CacheRuns, cost: RunCost) -> bool:
    """A slow runner adds 30 s to a long job, whether or not its cache ever helped."""
    return len(cost.columns) > 0 and not (cost.took >= HELPED_RATIO * cost.usual + 1).any()
