"""When each job name ran on the default branch, and with which items: the evidence that places it in a stream."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from django.db.models import Max, Min, OuterRef, Q, QuerySet, Subquery

from ingest.arrange.grouping import Group
from ingest.arrange.signatures import overlap
from ingest.models import Job, JobName, Repository, Role, Run

SAME_ITEMS = 0.8  # a smaller change of a job's items is no reason to look at its stream again


def _on_default_branch(repository: Repository) -> QuerySet[Job]:
    return Job.objects.filter(run__repository=repository, run__role=Role.HISTORY, run__branch=repository.default_branch)


def _counts(run: Run, repository: Repository) -> bool:
    return run.role == Role.HISTORY and run.branch == repository.default_branch


def note_sightings(repository: Repository, jobs: Sequence[Job], signatures: Sequence[list[int]]) -> None:
    """Most change no stream, and then nothing is grouped again."""
    by_name: dict[int, list[tuple[Run, list[int]]]] = defaultdict(list)
    for job, signature in zip(jobs, signatures, strict=True):
        by_name[job.job_name_id].append((job.run, signature))
    for name in JobName.objects.filter(pk__in=by_name):
        _note(repository, name, by_name[name.pk])


def _note(repository: Repository, name: JobName, sightings: list[tuple[Run, list[int]]]) -> None:
    if starts := [run.first_started for run, _ in sightings if _counts(run, repository)]:
        name.grouped = name.grouped and _is_routine(name, min(starts))
        name.first_seen = min(*starts, name.first_seen or starts[0])
        name.last_seen = max(*starts, name.last_seen or starts[0])
    for run, signature in sightings:
        if signature and (name.signed_at is None or name.signed_at <= run.first_started):
            name.grouped = name.grouped and overlap(name.signature, signature) >= SAME_ITEMS
            name.signature, name.signed_at = signature, run.first_started
    name.save(update_fields=["first_seen", "last_seen", "signature", "signed_at", "grouped"])


def _is_routine(name: JobName, start: datetime) -> bool:
    """No name has begun since it last ran, and none has run in its place."""
    if not name.first_seen or not name.last_seen or start < name.first_seen:
        return False
    since = min(start, name.last_seen)
    rivals = Q(first_seen__gt=since) | Q(stream=name.stream_id, shard=name.shard, last_seen__gte=since)
    return not JobName.objects.filter(rivals, repository=name.repository_id).exclude(pk=name.pk).exists()


def follow_start(repository: Repository, run: Run, old_start: datetime) -> None:
    """The names of one run must agree on when it was, or one would seem to follow another."""
    if _counts(run, repository):
        names, start = JobName.objects.filter(pk__in=run.jobs.values("job_name")), run.first_started
        names.filter(Q(first_seen=old_start) | Q(first_seen__gt=start)).update(first_seen=start, grouped=False)
        since = _on_default_branch(repository).filter(job_name=OuterRef("pk"), started__gte=start)
        latest = since.order_by("-run__first_started").values("run__first_started")[:1]
        names.filter(last_seen=old_start).update(last_seen=Subquery(latest))


def refresh_sightings(repository: Repository) -> None:
    """Works out anew when each name ran on the default branch, which may be another one by now."""
    jobs = _on_default_branch(repository).values_list("job_name_id")
    repository.job_names.update(first_seen=None, last_seen=None, grouped=False)
    for pk, first, last in jobs.annotate(Min("run__first_started"), Max("run__first_started")):
        repository.job_names.filter(pk=pk).update(first_seen=first, last_seen=last)


class StoredPast:
    """The `Past` of `ingest.arrange.renames`, read only as far as it is asked for."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._runs: dict[Group, list[tuple[datetime, str]]] = {}

    def names_beside(self, first_seen: datetime) -> set[int]:
        return self._beside[first_seen]

    def runs_of(self, group: Group) -> list[tuple[datetime, str]]:
        if group not in self._runs:
            jobs = _on_default_branch(self._repository).filter(job_name__in=group.name_ids)
            self._runs[group] = list(jobs.values_list("run__first_started", "run__sha"))
        return self._runs[group]

    @cached_property
    def _beside(self) -> dict[datetime, set[int]]:
        repository = self._repository
        runs = repository.runs.filter(role=Role.HISTORY, branch=repository.default_branch)
        firsts = runs.filter(first_started__in=repository.job_names.values("first_seen"))
        at_commit: dict[str, set[int]] = defaultdict(set)
        for sha, name in runs.filter(sha__in=firsts.values("sha")).values_list("sha", "jobs__job_name"):
            at_commit[sha].add(name)
        return defaultdict(set, {start: at_commit[sha] for start, sha in firsts.values_list("first_started", "sha")})
