"""Why a job lost its cache, where the evidence shows it.

In order of proof: a restore that failed; a key that never repeats; a part of the key that changed (parts that a
restore-key has bridged before are ignored); a save that failed; an entry that only another branch can read; eviction;
and, for a cache that was restored, calls that became uncacheable or a toolchain that no longer matches its entries.
Caches of packages, such as pip's, are never the reason. With none of these the reason is empty.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise
from statistics import median

from dashboard.analysis.attribution import environment_changes, quote
from dashboard.analysis.cache_keys import KeyChange, is_digest, shorten
from dashboard.analysis.cache_trail import REACH, Restore, Trail, follow_caches, same_job
from dashboard.analysis.context import Context, StoredCache
from dashboard.analysis.history import History
from dashboard.units import size
from ingest.results import Cache, Json

# A key never repeats when this many misses in a row each asked for a new one.
UNREPEATED_RUNS = 3
FULL_QUOTA_SHARE = 0.9
# GitHub removes an entry that has not been used for this long.
IDLE_LIMIT = timedelta(days=7)
# Uncacheable calls are the reason when they rose by this share of all calls.
UNCACHEABLE_SHARE = 0.05


@dataclass(frozen=True)
class MissReason:
    """`text` and `advice` are whole sentences, or empty. `evidence` has `reason` (a short code or None), and
    `key` and `last_good_key` where they are known."""

    text: str = ""
    advice: str = ""
    evidence: Json = field(default_factory=dict)


def explain_miss(history: History, point: int, job: int, context: Context) -> MissReason:
    """`job` is a position in the point's jobs. Later points, where the history has them, add evidence."""
    trails = follow_caches(history, point, job)
    # A cache that misses in every run is not the one that was lost.
    missed = sorted((t for t in trails if t.now.missed), key=lambda t: all(restore.missed for restore in t.earlier))
    if any(not restore.missed for trail in trails for restore in trail.earlier):
        missed = [trail for trail in missed if not trail.earlier or not all(r.missed for r in trail.earlier)]
    for trail in missed:
        if reason := next(filter(None, (explain(trail, context) for explain in _EXPLANATIONS)), None):
            return MissReason(reason.text, reason.advice, _keys(trail) | reason.evidence)
    if missed:
        return MissReason(evidence=_keys(missed[0]) | {"reason": None})
    return (
        _uncacheable(history, point, job)
        or _stale(history, point, job, trails)
        or MissReason(evidence={"reason": None})
    )


def _keys(trail: Trail) -> Json:
    return {"key": trail.now.key or None, "last_good_key": trail.good.key if trail.good else None}


def _restore_failed(trail: Trail, context: Context) -> MissReason | None:
    cache = trail.now.cache
    if not cache.error or cache.saved is False:
        return None
    advice = "Re-run the job. If it happens again, look at the runner's disk and network."
    return MissReason(f"The restore failed: {quote(cache.error).rstrip('.')}.", advice, {"reason": "restore-failed"})


def _never_repeats(trail: Trail, context: Context) -> MissReason | None:
    if not trail.now.key:
        return None
    keys = [key for key in dict.fromkeys(restore.key for restore in trail.streak) if key]
    runs = {restore.point.run or restore.point.id for restore in trail.streak}
    steps = [trail.changes(old, new) for old, new in pairwise(keys)]
    changes = trail.changes(trail.good.key, trail.now.key) if trail.good else []
    if named := next(((change, what) for change in changes if (what := _run_specific(change.new, trail.now))), None):
        part = f"it now holds {named[1]} ({shorten(named[0].new)})"
        part += f" where it had {shorten(named[0].old)}" if named[0].old else ""
    elif len(keys) >= max(UNREPEATED_RUNS, len(runs)) and all(steps):
        what = _run_specific(steps[0][0].old, trail.streak[0])
        part = f"{what or 'a part'} in it ({shorten(steps[0][0].old)}, then {shorten(steps[0][0].new)}) is new each run"
    else:
        return None
    advice = "Move that part to the end of the key, and list what comes before it under restore-keys."
    return MissReason(f"The key never repeats: {part}.", advice, {"reason": "key-never-repeats"})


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
    if all(is_digest(change.new) for change in changes):
        advice = "The hashed files changed. List the part before the hash under restore-keys, to reuse the last entry."
    elif trail.now.point.pull:
        advice = "Expected if this pull request means to change that. If it varies by runner, each value needs its own entry."
    else:
        advice = (
            "Expected once after an upgrade. If that part does not affect what is compiled, take it out of the key."
        )
    evidence = {"reason": "key-changed", "changes": [[change.old, change.new] for change in changes]}
    return MissReason(f"The key changed: {', '.join(map(_say, changes[:3]))}.", advice, evidence)


def _say(change: KeyChange) -> str:
    old, new = quote(shorten(change.old)), quote(shorten(change.new))
    return f"{old} became {new}" if old and new else f"{new} was added" if new else f"{old} was removed"


def _save_failed(trail: Trail, context: Context) -> MissReason | None:
    """Losing a race to save means that another job saved the entry."""
    tried = [restore for restore in trail.earlier if restore.cache.saved is not None]
    if not tried or tried[-1].cache.saved or not tried[-1].key.startswith(trail.prefix):
        return None
    error = quote(tried[-1].cache.error or "").rstrip(".")
    if "another job may be creating" in error or any(
        not r.missed for r in trail.earlier[trail.earlier.index(tried[-1]) + 1 :]
    ):
        return None
    text = f"The run of {tried[-1].point.sha[:7]} failed to save it{f': {error}' if error else ''}."
    return MissReason(text, "Read the cache's post step in that run's log.", {"reason": "save-failed"})


