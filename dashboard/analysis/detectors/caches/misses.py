"""Cache-miss events, and the improvement when a cache first helps. A first fill or an always-cold job is neither."""

from collections.abc import Iterator

import numpy as np

from dashboard.analysis.detectors.caches.reasons import MissReason, explain_miss
from dashboard.analysis.detectors.caches.runs import (
    WARM_RUNS,
    CacheRuns,
    RunCost,
    lost_runs,
    read_cache_runs,
    uncacheable_limit,
)
from dashboard.analysis.explain.wording import item_change
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.robust import Ints
from dashboard.analysis.timings.changes import large_enough
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.warmth import HELPED_RATIO
from dashboard.units import duration, percent_change

USUALLY_WARM_SHARE = 1 / 3  # of the runs since it first helped
COSTED_RUNS = 5

_WHAT = {
    "lost": "The compile cache was lost",
    "uncacheable": "More calls bypass the compiler cache",
    "dependencies": "The dependency cache was lost",
}
_NOT_FOUND = MissReason(
    "Nothing recorded says why.",
    "Read the cache's restore step in this run's log, and its save step in the run before.",
)
_OF_NO_USE = MissReason(
    "It was restored, but held next to nothing that this run could use.",
    "Look for a new compiler, flag or path. After an exact hit nothing is saved, so change the key to refill it.",
)


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    events = []
    for runs in read_cache_runs(timings):
        for points, end in _stretches(runs):
            held = runs.kind != "uncacheable" or len(points) >= context.thresholds.min_runs
            if held and (event := _miss(runs, points, int(points[0]), context)):
                event.end = end
                events.append(event)
    return events + _first_help(lost_runs(timings), context)


def on_pull(history: History, head: int, timings: Timings, context: Context) -> list[Event]:
    """A re-run that had the cache settles the matter."""
    events = []
    for runs in read_cache_runs(timings):
        known = np.flatnonzero((runs.failed | runs.worked).any(axis=1))
        base, attempts = known[known < head], known[known >= head]
        if len(attempts) and runs.failed[attempts[-1]].any() and (event := _miss(runs, attempts[-1:], head, context)):
            event.inherited = bool(runs.failed[base[-1]].any())
            events.append(event)
    return events + _first_help(lost_runs(timings), context, head)


def find_end(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    kind = event.evidence.get("cache", "lost")
    if kind == "uncacheable":
        over = (history.job_table(cache_facts.uncacheable_calls) < event.evidence["limit"]).any(axis=1)
    else:
        [runs] = [runs for runs in read_cache_runs(timings) if runs.kind == kind]
        over = runs.worked.any(axis=1) & ~runs.failed.any(axis=1)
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


def _miss(runs: CacheRuns, points: Ints, stop: int, context: Context) -> Event | None:
    """`stop` ends the points that say what is usual."""
    if not _usually_helps(runs, stop):
        return None
    usual = runs.usual_seconds(np.arange(stop))
    costs = sorted((runs.cost(point, usual) for point in points[:COSTED_RUNS].tolist()), key=lambda cost: cost.seconds)
    costs = [cost for cost in costs if cost.after > 0] or costs
    cost, history, first = costs[len(costs) // 2], runs.timings.history, int(points[0])
    if not cost.seconds >= context.thresholds.cache_miss_seconds or _within_noise(runs, cost):
        return None
    reason = explain_miss(history, first, runs.job_at(first), context)
    point, job = history.points[first], history.points[first].jobs[runs.job_at(first)]
    restored = runs.kind == "lost" and cache_facts.was_restored(job)
    told = reason if reason.text else _OF_NO_USE if restored else _NOT_FOUND
    since = f" at {point.sha[:7]}" if point.sha and not point.pull else ""
    summary = (
        f"{_WHAT[runs.kind]}{since}, which costs {duration(cost.seconds)} a run"
        f" ({duration(cost.before)} → {duration(cost.after)}). {told.text}"
    )
    evidence = reason.evidence | {"cache": runs.kind}
    if runs.kind == "uncacheable":
        evidence["limit"] = uncacheable_limit(runs.timings)
    advice, items = told.advice or _NOT_FOUND.advice, _helped(history, cost)
    figures = cost.before, cost.after, cost.seconds
    return Event("cache-miss", "cache", job.name, first, None, summary, advice, items, *figures, evidence)


def _within_noise(runs: CacheRuns, cost: RunCost) -> bool:
    """A slow runner adds 30 s to a long job, whether or not its cache ever helped."""
    return len(cost.columns) > 0 and not (cost.took >= HELPED_RATIO * cost.usual + 1).any()


def _helped(history: History, cost: RunCost, sign: int = 1) -> list[ItemChange]:
    gain = cost.took - cost.usual
    order = np.argsort(-gain, kind="stable")
    order = order[(cost.took >= HELPED_RATIO * cost.usual)[order] & (gain[order] >= min(1, gain.max(initial=0) / 10))]
    rows = zip(cost.columns[order].tolist(), cost.usual[order].tolist(), cost.took[order].tolist(), strict=True)
    return [item_change(history, column, *(warm, cold)[::sign]) for column, warm, cold in rows]


def _first_help(runs: CacheRuns, context: Context, head: int | None = None) -> list[Event]:
    timings, min_runs = runs.timings, context.thresholds.min_runs
    warm = np.flatnonzero(runs.worked.any(axis=1))
    if not len(warm) or (head is not None and warm[0] < head):
        return []
    first, cold = int(warm[0]), np.flatnonzero(runs.failed[: warm[0]].any(axis=1))
    if len(set(timings.run_of[cold])) < min_runs or (head is None and len(set(timings.run_of[warm])) < min_runs):
        return []
    usual = runs.usual_seconds(warm[:WARM_RUNS])
    costs = sorted((runs.cost(point, usual) for point in cold[-COSTED_RUNS:].tolist()), key=lambda cost: cost.seconds)
    cost, history = costs[len(costs) // 2], timings.history
    if cost.seconds <= 0 or not large_enough(np.float64(cost.before), np.float64(cost.after), context.thresholds):
        return []
    summary = (
        f"The cache began to help{'' if head else f' at {history.points[first].sha[:7]}'}: it saves"
        f" {duration(cost.seconds)} a run ({duration(cost.after)} → {duration(cost.before)},"
        f" {percent_change(cost.after, cost.before)})."
    )
    job, items = history.points[first].jobs[int(runs.worked[first].argmax())].name, _helped(history, cost, -1)
    return [Event("improvement", "cache", job, first, None, summary, "", items, cost.after, cost.before, -cost.seconds)]
