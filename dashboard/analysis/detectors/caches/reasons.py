"""Why a job lost its cache, where the evidence shows it.

In order of proof: a restore that failed; a key that never repeats; a part of the key that changed (parts that a
restore-key has bridged before are ignored); a save that failed; an entry that only another branch can read; eviction;
and, for a cache that was restored, errors of its storage, calls that became uncacheable or a toolchain that no longer
matches its entries; last, a cache step that is gone. Caches of packages, such as pip's, are never the reason.
With none of these the reason is empty.
"""

from itertools import pairwise
from statistics import median

from dashboard.analysis.detectors.caches import entries
from dashboard.analysis.detectors.caches.keys import KeyChange, is_digest, shorten
from dashboard.analysis.detectors.caches.runs import UNCACHEABLE_SHARE
from dashboard.analysis.detectors.caches.trail import MissReason, Restore, Trail, follow_caches, same_job
from dashboard.analysis.explain.wording import quote, say_changes
from dashboard.analysis.model.cache_facts import related_caches
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.environment import differences
from dashboard.analysis.model.history import History
from dashboard.analysis.stats.amounts import FAR_RUNS
from ingest.schema.results import Cache

__all__ = ["MissReason", "explain_miss"]

# A key never repeats when this many misses in a row each asked for a new one.
UNREPEATED_RUNS = 3
# Errors of a compiler cache's storage are the reason when they could account for this share of its misses.
ERROR_SHARE = 0.5

_RESTORE_KEYS_ADVICE = "Move that part to the end of the key, and list what comes before it under restore-keys."


def explain_miss(history: History, point: int, job: int, context: Context) -> MissReason:
    """`job` is a position in the point's jobs. Later points, where the history has them, add evidence."""
    trails = follow_caches(history, point, job)
    # Beside a cache that has helped, one that always misses is not the one that was lost.
    lost = [trail for trail in [t for t in trails if t.has_helped] or trails if trail.now.missed]
    if lost:
        return max((_explain_restore(trail, context) for trail in lost), key=lambda reason: bool(reason.text))
    reason = _storage_errors(history, point, job) or _uncacheable(history, point, job)
    reason = reason or _stale(history, point, job, trails)
    return reason or _not_restored(history, point, job) or MissReason(evidence={"reason": None})


def _explain_restore(trail: Trail, context: Context) -> MissReason:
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
    reason = next(filter(None, (explain(trail, context) for explain in explanations)), MissReason())
    keys = {"reason": None, "key": trail.now.key or None, "last_good_key": trail.good.key if trail.good else None}
    return MissReason(reason.text, reason.advice, keys | reason.evidence)


def _restore_failed(trail: Trail, context: Context) -> MissReason | None:
    cache = trail.now.cache
    if not cache.why_not_restored:
        return None
    advice = "Re-run the job. If it happens again, look at the runner's disk and network."
    return MissReason(
        f"The restore failed: {quote(cache.why_not_restored).rstrip('.')}.", advice, {"reason": "restore-failed"}
    )


def _became_unrepeatable(trail: Trail, context: Context) -> MissReason | None:
    if not trail.good or not trail.now.key:
        return None
    for change in trail.changes(trail.good.key, trail.now.key):
        if (what := _run_specific(change.new, trail.now)) and not _run_specific(change.old, trail.good):
            where = f" where it had {quote(shorten(change.old))}" if change.old else ""
            text = f"The key never repeats: it now holds {what} ({shorten(change.new)}){where}."
            return MissReason(text, _RESTORE_KEYS_ADVICE, {"reason": "key-never-repeats"})
    return None


def _never_repeats(trail: Trail, context: Context) -> MissReason | None:
    keys = [key for key in dict.fromkeys(restore.key for restore in trail.streak) if key]
    runs = {restore.point.run or restore.point.id for restore in trail.streak}
    steps = [trail.changes(old, new) for old, new in pairwise(keys)]
    repeated = any(restore.key in keys and not restore.missed for restore in trail.later)
    if len(keys) < max(UNREPEATED_RUNS, len(runs)) or not all(steps) or repeated:
        return None
    old, new = quote(shorten(steps[0][0].old)), quote(shorten(steps[0][0].new))
    what = _run_specific(steps[0][0].old, trail.streak[0]) or "one part"
    text = f"The key never repeats: {what} in it ({old}, then {new}) is new in each run."
    return MissReason(text, _RESTORE_KEYS_ADVICE, {"reason": "key-never-repeats"})


def _run_specific(part: str, restore: Restore) -> str:
    if len(part) >= 7 and restore.point.sha.startswith(part):
        return "the commit's sha"
    return "the run's id" if len(part) >= 4 and part == str(restore.point.run) else ""


