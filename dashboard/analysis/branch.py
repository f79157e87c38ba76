"""Every event in a window of a branch's history."""

import numpy as np

from dashboard.analysis.detectors.builds import splits
from dashboard.analysis.detectors.slowdowns.broad import find_broad_changes
from dashboard.analysis.detectors.slowdowns.lost_hits import find_lost_hits
from dashboard.analysis.detectors.slowdowns.more_work import find_work_changes, undone_at, without_told
from dashboard.analysis.detectors.slowdowns.narrow import find_item_change_points, gather
from dashboard.analysis.detectors.slowdowns.recovery import find_recoveries
from dashboard.analysis.detectors.slowdowns.whole_job import WholeJobSeries
from dashboard.analysis.explain.time_causes import diagnose_time
from dashboard.analysis.explain.time_events import time_event
from dashboard.analysis.finding_types import detectors
from dashboard.analysis.model.context import Context, Thresholds
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History
from dashboard.analysis.model.moves import follow_event, follow_moves
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.change_points import LEAST_BEFORE
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings, fit_timings

NEARBY_POINTS = 3


def judge_branch(history: History, context: Context) -> list[Event]:
    return find_events(take_apart(history, context), context) if history.points else []


def take_apart(history: History, context: Context) -> Timings:
    return fit_timings(follow_moves(history), context.thresholds)


def find_events(timings: Timings, context: Context) -> list[Event]:
    history = timings.history
    events = [event for detector in detectors().values() for event in detector.on_branch(history, timings, context)]
    events += splits.on_branch(history, timings, context)
    whole_job = WholeJobSeries(timings)
    of_work = find_work_changes(timings)
    events += _time_events(timings, whole_job, of_work, events)
    slower = [event for event in events if event.type == "regression"]
    ends = _recoveries(slower, [event.first + 1 for event in slower], timings, whole_job, of_work)
    for event, end in zip(slower, ends, strict=True):
        event.end = end
    for event in events:
        if event.type == "improvement":
            event.end = _confirmed_at(timings, event.first)
    events = [event for event in events if not is_recovery(event, events, context.thresholds)]
    return sorted(events, key=lambda event: (event.first, event.type, event.job, -(event.seconds_lost or 0)))


def find_ends(events: list[Event], history: History, context: Context) -> list[int | None]:
    """For events that began before this window: the first point at which each is over."""
    if not history.points:
        return [None] * len(events)
    timings = take_apart(history, context)
    history = timings.history
    events = [follow_event(event, history) for event in events]
    slower = [event for event in events if event.type == "regression"]
    recoveries = iter(
        _recoveries(slower, [0] * len(slower), timings, WholeJobSeries(timings), find_work_changes(timings))
    )
    return [next(recoveries) if e.type == "regression" else _end_of(e, history, timings, context) for e in events]


def _end_of(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    if event.type in ("drift", "improvement"):
        return None if event.type == "drift" else 0
    end: int | None = detectors()[event.type].find_end(event, history, timings, context)
    return end


def find_changes(timings: Timings) -> list[TimeChange]:
    if len(timings.starts) < LEAST_BEFORE + timings.thresholds.min_runs:
        return []
    broad, narrow = find_broad_changes(timings, find_item_change_points(timings))
    cold_is_usual = 2 * timings.cold.sum(axis=0) > robust.count(timings.seconds)
    changes = [change.each_item_once(cold_is_usual) for change in broad + gather(timings, narrow)]
    return [change for change in changes + find_lost_hits(timings) if change.matters(timings.thresholds)]


def _time_events(
    timings: Timings, whole_job: WholeJobSeries, of_work: list[TimeChange], others: list[Event]
) -> list[Event]:
    """A split, a time-out, or calls that became uncacheable, are told once, by their own events."""
    of_items = [without_told(change, of_work, NEARBY_POINTS) for change in find_changes(timings)]
    of_items = [change for change in of_items if change.matters(timings.thresholds)]
    changes = [(change, False) for change in of_items if not whole_job.contradicts(change, of_items)]
    changes += [(change, False) for change in of_work]
    events: list[Event] = []
    for change, of_job in [*changes, *((change, True) for change in whole_job.changes())]:
        near = [event for event in others if abs(event.first - change.first) <= NEARBY_POINTS]
        split = [item.item for event in near if "split" in event.evidence for item in event.items]
        if split and of_job:
            continue
        if of_job and (time_out := _time_out_at(change, others)) and whole_job.is_time_out(change):
            if change.seconds_lost > 0:
                time_out.seconds_lost = change.seconds_lost
            continue
        if split:
            change = change.take(~np.isin(timings.history.items[change.columns], split))
        if of_job or change.matters(timings.thresholds):
            diagnosis = diagnose_time(timings, change)
            if not ((of_job or diagnosis.cause == "cache") and _told_as_cache_event(change, others)):
                events.append(time_event(timings, change, diagnosis))
                events[-1].evidence |= {"whole_job": True} if of_job else {}
    return events


def _recoveries(
    events: list[Event], starts: list[int], timings: Timings, whole_job: WholeJobSeries, of_work: list[TimeChange]
) -> list[int | None]:
    ends = find_recoveries(events, starts, timings)
    return [
        whole_job.end_of(event, start)
        if event.evidence.get("whole_job")
        else undone_at(event, start, timings, of_work) or end
        for event, start, end in zip(events, starts, ends, strict=True)
    ]


def _time_out_at(change: TimeChange, others: list[Event]) -> Event | None:
    """The one that began as the job slowed, or ended as it sped up."""
    for event in others:
        edge = event.first if change.seconds_lost > 0 else event.end
        if event.evidence.get("timeouts") and edge is not None and abs(edge - change.first) <= NEARBY_POINTS:
            return event
    return None


def _told_as_cache_event(change: TimeChange, others: list[Event]) -> bool:
    measured = [event for event in others if event.cause == "cache" and not event.evidence.get("estimate")]
    edges = [edge for event in measured for edge in (event.first, event.end) if edge is not None]
    return any(abs(edge - change.first) <= NEARBY_POINTS for edge in edges)


def _confirmed_at(timings: Timings, first: int) -> int:
    run = min(timings.run_of[first] + max(timings.thresholds.min_runs - 1, 1), len(timings.starts) - 1)
    return max(int(timings.starts[run]), first)


def is_recovery(event: Event, events: list[Event], limits: Thresholds) -> bool:
    """Undoing a regression closes that one, and is no news of its own unless it goes further."""
    if event.type != "improvement" or "split" in event.evidence:
        return False
    closed = [e for e in events if e.type == "regression" and e.end and abs(e.end - event.first) <= NEARBY_POINTS]
    was = {item.item: item.before or 0 for regression in closed[::-1] for item in regression.items}
    gain = sum(min(was.get(item.item, np.inf), item.before or 0) - (item.after or 0) for item in event.items)
    return bool(closed) and gain < max(limits.min_seconds, (event.after or 0) * limits.min_percent / 100)
