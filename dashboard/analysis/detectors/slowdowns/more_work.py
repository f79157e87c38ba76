"""Units whose compiler has more or less to do. With a cache they compile once, so no series of times would show it."""

from dataclasses import replace

import numpy as np

from dashboard.analysis.model.compiles.pairs import MEMORY, TRACED, really_compiled
from dashboard.analysis.model.compiles.work import SAME_MEMORY_RATIO
from dashboard.analysis.model.events import Event
from dashboard.analysis.stats import robust
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.steady import read_steady


def find_work_changes(timings: Timings) -> list[TimeChange]:
    """With the runner's speed out."""
    history = timings.history
    if not history.numbers.keys() & {MEMORY, TRACED}:
        return []
    compiled = really_compiled(history)
    memory = np.log(np.maximum(history.number(MEMORY), 1))
    unmoved = np.abs(memory[1:] - robust.carry(memory)[:-1]) <= np.log(SAME_MEMORY_RATIO)
    changes = []
    for point in (np.flatnonzero((compiled[1:] & ~unmoved).any(axis=1)) + 1).tolist():
        steady = read_steady(timings, point, np.flatnonzero(compiled[point]))
        found = filter(None, map(steady.change, (1, -1)))
        changes += [replace(change, after=change.after / steady.speed) for change in found]
    return changes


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