def _entries(trail: Trail, context: Context) -> tuple[list[StoredCache], list[StoredCache]]:
    """The entries that had been saved and fit the key: those that the run may read, and those of other branches."""
    point = trail.now.point
    refs = {f"refs/heads/{context.default_branch}", f"refs/heads/{point.branch}", f"refs/pull/{point.pull}/merge"}
    fitting = [
        e
        for e in context.stored_caches
        if trail.now.key and e.key.startswith(trail.prefix) and e.created < point.started
    ]
    return [entry for entry in fitting if entry.ref in refs], [entry for entry in fitting if entry.ref not in refs]


def _other_branch(trail: Trail, context: Context) -> MissReason | None:
    readable, others = _entries(trail, context)
    refs = sorted({e.ref for e in others if e.gone_since is None or e.gone_since > trail.now.point.started})
    restored = any(not restore.missed and restore.key.startswith(trail.prefix) for restore in trail.earlier)
    if readable or restored or not refs:
        return None
    where = quote(refs[0].removeprefix("refs/heads/")) + (f" and {len(refs) - 1} more" if len(refs) > 1 else "")
    text = f"It was saved only on {where}, which this run cannot read."
    advice = f"Save the cache in a run on {context.default_branch}: every branch can restore from there."
    return MissReason(text, advice, {"reason": "other-branch", "refs": refs[:20]})


def _evicted(trail: Trail, context: Context) -> MissReason | None:
    (readable, _), started = _entries(trail, context), trail.now.point.started
    if any(entry.gone_since is None or entry.last_accessed > started for entry in readable):
        return None
    used, limit = context.cache_used_bytes, context.cache_limit_bytes
    full = bool(used and limit and used >= FULL_QUOTA_SHARE * limit)
    quota = f"the repository's caches fill {size(used)} of its {size(limit)}"
    uses = [entry.last_accessed for entry in readable] + [restore.point.started for restore in trail.earlier]
    # Today's quota says nothing about a miss of long ago, and a job's own runs nothing about a pull request's wait.
    recent = all(entry.last_accessed - started < IDLE_LIMIT for entry in context.stored_caches)
    if uses and started - max(uses) > IDLE_LIMIT and (readable or not trail.now.point.pull):
        text = f"It was evicted: nothing had used it for {(started - max(uses)).days} days, and GitHub keeps it for 7."
        return MissReason(text, "Restore it in a scheduled run at least weekly.", {"reason": "expired"})
    advice = "Save caches from the default branch only, delete closed pull requests' entries, or raise the limit."
    evidence = {"used_bytes": used, "limit_bytes": limit}
    if readable:
        text = f"Its entry was evicted: {quota}." if full else "Its entry was evicted or deleted."
        return MissReason(text, advice if full else "", evidence | {"reason": "evicted"})
    if full and recent and trail.good:
        return MissReason(
            f"No entry for it is left, and {quota}, so older ones are evicted.", advice, evidence | {"reason": "quota"}
        )
    return None


def _key_changed_elsewhere(trail: Trail, context: Context) -> MissReason | None:
    """A key that changed with a merge: the pull request's entry exists, but is out of reach."""
    changed, elsewhere = _key_changed(trail, context), _other_branch(trail, context)
    if not changed or not elsewhere:
        return changed
    return MissReason(f"{changed.text} {elsewhere.text}", elsewhere.advice, elsewhere.evidence | changed.evidence)


_EXPLANATIONS: tuple[Callable[[Trail, Context], MissReason | None], ...] = (
    _restore_failed,
    _never_repeats,
    _key_changed_elsewhere,
    _save_failed,
    _other_branch,
    _evicted,
)


def _uncacheable(history: History, point: int, job: int) -> MissReason | None:
    facts = history.points[point].jobs[job]
    jobs = [found for other in history.points[max(0, point - REACH) : point] if (found := same_job(other, facts))]
    for cache in facts.caches:
        earlier = [c for other in jobs for c in other.caches if c.tool == cache.tool and c.uncacheable is not None]
        if not cache.uncacheable or not earlier:
            continue
        usual = round(median(c.uncacheable or 0 for c in earlier))
        if cache.uncacheable - usual >= UNCACHEABLE_SHARE * (
            (cache.hits or 0) + (cache.misses or 0) + cache.uncacheable
        ):
            why = _rising_reason(earlier[-1], cache)
            text = f"{cache.tool} could not cache {cache.uncacheable:,} calls, up from {usual:,}{f' (mostly: {why})' if why else ''}."
            advice = f"Look for a compiler flag or precompiled header that came in here and that {cache.tool} does not support."
            return MissReason(
                text, advice, {"reason": "uncacheable", "before": usual, "after": cache.uncacheable, "why": why}
            )
    return None


def _rising_reason(old: Cache, new: Cache) -> str:
    was, now = old.uncacheable_reasons or {}, new.uncacheable_reasons or {}
    return quote(max(now, key=lambda reason: now[reason] - was.get(reason, 0), default=""))


def _stale(history: History, point: int, job: int, trails: list[Trail]) -> MissReason | None:
    """A cache that was restored, yet did not help."""
    moved = environment_changes(history.points[point - 1], history.points[point]) if point else {}
    if not moved or not (trails or any(cache.misses for cache in history.points[point].jobs[job].caches)):
        return None
    versions = ", ".join(f"{name} went from {was} to {now}" for name, (was, now) in list(moved.items())[:3])
    advice = "Expected once after an upgrade."
    if any(trail.now.cache.state == "hit" for trail in trails):
        advice = "Put that version in the key: after an exact hit nothing is saved, so the old entry will stay."
    return MissReason(
        f"Its entries no longer matched when {versions}.", advice, {"reason": "stale", "environment": moved}
    )
