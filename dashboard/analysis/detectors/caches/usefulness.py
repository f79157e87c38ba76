"""A cache that begins to help, and one that is restored for nothing."""

from dataclasses import replace

import numpy as np

from dashboard.analysis.detectors.caches.runs import CacheRuns, RunCost
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import item_change
from dashboard.analysis.stats.amounts import FAR_RUNS, FEW_RUNS
from dashboard.analysis.timings.changes import large_enough
from dashboard.analysis.timings.warmth import HELPED_RATIO


def helped_items(history: History, cost: RunCost, sign: int = 1) -> list[ItemChange]:
    gain = cost.took - cost.usual
    order = np.argsort(-gain, kind="stable")
    order = order[(cost.took >= HELPED_RATIO * cost.usual)[order] & (gain[order] >= min(1, gain.max(initial=0) / 10))]
    rows = zip(cost.columns[order].tolist(), cost.usual[order].tolist(), cost.took[order].tolist(), strict=True)
    return [item_change(history, column, *(warm, cold)[::sign]) for column, warm, cold in rows]


def first_help(runs: CacheRuns, context: Context, head: int | None = None) -> list[Event]:
    timings, min_runs = runs.timings, context.thresholds.min_runs
    warm = np.flatnonzero(runs.worked.any(axis=1))
    if not len(warm) or (head is not None and warm[0] < head):
        return []
    first, cold = int(warm[0]), np.flatnonzero(timings.warmth.cold_jobs[: warm[0]].any(axis=1))
    if len(set(timings.run_of[cold])) < min_runs or (head is None and len(set(timings.run_of[warm])) < min_runs):
        return []
    as_lost = replace(runs, failed=timings.warmth.cold_jobs)
    usual = runs.usual_seconds(warm[:FAR_RUNS])
    costs = sorted((as_lost.cost(point, usual) for point in cold[-FEW_RUNS:].tolist()), key=lambda cost: cost.seconds)
    cost, history = costs[len(costs) // 2], timings.history
    if cost.seconds <= 0 or not large_enough(np.float64(cost.before), np.float64(cost.after), context.thresholds):
        return []
    evidence = {"first_help": True, "sha": "" if head else history.points[first].sha}
    job, items = history.points[first].jobs[int(runs.worked[first].argmax())].name, helped_items(history, cost, -1)
    return [Event("improvement", "cache", job, first, None, items, cost.after, cost.before, -cost.seconds, evidence)]


def never_helps(runs: CacheRuns) -> list[Event]:
    """What it would save is unknown, since no run ever had its help."""
    history = runs.timings.history
    served = history.job_table(cache_facts.served_share)
    in_vain = (history.job_table(cache_facts.was_restored) == 1) & (served <= cache_facts.COLD_SHARE)
    helped = np.flatnonzero(runs.worked.any(axis=1))
    points = np.flatnonzero(in_vain[: helped.min(initial=len(served))].any(axis=1))
    count = len(set(runs.timings.run_of[points].tolist()))
    if count < FEW_RUNS:
        return []
    first, share = int(points[0]), float(np.median(served[points][in_vain[points]]))
    job, end = history.points[first].jobs[int(in_vain[first].argmax())].name, int(helped[0]) if len(helped) else None
    evidence = {"cache": "lost", "reason": "never-hits", "hit_rate": [share, share], "runs": count}
    return [Event("cache-miss", "cache", job, first, end, evidence=evidence)]
