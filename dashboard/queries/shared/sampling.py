"""Bounds what a page reads, so that its cost does not grow with the history."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from django.db.models import QuerySet

from dashboard.facts.snapshots import Snapshot, by_stream, snapshots_of, with_names
from dashboard.loading import runs_of
from dashboard.queries.shared.scope import Scope, jobs_among
from dashboard.queries.shared.trends import TYPICAL_RUNS
from ingest.models import Job, Role, Run, Stream
from ingest.models.runs import RUN_ORDER

MOST_RUNS = 200
LEAST_RUNS = 30
MOST_JOBS = 1000
LATEST_SHARE = 0.3

T = TypeVar("T")


def spread(values: Sequence[T], limit: int, keep: Collection[T] = ()) -> list[T]:
    """About `limit` of them, in order: those to `keep`, the first few, the last few, and the rest evenly.

    Both ends are whole, so that what is typical there does not depend on how many were left out.
    """
    if len(values) <= limit:
        return list(values)
    wanted = set(keep)
    kept = [position for position, value in enumerate(values) if value in wanted] if wanted else []
    limit = max(limit - len(kept), limit // 2)
    first = min(TYPICAL_RUNS, limit // 2)
    last = max(first, round(limit * LATEST_SHARE))
    between = np.linspace(first - 1, len(values) - last, limit - first - last + 2).astype(int).tolist()
    positions = {*range(first), *between, *range(len(values) - last, len(values)), *kept}
    return [values[position] for position in sorted(positions)]


@dataclass
class Sample:
    """Some of a stream's runs, oldest first, which stand for `total` runs."""

    stream: Stream
    parts: list[Snapshot]
    total: int
    on_branch: bool = True  # else the branch has none, and these are pull requests' or on-demand runs

    @property
    def jobs(self) -> list[Job]:
        return [job for part in self.parts for job in part.jobs]

    @property
    def thinned(self) -> int:
        return sum(part.thinned for part in self.parts)


def sample_stream(scope: Scope, stream: Stream, keep: Iterable[Run | None] = (), most_jobs: int = MOST_JOBS) -> Sample:
    """Runs across the period. Those of `keep`, such as the two sides of a step, are never left out."""
    recent = runs_of(stream).filter(position__gte=scope.since)
    keys = _keys(recent.filter(role=Role.HISTORY, branch=scope.branch))
    on_branch = bool(keys)
    keys = keys or _keys(recent.exclude(role=Role.HISTORY))
    chosen = spread(keys, affordable_runs(stream, most_jobs), [run.key for run in keep if run])
    return Sample(stream, snapshots_of(stream, chosen), len(keys), on_branch)


def affordable_runs(stream: Stream, most_jobs: int = MOST_JOBS) -> int:
    shards = stream.job_names.values("shard").distinct().count() if stream.sharded else 1
    return max(LEAST_RUNS, min(MOST_RUNS, most_jobs // max(shards, 1)))


def latest_snapshots(scope: Scope) -> dict[int, Snapshot]:
    """By stream, its latest run in the period."""
    # The last few runs hold most names, which leaves only the seldom ones to look for in the whole period.
    recent = Job.objects.filter(run__in=scope.runs().order_by("-position")[:LEAST_RUNS])
    found = _latest_by_name(recent)
    seldom = scope.repository.job_names.exclude(pk__in=list(found))
    found |= _latest_by_name(jobs_among(scope.runs(), seldom))
    jobs = with_names(Job.objects.filter(pk__in=list(found.values())))
    return {stream: parts[-1] for stream, parts in by_stream(jobs).items()}


def _latest_by_name(jobs: QuerySet[Job]) -> dict[int, int]:
    return dict(jobs.order_by(*(f"run__{name}" for name in RUN_ORDER)).values_list("job_name", "pk"))


def _keys(runs: QuerySet[Run]) -> list[str]:
    return list(dict.fromkeys(runs.values_list("key", flat=True)))
