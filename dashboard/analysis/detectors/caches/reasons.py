"""Why a job lost its cache, where the evidence shows it.

In order of proof: a restore that failed; a key that never repeats; a part of the key that changed (parts that a
restore-key has bridged before are ignored); a save that failed; an entry that only another branch can read; eviction;
and, for a cache that was restored, errors of its storage, calls that became uncacheable or a toolchain that no longer
matches its entries; last, a cache step that is gone. Caches of packages, such as pip's, are never the reason.
Each reason is evidence with a `reason`, which `dashboard.wording.caches` has words for. With none of these it is None.
"""

from itertools import pairwise
from statistics import median

from dashboard.analysis.detectors.caches import entries
from dashboard.analysis.detectors.caches.runs import UNCACHEABLE_SHARE
from dashboard.analysis.detectors.caches.trail import Restore, Trail, follow_caches, same_job
from dashboard.analysis.model.cache_facts import related_caches
from dashboard.analysis.model.cache_keys import is_digest
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.environment import differences
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import FAR_RUNS
from ingest.schema.results import Cache, Json

# A key never repeats when this many misses in a row each asked for a new one.
UNREPEATED_RUNS = 3
# Errors of a compiler cache's storage are the reason when they could account for this share of its misses.
ERROR_SHARE = 0.5


def explain_miss(history: History, point: int, job: int, context: Context) -> Json:
    """`job` is a position in the point's jobs. Later points, where the history has them, add evidence."""
    trails = follow_caches(history, point, job)
    # Beside a cache that has helped, one that always misses is not the one that was lost.
    lost = [trail for trail in [t for t in trails if t.has_helped] or trails if trail.now.missed]
    if lost:
        return max((_explain_restore(trail, context) for trail in lost), key=lambda found: bool(found["reason"]))
    reason = _storage_errors(history, point, job) or _uncacheable(history, point, job)
    reason = reason or _stale(history, point, job, trails)
    return reason or _not_restored(history, point, job) or {"reason": None}


def _explain_restore(trail: Trail, context: Context) -> Json:
    explanations = (
        _restore_failed,
        _became_unrepeatable,
        _never_repeats,
        _key_changed,
        entries.save_failed,
        entries.other_branch,
        entries.expired,
        entries.evicted,
    )
    reason = next(filter(None, (explain(trail, context) for explain in explanations)), {})
    keys = {"reason": None, "key": trail.now.key or None, "last_good_key": trail.good.key if trail.good else None}
    return keys | reason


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
    change = steps[0][0]
    part = _run_specific(change.old, trail.streak[0])
    return {"reason": "key-never-repeats", "part": part, "changes": [[change.old, change.new]]}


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
    if related_caches(facts) or not earlier or not related_caches(earlier):
        return None
    return {"reason": "not-restored"}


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
