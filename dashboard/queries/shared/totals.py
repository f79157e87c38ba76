"""Jobs' totals, and their sums for each run. No measurement is read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from dashboard.queries.shared.snapshots import Snapshot
from dashboard.queries.shared.trends import Trend
from ingest.models import Job
from ingest.models.runs import RUN_ORDER
from ingest.schema.conclusions import ended_well

_RUN_FIELDS = ("repository_id", "id", "key", "attempt", "sha", "event", "position")
_JOB_FIELDS = ("started", "seconds", "item_seconds", "queued_seconds", "compile_seconds", "conclusion", "failures")


class JobTotals(NamedTuple):
    """One job. A tuple, as pages read thousands."""

    repository: int
    run: int
    key: str
    attempt: int
    sha: str
    event: str
    position: datetime
    stream: int
    shard: int | None
    name: int
    started: datetime
    seconds: float | None
    item_seconds: float | None
    queued_seconds: float | None
    compile_seconds: float | None
    conclusion: str
    failures: int
    hits: int
    lookups: int

    @classmethod
    def of(cls, job: Job) -> JobTotals:
        run, name = job.run, job.job_name
        where = run.repository_id, run.pk, run.key, run.attempt, run.sha, run.event, run.position
        times = job.started, job.seconds, job.item_seconds, job.queued_seconds, job.compile_seconds
        return cls(*where, name.stream_id, name.shard, name.pk, *times, job.conclusion, job.failures, *lookups_of(job))

    @property
    def length(self) -> float | None:
        """An upload has no wall time, so its items' time stands in."""
        return self.item_seconds if self.seconds is None else self.seconds

    @property
    def finished(self) -> bool:
        return ended_well(self.conclusion)

    @property
    def green(self) -> bool:
        return self.finished if self.conclusion else not self.failures


def read_totals(jobs: QuerySet[Job]) -> list[JobTotals]:
    """Oldest first."""
    columns = *(f"run__{name}" for name in _RUN_FIELDS), "job_name__stream", "job_name__shard", "job_name", *_JOB_FIELDS
    rows = jobs.order_by(*(f"run__{name}" for name in RUN_ORDER))
    return [
        JobTotals._make((*row[:-3], *_lookups(*row[-3:])))
        for row in rows.values_list(*columns, "cache_hits", "cache_misses", "cache_uncacheable")
    ]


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


def by_run(jobs: Sequence[JobTotals]) -> pd.DataFrame:
    """A row for each run of each stream, oldest first.

    Of shards, the wall and queue times are the longest one's, and the rest are sums. A run that did not finish is no
    speed-up, so it has no `wall` or `compile`; `elapsed` is its time until it stopped, and `job` its last `JobTotals`.
    """
    final = last_attempts(jobs)
    rows = [(j.length, j.queued_seconds, not j.finished, j.compile_seconds, j.hits, j.lookups) for j in final]
    figures = ["elapsed", "queued", "stopped", "compile", "hits", "lookups"]
    table = pd.DataFrame(np.array(rows, np.float64).reshape(-1, len(figures)), columns=figures)
    last = {(job.stream, job.key): job for job in final}
    places = {run: place for place, run in enumerate(last)}
    shards = table.groupby(np.array([places[job.stream, job.key] for job in final], np.intp))
    longest, sums = shards.max(), shards.sum(min_count=1)
    finished = longest["stopped"] == 0
    return pd.DataFrame(
        {
            "stream": np.array([job.stream for job in last.values()], np.int64),
            "job": pd.Series(list(last.values()), dtype=object),
            "finished": finished,
            "elapsed": longest["elapsed"],
            "wall": longest["elapsed"].where(finished),
            "queued": longest["queued"],
            "compile": sums["compile"].where(finished),
            "hit_rate": sums["hits"] / sums["lookups"],
        }
    )


def runs_of_snapshots(parts: Iterable[Snapshot]) -> pd.DataFrame:
    """`by_run`, with a row for each of one stream's snapshots."""
    return by_run([JobTotals.of(job) for part in parts for job in part.jobs])


def stream_trends(runs: pd.DataFrame, figure: str) -> dict[int, Trend]:
    """Each stream's trend in one figure of `by_run`."""
    table = runs.assign(turn=runs.groupby("stream").cumcount()).pivot(index="turn", columns="stream", values=figure)
    streams: list[int] = table.columns.to_numpy().tolist()
    return dict(zip(streams, Trend.of_columns(table.to_numpy(np.float64)), strict=True))
