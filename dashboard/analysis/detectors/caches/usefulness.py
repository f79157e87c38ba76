"""What a cache does for each item, and a cache that begins to help."""

from dataclasses import replace

import numpy as np

from dashboard.analysis.detectors.caches.runs import CacheRuns, RunCost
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
    first, cold = int(warm[0]), np.flatnonzero(timings.cold_points[: warm[0]])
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
