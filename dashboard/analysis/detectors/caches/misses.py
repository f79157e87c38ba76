"""Cache-miss events: a cache was lost, is bypassed, or never helps. A first fill is none of these."""

from dataclasses import replace

import numpy as np

from dashboard.analysis.detectors.caches.losses import QUIET_RUNS, Loss, chains, find_losses, miss_evidence, quiet_end
from dashboard.analysis.detectors.caches.runs import (
    CacheRuns,
    RunCost,
    bypass_limit,
    bypassing_calls,
    read_cache_runs,
)
from dashboard.analysis.detectors.caches.usefulness import first_help, helped_items
from dashboard.analysis.explain.inside import look_inside
from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import FEW_RUNS
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.warmth import HELPED_RATIO

USUALLY_WARM_SHARE = 1 / 3  # of the runs since it first helped
SAME_RATE = 0.1  # hit rates this close cost about the same


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    events, ways = [], read_cache_runs(timings)
    for loss in (loss for runs in ways for loss in find_losses(runs, context)):
        held = loss.runs.kind != "uncacheable" or len(loss.points) >= context.thresholds.min_runs
        if loss.never_helped and loss.runs.kind == "lost":
            events.append(_never_helped(loss, context))
        elif held and (loss.recurs or _usually_helps(loss.runs, loss.first)):
            events.append(_miss(loss, loss, context))
    found = [event for event in events if event]
    helps = first_help(ways[0], context) if ways else []
    return found + [new for new in helps if not any(e.first < new.first < (e.end or np.inf) for e in found)]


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
        own, whole = Loss(runs, [attempts[-1:]], None), [*find_losses(runs, context)][-1]
        if not (whole.recurs or _usually_helps(runs, whole.first if inherited else head)):
            continue
        if event := _miss(own, whole if inherited else own, context, head, whatever_it_costs=regresses):
            slower = replace(event, type="regression")  # this run need not be slower
            events.append(slower if regresses else replace(event, inherited=inherited))
    return events + first_help(ways[0], context, head) if ways else []


def find_end(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    kind = event.evidence.get("cache", "lost")
    over = np.zeros(len(history.points), np.bool_)
    for runs in (runs for runs in read_cache_runs(timings) if runs.kind == kind):
        if "spells" in event.evidence:
            soon = [chain[-1].end for chain in chains(runs)[:1] if timings.run_of[chain[0].first] < QUIET_RUNS]
            return quiet_end(runs, soon[0] if soon else 0)
        over = np.any(runs.worked, axis=1) & ~np.any(runs.failed, axis=1)
    if kind == "uncacheable":
        over = np.any(bypassing_calls(history) < event.evidence["limit"], axis=1)
    return int(over.argmax()) if over.any() else None


def _usually_helps(runs: CacheRuns, stop: int) -> bool:
    worked, failed = np.any(runs.worked[:stop], axis=1), np.all(runs.failed[:stop], axis=1)
    return bool(worked.any() and worked.sum() >= USUALLY_WARM_SHARE * (worked | failed)[worked.argmax() :].sum())


def _never_helped(loss: Loss, context: Context) -> Event | None:
    """A job may be cold on purpose, so this takes a reason."""
    history, evidence = loss.runs.timings.history, miss_evidence(loss, context) | {"cache": "lost"}
    if not evidence["reason"]:
        return None
    if not loss.is_estimated:
        return _miss(loss, loss, context)
    seconds = loss.typical_estimate.seconds
    if seconds < context.thresholds.cache_miss_seconds and (seconds or evidence["reason"] != "never-hits"):
        return None
    job = history.points[loss.first].jobs[loss.runs.job_at(loss.first)].name
    return Event("cache-miss", "cache", job, loss.first, loss.end, seconds_lost=seconds or None, evidence=evidence)


def _miss(
    loss: Loss, whole: Loss, context: Context, head: int | None = None, *, whatever_it_costs: bool = False
) -> Event | None:
    """`loss` is priced, and `whole` explains it: a pull request's run may be the last of the base's."""
    runs, history, first = loss.runs, loss.runs.timings.history, loss.first
    usual = loss.usual if head is None else runs.usual_seconds(np.arange(head))
    # Later runs may hold a real slowdown too, so the first ones are priced, unless the hit rate has sunk since.
    rates = runs.timings.served_shares[loss.points]
    like_now = loss.points[~(np.abs(rates - robust.median(rates[-FEW_RUNS:])) > SAME_RATE)]
    priced = (like_now if len(like_now) else loss.points)[:FEW_RUNS].tolist()
    costs = sorted((runs.cost(point, usual) for point in priced), key=lambda cost: cost.seconds)
    costs = [cost for cost in costs if cost.after > 0] or costs
    cost = costs[len(costs) // 2]
    costly = cost.seconds >= context.thresholds.cache_miss_seconds and not _within_noise(runs, cost)
    if not costly and not whatever_it_costs:
        return None
    point, items = history.points[first], helped_items(history, cost)
    columns = np.flatnonzero(np.isin(history.items, [item.item for item in items])) if costly else cost.columns
    evidence = miss_evidence(whole, context) | {"cache": runs.kind, "sha": "" if point.pull else point.sha}
    evidence |= look_inside(Inspection(history, max((head or first) - 1, 0), first, columns, by_cache=True))
    if runs.kind == "uncacheable":
        evidence["limit"] = bypass_limit(history)
    event = Event("cache-miss", "cache", point.jobs[runs.job_at(first)].name, first, loss.end, items, evidence=evidence)
    event.paid_share = len(loss.points) / loss.span if loss.recurs else 1.0
    return replace(event, before=cost.before, after=cost.after, seconds_lost=cost.seconds) if costly else event


def _within_noise(runs: CacheRuns, cost: RunCost) -> bool:
    """A slow runner adds 30 s to a long job, whether or not its cache ever helped."""
    return len(cost.columns) > 0 and not (cost.took >= HELPED_RATIO * cost.usual + 1).any()
