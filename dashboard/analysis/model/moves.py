"""A test that moved to another file or class, or a unit that moved to another folder, keeps its history.

A move is an item that stops as another of the same kind, name and parameters starts, at most `SIDE_RUNS` points later.
Where several could be meant, the class must match too; otherwise they stay apart.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from dashboard.analysis.model.events import Event, ItemChange
from dashboard.analysis.model.history import ABSENT, History
from dashboard.analysis.model.items import item_change
from dashboard.analysis.stats.amounts import SIDE_RUNS
from ingest.schema.kinds import KINDS
from ingest.schema.names import normalise

LOOKED_UP_ITEMS = 20  # of one earlier event; each costs a pass over all names

_Spans = dict[int, tuple[int, int]]  # by column: the first and the last point that has the item


def follow_moves(history: History) -> History:
    """The history with each moved item in one column, under its latest id and name. The argument is not changed."""
    if len(history.points) < 2:
        return history
    chains = list(_chains(history, _passing_items(history)))
    return _merge(history, chains) if chains else history


def follow_event(event: Event, history: History) -> Event:
    """An earlier event, with each item that this history lacks replaced by its one namesake, if it has one."""
    lacking = ~np.isin([item.item for item in event.items], history.items)
    wanted = {short_name(item) for item, lacks in zip(event.items, lacking, strict=True) if lacks}
    if not wanted:
        return event
    endings, namesakes = tuple(sorted(name for name, _ in wanted)[:LOOKED_UP_ITEMS]), defaultdict(list)
    for column, name in enumerate(history.names):
        if name.endswith(endings):
            found = item_change(history, column)
            namesakes[short_name(found)].append(found)
    moved = {name: found[0].item for name, found in namesakes.items() if len(found) == 1}
    items = [
        replace(item, item=moved.get(short_name(item), item.item)) if lacks else item
        for item, lacks in zip(event.items, lacking, strict=True)
    ]
    return replace(event, items=items)


def short_name(item: ItemChange) -> tuple[str, str]:
    """What a move leaves as it was: the name without its file, class or folder, and the params."""
    path, bracket, parameters = item.name.partition("[")
    return path.rpartition("::" if "::" in path else "/")[2] + bracket + parameters, str(item.params or "")


def _passing_items(history: History) -> _Spans:
    """The items that left before some other came, and those that came after some other left."""
    movable = history.of_kind("test") | history.of_kind("unit")
    late, early = (movable & (history.job[point] == ABSENT) for point in (0, -1))
    if not late.any() or not early.any():
        return {}
    columns = np.flatnonzero(late | early)
    present = history.job.take(columns, axis=1) != ABSENT
    first, last = present.argmax(axis=0), len(present) - 1 - present[::-1].argmax(axis=0)
    keep = (last < first.max()) | (first > last.min())
    return dict(zip(columns[keep].tolist(), zip(first[keep].tolist(), last[keep].tolist(), strict=True), strict=True))


def _tail(history: History, column: int, depth: int) -> object:
    """The last parts of an item's name: the test, or its class and the test."""
    kind, params = KINDS[history.kinds[column]], history.params[column]
    path, _, parameters = normalise(kind, history.names[column]).partition("[")
    return kind, *path.rsplit("/" if kind == "unit" else ".", depth)[-depth:], parameters, params and str(params)


def _chains(history: History, spans: _Spans) -> Iterator[list[int]]:
    """The columns of each moved item, oldest first."""
    unsettled = sorted(spans, key=spans.__getitem__)
    for depth in (1, 2):
        namesakes = defaultdict(list)
        for column in unsettled:
            namesakes[_tail(history, column, depth)].append(column)
        unsettled = []
        for columns in namesakes.values():
            if len(columns) == 1:
                continue
            if all(0 < spans[new][0] - spans[old][1] <= SIDE_RUNS for old, new in pairwise(columns)):
                yield columns
            else:
                unsettled += columns


def _merge(history: History, chains: list[list[int]]) -> History:
    latest = {column: chain[-1] for chain in chains for column in chain[:-1]}
    kept = np.delete(np.arange(len(history.items)), list(latest))
    merged = history.take_items(kept.tolist())
    old, new = np.array(list(latest)), np.searchsorted(kept, list(latest.values()))
    points, moves = np.nonzero(history.job[:, old] != ABSENT)
    target, source = (points, new[moves]), (points, old[moves])
    merged.job[target], merged.outcomes[target] = history.job[source], history.outcomes[source]
    merged.flaky[target] = history.flaky[source]
    for name, values in history.numbers.items():
        merged.numbers[name][target] = values[source]
    for name, texts in history.texts.items():
        merged.texts[name][target] = texts[source]
    moved = dict(zip(latest, new.tolist(), strict=True))
    merged.details |= {(point, moved[column]): d for (point, column), d in history.details.items() if column in moved}
    return merged
