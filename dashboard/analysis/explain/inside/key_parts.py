"""Which part of Inductor's cache key changed, from the hashes that the plugin or a trace gave."""

from collections import Counter

from dashboard.analysis.explain.inside.suspects import Insight, Suspects
from dashboard.analysis.explain.wording import MOST_KEPT, MOST_NAMED, count_items, quote
from dashboard.analysis.model.cache_facts import restore_missed
from dashboard.analysis.model.history import History
from ingest.schema.cache_keys import (
    GRAPH,
    INPUTS,
    KEY,
    MACHINE,
    OWN_PARTS,
    PART_TITLES,
    SETTINGS,
    THREADS,
    TORCH,
    Parts,
    tables_in,
)

_ONCE = "misses only until a run on the default branch has saved the cache again"
_ADVICE = {
    GRAPH: f"A changed graph {_ONCE}. If it misses every time, look for a constant that differs from run to run.",
    INPUTS: f"A new shape {_ONCE}. If shapes differ from run to run, fix them or mark them as dynamic.",
    TORCH: "Put torch's version in the key of the Actions cache, so that a new version saves a new entry.",
    MACHINE: "Keep a cache for each kind of machine, by putting the GPU and Triton's version in its key.",
    THREADS: "Set OMP_NUM_THREADS, so that runners with other numbers of cores share their entries.",
}
_SETTING_ADVICE = f"A new value {_ONCE}. If it differs from run to run, as a path or a date does, fix it."


def explain_key(suspects: Suspects) -> Insight | None:
    history = suspects.history
    changes = _changes(suspects)
    changed = [column for column, parts in changes.items() if parts]
    # With nothing restored, they would have missed whatever their keys.
    is_why = suspects.by_cache and not any(map(restore_missed, history.points[suspects.first].jobs))
    if not changes or not (changed or is_why):
        return None
    if is_why and len(changed) < len(changes) / 2:
        same = count_items(history, [column for column in changes if column not in changed])
        return Insight(f"Inductor's key did not change in {same}, so the entries themselves were missing.")
    counts = Counter(part for parts in changes.values() for part in parts)
    ranked = sorted(counts, key=lambda part: (-counts[part], part))
    named = [PART_TITLES.get(part) or quote(part) for part in ranked[:MOST_NAMED]]
    named += [f"{len(ranked) - MOST_NAMED:,} more parts"] if len(ranked) > MOST_NAMED else []
    listed = " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
    text = f"In Inductor's key, {listed} changed for {count_items(history, changed)}."
    advice = _ADVICE.get(ranked[0], _SETTING_ADVICE) if is_why else ""
    return Insight(text, advice, {"key_parts": [{"part": part, "count": counts[part]} for part in ranked[:MOST_KEPT]]})


def _changes(suspects: Suspects) -> dict[int, list[str]]:
    """The changed parts of each item that has a key both now and earlier."""
    history, columns = suspects.history, suspects.columns
    if suspects.by_cache:
        columns = columns[history.number("cache_misses")[suspects.first, columns] > 0]
    pairs = {
        column: (old, new)
        for column in (columns.tolist() if history.details else ())
        if (new := _key(history, suspects.first, column)) and (old := _latest_key(history, suspects.previous, column))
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
