"""Reads a stream's stored runs into the `History` and `Context` that analysis takes."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from dashboard.analysis.model.building import build_history
from dashboard.analysis.model.context import Context, StoredCache
from dashboard.analysis.model.history import History, JobFacts, Point
from dashboard.analysis.model.one_offs import MIN_ONE_OFFS
from dashboard.analysis.stats.robust import Floats
from dashboard.models import JobConclusion, Preferences
from ingest.models import CacheUsage, Job, Repository, Role, Run, Stream
from ingest.models.runs import RUN_ORDER
from ingest.schema.catalogue import Catalogue, Ids
from ingest.schema.columns import Columns
from ingest.store import each_columns, load_catalogue, read_graph

KEPT_MEASUREMENTS = 4_000_000  # more are read again when needed, which leaves the memory to the analysis
SHARED_MEASUREMENTS = 20_000  # up to this many are kept as one history, from which stretches are cut
_FACT_FIELDS = (
    *("run", "job_name__name", "job_name__shard", "given_name", "github_id"),
    *("seconds", "conclusion", "runner", "parts", "cache_hits", "cache_misses"),
)


def runs_of(*streams: Stream) -> QuerySet[Run]:
    """Every run that has a job of these streams, oldest first."""
    jobs = Job.objects.filter(run=OuterRef("pk"), job_name__stream__in=streams)
    return Run.objects.filter(Exists(jobs), repository_id=streams[0].repository_id).order_by(*RUN_ORDER)


def branch_runs(stream: Stream, branch: str) -> QuerySet[Run]:
    """The runs that form the stream's history on a branch, oldest first."""
    return runs_of(stream).filter(role=Role.HISTORY, branch=branch)


class HistoryReader:
    """Reads overlapping stretches of a stream, each run once. A run that lacks the stream's job gives `stand_in`'s."""

    def __init__(self, stream: Stream, stand_in: int | None = None, labels: Ids | None = None) -> None:
        self._stream, self._labels = stream, labels
        self._stream_ids = [stream.pk, stand_in] if stand_in else [stream.pk]
        self._read: dict[int, tuple[Point, list[Columns]]] = {}
        self._kept = 0  # measurements
        self._catalogue: Catalogue | None = None
        self._ahead: History | None = None  # of the runs that were read ahead, if they are few and small
        self._rows: dict[int, int] = {}  # of each run in that

    def read_ahead(self, runs: Iterable[Run]) -> None:
        """In one go, if they are small enough to be kept."""
        wanted = {run.id: run for run in runs}
        jobs = Job.objects.filter(run__in=wanted, job_name__stream__in=self._stream_ids)
        size = sum(sum(counts.values()) for counts in jobs.values_list("counts", flat=True))
        self._ahead, self._rows = None, {}
        if size <= KEPT_MEASUREMENTS / 2:
            self._fetch(list(wanted.values()))
        if 0 < size <= SHARED_MEASUREMENTS and self._has_plain_items(wanted):
            # Cutting stretches from one small history is several times quicker than building each.
            self._ahead, self._rows = self.history(list(wanted.values())), {pk: row for row, pk in enumerate(wanted)}

    def _has_plain_items(self, runs: Iterable[int]) -> bool:
        """Whether each item has one name, and none is left out as a one-off. Both would depend on the stretch."""
        labels = np.unique(Columns.join([columns for pk in runs for columns in self._read[pk][1]]).labels)
        catalogue = load_catalogue(self._stream.repository)
        return len(np.unique(catalogue.items_of(labels))) == len(labels) <= MIN_ONE_OFFS

    def history(self, runs: Sequence[Run]) -> History:
        """A point for each of `runs`, in that order."""
        return self.histories(runs)[0]

    def histories(self, *stretches: Sequence[Run]) -> list[History]:
        wanted = {run.id: run for runs in stretches for run in runs}
        if self._ahead and wanted.keys() <= self._rows.keys():
            return [self._ahead.stretch([self._rows[run.id] for run in runs]) for runs in stretches]
        if self._kept > KEPT_MEASUREMENTS / 2:
            self._keep_only(wanted)
        self._fetch(list(wanted.values()))
        read = [[self._read[run.pk] for run in runs] for runs in stretches]
        if self._kept > KEPT_MEASUREMENTS:
            self._keep_only({})
        catalogue = self._catalogue or load_catalogue(self._stream.repository)
        return [build_history([point for point, _ in own], [jobs for _, jobs in own], catalogue) for own in read]

    def _fetch(self, runs: list[Run]) -> None:
        if not (unread := [run for run in runs if run.pk not in self._read]):
            return
        jobs = _jobs_by_run(self._stream_ids, unread)
        ids = [job.pk for run in unread for job in jobs[run.pk]]
        columns = dict(_compact(each_columns(ids, self._labels)))
        for run in unread:
            self._read[run.pk] = point_of(run, jobs[run.pk]), [columns[job.pk] for job in jobs[run.pk]]
        self._kept += sum(map(len, columns.values()))
        self._catalogue = load_catalogue(self._stream.repository)

    def _keep_only(self, wanted: Container[int]) -> None:
        self._read = {pk: read for pk, read in self._read.items() if pk in wanted}
        self._kept = sum(len(columns) for _, measured in self._read.values() for columns in measured)


