"""Thins old detail. A thinned job loses its measurements; its totals, its run and every finding stay."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from dashboard.findings.bases import BASE_RUNS
from dashboard.findings.pinned_runs import PINNED_RUNS
from dashboard.models import Finding, PullComparison
from ingest.github.discover.forgetting import forget_runs_before
from ingest.models import Change, Job, Repository, Role, Stream, Upload, Work
from ingest.models.runs import RUN_ORDER
from ingest.schema.conclusions import ENDED_WELL
from ingest.store import thin_jobs
from ingest.uploads import KEPT_DAYS
from ingest.work import Priority, enqueue

LATEST_RUNS = 200
BATCH_JOBS = 500  # a transaction's worth: the repository's other writers wait for it
_TICK = timedelta(microseconds=1)


def prune(work: Work) -> None:
    """The daily round. Each stream is work of its own, so that a first thinning holds nothing up."""
    forget_expired()
    if cutoff := cutoff_for(settings.RETENTION_DAYS):
        forget_seen_runs(Repository.objects.all(), cutoff)
        for stream in streams_with_old_detail(cutoff):
            _request_thinning(stream)


def thin(work: Work) -> None:
    stream = Stream.objects.filter(pk=int(work.key)).first()
    if stream and (cutoff := cutoff_for(settings.RETENTION_DAYS)) and thin_batch(stream, cutoff):
        _request_thinning(stream)


def _request_thinning(stream: Stream) -> None:
    enqueue("thin", str(stream.pk), stream.repository, Priority.BACKFILL)


def forget_expired() -> None:
    Upload.objects.filter(finished_at__lt=timezone.now() - timedelta(days=KEPT_DAYS)).delete()
    Session.objects.filter(expire_date__lt=timezone.now()).delete()


def forget_seen_runs(repositories: Iterable[Repository], cutoff: datetime) -> None:
    for repository in repositories:
        forget_runs_before(repository, cutoff)


def cutoff_for(days: int) -> datetime | None:
    """None when everything is kept."""
    return timezone.now() - timedelta(days=min(days, 36_500)) if days else None


def streams_with_old_detail(cutoff: datetime) -> QuerySet[Stream]:
    return Stream.objects.filter(pk__in=_old_jobs(cutoff).values("job_name__stream_id")).select_related("repository")


def _old_jobs(cutoff: datetime) -> QuerySet[Job]:
    """Age also counts from when a job was stored, so an old history that is loaded today gets its full time."""
    return Job.objects.filter(thinned=False, started__lt=cutoff, stored_at__lt=cutoff)


def thin_batch(stream: Stream, cutoff: datetime) -> int:
    """Thins the oldest of the jobs that may go, and counts them."""
    with transaction.atomic():
        stream.repository.lock()
        plan = Plan(stream, cutoff)
        jobs = plan.jobs[:BATCH_JOBS]
        if not jobs:
            return 0
        thin_jobs(jobs)
        frozen = min(plan.horizon, Job.objects.values_list("run__position", flat=True).get(pk=jobs[-1]) + _TICK)
        earlier = Q(frozen_before=None) | Q(frozen_before__lt=frozen)
        Stream.objects.filter(earlier, pk=stream.pk).update(frozen_before=frozen)
    return len(jobs)


class _Run(NamedTuple):
    pk: int
    role: str
    branch: str
    pull: int | None
    sha: str
    position: datetime


class Plan:
    """Which of a stream's jobs may lose their detail: `jobs`, oldest first. No history from `horizon` on does."""

    def __init__(self, stream: Stream, cutoff: datetime) -> None:
        self._stream, self._repository, self._cutoff = stream, stream.repository, cutoff
        self._detailed = Job.objects.filter(job_name__stream=stream, thinned=False)
        self._detailed = self._detailed.order_by(*(f"run__{name}" for name in RUN_ORDER), "run_id")
        rows = self._detailed.values_list(*(f"run__{name}" for name in _Run._fields))
        self._runs = [_Run(*row) for row in dict.fromkeys(rows)]
        self._branches: dict[str, list[_Run]] = defaultdict(list)
        for run in self._runs:
            if run.role == Role.HISTORY:
                self._branches[run.branch].append(run)
        window = self._branches[self._repository.default_branch][-LATEST_RUNS:]
        self.horizon = min(cutoff, window[0].position) if window else cutoff
        self.jobs = [] if self._awaits_analysis() else self._spare_jobs()

    def _awaits_analysis(self) -> bool:
        old = Q(since=None) | Q(since__lt=self._cutoff)
        return Change.objects.filter(old, job_name__stream=self._stream).exists()

    def _spare_jobs(self) -> list[int]:
        old = list(self._detailed.filter(pk__in=_old_jobs(self._cutoff)).values_list("pk", "run_id"))
        kept = {*self._latest(), *self._weekly(), *self._evidence(), *self._for_pins(), *self._for_open_pulls()}
        # A run is thinned whole, or it would seem to have lost a shard.
        kept.update(self._detailed.exclude(pk__in=_old_jobs(self._cutoff)).values_list("run_id", flat=True))
        return [job for job, run in old if run not in kept]

    def _latest(self) -> Iterator[int | None]:
        yield from (run.pk for run in self._runs[-LATEST_RUNS:])
        for runs in self._branches.values():
            yield from (run.pk for run in runs if run.position >= self.horizon)
            if runs and runs[-1].position >= self._cutoff:
                yield from (run.pk for run in runs[-LATEST_RUNS:])

    def _weekly(self) -> Iterator[int | None]:
        """For item trends: each branch's first run of each week, preferring one that ran to its end."""
        doubtful = self._detailed.filter(~Q(conclusion__in=ENDED_WELL) | Q(item_seconds=None))
        incomplete = set(doubtful.values_list("run_id", flat=True))
        for runs in self._branches.values():
            weeks: dict[tuple[int, int], int] = {}
            for run in sorted(runs, key=lambda run: run.pk in incomplete):
                weeks.setdefault(run.position.isocalendar()[:2], run.pk)
            yield from weeks.values()

    def _evidence(self) -> Iterator[int | None]:
        pulls_stood_in_for = self._comparisons().exclude(stream=self._stream)
        borrowed = Q(stream__in=pulls_stood_in_for.values("stream"), pull__in=pulls_stood_in_for.values("pull"))
        findings = Finding.objects.filter(Q(stream=self._stream) | borrowed, withdrawn=False)
        for runs in findings.values_list("previous_run_id", "first_run_id", "end_run_id"):
            yield from runs

    def _for_pins(self) -> Iterator[int | None]:
        """A pin for another job counts too: this stream may come to stand in for that one."""
        for pin in self._repository.pins.active().select_related("run"):
            of_commit = [run for run in self._runs if run.sha == pin.run.sha]
            yield from (run.pk for run in of_commit)
            for position in {pin.run.position, *(run.position for run in of_commit if run.branch == pin.run.branch)}:
                yield from self._leading_to(pin.run.branch, position, PINNED_RUNS)

    def _for_open_pulls(self) -> Iterator[int | None]:
        """Where GitHub has not said, a pull request is open for as long as it has a recent run."""
        stated = dict(self._repository.pulls.values_list("number", "open"))
        recent = {run.pull for run in self._runs if run.pull and run.position >= self._cutoff}
        comparisons = self._comparisons()
        recent.update(comparisons.filter(head_run__position__gte=self._cutoff).values_list("pull", flat=True))
        open_pulls = {number for number, is_open in stated.items() if is_open} | (recent - stated.keys())
        yield from (run.pk for run in self._runs if run.pull in open_pulls)
        bases = comparisons.exclude(base_run=None).values_list(
            "pull", "base_run", "base_run__branch", "base_run__position"
        )
        for pull, base, branch, position in bases:
            if pull in open_pulls:
                yield base
                yield from self._leading_to(branch, position, BASE_RUNS)

    def _comparisons(self) -> QuerySet[PullComparison]:
        return PullComparison.objects.filter(Q(stream=self._stream) | Q(base_stream=self._stream))

    def _leading_to(self, branch: str, position: datetime, count: int) -> list[int]:
        runs = self._branches.get(branch, [])
        end = bisect_right(runs, position, key=lambda run: run.position)
        return [run.pk for run in runs[max(end - count, 0) : end]]
