"""Trends from jobs' totals alone: no measurement is read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import median
from typing import NamedTuple

from django.db.models import QuerySet

from dashboard import units
from ingest.models import Job
from ingest.models.runs import RUN_ORDER
from ingest.schema.conclusions import ended_well

LEVEL_RUNS = 5  # a level is the median of this many runs, so that one slow runner does not move it
NOTABLE_CHANGE = 0.1
NOTABLE_RATE_CHANGE = 0.05


class JobTotals(NamedTuple):
    """One job. A tuple, as pages read thousands."""

    repository: int
    run: int
    workflow: str
    key: str
    attempt: int
    sha: str
    event: str
    position: datetime
    stream: int
    name: int
    started: datetime
    seconds: float | None
    queued_seconds: float | None
    conclusion: str
    item_seconds: float | None
    compile_seconds: float | None
    cache_hits: int | None
    cache_misses: int | None
    failures: int

    @property
    def length(self) -> float | None:
        """An upload has no wall time, so its items' time stands in."""
        return self.item_seconds if self.seconds is None else self.seconds

    @property
    def green(self) -> bool:
        return ended_well(self.conclusion) if self.conclusion else not self.failures


_COLUMNS = (
    *(f"run__{name}" for name in ("repository", "id", "workflow", "key", "attempt", "sha", "event", "position")),
    "job_name__stream",
    "job_name",
    *JobTotals._fields[JobTotals._fields.index("started") :],
)


@dataclass
class Batch:
    """Jobs that belong together, such as all that CI did for one commit. They are in order of run and attempt."""

    jobs: list[JobTotals]

    @cached_property
    def final(self) -> list[JobTotals]:
        """Without the jobs that a later attempt ran again."""
        last = {(job.key, job.name): job.attempt for job in self.jobs}
        return [job for job in self.jobs if job.attempt == last[job.key, job.name]]

    @property
    def last(self) -> JobTotals:
        return self.jobs[-1]

    @property
    def scheduled(self) -> bool:
        return self.last.event == "schedule"

    @property
    def green(self) -> bool:
        return all(job.green for job in self.final)

    def time_to_green(self) -> float | None:
        """From the first job's queueing to the last job's end, re-runs included; None unless all ended well."""
        timed = [(job.started.timestamp(), job) for job in self.jobs if job.length is not None]
        if not timed or not self.green:
            return None
        first = min(start - (job.queued_seconds or 0) for start, job in timed)
        return max(start + (job.length or 0) for start, job in timed) - first

    def wall_seconds(self) -> float | None:
        """The slowest job's."""
        return max((job.length for job in self.final if job.length is not None), default=None)

    def runner_seconds(self) -> float | None:
        return known_sum(job.length for job in self.jobs)

    def compile_seconds(self) -> float | None:
        return known_sum(job.compile_seconds for job in self.final)

    def hit_rate(self) -> float | None:
        hits, misses = sum(job.cache_hits or 0 for job in self.final), sum(job.cache_misses or 0 for job in self.final)
        return hits / (hits + misses) if hits + misses else None


@dataclass
class Trend:
    """Measured values, oldest first: seconds, or shares where `is_rate`."""

    values: list[float]
    is_rate: bool = False
    least_seconds: float = 1  # a smaller change is not worth a colour

    @classmethod
    def of(cls, values: Iterable[float | None], is_rate: bool = False) -> Trend:
        return cls([value for value in values if value is not None], is_rate)

    @property
    def level(self) -> float | None:
        return median(self.values[-self._reach :]) if self.values else None

    @property
    def earlier(self) -> float | None:
        return median(self.values[: self._reach]) if len(self.values) > 1 else None

    @property
    def change(self) -> str:
        """Empty when there is none."""
        if self.earlier is None or self.level is None:
            return ""
        if self.is_rate:
            points = round((self.level - self.earlier) * 100)
            return f"{'+' if points > 0 else '−'}{units.counted(abs(points), 'point')}" if points else ""
        change = units.percent_change(self.earlier, self.level) if self.earlier else units.delta(self.level)
        return change if change[0] in "+−" else ""

    @property
    def tone(self) -> str:
        """`bad`, `good`, or `muted` for a change too small to mention."""
        if self.earlier is None or self.level is None:
            return "muted"
        worse = self.earlier - self.level if self.is_rate else self.level - self.earlier
        least = NOTABLE_RATE_CHANGE if self.is_rate else max(NOTABLE_CHANGE * self.earlier, self.least_seconds)
        return "muted" if abs(worse) < least else "bad" if worse > 0 else "good"

    @property
    def _reach(self) -> int:
        return max(1, min(LEVEL_RUNS, len(self.values) // 2))


def known_sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def read_totals(jobs: QuerySet[Job]) -> list[JobTotals]:
    """Oldest first."""
    rows = jobs.order_by(*(f"run__{name}" for name in RUN_ORDER)).values_list(*_COLUMNS)
    return [JobTotals(*row) for row in rows]


def batches(jobs: Iterable[JobTotals], key: Callable[[JobTotals], Hashable]) -> list[Batch]:
    grouped: dict[Hashable, list[JobTotals]] = defaultdict(list)
    for job in jobs:
        grouped[key(job)].append(job)
    return [Batch(found) for found in grouped.values()]


def by_commit(jobs: Iterable[JobTotals]) -> list[Batch]:
    """A commit that stands still and is built every night makes a batch a night."""
    return batches(jobs, lambda job: (job.sha, job.event == "schedule", job.position.date()))


def commit_trend(commits: Sequence[Batch], read: Callable[[Batch], float | None], is_rate: bool = False) -> Trend:
    """Pushes and scheduled runs do different work, so the latter count only where pushes have no such figure."""
    pushed = Trend.of((read(commit) for commit in commits if not commit.scheduled), is_rate)
    return pushed if pushed.values else Trend.of(map(read, commits), is_rate)
