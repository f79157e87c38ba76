"""A repository's latest jobs, from their totals alone: what savings are priced on."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from dashboard.queries.shared.scope import RATE_PERIOD, weekly_rate
from dashboard.savings.leads import Cut
from dashboard.savings.needs import find_needs
from dashboard.savings.spans import JobSpan, grouped, instant
from ingest.models import Job, Repository, Role
from ingest.schema.records import CLOCK_SLACK

MOST_JOBS = 6000


@dataclass
class Period:
    repository: Repository
    jobs: list[JobSpan]  # in order of start

    @cached_property
    def runs(self) -> dict[tuple[str, str], list[JobSpan]]:
        """With all their attempts."""
        return grouped(self.jobs, lambda job: job.run)

    @cached_property
    def commits(self) -> list[list[JobSpan]]:
        """All that CI did for each push."""
        return list(grouped(self.jobs, lambda job: (job.sha, job.pull, job.event == "schedule" and job.run)).values())

    @cached_property
    def awaited(self) -> list[list[JobSpan]]:
        """The commits that ended green. Nobody waits for a scheduled run."""
        return [jobs for jobs in self.commits if jobs[0].event != "schedule" and _ended_green(jobs)]

    @cached_property
    def needs(self) -> dict[int, list[JobSpan]]:
        return find_needs(self.jobs)

    @cached_property
    def ready(self) -> dict[int, float]:
        """By job, from when it lacked only a runner."""
        return {
            job.id: min(max([job.created, *(other.end for other in self.needs[job.id])]), job.start)
            for job in self.jobs
        }

    @cached_property
    def waits(self) -> dict[int, float]:
        """For each awaited commit, by its first job."""
        return {jobs[0].id: self.replay(jobs, {}) for jobs in self.awaited}

    def replay(self, jobs: list[JobSpan], cuts: Mapping[int, Cut]) -> float:
        """The time in which one of a commit's jobs is queued or running. The hours before a re-run are no part."""
        moved: dict[int, float] = {}  # by how much each ends sooner
        stretches = []
        for job in jobs:
            sooner = 0.0
            if moved and (needs := self.needs[job.id]):
                sooner = max(one.end for one in needs) - max(one.end - moved.get(one.id, 0) for one in needs)
            if gain := sooner + sum(cuts.get(job.id, ())):
                moved[job.id] = gain
            stretches.append((min(job.created, self.ready[job.id] - sooner), job.end - gain))
        return _covered(stretches)

    @property
    def since(self) -> datetime:
        return instant(self.jobs[0].start)

    @property
    def until(self) -> datetime:
        return instant(self.jobs[-1].start)

    @cached_property
    def weekly(self) -> float:
        """Turns a sum over the period into one for a week."""
        count = len(self.commits)
        return weekly_rate(count, instant(self.commits[-1][0].start) - self.since) / count


def read_period(repository: Repository) -> Period:
    """The default branch's and pull requests' runs, up to the latest; of a busy repository, as many as fit."""
    paying = Q(role=Role.HISTORY, branch=repository.default_branch) | Q(role=Role.PULL)
    runs = repository.runs.filter(paying, position__lte=timezone.now() + CLOCK_SLACK)
    latest = runs.order_by("-position").values_list("position", flat=True).first()
    if not latest:
        return Period(repository, [])
    jobs = Job.objects.filter(run__in=runs.filter(position__gte=latest - RATE_PERIOD))
    jobs = jobs.annotate(length=Coalesce("seconds", "item_seconds")).filter(length__isnull=False)
    of_run = (f"run__{name}" for name in ("workflow", "key", "attempt", "sha", "pull", "event"))
    own = "runner", "conclusion", "failures", "queued_seconds", "length", "started"
    rows = jobs.order_by("-run__position", "pk").values_list("pk", "job_name__stream", "job_name", *of_run, *own)
    spans = [JobSpan._make((*row[:-1], row[-1].timestamp())) for row in rows[: MOST_JOBS + 1]]
    if len(spans) > MOST_JOBS:
        spans = [span for span in spans if span.sha != spans[-1].sha] or spans
    return Period(repository, sorted(spans, key=lambda span: (span.start, span.length, span.id)))


def _ended_green(jobs: list[JobSpan]) -> bool:
    return all(job.green for job in {(job.workflow, job.name): job for job in jobs}.values())


def _covered(stretches: list[tuple[float, float]]) -> float:
    total = reached = 0.0
    for start, end in sorted(stretches):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