def stored_speeds(history: History) -> Floats:
    """Points × jobs: each runner's factor as analysis found it; 1 where it could not."""
    ids = [job.id for point in history.points for job in point.jobs]
    factors = dict(JobConclusion.objects.filter(job__in=ids).exclude(speed=None).values_list("job_id", "speed"))
    return history.job_table(lambda job: factors.get(job.id, 1.0))


def load_context(repository: Repository) -> Context:
    usage = CacheUsage.objects.filter(repository=repository).first()
    entries = repository.cache_entries.order_by("created_at", "github_id")
    columns = ("key", "ref", "size_bytes", "created_at", "last_accessed_at", "gone_since")
    return Context(
        thresholds=Preferences.of(repository).thresholds(),
        default_branch=repository.default_branch,
        stored_caches=[StoredCache(*row) for row in entries.values_list(*columns)],
        cache_used_bytes=usage.used_bytes if usage else None,
        cache_limit_bytes=usage.limit_bytes if usage else None,
    )


def _compact(read: Iterable[tuple[int, Columns]]) -> Iterator[tuple[int, Columns]]:
    """Jobs that ran the same items share one list of them."""
    seen: dict[int, Ids] = {}
    for job_id, wide in read:
        columns = wide.narrowed()
        if len(columns) in seen and np.array_equal(seen[len(columns)], columns.labels):
            columns.labels = seen[len(columns)]
        seen[len(columns)] = columns.labels
        yield job_id, columns


def _jobs_by_run(stream_ids: list[int], runs: Sequence[Run]) -> dict[int, list[Job]]:
    by_run: dict[int, list[Job]] = defaultdict(list)
    for stream_id in stream_ids:
        lacking = [run.pk for run in runs if run.pk not in by_run]
        jobs = Job.objects.filter(run_id__in=lacking, job_name__stream_id=stream_id).select_related("job_name")
        for job in jobs.only(*_FACT_FIELDS):
            by_run[job.run_id].append(job)
    for found in by_run.values():
        found.sort(key=lambda job: (job.job_name.shard or 0, job.name, job.github_id))
    return by_run


def facts_of(job: Job) -> JobFacts:
    return JobFacts(
        name=job.name,
        shard=job.job_name.shard,
        seconds=job.seconds,
        conclusion=job.conclusion,
        runner=job.runner,
        caches=job.caches,
        environment=job.environment,
        id=job.pk,
        cache_hits=job.cache_hits,
        cache_misses=job.cache_misses,
        formats=frozenset(job.formats),
    )


def point_of(run: Run, jobs: list[Job]) -> Point:
    origin = run.number, run.attempt, run.event, run.branch, run.pull, run.changed_files, run.fork
    graph = partial(read_graph, [job.pk for job in jobs])
    return Point(run.pk, run.sha, run.started, [facts_of(job) for job in jobs], *origin, graph)
