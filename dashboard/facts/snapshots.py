"""Runs as people think of them: one set of jobs, in which a re-run job stands in for its earlier attempts."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from django.db.models import QuerySet

from dashboard.analysis.model.building import build_history
from dashboard.analysis.model.environment import RUNNER_LABEL
from dashboard.analysis.model.history import History
from dashboard.loading import point_of
from ingest.models import Job, JobName, Repository, Run, Stream
from ingest.models.runs import RUN_ORDER
from ingest.schema.catalogue import Ids
from ingest.schema.conclusions import ended_well
from ingest.store import load_catalogue, read_columns


@dataclass
class Snapshot:
    """Some of a run's jobs. `run` is the latest attempt among them."""

    run: Run
    jobs: list[Job] = field(default_factory=list)

    @property
    def stream(self) -> Stream:
        return self.jobs[0].job_name.stream

    @property
    def wall_seconds(self) -> float | None:
        """The slowest shard's."""
        return max(filter(None, (job.seconds for job in self.jobs)), default=None)

    @property
    def conclusion(self) -> str:
        """Empty when all its jobs ended well."""
        return next((job.conclusion.replace("_", " ") for job in self.jobs if not ended_well(job.conclusion)), "")

    @property
    def item_seconds(self) -> float:
        return sum(job.item_seconds or 0 for job in self.jobs)

    @property
    def size(self) -> int:
        """How many measurements it has."""
        return sum(count for job in self.jobs for count in job.counts.values())

    @property
    def thinned(self) -> bool:
        return any(job.thinned for job in self.jobs)

    @property
    def environment(self) -> dict[str, str]:
        return merge_environments((job.environment, job.runner) for job in self.jobs)


def merge_environments(jobs: Iterable[tuple[dict[str, str], str]]) -> dict[str, str]:
    """From each job's environment and runner. Where they disagree, every value is given."""
    values: dict[str, set[str]] = defaultdict(set)
    for environment, runner in jobs:
        for key, value in (environment | ({RUNNER_LABEL: runner} if runner else {})).items():
            values[key].add(value)
    return {key: " | ".join(sorted(found)) for key, found in values.items()}


def with_names(jobs: QuerySet[Job]) -> list[Job]:
    """Jobs share their names and runs, so each of those is read once. `prefetch_related` would take twice as long."""
    found = list(jobs.defer("stored_at").select_related("concluded"))
    names = JobName.objects.select_related("stream").defer("signature").in_bulk({job.job_name_id for job in found})
    runs = Run.objects.defer("skipped", "warnings").in_bulk({job.run_id for job in found})
    found = [job for job in found if job.job_name_id in names and job.run_id in runs]  # else deleted just now
    for job in found:
        job.job_name, job.run = names[job.job_name_id], runs[job.run_id]
    return found


def latest_jobs(jobs: QuerySet[Job], limit: int) -> tuple[list[Job], bool]:
    """The jobs of as many of the newest runs as fit the limit, oldest first; and whether any were left out."""
    found = with_names(jobs.order_by(*(f"-run__{name}" for name in RUN_ORDER), "-pk")[: limit + 1])
    if len(found) <= limit:
        return found[::-1], False
    return [job for job in found[::-1] if job.run.key != found[-1].run.key] or found[::-1], True


def jobs_as_of(runs: Iterable[Run]) -> list[Job]:
    """The jobs of these attempts and of the attempts before them."""
    last = {(run.repository_id, run.workflow, run.key): run.attempt for run in sorted(runs, key=lambda r: r.attempt)}
    jobs = Job.objects.filter(run__repository_id__in={key[0] for key in last}, run__key__in={key[2] for key in last})
    return [
        job
        for job in with_names(jobs)
        if job.run.attempt <= last.get((job.run.repository_id, job.run.workflow, job.run.key), 0)
    ]


def snapshots(jobs: Iterable[Job]) -> list[Snapshot]:
    """One for each run that the jobs belong to, oldest first."""
    by_run: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        by_run[job.run.workflow, job.run.key].append(job)
    merged = [_merge(found) for found in by_run.values()]
    return sorted(merged, key=lambda snapshot: (snapshot.run.position, snapshot.run.number or 0, snapshot.run.key))


def by_stream(jobs: Iterable[Job]) -> dict[int, list[Snapshot]]:
    grouped: dict[int, list[Job]] = defaultdict(list)
    for job in jobs:
        grouped[job.job_name.stream_id].append(job)
    return {stream: snapshots(found) for stream, found in grouped.items()}


def read_history(
    repository: Repository, parts: Sequence[Snapshot], labels: Ids | None = None, fields: Container[str] | None = None
) -> History:
    """A point for each snapshot, with every item or only those of `labels`, and all numbers or only `fields`."""
    columns = read_columns((job.pk for part in parts for job in part.jobs), labels, fields=fields)
    measured = [[columns[job.pk] for job in part.jobs] for part in parts]
    return build_history([point_of(part.run, part.jobs) for part in parts], measured, load_catalogue(repository))


def _merge(jobs: list[Job]) -> Snapshot:
    jobs = sorted(jobs, key=lambda job: job.run.attempt)
    latest = {job.job_name_id: job.run.attempt for job in jobs}
    kept = [job for job in jobs if job.run.attempt == latest[job.job_name_id]]
    return Snapshot(jobs[-1].run, sorted(kept, key=lambda job: (job.job_name.shard or 0, job.name, job.github_id)))


def snapshots_of(stream: Stream, keys: Iterable[str]) -> list[Snapshot]:
    """The stream's part of the runs with these keys, with all their attempts."""
    runs = Run.objects.filter(repository_id=stream.repository_id, key__in=list(keys))
    return snapshots(with_names(Job.objects.filter(run__in=runs, job_name__stream=stream)))
