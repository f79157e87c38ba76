"""How each job's compile cache has served it. Only jobs' totals and cache records are read, never their items."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from statistics import median

from dashboard.analysis.detectors.caches.keys import Span, mark_keys
from dashboard.analysis.detectors.caches.reasons import MissReason, explain_miss
from dashboard.analysis.model import cache_facts
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.history import History, build_history
from dashboard.loading import point_of
from dashboard.queries.choices import run_ref
from dashboard.queries.totals import known_sum
from ingest.models import Job, Stream
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import Columns
from ingest.schema.conclusions import ended_well

# A run is priced against this many of the nearest runs in the other state, as a job's length drifts.
NEAREST_RUNS = 5


@dataclass
class Use:
    """One job's use of its compile cache. `seconds` is what it saved, or as a negative number what it lost."""

    job: Job
    point: int
    position: int
    cold: bool
    tried: bool = True  # false before the job had any cache to miss
    seconds: float | None = None

    @property
    def hit_rate(self) -> float | None:
        return hit_rate([self.job])

    @property
    def length(self) -> float | None:
        return self.job.seconds or self.job.item_seconds


@dataclass
class Streak:
    """Misses in a row, with the reason for the first."""

    stream: Stream
    uses: list[Use]
    earlier: Use | None  # the last warm one before it
    over: bool = False
    reason: MissReason = field(default_factory=MissReason)

    @property
    def job(self) -> Job:
        return self.uses[0].job

    @property
    def refs(self) -> list[str]:
        return [run_ref(use.job.run) for use in (self.earlier, self.uses[0]) if use]

    @property
    def runs(self) -> int:
        return len({use.point for use in self.uses})

    @property
    def lost(self) -> float | None:
        return known_sum([-use.seconds for use in self.uses if use.seconds is not None])

    @property
    def key(self) -> str:
        return self.reason.evidence.get("key") or ""

    @property
    def good_key(self) -> str:
        return self.reason.evidence.get("last_good_key") or ""

    @cached_property
    def marked_keys(self) -> tuple[list[Span], list[Span]]:
        return mark_keys(self.good_key or self.key, self.key)


@dataclass
class Service:
    """One stream's cache over the period."""

    stream: Stream
    history: History
    jobs: list[Job]
    uses: list[Use]

    @property
    def tools(self) -> list[str]:
        return sorted({cache.tool for use in self.uses for cache in use.job.caches})

    @property
    def hit_rate(self) -> float | None:
        return hit_rate([use.job for use in self.uses])

    @property
    def cold(self) -> int:
        return sum(use.cold for use in self.uses)

    @property
    def saved(self) -> float | None:
        return known_sum([use.seconds for use in self.uses if not use.cold])

    @property
    def lost(self) -> float | None:
        return known_sum([-use.seconds for use in self.uses if use.cold and use.seconds is not None])

    @property
    def compile_seconds(self) -> float:
        return median([job.compile_seconds or 0 for job in self.jobs])

    def streaks(self) -> list[Streak]:
        """A job that is always cold, with no restore to miss, has none."""
        streaks: list[Streak] = []
        missed = {use.point for use in self.uses if use.cold}
        warm = None
        for use in filter(lambda use: use.tried, self.uses):
            if use.cold and streaks and not streaks[-1].over:
                streaks[-1].uses.append(use)
            elif use.cold:
                streaks.append(Streak(self.stream, [use], warm))
            elif use.point not in missed:
                warm = use
                if streaks:
                    streaks[-1].over = True
        restores = any(cache.state for use in self.uses for cache in use.job.caches)
        return streaks if restores or self.cold < len(self.uses) else []


def hit_rate(jobs: list[Job]) -> float | None:
    hits, misses = sum(job.cache_hits or 0 for job in jobs), sum(job.cache_misses or 0 for job in jobs)
    return hits / (hits + misses) if hits + misses else None


def read_services(jobs: list[Job]) -> list[Service]:
    """`jobs` are oldest first. The stream that lost the most comes first."""
    by_stream: dict[int, list[Job]] = defaultdict(list)
    for job in jobs:
        by_stream[job.job_name.stream_id].append(job)
    services = map(_service, by_stream.values())
    return sorted(services, key=lambda service: (-(service.lost or 0), -(service.saved or 0), service.stream.name))


def latest_streaks(services: list[Service], context: Context, count: int) -> list[Streak]:
    found = [(streak, service) for service in services for streak in service.streaks()]
    found = sorted(found, key=lambda pair: (not pair[0].over, pair[0].job.started), reverse=True)[:count]
    return [
        replace(streak, reason=explain_miss(service.history, streak.uses[0].point, streak.uses[0].position, context))
        for streak, service in found
    ]


def _service(jobs: list[Job]) -> Service:
    by_run: dict[int, list[Job]] = defaultdict(list)
    for job in jobs:
        by_run[job.run_id].append(job)
    runs, nothing = list(by_run.values()), Columns.join([])
    points = [point_of(run[0].run, run) for run in runs]
    history = build_history(points, [[nothing] for _ in runs], Catalogue())
    uses = [
        Use(job, point, position, state == cache_facts.CacheState.COLD)
        for point, run in enumerate(runs)
        for position, job in enumerate(run)
        if (state := cache_facts.cache_state(points[point].jobs[position]))
    ]
    for use in takewhile(lambda use: use.cold and not use.job.caches, uses):
        use.tried = False
    _price([use for use in uses if use.length and ended_well(use.job.conclusion)])
    return Service(jobs[-1].job_name.stream, history, jobs, uses)


def _price(uses: list[Use]) -> None:
    """A warm run saved what cold runs near it took more, and a cold one lost what warm ones took less."""
    groups: dict[tuple[int | None, bool], list[Use]] = defaultdict(list)
    for use in uses:
        groups[use.job.job_name.shard, use.cold].append(use)
    for use in uses:
        others = groups.get((use.job.job_name.shard, not use.cold), [])
        at = bisect(others, use.point, key=lambda other: other.point)
        near = others[max(at - NEAREST_RUNS, 0) : at + NEAREST_RUNS]
        near = sorted(near, key=lambda other: abs(other.point - use.point))[:NEAREST_RUNS]
        if near and use.tried:
            gain = median(other.length or 0 for other in near) - (use.length or 0)
            use.seconds = min(gain, 0) if use.cold else max(gain, 0)
