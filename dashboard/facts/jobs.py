"""A job's totals: how long it took, and whether it is green. No measurement is read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from dashboard.facts.conclusions import conclusion_of
from ingest.models import Job
from ingest.models.runs import RUN_ORDER
from ingest.schema.conclusions import ended_well

K = TypeVar("K", bound=Hashable)

# An upload has no wall time, so its items' time stands in.
LENGTH = Coalesce("seconds", "item_seconds")

_OF_RUN = ("repository_id", "id", "workflow", "key", "attempt", "sha", "pull", "event", "position")
_OWN = ("pk", "runner", "started", "queued_seconds", "compile_seconds", "conclusion", "failures")
_LOOKUPS = ("cache_hits", "cache_misses", "cache_uncacheable")


class JobTotals(NamedTuple):
    """One job. A tuple, as pages read thousands. `start`, `created` and `end` are Unix seconds."""

    repository: int
    run: int
    workflow: str
    key: str
    attempt: int
    sha: str
    pull: int | None
    event: str
    position: datetime
    id: int
    runner: str
    started: datetime
    queued: float | None
    compile_seconds: float | None
    conclusion: str
    failures: int
    stream: int
    shard: int | None
    name: int
    seconds: float | None
    cold_build: float | None
    hits: int
    lookups: int
    start: float

    @classmethod
    def of(cls, job: Job) -> JobTotals:
        own = *(getattr(job.run, name) for name in _OF_RUN), *(getattr(job, name) for name in _OWN)
        name, seconds = job.job_name, job.item_seconds if job.seconds is None else job.seconds
        return cls._make(
            (
                *own,
                name.stream_id,
                name.shard,
                name.pk,
                seconds,
                conclusion_of(job).cold_build_seconds,
                *lookups_of(job),
                job.started.timestamp(),
            )
        )

    @property
    def workflow_run(self) -> tuple[str, str]:
        """The same for all of a run's attempts."""
        return self.workflow, self.key

    @property
    def length(self) -> float:
        return self.seconds or 0

    @property
    def created(self) -> float:
        return self.start - (self.queued or 0)

    @property
    def end(self) -> float:
        return self.start + self.length

    @property
    def finished(self) -> bool:
        return ended_well(self.conclusion)

    @property
    def green(self) -> bool:
        return self.finished if self.conclusion else not self.failures


def length(job: Job) -> float:
    return (job.item_seconds if job.seconds is None else job.seconds) or 0


def read_totals(jobs: QuerySet[Job], latest: int | None = None) -> list[JobTotals]:
    """Oldest first; with `latest`, only that many."""
    columns = *(f"run__{name}" for name in _OF_RUN), *_OWN, "job_name__stream", "job_name__shard", "job_name"
    rows = jobs.order_by(*(f"-run__{name}" for name in RUN_ORDER), "-pk").values_list(
        *columns, LENGTH, "concluded__cold_build_seconds", *_LOOKUPS
    )
    started = JobTotals._fields.index("started")
    return [JobTotals._make((*row[:-3], *_lookups(*row[-3:]), row[started].timestamp())) for row in rows[:latest]][::-1]


def lookups_of(job: Job) -> tuple[int, int]:
    return _lookups(job.cache_hits, job.cache_misses, job.cache_uncacheable)


def _lookups(hits: int | None, misses: int | None, uncacheable: int | None) -> tuple[int, int]:
    """Hits, and all lookups. A call that cannot be cached is compiled, so it counts as a miss."""
    return hits or 0, (hits or 0) + (misses or 0) + (uncacheable or 0)


def hit_rate(jobs: Iterable[Job]) -> float | None:
    counted = [lookups_of(job) for job in jobs]
    lookups = sum(count for _, count in counted)
    return sum(hits for hits, _ in counted) / lookups if lookups else None


def known_sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def last_attempts(jobs: Sequence[JobTotals]) -> list[JobTotals]:
    """Without the jobs that a later attempt ran again."""
    last = {(job.key, job.name): job.attempt for job in jobs}
    return [job for job in jobs if job.attempt == last[job.key, job.name]]


def grouped(jobs: Iterable[JobTotals], key: Callable[[JobTotals], K]) -> dict[K, list[JobTotals]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[key(job)].append(job)
    return dict(groups)


def instant(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
