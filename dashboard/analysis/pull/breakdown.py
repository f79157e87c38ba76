"""Where the seconds went: a comparison's totals, item by item, split into parts that add up."""

from dataclasses import dataclass

import numpy as np

from dashboard.analysis.model.events import PARTS, ItemChange
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import item_change
from dashboard.analysis.pull.items import RECENT_RUNS, HeadItems
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.robust import NAN, Floats, Ints, Mask
from dashboard.analysis.timings.fit import Timings
from dashboard.analysis.timings.judged import SHORTEST_SECONDS, counted_items

LARGEST_DELTAS = 50


@dataclass
class ItemSeconds:
    """Each item's whole seconds on the base and in the run; NaN on the side that lacks it."""

    before: Floats
    after: Floats
    cache: Floats  # the part of the difference that is cold against warm
    runner: Floats


def latest_seconds(history: History, start: int, stop: int | None = None) -> Floats:
    """Each item's seconds in the last of these points that has it."""
    cost = history.cost()[start:stop]
    return np.where(counted_items(history), robust.highest(robust.latest(cost, 1)), NAN)


def total_up(timings: Timings, head: int, items: HeadItems) -> ItemSeconds:
    history = timings.history
    after = latest_seconds(history, head)
    rows = slice(max(head - RECENT_RUNS, 0), head)
    usually_cold = 2 * timings.cold[rows].sum(axis=0) > robust.count(timings.seconds[rows])
    usual = np.where(usually_cold, items.recent.get(True, NAN), items.recent[False])
    alike = (usually_cold == items.cold) | np.isnan(usual) | np.isnan(items.took)
    usual = np.where(alike & ~np.isnan(items.took), items.expected, usual)
    # Totals are whole seconds, where an item may be judged by its compile seconds alone.
    beside = np.nan_to_num(robust.median(history.cost()[rows] - timings.seconds[rows])) if timings.compiles.any() else 0
    last = latest_seconds(history, rows.start, head)
    before = np.where(np.isnan(usual) | (head == 1), last, np.where(usual > SHORTEST_SECONDS, usual, 0) + beside)
    before[np.isnan(after) & ~history.present()[timings.starts[timings.run_of[head - 1]] : head].any(axis=0)] = NAN
    in_state = np.where(np.isnan(items.expected), items.took, items.expected)
    cache = np.where(alike, 0, in_state - usual)
    mixed = timings.warmth.mixed[head:].any(axis=0) & np.isnan(items.took)
    runner = np.nan_to_num((in_state + beside) * (items.runner - 1))
    return ItemSeconds(before, after, np.where(mixed, after - before, cache), runner)


def split_up(totals: ItemSeconds, causes: list[tuple[str | None, Ints]]) -> dict[str, float]:
    """`causes` names the items that each cause moved."""
    before, after = totals.before.astype(np.float64), totals.after.astype(np.float64)
    both: Mask = ~np.isnan(before + after)
    parts = dict.fromkeys(PARTS, 0.0)
    parts["added"], parts["removed"] = float(np.nansum(after[~both])), 0.0 - float(np.nansum(before[~both]))
    parts["cache"], parts["runner"] = float(totals.cache[both].sum()), float(totals.runner[both].sum())
    rest = after - before - totals.cache - totals.runner
    for cause, columns in causes:
        parts[cause or "unexplained"] += float(np.nansum(rest[columns]))
    parts["unexplained"] += float(np.nansum(after) - np.nansum(before)) - sum(parts.values())
    return parts


def largest_deltas(history: History, totals: ItemSeconds) -> list[ItemChange]:
    size = np.abs(np.nan_to_num(totals.after) - np.nan_to_num(totals.before))
    columns = np.flatnonzero(size >= SHORTEST_SECONDS)
    if len(columns) > LARGEST_DELTAS:
        columns = np.sort(columns[np.argpartition(-size[columns], LARGEST_DELTAS)[:LARGEST_DELTAS]])
    deltas = []
    for column in columns[np.argsort(-size[columns], kind="stable")].tolist():
        before, after = (
            None if np.isnan(side[column]) else float(side[column]) for side in (totals.before, totals.after)
        )
        note = "added" if before is None else "removed" if after is None else ""
        if not note and abs(totals.cache[column]) > size[column] / 2:
            note = "cold" if totals.cache[column] > 0 else "warm"
        deltas.append(item_change(history, column, before, after, note))
    return deltas
