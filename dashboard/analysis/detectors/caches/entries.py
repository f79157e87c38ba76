"""Reasons for a miss that lie in the Actions cache itself: an entry never saved, out of reach, or evicted."""

from datetime import timedelta
from itertools import takewhile

from dashboard.analysis.detectors.caches.trail import Trail
from dashboard.analysis.model.cache_facts import failed_to_save
from dashboard.analysis.model.cache_keys import readable, split_key
from dashboard.analysis.model.context import Context, StoredCache
from dashboard.analysis.stats.amounts import MOST_KEPT
from ingest.schema.results import Json

FULL_QUOTA_SHARE = 0.9
# GitHub removes an entry that has not been used for this long.
IDLE_LIMIT = timedelta(days=7)


def save_failed(trail: Trail, context: Context) -> Json | None:
    """In the last run that tried, unless something was restored since."""
    unhelped = len(list(takewhile(lambda restore: restore.missed, reversed(trail.earlier))))
    tried = [restore for restore in trail.earlier[-unhelped - 1 :] if restore.cache.saved is not None]
    if not tried or not failed_to_save((last := tried[-1]).cache):
        return None
    ending = len(split_key(last.key)) - 1  # what a restore key would bridge, had anything been saved
    if any(change.position < ending for change in readable(trail.changes(last.key, trail.now.key))):
        return None
    after = takewhile(lambda restore: not restore.cache.saved, [trail.now, *trail.later])
    error, size = last.cache.why_not_saved, last.cache.oversize_bytes
    return {
        "reason": "save-too-large" if size else "save-failed",
        "failed_sha": last.point.sha,
        "errors": [error] if error else [],
        "bytes": size,
        "again": sum(failed_to_save(restore.cache) for restore in after),
    }


def path_changed(trail: Trail, context: Context) -> Json | None:
    """An entry is found only under the paths that it was saved with."""
    old, new = trail.good.cache.path if trail.good else None, trail.now.cache.path
    if not old or not new or old == new or any(restore.cache.path == new for restore in trail.earlier):
        return None
    return {"reason": "path-changed", "changes": [[" ".join(old.split()), " ".join(new.split())]]}


def other_branch(trail: Trail, context: Context) -> Json | None:
    in_reach, others = _entries(trail, context)
    refs = sorted({e.ref for e in others if e.gone_since is None or e.gone_since > trail.now.point.started})
    restored = any(not restore.missed and restore.key.startswith(trail.prefix) for restore in trail.earlier)
    if in_reach or restored or not refs:
        return None
    return {"reason": "other-branch", "refs": refs[:MOST_KEPT], "default_branch": context.default_branch}


def expired(trail: Trail, context: Context) -> Json | None:
    in_reach, now = _entries(trail, context)[0], trail.now.point
    # A pull request's history ends at its base, so only the cache's own listing says when it was last used.
    if not _all_gone(in_reach, trail) or not (in_reach or (trail.earlier and not now.pull)):
        return None
    idle = now.started - max([entry.last_accessed for entry in in_reach] + [r.point.started for r in trail.earlier])
    if idle <= IDLE_LIMIT:
        return None
    return {"reason": "expired", "idle_days": idle.days, "kept_days": IDLE_LIMIT.days}


def evicted(trail: Trail, context: Context) -> Json | None:
    in_reach, used, limit = _entries(trail, context)[0], context.cache_used_bytes, context.cache_limit_bytes
    if not _all_gone(in_reach, trail):
        return None
    # Today's quota says nothing about a miss of long ago.
    recent = all(entry.last_accessed - trail.now.point.started < IDLE_LIMIT for entry in context.stored_caches)
    if recent and used and limit and used >= FULL_QUOTA_SHARE * limit and (in_reach or trail.good):
        return {"reason": "quota" if in_reach else "quota-no-entry", "used_bytes": used, "limit_bytes": limit}
    return {"reason": "evicted"} if in_reach else _was_there(trail)


def _was_there(trail: Trail) -> Json | None:
    """With no listing to go by: an earlier run restored or saved an entry that this one should have found."""
    for restore in reversed(trail.earlier if trail.now.key else []):
        had = restore.key if restore.cache.saved or restore.cache.state == "hit" else ""
        if had.startswith(trail.prefix):
            how = "saved" if restore.cache.saved else "restored"
            return {"reason": "gone", "had_sha": restore.point.sha, "how": how, "same_key": had == trail.now.key}
    return None


def _entries(trail: Trail, context: Context) -> tuple[list[StoredCache], list[StoredCache]]:
    """The entries that had been saved and fit the key: those that the run may read, and those of other branches."""
    point = trail.now.point
    refs = {f"refs/heads/{context.default_branch}", f"refs/heads/{point.branch}", f"refs/pull/{point.pull}/merge"}
    saved = [entry for entry in context.stored_caches if entry.created < point.started] if trail.now.key else []
    fitting = [entry for entry in saved if entry.key.startswith(trail.prefix)]
    return [entry for entry in fitting if entry.ref in refs], [entry for entry in fitting if entry.ref not in refs]


def _all_gone(entries: list[StoredCache], trail: Trail) -> bool:
    """A listing may notice the loss only after the miss, so what counts is that nothing used the entry since."""
    return all(entry.gone_since and entry.last_accessed <= trail.now.point.started for entry in entries)
