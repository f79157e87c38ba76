"""One Actions cache of one job, followed from run to run although its key changes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from dashboard.analysis.model.cache_facts import is_dependency_cache, related_caches
from dashboard.analysis.model.cache_keys import KeyChange, key_changes, readable, split_key
from dashboard.analysis.model.history import History, JobFacts, Point
from dashboard.analysis.stats.amounts import FAR_RUNS
from ingest.schema.results import ACTIONS_CACHE, Cache


@dataclass(frozen=True)
class Restore:
    point: Point
    job: JobFacts
    cache: Cache

    @property
    def key(self) -> str:
        return self.cache.key or self.cache.restored_key or ""

    @property
    def missed(self) -> bool:
        return self.cache.state == "miss"


@dataclass
class Trail:
    earlier: list[Restore]  # oldest first
    now: Restore
    later: list[Restore]

    @property
    def has_helped(self) -> bool:
        return not all(restore.missed for restore in self.earlier)

    @cached_property
    def good(self) -> Restore | None:
        """The last restore that found something; else the run before, which will have saved what it built."""
        found = [restore for restore in self.earlier if not restore.missed] or self.earlier
        return found[-1] if found and found[-1].key else None

    @cached_property
    def bridged_from(self) -> int | None:
        """The part from which keys may differ and still be restored, by its restore-keys or by what they did before."""
        if (given := self.now.cache.restore_keys) is not None:
            return min((len(split_key(key)) for key in given), default=None)
        positions = []
        for restore in self.earlier:
            if restore.cache.key and restore.cache.restored_key and restore.cache.state == "partial":
                positions += [change.position for change in key_changes(restore.key, restore.cache.restored_key)[:1]]
        # A new key that finds something was restored by its prefix, even where the log does not say from which key.
        for old, new in pairwise(self.earlier):
            if new.cache.state == "partial" and old.key and new.key and not new.cache.restored_key:
                positions += [change.position for change in key_changes(old.key, new.key)[-1:]]
        return min(positions, default=None)

    def changes(self, old: str, new: str) -> list[KeyChange]:
        """The differences that matter: those that no restore-key has bridged."""
        bridged = self.bridged_from
        return [c for c in key_changes(old, new) if bridged is None or c.position < bridged + (not c.old)]

    @cached_property
    def prefix(self) -> str:
        """What an entry's key must start with to be restored."""
        if self.now.cache.restore_keys:
            return min(self.now.cache.restore_keys, key=len)
        tail = len(split_key(self.good.key)) - self.bridged_from if self.good and self.bridged_from else 0
        parts = split_key(self.now.key)
        return "".join(parts[: max(len(parts) - tail, 1)])

    @cached_property
    def crossed(self) -> list[KeyChange]:
        """The parts, such as a version, in which the entry that a restore key found differs from the key asked for.
        Parts that differ from run to run are left out."""
        now, keys = self.now.cache, [restore.key for restore in self.earlier[-2:]]
        if not now.key or not now.restored_key or not keys:
            return []
        pairs = [(keys[0], keys[-1]), (self.earlier[-1].cache.restored_key or keys[-1], keys[-1])]
        restless = {change.position for pair in pairs for change in key_changes(*pair)}
        changes = readable(key_changes(now.restored_key, now.key))
        return [change for change in changes if change.old and change.new and change.position not in restless]

    @cached_property
    def streak(self) -> list[Restore]:
        """This miss and the ones around it, with no hit between."""
        restores, start = [*self.earlier, self.now, *self.later], len(self.earlier)
        end = start + 1
        while start and restores[start - 1].missed:
            start -= 1
        while end < len(restores) and restores[end].missed:
            end += 1
        return restores[start:end]


def same_job(point: Point, job: JobFacts) -> JobFacts | None:
    return next((other for other in point.jobs if other.shard == job.shard), None)


def follow_caches(history: History, point: int, job: int, *, packages: bool = False) -> list[Trail]:
    """A trail for each of the job's Actions caches that could hold compiled code, or else that hold packages."""
    here = history.points[point]
    facts = here.jobs[job]

    def relevant(one: JobFacts) -> list[Cache]:
        caches = filter(is_dependency_cache, one.caches) if packages else related_caches(one)
        return [cache for cache in caches if cache.tool == ACTIONS_CACHE]

    def restores(cache: Cache, points: list[Point]) -> list[Restore]:
        jobs = [(other, found) for other in points if (found := same_job(other, facts))]
        return [Restore(other, j, match) for other, j in jobs if (match := _counterpart(cache, own, relevant(j)))]

    own = relevant(facts)
    before, after = history.points[max(0, point - FAR_RUNS) : point], history.points[point + 1 : point + 1 + FAR_RUNS]
    return [Trail(restores(cache, before), Restore(here, facts, cache), restores(cache, after)) for cache in own]


def _counterpart(cache: Cache, own: list[Cache], others: list[Cache]) -> Cache | None:
    """The other job's cache that is most like this one, unless it is more like another of this job's."""
    if len(own) == len(others) == 1:
        return others[0]
    match = max(others, key=lambda candidate: _likeness(cache, candidate), default=None)
    return match if match and _likeness(cache, match) >= max(_likeness(c, match) for c in own) else None


def _likeness(one: Cache, other: Cache) -> tuple[bool, int]:
    parts, others = (set(split_key(cache.key or cache.restored_key or "")) for cache in (one, other))
    return bool(one.path) and one.path == other.path, len(parts & others)
