"""Why a job lost its cache, where the evidence shows it.

Each reason is evidence with a `reason`, which `dashboard.wording.caches` has words for. They are listed in order of
proof: first for a restore that found nothing, then for a cache that was there and did not help.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

import numpy as np

from dashboard.analysis.detectors.caches import entries
from dashboard.analysis.detectors.caches.layers import has_layers, reinstalled_layers
from dashboard.analysis.detectors.caches.runs import UNCACHEABLE_SHARE, usual_best
from dashboard.analysis.detectors.caches.trail import Restore, Trail, follow_caches, same_job
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.cache_facts import ERROR_SHARE, related_caches
from dashboard.analysis.model.cache_keys import is_digest, split_key
from dashboard.analysis.model.changed_files import changed_in
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.environment import differences
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import FAR_RUNS, MOST_KEPT
from ingest.schema.results import ACTIONS_CACHE, Cache, Json

# A key never repeats when this many misses in a row each asked for a new one.
UNREPEATED_RUNS = 3
MOST_REASONS = 3
# Reasons of one family are one fault, seen from different runs.
_FAMILIES = {
    **dict.fromkeys(("key-became-unique", "key-never-repeats", "key-changed", "path-changed", "other-branch"), "key"),
    **dict.fromkeys(("expired", "quota", "quota-no-entry", "evicted", "gone"), "eviction"),
    **dict.fromkeys(("remote-error", "read-errors", "earlier-write-errors", "write-errors"), "storage"),
    **dict.fromkeys(("crossed", "stale", "stale-exact-hit", "frozen"), "stale"),
    **dict.fromkeys(("save-failed", "save-too-large"), "save"),
    **dict.fromkeys(("layers", "no-layers"), "layers"),
}
# A cache that works may be full, or keep its key. That says something only of a loss that lasts.
_IF_IT_LASTS = ("full", "frozen")


def family_of(evidence: Json) -> str | None:
    return _FAMILIES.get(evidence["reason"], evidence["reason"])


def explain_miss(
    history: History, jobs: Sequence[tuple[int, int]], context: Context, *, packages: bool = False
) -> Json:
    """From the jobs that went without the cache, by point and position. The earliest reason leads, and those that
    kept it cold follow in `also`. With none, `reason` is None."""
    found: dict[str | None, Json] = {}
    keys: Json = {}
    for point, job in jobs:
        trails = follow_caches(history, point, job, packages=packages)
        # Beside a cache that has helped, one that always misses is not the one that was lost.
        lost = [trail for trail in [t for t in trails if t.has_helped] or trails if trail.now.missed]
        reasons = [reason | _keys(trail) for trail in lost if (reason := _explain_restore(trail, context))]
        if not packages:
            reasons += filter(None, _explain_misses(history, point, job, None if lost else trails, context))
        for reason in reasons:
            if reason["reason"] not in _IF_IT_LASTS or len(jobs) >= UNREPEATED_RUNS:
                found.setdefault(family_of(reason), reason)
        keys = keys or next(map(_keys, lost or trails), {})
    first, *others = list(found.values())[:MOST_REASONS] or [{"reason": None}]
    return keys | first | ({"also": others} if others else {})


def explain_rebuild(history: History, point: int, job: int) -> Json:
    changed = changed_in([history.points[point]])
    files = (changed.far_reaching or changed.surroundings or changed.source) if changed else []
    served = float(np.nan_to_num(cache_facts.served_share(history.points[point].jobs[job])))
    keys = next(map(_keys, follow_caches(history, point, job)), {})
    return keys | {"reason": "rebuild", "files": files[:MOST_KEPT], "served": served}


def _keys(trail: Trail) -> Json:
    """The key that was asked for, beside the one that was restored: now, or else the last time."""
    keys = {
        "key": trail.now.key or None,
        "restore_keys": trail.now.cache.restore_keys,
        "restored": not trail.now.missed,
    }
    return keys | {"last_good_key": trail.now.cache.restored_key if keys["restored"] else trail.good and trail.good.key}


def _explain_restore(trail: Trail, context: Context) -> Json | None:
    explanations = (
        _restore_failed,
        _became_unrepeatable,
        entries.save_failed,
        _never_repeats,
        _key_changed,
        entries.path_changed,
        entries.other_branch,
        entries.expired,
        entries.evicted,
    )
    return next(filter(None, (explain(trail, context) for explain in explanations)), None)


def _explain_misses(
    history: History, point: int, job: int, restored: list[Trail] | None, context: Context
) -> Iterator[Json | None]:
    """`restored` is None after a restore that found nothing, which leaves little else to explain."""
    yield _storage_errors(history, point, job)
    if restored is None:
        return
    yield _uncacheable(history, point, job)
    for trail in restored:
        yield _crossed(trail)
        yield entries.save_failed(trail, context)
    yield _language(history, point, job)
    yield _stale(history, point, job, restored)
    yield _layers(history, point, job)
    for cache in filter(cache_facts.is_full, history.points[point].jobs[job].caches):
        sizes = {"used_bytes": cache.used_bytes, "limit_bytes": cache.limit_bytes, "cleanups": cache.cleanups}
        yield {"reason": "full", "tool": cache.tool} | sizes
    yield from map(_frozen, restored)
    yield _not_restored(history, point, job)


def _crossed(trail: Trail) -> Json | None:
    changes = [[change.old, change.new] for change in trail.crossed]
    return {"reason": "crossed", "changes": changes} | _keys(trail) if changes else None


def _frozen(trail: Trail) -> Json | None:
    last = [*trail.earlier[1 - UNREPEATED_RUNS :], trail.now]
    same = len(last) == UNREPEATED_RUNS and all(r.cache.state == "hit" and r.key == trail.now.key for r in last)
    return {"reason": "frozen"} if same else None


def _language(history: History, point: int, job: int) -> Json | None:
    tables = cache_facts.language_shares(history)
    rates = {name: [usual_best(shares[:point]), float(shares[point, job])] for name, shares in tables.items()}
    fallen = [name for name, (usual, now) in rates.items() if cache_facts.collapsed(usual, now)]
    if not fallen or not any(now > cache_facts.WARM_SHARE for _, now in rates.values()):
        return None
    served = cache_facts.served_share(history.points[point].jobs[job])
    return {"reason": "language", "language": fallen[0], "hit_rate": rates[fallen[0]], "served": served}


def _layers(history: History, point: int, job: int) -> Json | None:
    facts = history.points[point].jobs[job]
    if not has_layers(facts):
        return None
    if not any(cache.hits for cache in facts.caches if cache.tool == "buildx"):
        return {"reason": "no-layers"}
    columns = np.flatnonzero(reinstalled_layers(history)[point] & (history.job[point] == job))
    longest = max(columns.tolist(), key=lambda column: float(history.cost()[point, column]), default=None)
    return None if longest is None else {"reason": "layers", "layer": history.names[longest]}


def _restore_failed(trail: Trail, context: Context) -> Json | None:
    error = trail.now.cache.why_not_restored
    return {"reason": "restore-failed", "errors": [error]} if error else None


def _became_unrepeatable(trail: Trail, context: Context) -> Json | None:
    if not trail.good or not trail.now.key:
        return None
    for change in trail.changes(trail.good.key, trail.now.key):
        if (what := _run_specific(change.new, trail.now)) and not _run_specific(change.old, trail.good):
            return {"reason": "key-became-unique", "part": what, "changes": [[change.old, change.new]]}
    return None


def _never_repeats(trail: Trail, context: Context) -> Json | None:
    keys = [key for key in dict.fromkeys(restore.key for restore in trail.streak) if key]
    runs = {restore.point.run or restore.point.id for restore in trail.streak}
    steps = [trail.changes(old, new) for old, new in pairwise(keys)]
    repeated = any(restore.key in keys and not restore.missed for restore in trail.later)
    if len(keys) < max(UNREPEATED_RUNS, len(runs)) or not all(steps) or repeated:
        return None
    if all(cache_facts.failed_to_save(restore.cache) for restore in trail.streak):
        return None
    change = steps[0][0]
    part = _run_specific(change.old, trail.streak[0])
    part = part or "hash" * is_digest(change.old)
    stem = "".join(split_key(keys[0])[: change.position]) if change.position == len(split_key(keys[0])) - 1 else ""
    return {"reason": "key-never-repeats", "part": part, "changes": [[change.old, change.new]], "stem": stem}


def _run_specific(part: str, restore: Restore) -> str:
    if len(part) >= 7 and restore.point.sha.startswith(part):
        return "sha"
    return "run" if len(part) >= 4 and part == str(restore.point.run) else ""


def _key_changed(trail: Trail, context: Context) -> Json | None:
    if not trail.good or not trail.now.key or not (changes := trail.changes(trail.good.key, trail.now.key)):
        return None
    if any(restore.key == trail.now.key for restore in trail.earlier if restore.point.run != trail.now.point.run):
        return None  # an earlier run should have saved this very key
    changes = [change for change in changes if not _run_specific(change.new, trail.now)] or changes
    # A hash changes with most commits, so beside a readable change it is not the news.
    changes = [change for change in changes if not (is_digest(change.old) and is_digest(change.new))] or changes
    evidence = {"reason": "key-changed", "changes": [[change.old, change.new] for change in changes]}
    return (entries.other_branch(trail, context) or {}) | evidence | {"on_pull": bool(trail.now.point.pull)}


def _storage_errors(history: History, point: int, job: int) -> Json | None:
    """A failed read is a miss at once, and a failed write is one in the next run."""
    facts = history.points[point].jobs[job]
    earlier = same_job(history.points[point - 1], facts) if point else None
    for cache in [*facts.caches, *(earlier.caches if earlier else ())]:
        if cache.remote_error:
            return {"reason": "remote-error", "tool": cache.tool, "errors": [cache.remote_error]}
    for cache in (cache for cache in facts.caches if cache.misses):
        unwritten = sum(c.write_errors or 0 for c in (earlier.caches if earlier else ()) if c.tool == cache.tool)
        errors = {
            "read-errors": cache.read_errors,
            "earlier-write-errors": unwritten,
            "write-errors": cache.write_errors,
        }
        for reason, count in errors.items():
            if (count or 0) >= ERROR_SHARE * (cache.misses or 0):
                return {"reason": reason, "tool": cache.tool, "count": count}
    return None


def _uncacheable(history: History, point: int, job: int) -> Json | None:
    facts = history.points[point].jobs[job]
    jobs = [found for other in history.points[max(0, point - FAR_RUNS) : point] if (found := same_job(other, facts))]
    for cache in facts.caches:
        earlier = [c for other in jobs for c in other.caches if c.tool == cache.tool and c.uncacheable is not None]
        if not cache.uncacheable or not earlier:
            continue
        usual = round(median(c.uncacheable or 0 for c in earlier))
        calls = (cache.hits or 0) + (cache.misses or 0) + cache.uncacheable
        if cache.uncacheable - usual >= UNCACHEABLE_SHARE * calls:
            why = _rising_reason(earlier[-1], cache)
            return {"reason": "uncacheable", "tool": cache.tool, "usual": usual, "count": cache.uncacheable, "why": why}
    return None


def _not_restored(history: History, point: int, job: int) -> Json | None:
    facts = history.points[point].jobs[job]
    earlier = same_job(history.points[point - 1], facts) if point else None
    had, has = ({cache.tool for cache in related_caches(one)} if one else set() for one in (earlier, facts))
    if ACTIONS_CACHE in has or not (ACTIONS_CACHE in had or (had and not has)):
        return None
    return {"reason": "not-restored", "tool": min(has, default="")}


def _rising_reason(old: Cache, new: Cache) -> str:
    was, now = old.uncacheable_reasons or {}, new.uncacheable_reasons or {}
    return max(now, key=lambda reason: now[reason] - was.get(reason, 0), default="")


def _stale(history: History, point: int, job: int, trails: list[Trail]) -> Json | None:
    """A cache that was restored, yet did not help."""
    moved = differences(history.points[:point], history.points[point:])
    if not moved or not (trails or any(cache.misses for cache in history.points[point].jobs[job].caches)):
        return None
    reason = "stale-exact-hit" if any(trail.now.cache.state == "hit" for trail in trails) else "stale"
    return {"reason": reason, "environment": {change.key: [change.old, change.new] for change in moved}}
