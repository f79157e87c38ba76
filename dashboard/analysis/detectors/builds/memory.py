"""A unit needs more memory to compile than it did.

Peak memory repeats to about one percent, so one compile is enough. It is set against the most of the unit's last
`min_runs` compiles, however long ago those were. Units that rise in the same run are one finding, which is over when
each is back or gone.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dashboard.analysis.explain.causes import Extent, diagnose, evidence_of
from dashboard.analysis.explain.inside import look_inside
from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.model.compiles.pairs import MEMORY
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Event
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import columns_of, item_change, job_of
from dashboard.analysis.model.stretches import gone_since, group_attempts, whole_runs
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import LISTED_SHARE
from dashboard.analysis.stats.robust import Floats, Mask, Packed
from dashboard.analysis.timings.fit import Timings

LEAST_RATIO = 1.2
LEAST_BYTES = 20 * 2**20


class _Rise(NamedTuple):
    column: int
    first: int
    before: float
    after: float


def on_branch(history: History, timings: Timings, context: Context) -> list[Event]:
    together: dict[int, list[_Rise]] = defaultdict(list)
    for rise in _rises(history, context.thresholds.min_runs):
        together[rise.first].append(rise)
    events = [_describe(history, first - 1, first, rises) for first, rises in sorted(together.items())]
    for event in events:
        event.end = _end(event, history, event.first, context)
    return events


def on_pull(history: History, head: int, timings: Timings, context: Context) -> list[Event]:
    """Against the base's last compile alone: that is the code which the pull request changes."""
    rises = {rise.column: rise for rise in _rises(history, 1, since=head)}
    return [_describe(history, head - 1, head, list(rises.values()))] if rises and head else []


def find_end(event: Event, history: History, timings: Timings, context: Context) -> int | None:
    return _end(event, history, 0, context)


def _is_rise(before: Floats, after: Floats) -> Mask:
    risen: Mask = after >= np.maximum(before * LEAST_RATIO, before + LEAST_BYTES)
    return risen


def _rises(history: History, reach: int, since: int = 0) -> Iterator[_Rise]:
    """By column, and then in order of time."""
    if MEMORY not in history.numbers:
        return
    memory = history.numbers[MEMORY]
    columns = np.flatnonzero(_is_rise(robust.lowest(memory), robust.highest(memory[since:])))
    packed = Packed.of(memory[:, columns])
    rose = _is_rise(packed.values[:-1], packed.values[1:]) & (packed.rows[1:] >= since)
    for position, at in np.argwhere(rose.T).tolist():
        values = packed.values[: at + 2, position]
        if _is_rise(before := values[-reach - 1 : -1].max(), values[-1]):
            yield _Rise(int(columns[position]), int(packed.rows[at + 1, position]), float(before), float(values[-1]))


def _end(event: Event, history: History, since: int, context: Context) -> int | None:
    """A unit is back once it has given up most of its rise."""
    runs = group_attempts(history)
    whole, present = whole_runs(history, runs), history.present() & history.of_kind("unit")
    # A build that lists only what it compiled says nothing of the rest.
    lists_all = present.sum(axis=1) >= LISTED_SHARE * present.sum(axis=1).max()
    telling = [ended_well and bool(lists_all[run[-1]]) for ended_well, run in zip(whole, runs, strict=True)]
    lines = {item.item: ((item.before or 0) + (item.after or 0)) / 2 for item in event.items}
    ends = []
    for column in columns_of(event, history).tolist():
        back = np.flatnonzero(history.number(MEMORY)[since:, column] < lines[int(history.items[column])])
        if len(back):
            ends.append(since + int(back[0]))
            continue
        seen = [number for number, run in enumerate(runs) if present[run, column].any()]
        if (gone := gone_since(seen, telling, context.thresholds.min_runs)) is None:
            return None
        ends.append(runs[gone].start)
    return max(ends, default=0 if sum(whole) >= context.thresholds.min_runs else None)


def _describe(history: History, previous: int, first: int, rises: list[_Rise]) -> Event:
    rises = sorted(rises, key=lambda rise: rise.before - rise.after)
    most, columns = rises[0], np.array([rise.column for rise in rises])
    diagnosis = diagnose(history, previous, first, columns, Extent.by_count(history, first, columns))
    evidence = evidence_of(history, previous, first, columns, diagnosis)
    evidence |= look_inside(Inspection(history, previous, first, columns))
    items = [item_change(history, rise.column, rise.before, rise.after) for rise in rises]
    job = job_of(history, most.first, most.column)
    return Event("memory", diagnosis.cause, job, first, None, items, *most[2:], None, evidence)
