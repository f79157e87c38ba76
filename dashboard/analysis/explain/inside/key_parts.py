"""Which part of Inductor's cache key changed, from the hashes that the plugin or a trace gave."""

from collections import Counter

from dashboard.analysis.explain.inside.inspection import Inspection
from dashboard.analysis.model.cache_facts import restore_missed
from dashboard.analysis.model.history import History
from dashboard.analysis.model.items import subject_of
from dashboard.analysis.stats.amounts import MOST_KEPT
from ingest.schema.cache_keys import (
    GRAPH,
    KEY,
    OWN_PARTS,
    SETTINGS,
    TORCH,
    Parts,
    tables_in,
)
from ingest.schema.results import Json


def explain_key(inspection: Inspection) -> Json:
    history = inspection.history
    changes = _changes(inspection)
    changed = [column for column, parts in changes.items() if parts]
    # With nothing restored, they would have missed whatever their keys.
    is_why = inspection.by_cache and not any(map(restore_missed, history.points[inspection.first].jobs))
    if not changes or not (changed or is_why):
        return {}
    if is_why and len(changed) < len(changes) / 2:
        return {"same_key": subject_of(history, [column for column in changes if column not in changed])}
    counts = Counter(part for parts in changes.values() for part in parts)
    ranked = sorted(counts, key=lambda part: (-counts[part], part))
    rows = [{"part": part, "count": counts[part]} for part in ranked[:MOST_KEPT]]
    return {"key_parts": rows, "new_key": subject_of(history, changed), "key_is_why": is_why}


def _changes(inspection: Inspection) -> dict[int, list[str]]:
    """The changed parts of each item that has a key both now and earlier."""
    history, columns = inspection.history, inspection.columns
    if inspection.by_cache:
        columns = columns[history.number("cache_misses")[inspection.first, columns] > 0]
    pairs = {
        column: (old, new)
        for column in (columns.tolist() if history.details else ())
        if (new := _key(history, inspection.first, column))
        and (old := _latest_key(history, inspection.previous, column))
    }
    tables = tables_in(history.details.values()) if pairs else {}
    return {column: parts for column, pair in pairs.items() if (parts := _differing(*pair, tables)) is not None}


def _key(history: History, point: int, column: int) -> Parts | None:
    key: Parts | None = history.details.get((point, column), {}).get(KEY)
    return key


def _latest_key(history: History, point: int, column: int) -> Parts | None:
    """A run that bypassed the cache has none, nor has a warm one on torch 2.7."""
    return next(filter(None, (_key(history, earlier, column) for earlier in range(point, -1, -1))), None)


def _differing(old: Parts, new: Parts, tables: dict[str, Parts]) -> list[str] | None:
    """Without the parts that only follow from another. None when nothing differs, but not all is known."""
    names = [key.get(SETTINGS, "") for key in (old, new)]
    has_tables = all(name in tables for name in names)
    if has_tables:
        old, new = tables[names[0]] | old, tables[names[1]] | new
    parts = [part for part in old.keys() | new.keys() if old.get(part, "") != new.get(part, "")]
    if TORCH in parts:
        return [TORCH]
    knows_own = bool(old.get(GRAPH) and new.get(GRAPH))
    own = [part for part in OWN_PARTS if part in parts and knows_own][:1]
    settings = [part for part in parts if part not in OWN_PARTS and not (part == SETTINGS and has_tables)]
    return own + settings or ([] if knows_own else None)
