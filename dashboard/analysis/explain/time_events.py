"""A change of time and its cause, as an event."""

import numpy as np

from dashboard.analysis.explain.causes import Diagnosis, evidence_of
from dashboard.analysis.explain.inside import look_inside
from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.items import item_change, job_of
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.whole_job import job_seconds, summed_seconds
from ingest.schema.kinds import Level


def time_event(
    timings: Timings, change: TimeChange, diagnosis: Diagnosis, place: str = "branch", cost: float | None = None
) -> Event:
    """`place` is branch, pull, base or pin. With a `cost`, the times are one run's; without, levels over many."""
    history, point = timings.history, timings.history.points[change.first]
    before, after = float(change.before.sum()), float(change.after.sum())
    lost = change.seconds_lost if cost is None else cost
    if len(change.columns):
        change = change.take(np.argsort(-np.abs(change.after - change.before), kind="stable"))
    columns, cold = change.columns, timings.cold[:, change.columns]
    rows = zip(columns.tolist(), change.before.tolist(), change.after.tolist(), change.cold.tolist(), strict=False)
    items = [item_change(history, column, was, now, "cold" if is_cold else "") for column, was, now, is_cold in rows]
    one_state = cold.any() and not change.stopped_hitting and len(set(change.cold.tolist())) == 1
    evidence = evidence_of(history, change.previous, change.first, columns, diagnosis) | {
        "place": place,
        "sharded": len(point.jobs) > 1,
        "compiles": bool(timings.compiles[columns].all() or history.of_kind("unit")[columns].all()),
        "state": ("cold" if change.cold[0] else "warm") if one_state else "",
        "seldom": bool(change.cold.any() and change.cold.all() and _paid_share(timings, change, summed=False) <= 0.5),
        "adjusted": bool(cost is None and timings.has_common_factor and history.at_level(Level.FINE)[columns].any()),
        "stopped_hitting": change.stopped_hitting,
    }
    inspection = Inspection(
        history,
        change.previous,
        change.first,
        columns,
        diagnosis.cause == "cache",
        cold == change.cold,
        change.after - change.before,
    )
    evidence |= look_inside(inspection) if len(columns) else {}
    kind = "regression" if lost > 0 else "improvement"
    job = job_of(history, change.first, columns[0]) if len(columns) else point.jobs[0].name
    event = Event(kind, diagnosis.cause, job, change.first, None, items, before, after, lost, evidence)
    event.paid_share = _paid_share(timings, change, summed=cost is None)
    return event


def _paid_share(timings: Timings, change: TimeChange, *, summed: bool) -> float:
    """A cold compile is paid for only in the runs that have it cold, and items that run side by side share a clock."""
    history, columns = timings.history, change.columns
    if not history.at_level(Level.FINE)[columns].any() or not change.seconds_lost:
        return 1.0
    ran = ~np.any(history.ended_badly, axis=1)
    paying = history.present()[:, columns] & ((timings.cold[:, columns] == change.cold) | ~change.cold)
    at_once = np.fmax(summed_seconds(history, Level.FINE) / job_seconds(history), 1) if summed else 1
    paid = paying @ ((change.after - change.before) / change.seconds_lost) / at_once
    # The commit that brought a change had to compile it, so a young one would seem to be paid in every run.
    since = change.first if change.stopped_hitting else int(history.present()[:, columns].any(axis=1).argmax())
    return float(paid[since:][ran[since:]].mean()) if ran[since:].any() else 1.0
