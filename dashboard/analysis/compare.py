"""A run against the history that it was built on: a pull request, or one report against another."""

import numpy as np

from dashboard.analysis.detectors.builds import splits
from dashboard.analysis.explain.narration import narrate
from dashboard.analysis.explain.time_causes import diagnose_time
from dashboard.analysis.finding_types import REGRESSING_TYPES, detectors
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import PARTS, Comparison, Event
from dashboard.analysis.model.history import History
from dashboard.analysis.model.moves import follow_moves
from dashboard.analysis.pull.breakdown import largest_deltas, latest_seconds, split_up, total_up
from dashboard.analysis.pull.items import HeadItems, judge_items
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import Ints
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings, fit_timings
from dashboard.units import counted

ENOUGH_RUNS = 5
NOTABLE_RUNNER_RATIO = 1.25
NOTABLE_SHARE = 0.25  # of the run's time


def compare(history: History, head: int, context: Context) -> Comparison:
    """`points[:head]` is the base branch up to the commit that the run was built on; the rest are its attempts."""
    if head >= len(history.points):
        return Comparison("inconclusive", notes=["The run has no measurements."])
    history = follow_moves(history.with_new_run_at(head))
    timings = fit_timings(history, context.thresholds)
    events = [event for detector in detectors().values() for event in detector.on_pull(history, head, timings, context)]
    if not head:
        after = float(np.nansum(latest_seconds(history, 0), dtype=np.float64))
        parts, notes = dict.fromkeys(PARTS, 0.0) | {"added": after}, ["There is no run to compare with."]
        return Comparison("inconclusive", 0.0, after, parts, events, notes=notes)
    events += splits.judge_splits(history, head, timings, context)
    items = judge_items(timings, head)
    own, causes = _own_events(timings, head, items, events)
    events = sorted(events + own + _inherited_events(timings, head, items), key=_largest_first)
    totals = total_up(timings, head, items)
    before, after = (float(np.nansum(side, dtype=np.float64)) for side in (totals.before, totals.after))
    verdict = _verdict(events, comparable=not np.isnan(items.took + items.expected).all())
    parts, deltas = split_up(totals, causes), largest_deltas(history, totals)
    return Comparison(verdict, before, after, parts, events, deltas, _notes(timings, head, items))


def _largest_first(event: Event) -> tuple[bool, float]:
    return event.inherited, -abs(event.seconds_lost or 0)


def _own_events(
    timings: Timings, head: int, items: HeadItems, others: list[Event]
) -> tuple[list[Event], list[tuple[str | None, Ints]]]:
    """Also returns which items each cause moved. What the cache did is no one's regression."""
    split = [item.item for event in others if "split" in event.evidence for item in event.items]
    in_split = np.isin(timings.history.items, split)
    events = []
    found: list[tuple[str | None, Ints]] = [("code", np.flatnonzero(in_split))]
    for side in (items.took > items.expected, items.took < items.expected):
        columns = np.flatnonzero(items.moved & side & ~in_split)
        change = TimeChange(head - 1, head, columns, items.cold[columns], items.expected[columns], items.took[columns])
        if change.matters(timings.thresholds):
            diagnosis = diagnose_time(timings, change)
            found.append((diagnosis.cause, columns))
            if diagnosis.cause != "cache" and not diagnosis.by_luck:
                events.append(narrate(timings, change, diagnosis, when=""))
    return events, found


def _inherited_events(timings: Timings, head: int, items: HeadItems) -> list[Event]:
    """Changes in the last base commits, too young to be findings on that branch yet."""
    run = int(timings.run_of[head - 1])
    points = np.where(items.older_until < 0, head - 1, items.older_until)
    young = timings.run_of[points] > run - timings.thresholds.min_runs
    events = []
    for side in (items.expected > items.older, items.expected < items.older):
        columns = np.flatnonzero(side & young)
        previous = int(timings.starts[max(run - timings.thresholds.min_runs + 1, 0)])
        change = TimeChange(
            previous, head - 1, columns, items.cold[columns], items.older[columns], items.expected[columns]
        )
        if change.matters(timings.thresholds):
            event = narrate(timings, change, diagnose_time(timings, change), when="on the base branch")
            event.first, event.inherited, event.advice = head, True, ""
            events.append(event)
    return events


def _verdict(events: list[Event], comparable: bool) -> str:
    own = {event.type for event in events if not event.inherited and not event.flaky}
    if not own.isdisjoint(REGRESSING_TYPES):
        return "regression"
    if "improvement" in own and "failure" not in own:
        return "improvement"
    return "neutral" if comparable or "cache-miss" in own else "inconclusive"


def _notes(timings: Timings, head: int, items: HeadItems) -> list[str]:
    notes, runs = [], int(timings.run_of[head - 1]) + 1
    if len(timings.seconds) == 2:
        notes.append("One sample each is weak evidence: only large changes can be told from noise.")
    elif runs < ENOUGH_RUNS:
        notes.append(f"Too little history ({counted(runs, 'run')}): only large changes can be told from noise.")
    unjudged = np.isnan(items.expected) & ~np.isnan(items.took + items.recent[False]) & items.cold
    if items.took[unjudged].sum() > NOTABLE_SHARE * np.nansum(items.took):
        notes.append(f"{counted(int(unjudged.sum()), 'item')} ran cold, and the baseline has no cold time to go by.")
    runner = float(np.exp(robust.mean((items.speed.shifts - items.speed.lasting)[-1])))
    if max(runner, 1 / runner) >= NOTABLE_RUNNER_RATIO:
        notes.append(
            f"Everything took {abs(runner - 1):.0%} {'more' if runner > 1 else 'less'} time, which is put down to the"
            " runner. A re-run would tell that from a change that affects everything."
        )
    return notes
