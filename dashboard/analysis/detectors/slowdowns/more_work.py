"""Units whose compiler has more or less to do. With a cache they compile once, so no series of times would show it."""

import numpy as np

from dashboard.analysis.model.compiles.pairs import (
    CPU,
    MEMORY,
    SIZES,
    TRACED,
    measures_work,
    with_known_work,
)
from dashboard.analysis.model.compiles.sizes import SAME_RATIO
from dashboard.analysis.model.events import Event
from dashboard.analysis.stats import robust
from dashboard.analysis.timings.changes import TimeChange
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.work import CPU_AMONG_OTHERS, read_work


def find_work_changes(timings: Timings) -> list[TimeChange]:
    """With the runner's speed out."""
    history = timings.history
    if not measures_work(history):
        return []
    compiled = with_known_work(history)
    changes: list[TimeChange] = []
    moved = compiled[1:] & np.isnan(history.number(MEMORY)[1:]) & ~np.isnan(history.number(TRACED)[1:])
    for metric in history.numbers.keys() & {*SIZES, CPU}:
        logs = np.log(np.maximum(history.numbers[metric], 1e-3))
        moved |= np.abs(logs[1:] - robust.carry(logs)[:-1]) > np.log(CPU_AMONG_OTHERS if metric == CPU else SAME_RATIO)
    for point in (np.flatnonzero(moved.any(axis=1)) + 1).tolist():
        work = read_work(history, point - 1, point, np.flatnonzero(compiled[point]), compiled)
        changes += filter(None, (work.change(timings, which) for which in (work.more, work.less)))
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
