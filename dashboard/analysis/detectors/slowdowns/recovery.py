"""When a regression is over: its items are back where they were, or have left the job."""

from collections.abc import Sequence

import numpy as np

from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import ABSENT
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.amounts import LARGEST_ITEMS, SIDE_RUNS
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.changes import in_chunks
from dashboard.analysis.timings.fit import Timings


def find_recoveries(events: Sequence[Event], starts: Sequence[int], timings: Timings) -> list[int | None]:
    """For each regression, the first point from its start on at which it is over."""
    ids = timings.history.items
    columns = np.flatnonzero(np.isin(ids, [item.item for event in events for item in event.items[:LARGEST_ITEMS]]))
    column_of = dict(zip(ids[columns].tolist(), columns.tolist(), strict=True))
    known = [[item for item in event.items[:LARGEST_ITEMS] if item.item in column_of] for event in events]
    levels = _levels(timings, {(column_of[item.item], item.note == "cold") for items in known for item in items})
    ends: list[int | None] = []
    for event, items, start in zip(events, known, starts, strict=True):
        if not items:
            ends.append(0 if len(timings.starts) >= SIDE_RUNS and len(ids) else None)
            continue
        own = np.array([column_of[item.item] for item in items])
        if event.evidence.get("stopped_hitting"):
            over = _hitting_again(timings, own)
        else:
            over = _back_down(items, [levels[column_of[item.item], item.note == "cold"] for item in items], timings)
        ends.append(_first_over(over, _gone(timings, own), start))
    return ends


def _levels(timings: Timings, wanted: set[tuple[int, bool]]) -> dict[tuple[int, bool], Floats]:
    """The seconds to expect at each point, by column and state."""
    levels: dict[tuple[int, bool], Floats] = {}
    for state in {cold for _, cold in wanted}:
        for columns in in_chunks(np.array([column for column, cold in wanted if cold == state]), len(timings.seconds)):
            series = zip(columns.tolist(), np.exp(timings.levels(columns, state)).T, strict=True)
            levels |= {(column, state): level for column, level in series}
    return levels


def _back_down(items: list[ItemChange], levels: list[Floats], timings: Timings) -> Mask:
    before, after = (np.array([getattr(item, side) for item in items], np.float64) for side in ("before", "after"))
    excess = np.where(np.isnan(levels), after[:, None], levels).sum(axis=0) - before.sum()
    back: Mask = excess < min((after - before).sum() / 2, before.sum() * np.expm1(timings.least_size))
    return back


def _first_over(over: Mask, gone: Mask, start: int) -> int | None:
    if start:
        # A young broad change is not in the fitted levels yet, and what never rose has not recovered.
        over[start - 1 :] &= np.logical_or.accumulate(~over[start - 1 :])
    ends = np.flatnonzero((over | gone)[start:])
    return start + int(ends[0]) if len(ends) else None


def _hitting_again(timings: Timings, columns: Ints) -> Mask:
    warm = robust.mean(np.where(np.isnan(timings.seconds[:, columns]), NAN, ~timings.cold[:, columns]).T)
    return warm > 0.5


def _gone(timings: Timings, columns: Ints) -> Mask:
    last = np.flatnonzero((timings.history.job[:, columns] != ABSENT).any(axis=1)).max(initial=-1)
    measured = ~np.isnan(timings.seconds[last + 1 :]).all(axis=1)
    gone: Mask = (np.arange(len(timings.seconds)) > last) & (
        len(set(timings.run_of[last + 1 :][measured])) >= SIDE_RUNS
    )
    return gone
