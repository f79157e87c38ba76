"""What the compiler was given that it was not given before: an include, a flag or a larger graph."""

from collections import Counter, defaultdict
from functools import cache

import numpy as np

from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.explain.inside.traces import KEPT_ROWS, MAIN_ROWS, TOLD_SHARE
from dashboard.analysis.model.compiles.pairs import CPU, SIZES, measures_work, pair_up, really_compiled, with_known_work
from dashboard.analysis.model.compiles.sizes import flag_changes
from ingest.schema.include_graph import IncludeChange, include_changes
from ingest.schema.names import source_of
from ingest.schema.results import Json

INCLUDED = "included_bytes"


def explain_sizes(inspection: Inspection) -> Json:
    """Each measure of work, summed over the event's items, and the flags that changed for most of them."""
    history = inspection.history
    if inspection.by_cache or not measures_work(history):
        return {}
    pairs = pair_up(with_known_work(history), inspection.previous, inspection.first, inspection.columns)
    found: Json = {}
    for metric in (metric for metric in (*SIZES, "guards", CPU) if metric in history.numbers):
        sides = np.array(pairs.values(history, metric), np.float64)
        if (known := ~np.isnan(sides).any(axis=0)).any():
            before, after = sides[:, known].sum(axis=1).round(3).tolist()
            moved = max(before, after) >= SIZES.get(metric, np.inf) * min(before, after) and before != after
            found.setdefault("work", []).append({"metric": metric, "before": before, "after": after, "moved": moved})
    for (gone, come), units in Counter(filter(any, flag_changes(history, pairs).values())).most_common(1):
        found["flags"] = {"gone": sorted(gone), "come": sorted(come), "units": units}
    return found


def explain_includes(inspection: Inspection) -> Json:
    """From the graphs that `record` keeps. A unit's lost seconds are shared out by the bytes that each line brought."""
    history = inspection.history
    if inspection.by_cache or INCLUDED not in history.numbers:
        return {}
    lost = np.zeros(len(inspection.columns)) if inspection.lost is None else inspection.lost
    seconds = dict(zip((history.names[column] for column in inspection.columns.tolist()), lost.tolist(), strict=True))
    adding = lost.sum() >= 0
    changes = [change for change in _changes(inspection) if change.added == adding and seconds.keys() & change.units]
    brought: dict[str, float] = defaultdict(float)
    for change in changes:
        for unit in change.units:
            brought[unit] += change.bytes / len(change.units) + 1
    rows: dict[tuple[str, str], Json] = {}
    for change in changes:
        in_header = len(change.units) > 1 or not source_of(change.units[0]).endswith(change.chain[0].rpartition("/")[2])
        key = (change.chain[0], "") if in_header else ("", change.chain[1])
        row = rows.setdefault(key, _row(change, in_header))
        row["name"] = row["name"] if row["name"] == change.chain[0] else ""
        row["also"] += [change.chain[1]] if change.chain[1] not in (row["chain"][0], *row["also"]) else []
        row["units"] |= set(change.units)
        row["bytes"] += change.bytes
        share = change.bytes / len(change.units) + 1
        row["seconds"] += sum(seconds.get(unit, 0) * share / brought[unit] for unit in change.units)
    ranked = sorted(rows.values(), key=lambda row: -row["bytes"])[:KEPT_ROWS]
    total = sum(row["bytes"] for row in ranked)
    for at, row in enumerate(ranked):
        row |= {"units": len(row["units"]), "seconds": round(row["seconds"], 3)}
        row["main"] = at < MAIN_ROWS and row["bytes"] >= TOLD_SHARE * total
    return {"headers": ranked} if ranked else {}


def _row(change: IncludeChange, in_header: bool) -> Json:
    place = {"name": change.chain[0], "line": change.line, "chain": change.chain[1:], "in_header": in_header}
    return place | {"added": change.added, "also": [], "units": set(), "bytes": 0, "seconds": 0.0}


def _changes(inspection: Inspection) -> list[IncludeChange]:
    """For the event's units against their last real compiles, and for those that were read and not compiled."""
    history = inspection.history
    read = ~np.isnan(history.numbers[INCLUDED]) & np.isnan(history.cost())
    columns = np.union1d(inspection.columns, np.flatnonzero(read[inspection.first]))
    pairs = pair_up(really_compiled(history) | read, inspection.previous, inspection.first, columns)
    pairs = pairs.take(pairs.ratios(history, INCLUDED) != 1)
    graph = cache(lambda point: reader() if (reader := history.points[point].read_graph) else None)
    together: dict[tuple[int, int], list[str]] = defaultdict(list)
    for column, before, after in pairs.cells():
        together[before, after].append(history.names[column])
    return [
        change
        for (before, after), units in together.items()
        if (old := graph(before)) and (new := graph(after))
        for change in include_changes(new, [old], units)
    ]