def _key_changed(trail: Trail, context: Context) -> MissReason | None:
    if not trail.good or not trail.now.key or not (changes := trail.changes(trail.good.key, trail.now.key)):
        return None
    if any(restore.key == trail.now.key for restore in trail.earlier if restore.point.run != trail.now.point.run):
        return None  # an earlier run should have saved this very key
    changes = [change for change in changes if not _run_specific(change.new, trail.now)] or changes
    # A hash changes with most commits, so beside a readable change it is not the news.
    changes = [change for change in changes if not (is_digest(change.old) and is_digest(change.new))] or changes
    text = f"The key changed: {', '.join(map(_say, changes[:3]))}."
    evidence = {"reason": "key-changed", "changes": [[change.old, change.new] for change in changes]}
    if elsewhere := entries.other_branch(trail, context):
        return MissReason(f"{text} {elsewhere.text}", elsewhere.advice, elsewhere.evidence | evidence)
    return MissReason(text, _advise_on_key(changes, trail.now), evidence)


def _advise_on_key(changes: list[KeyChange], restore: Restore) -> str:
    if all(is_digest(change.new) for change in changes):
        return "List the part before the hash under restore-keys, so that a change starts from the last entry."
    if restore.point.pull:
        return "Expected if this pull request changes that part. If it varies by runner, each value needs an entry."
    return "Expected once after an upgrade. If that part does not affect what is compiled, take it out of the key."


def _say(change: KeyChange) -> str:
    old, new = quote(shorten(change.old)), quote(shorten(change.new))
    return f"{old} became {new}" if old and new else f"{new} was added" if new else f"{old} was removed"


def _storage_errors(history: History, point: int, job: int) -> MissReason | None:
    """A failed read is a miss at once, and a failed write is one in the next run."""
    facts = history.points[point].jobs[job]
    earlier = same_job(history.points[point - 1], facts) if point else None
    for cache in (cache for cache in facts.caches if cache.misses):
        unwritten = sum(c.write_errors or 0 for c in (earlier.caches if earlier else ()) if c.tool == cache.tool)
        for errors, failed in (
            (cache.read_errors or 0, "failed to read {:,} entries"),
            (unwritten, "failed to write {:,} entries in the run before"),
            (cache.write_errors or 0, "failed to write {:,} entries, so they will miss again"),
        ):
            if errors >= ERROR_SHARE * (cache.misses or 0):
                advice = "Check its storage's credentials, write access and rate limit. SCCACHE_ERROR_LOG shows why."
                evidence = {"reason": "storage-errors", "errors": errors}
                return MissReason(f"{cache.tool} {failed.format(errors)}.", advice, evidence)
    return None


def _uncacheable(history: History, point: int, job: int) -> MissReason | None:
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
            text = f"{cache.tool} could not cache {cache.uncacheable:,} calls, up from {usual:,}"
            text += f" (mostly: {why})." if why else "."
            advice = f"Look for a new compiler flag or precompiled header that {cache.tool} does not support."
            evidence = {"reason": "uncacheable", "before": usual, "after": cache.uncacheable, "why": why}
            return MissReason(text, advice, evidence)
    return None


def _not_restored(history: History, point: int, job: int) -> MissReason | None:
    facts = history.points[point].jobs[job]
    earlier = same_job(history.points[point - 1], facts) if point else None
    if related_caches(facts) or not earlier or not related_caches(earlier):
        return None
    advice = "See whether the cache step was removed from the workflow, or is now skipped."
    return MissReason("The job no longer restores it.", advice, {"reason": "not-restored"})


def _rising_reason(old: Cache, new: Cache) -> str:
    was, now = old.uncacheable_reasons or {}, new.uncacheable_reasons or {}
    return quote(max(now, key=lambda reason: now[reason] - was.get(reason, 0), default=""))


def _stale(history: History, point: int, job: int, trails: list[Trail]) -> MissReason | None:
    """A cache that was restored, yet did not help."""
    moved = differences(history.points[:point], history.points[point:])
    if not moved or not (trails or any(cache.misses for cache in history.points[point].jobs[job].caches)):
        return None
    advice = "Expected once after an upgrade."
    if any(trail.now.cache.state == "hit" for trail in trails):
        advice = "Put that version in the key: after an exact hit nothing is saved, so the old entry will stay."
    evidence = {"reason": "stale", "environment": {change.key: [change.old, change.new] for change in moved}}
    return MissReason(f"Its entries stopped matching when {say_changes(moved)}.", advice, evidence)
