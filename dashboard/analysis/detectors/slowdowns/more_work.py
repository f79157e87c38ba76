"""Units whose compiler has more or less to do. With a cache they compile once, so no series of times would show it."""

import numpy as np

from dashboard.analysis.model.events import Event
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.work import work_at_changes


def find_work_changes(timings: Timings) -> list[TimeChange]:
    """With the runner's speed out."""
    found = work_at_changes(timings.history)
    return [change for work in found for which in (work.more, work.less) if (change := work.change(timings, which))]


def without_told(change: TimeChange, told: list[TimeChange], slack: int) -> TimeChange:
    """Sparse times may place the same change anywhere between two compiles."""
    for other in told:
        if (
            change.previous - slack < other.first <= change.first + slack
            and change.seconds_lost * other.seconds_lost > 0
        ):
            change = change.take(~np.isin(change.columns, other.columns))
    return change


def undone_at(event: Event, start: int, timings: Timings, changes: list[TimeChange]) -> int | None:
    """The point from `start` on by which the event's units have shed most of the work that they gained."""
    lost = {item.item: (item.after or 0) - (item.before or 0) for item in event.items}
    regained = 0.0
    for change in (change for change in changes if change.first >= start):
        own = np.isin(timings.history.items[change.columns], list(lost))
        regained -= change.take(own).seconds_lost
        if own.any() and regained >= sum(lost.values()) / 2:
            return change.first
    return None
