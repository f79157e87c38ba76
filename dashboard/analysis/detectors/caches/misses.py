"""Cache-miss events: a cache that usually helps was lost, or is bypassed. A first fill is neither."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dashboard.analysis.detectors.caches.reasons import MissReason, explain_miss
from dashboard.analysis.detectors.caches.runs import (
    CacheRuns,
    RunCost,
    bypass_limit,
    bypassing_calls,
    read_cache_runs,
)
from dashboard.analysis.detectors.caches.usefulness import first_help, helped_items, never_helps
from dashboard.analysis.explain.inside import look_inside
from dashboard.analysis.explain.inside.suspects import Suspects
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.stats.robust import Ints
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.warmth import HELPED_RATIO
from dashboard.units import duration

USUALLY_WARM_SHARE = 1 / 3  # of the runs since it first helped

_WHAT = {
    "lost": "The compile cache was lost",
    "uncacheable": "More calls bypass the compiler cache",
    "dependencies": "The dependency cache was lost",
}
_NOT_FOUND = MissReason(
    "Nothing recorded says why.",
    "Read the cache's restore step in this run's log, and its save step in the run before.",
)
_UNPROVEN = MissReason(
    "Nothing recorded says whether the cache was empty, or the change reaches everything that is compiled.",
    "After an edit to a shared header or a flag, this is expected once. If it happens again, look at the cache.",
)
_BYPASSED = MissReason(
    "They compile without asking it, so no later run can be served either.",
    "Look for a flag, option or custom pass that the cache does not support, or for a setting that turns it off.",
)
_OF_NO_USE = MissReason(
    "It was restored, but held next to nothing that this run could use.",
    "Look for a new compiler, flag or path. After an exact hit nothing is saved, so change the key to refill it.",
)


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    events, ways = [], read_cache_runs(timings)
    for runs in ways:
        for points, end in _stretches(runs):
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
            own = replace(event, type="regression", title="Cache bypassed")  # this run need not be slower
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


def _stretches(runs: CacheRuns) -> Iterator[tuple[Ints, int | None]]:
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
    reason = explain_miss(history, first, runs.job_at(first), context)
    point, job = history.points[first], history.points[first].jobs[runs.job_at(first)]
    recorded = any(cache.state for cache in cache_facts.related_caches(job))
    unproven = runs.kind == "lost" and not recorded and not reason.text
    fallback = _BYPASSED if runs.kind == "uncacheable" else _UNPROVEN if unproven else _NOT_FOUND
    told = reason if reason.text else _OF_NO_USE if runs.kind == "lost" and cache_facts.was_restored(job) else fallback
    items = helped_items(history, cost)
    columns = np.flatnonzero(np.isin(history.items, [item.item for item in items])) if costly else cost.columns
    inside = look_inside(Suspects(history, max(stop - 1, 0), first, columns, by_cache=True))
    what = "Nothing came from the compile cache" if unproven else _WHAT[runs.kind]
    since = f" at {point.sha[:7]}" if point.sha and not point.pull else ""
    price = f", which costs {duration(cost.seconds)} a run ({duration(cost.before)} → {duration(cost.after)})"
    why = [told.text] if reason.text or not inside.text else []
    summary = " ".join(filter(None, [f"{what}{since}{price if costly else ''}.", *why, inside.text]))
    evidence = reason.evidence | {"cache": runs.kind} | ({"inside": inside.evidence} if inside.text else {})
    if runs.kind == "uncacheable":
        evidence["limit"] = bypass_limit(history)
    advice = inside.advice or told.advice or _NOT_FOUND.advice
    event = Event("cache-miss", "cache", job.name, first, None, summary, advice, items, evidence=evidence)
    return replace(event, before=cost.before, after=cost.after, seconds_lost=cost.seconds) if costly else event


def _within_noise(runs: CacheRuns, cost: RunCost) -> bool:
    """A slow runner adds 30 s to a long job, whether or not its cache ever helped."""
    return len(cost.columns) > 0 and not (cost.took >= HELPED_RATIO * cost.usual + 1).any()
