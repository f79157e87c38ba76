"""Against a pinned run: a pull request's figures, and the creep of a branch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dashboard.analysis.branch import find_changes
from dashboard.analysis.detectors.slowdowns.broad import MEMBER_SHARE
from dashboard.analysis.explain.time_causes import diagnose_time
from dashboard.analysis.explain.time_events import time_event
from dashboard.analysis.finding_types import TIME_CHANGE_TYPES
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Comparison, Event, ItemChange
from dashboard.analysis.model.history import History
from dashboard.analysis.model.moves import follow_event, follow_moves
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.change_points import CHANGE_SCORE, neighbour_noise
from dashboard.analysis.stats.robust import Floats, Ints, Mask, Packed
from dashboard.analysis.timings.changes import TimeChange, in_chunks, large_enough
from dashboard.analysis.timings.fit import Timings, fit_timings

DRIFT_RUNS = 7  # on each side
SHARED_DRIFT_SCORE = 4.0
SAME_LEVEL_RATIO = 1.1


def against_pin(own: Comparison, pinned: Comparison) -> Comparison:
    """The pin's figures with the pull request's own verdict. What the base branch did since the pin is inherited."""
    since_pin = [found for event in pinned.events if (found := _done_by_base(event, own.events))]
    told = {(event.type, item.item) for event in since_pin for item in event.items}
    kept = [e for e in own.events if not (e.inherited and e.items and {(e.type, i.item) for i in e.items} <= told)]
    notes = own.notes + [note for note in pinned.notes if note not in own.notes]
    figures = {
        name: getattr(pinned, name) for name in ("before", "after", "breakdown", "deltas", "wall_before", "reason")
    }
    return replace(own, **figures, events=kept + since_pin, notes=notes)


def _done_by_base(event: Event, own: list[Event]) -> Event | None:
    """The part of an event against the pin that the pull request did not do."""
    if event.type not in (*TIME_CHANGE_TYPES, "graph-breaks") or event.inherited:
        return None
    mine = {
        item.item: item for other in own if other.type == event.type and not other.inherited for item in other.items
    }
    items = [replace(item, after=mine[item.item].before) if item.item in mine else item for item in event.items]
    items = [item for item in items if item.item not in mine or _still_differs(item, event.type)]
    if not items:
        return None
    event = replace(event, items=items, evidence=event.evidence | {"since_pin": True}, inherited=True)
    if event.type not in TIME_CHANGE_TYPES:
        return event
    before, after = sum(item.before or 0 for item in items), sum(item.after or 0 for item in items)
    return replace(event, before=before, after=after, seconds_lost=after - before if mine else event.seconds_lost)


def _still_differs(item: ItemChange, kind: str) -> bool:
    low, high = (item.after, item.before) if kind == "improvement" else (item.before, item.after)
    return low is not None and high is not None and high > SAME_LEVEL_RATIO * low


def judge_drift(history: History, pinned: int, context: Context, explained: Sequence[Event] = ()) -> list[Event]:
    """Creep since `points[pinned]` that no change explains. The later points are the latest, perhaps after a gap.

    `explained` holds the open regressions and the improvements since the pin; only their items are read.
    """
    if len(history.points) <= pinned + 1:
        return []
    timings = fit_timings(follow_moves(history), context.thresholds)
    split = int(timings.run_of[pinned]) + 1
    if len(timings.starts) - split < context.thresholds.min_runs:
        return []
    change_points = _change_point_sizes(timings, split, [follow_event(event, timings.history) for event in explained])
    parts = [
        _creep(timings, split, columns, cold, change_points[columns])
        for cold in timings.states
        for columns in in_chunks(np.arange(len(timings.history.items)), len(history.points))
    ]
    if not parts:
        return []
    columns, states, before, after = (np.concatenate(part) for part in zip(*parts, strict=True))
    change = TimeChange(pinned, len(history.points) - 1, columns, states, before, after)
    change = change.each_item_once(2 * timings.cold.sum(axis=0) > robust.count(timings.seconds))
    return [_drift_event(timings, change)] if change.matters(context.thresholds) else []


def _change_point_sizes(timings: Timings, split: int, explained: Sequence[Event]) -> Floats:
    """By item, the log of what changes since the pin add up to. A change at the gap may be the creep itself."""
    known: dict[int, float] = {}
    for item in (item for event in explained if event.type in TIME_CHANGE_TYPES for item in event.items):
        if item.before and item.after:
            known[item.item] = known.get(item.item, 0) + float(np.log(item.after / item.before))
    sizes = np.zeros(len(timings.history.items))
    for change in find_changes(timings):
        if timings.run_of[change.first] > split + 1 and not change.stopped_hitting:
            sizes[change.columns] += np.log(change.after / change.before)
    told = np.flatnonzero(np.isin(timings.history.items, list(known)))
    sizes[told] = [known[item] for item in timings.history.items[told].tolist()]
    return sizes


def _sides(by_run: Floats, split: int) -> tuple[Floats, Floats, Floats]:
    """The level at the pin, how far the latest runs are above it, and that distance's standard error."""
    old, new = robust.latest(by_run[:split], DRIFT_RUNS), robust.latest(by_run[split:], DRIFT_RUNS)
    counts = np.maximum(robust.count(old), 1), np.maximum(robust.count(new), 1)
    error = neighbour_noise(Packed.of(by_run).values, with_runner=True) * np.sqrt(1.3 / counts[0] + 1.3 / counts[1])
    level = robust.median(old)
    return level, robust.median(new) - level, np.where(counts[1] >= 3, error, np.inf)


def _creep(
    timings: Timings, split: int, columns: Ints, cold: bool, change_points: Floats
) -> tuple[Ints, Mask, Floats, Floats]:
    series = timings.series(columns, cold)
    level, own, error = _sides(timings.by_run(series.logs), split)
    base, shared, shared_error = (float(np.nan_to_num(v[0])) for v in _sides(timings.shared_series, split))
    lasting = abs(shared) > SHARED_DRIFT_SCORE * shared_error
    creep = own + series.sensitivity * shared * lasting - change_points
    raw = _sides(timings.by_run(timings.raw_logs(columns, cold)), split)[1] - change_points
    before = np.exp(level + series.sensitivity * base + change_points)
    after = before * np.exp(creep)
    crept = (creep > CHANGE_SCORE * error) & (raw > creep / 2) & large_enough(before, after, timings.thresholds)
    if lasting and robust.median(creep) >= timings.least_size:
        crept |= (creep >= MEMBER_SHARE * timings.least_size) & np.isfinite(error)
    return columns[crept], np.full(crept.sum(), cold), before[crept], after[crept]


def _drift_event(timings: Timings, change: TimeChange) -> Event:
    event = time_event(timings, change, diagnose_time(timings, change), "pin")
    return replace(event, type="drift", first=change.previous + 1)
