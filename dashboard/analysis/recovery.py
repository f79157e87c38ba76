"""When a regression is over: its items are back where they were, or have left the job."""

import numpy as np

from dashboard.analysis import robust
from dashboard.analysis.events import Event
from dashboard.analysis.history import Mask
from dashboard.analysis.robust import NAN, Floats, Ints
from dashboard.analysis.timings import Timings

LARGEST_ITEMS = 200  # these stand for an event's other items
GONE_RUNS = 10  # a run or two of a subset does not remove an item


def recovered_at(event: Event, timings: Timings, start: int = 0) -> int | None:
    """The first point from `start` on at which the event is over."""
    largest = event.items[:LARGEST_ITEMS]
    ids = timings.history.items
    found = np.flatnonzero(np.isin(ids, [item.item for item in largest]))
    column_of = dict(zip(ids[found].tolist(), found.tolist(), strict=True))
    known = [item for item in largest if item.item in column_of]
    columns = np.array([column_of[item.item] for item in known], np.intp)
    if not known:
        return 0 if len(timings.starts) >= GONE_RUNS and len(ids) else None
    before, after = (np.array([getattr(item, side) for item in known], np.float64) for side in ("before", "after"))
    if event.evidence.get("stopped_hitting"):
        over = _hitting_again(timings, columns)
    else:
        level = _levels(timings, columns, np.array([item.note == "cold" for item in known]))
        level = np.where(np.isnan(level), after, level).sum(axis=1)
        over = level - before.sum() < min((after - before).sum() / 2, before.sum() * np.expm1(timings.least_size))
    if start:
        # A young broad change is not in the fitted levels yet, and what never rose has not recovered.
        over[start - 1 :] &= np.logical_or.accumulate(~over[start - 1 :])
    ends = np.flatnonzero((over | _gone(timings, columns))[start:])
    return start + int(ends[0]) if len(ends) else None


def _levels(timings: Timings, columns: Ints, cold: Mask) -> Floats:
    levels = np.full((len(timings.seconds), len(columns)), NAN)
    for state in set(cold.tolist()):
        levels[:, cold == state] = np.exp(timings.levels(columns[cold == state], state))
    return levels


def _hitting_again(timings: Timings, columns: Ints) -> Mask:
    warm = robust.mean(np.where(np.isnan(timings.seconds[:, columns]), NAN, ~timings.cold[:, columns]).T)
    return warm > 0.5


def _gone(timings: Timings, columns: Ints) -> Mask:
    present = timings.history.present()
    last = np.flatnonzero(present[:, columns].any(axis=1)).max(initial=-1)
    later = np.arange(len(present)) > last
    return later & (len(np.unique(timings.run_of[later & ~np.isnan(timings.seconds).all(axis=1)])) >= GONE_RUNS)
