"""How each job's compile cache has served it, and what that saved or lost."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from statistics import median

import pandas as pd
from django.db.models import Q

from dashboard.analysis.model.cache_facts import CacheState, cache_state
from dashboard.analysis.model.history import History, Point, build_history
from dashboard.loading import facts_of, point_of
from dashboard.models import Finding
from dashboard.queries.shared.scope import Scope
from dashboard.queries.shared.snapshots import latest_jobs
from dashboard.queries.shared.totals import hit_rate, known_sum
from dashboard.queries.shared.trends import Trend
from ingest.models import Job, Stream
from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import Columns
from ingest.schema.conclusions import ended_well

READ_JOBS = 600
# A miss that began before the period is followed back this far, a little at first.
EARLIER_JOBS = (20, 400)
# A run is priced against this many of the nearest runs in the other state, as a job's length drifts.
NEAREST_RUNS = 5
# Two runs are of the same code unless findings between them explain more than this share of their gap.
SAME_CODE_SHARE = 0.1


@dataclass
class Use:
    """One job's use of its compile cache. `seconds` is what it saved, or as a negative number what it lost."""

    job: Job
    point: int
    position: int
    cold: bool
    in_period: bool
    tried: bool = True  # false before the job had any cache to miss
    seconds: float | None = None

    @cached_property
    def hit_rate(self) -> float | None:
        return hit_rate([self.job])

    @cached_property
    def length(self) -> float:
        return self.job.seconds or self.job.item_seconds or 0

    @property
    def missed(self) -> bool:
        return self.cold and self.tried


@dataclass
class Service:
    """One stream's cache over the period. `earlier` goes back to the start of a miss that began before it."""

    stream: Stream
    points: list[Point]
    jobs: list[Job]
    uses: list[Use]
    earlier: list[Use]

    @cached_property
    def history(self) -> History:
        nothing = Columns.join([])
        return build_history(self.points, [[nothing] for _ in self.points], Catalogue())

    @cached_property
    def tools(self) -> list[str]:
        return sorted({cache.tool for use in self.uses for cache in use.job.caches})

    @cached_property
    def hit_rate(self) -> float | None:
        return hit_rate([use.job for use in self.uses])

    @cached_property
    def cold(self) -> int:
        return sum(use.cold for use in self.uses)

    @cached_property
    def saved(self) -> float | None:
        return known_sum([use.seconds for use in self.uses if not use.cold])

    @cached_property
    def lost(self) -> float | None:
        return known_sum([-use.seconds for use in self.uses if use.cold and use.seconds is not None])

    @property
    def compile_seconds(self) -> float | None:
        return Trend.of(job.compile_seconds for job in self.jobs if ended_well(job.conclusion)).level


def read_services(scope: Scope, stream: int | None) -> tuple[list[Service], bool]:
    """The stream that lost the most comes first. Also whether the period had too many jobs to read."""
    jobs = Job.objects.filter(run__in=scope.runs())
    found, cut = latest_jobs(jobs.filter(job_name__stream_id=stream) if stream else jobs, READ_JOBS)
    by_stream: dict[int, list[Job]] = defaultdict(list)
    for job in found:
        by_stream[job.job_name.stream_id].append(job)
    changes = _code_changes(scope)
    services = [_service(_lead_in(scope, own), own, changes[pk]) for pk, own in by_stream.items()]
    return sorted(services, key=lambda service: (-(service.lost or 0), -(service.saved or 0), service.stream.name)), cut


def seconds_by_day(services: list[Service]) -> dict[bool, "pd.Series[float]"]:
    """What was saved each day, and what was lost, by whether the jobs were cold."""
    rows = [(use.cold, use.job.started.date(), use.seconds) for s in services for use in s.uses if use.seconds]
    priced = pd.DataFrame(rows, columns=["cold", "day", "seconds"])
    return {bool(cold): own.groupby("day")["seconds"].sum() for cold, own in priced.groupby("cold")}


def _is_cold(job: Job) -> bool:
    return cache_state(facts_of(job)) == CacheState.COLD


def _lead_in(scope: Scope, jobs: list[Job]) -> list[Job]:
    """When the period opens on a miss, the jobs before it, back to some warm ones."""
    first = jobs[0]
    if not any(map(_is_cold, takewhile(lambda job: job.run_id == first.run_id, jobs))):
        return []
    runs = scope.history().filter(position__lt=first.run.position)
    earlier = Job.objects.filter(run__in=runs, job_name__stream=first.job_name.stream_id)
    if not first.caches and not earlier.filter(cache_hits__gt=0).exists():
        return []
    for limit in EARLIER_JOBS:
        found, more = latest_jobs(earlier, limit)
        if not more or sum(cache_state(facts_of(job)) == CacheState.WARM for job in found) >= NEAREST_RUNS:
            break
    return found


def _code_changes(scope: Scope) -> dict[int, list[Finding]]:
    """By stream, the findings that moved its time for a reason other than its cache."""
    found = Finding.objects.listed(scope.repository).filter(branch=scope.branch, pull=None, seconds_lost__isnull=False)
    found = found.filter(Q(type="regression") | Q(type="improvement")).exclude(cause="cache")
    changes = defaultdict(list)
    for finding in found.defer("items", "evidence"):
        changes[finding.stream_id].append(finding)
    return changes


def _service(earlier: list[Job], jobs: list[Job], changes: list[Finding]) -> Service:
    by_run: dict[int, list[Job]] = defaultdict(list)
    for job in earlier + jobs:
        by_run[job.run_id].append(job)
    runs, first = list(by_run.values()), len({job.run_id for job in earlier})
    points = [point_of(run[0].run, run) for run in runs]
    uses = [
        Use(job, point, position, state == CacheState.COLD, in_period=point >= first)
        for point, run in enumerate(runs)
        for position, job in enumerate(run)
        if (state := cache_state(points[point].jobs[position]))
    ]
    for use in takewhile(lambda use: use.cold and not use.job.caches, uses):
        use.tried = False
    _price(
        [use for use in uses if use.length and ended_well(use.job.conclusion)],
        [_moved(run[0], changes) for run in runs],
    )
    own, before = ([use for use in uses if use.in_period == wanted] for wanted in (True, False))
    return Service(jobs[-1].job_name.stream, points, jobs, own, before)


def _moved(job: Job, changes: list[Finding]) -> float:
    """The seconds that the changes in force add to the job."""
    at = job.run.position
    return sum(
        change.seconds_lost or 0
        for change in changes
        if change.first_run.position <= at
        and not (change.type == "regression" and change.end_run and change.end_run.position <= at)
    )


def _price(uses: list[Use], moved: list[float]) -> None:
    """A warm run saved what cold runs of the same code took more, and a cold one lost what warm ones took less."""
    groups: dict[tuple[int | None, bool], list[Use]] = defaultdict(list)
    for use in uses:
        groups[use.job.job_name.shard, use.cold].append(use)
    for use in filter(lambda use: use.tried, uses):
        others = groups.get((use.job.job_name.shard, not use.cold), [])
        at = bisect(others, use.point, key=lambda other: other.point)
        near = [
            other
            for other in others[max(at - NEAREST_RUNS, 0) : at + NEAREST_RUNS]
            if abs(moved[other.point] - moved[use.point]) <= SAME_CODE_SHARE * abs(other.length - use.length)
        ]
        if near := sorted(near, key=lambda other: abs(other.point - use.point))[:NEAREST_RUNS]:
            gain = median(other.length for other in near) - use.length
            use.seconds = min(gain, 0) if use.cold else max(gain, 0)
