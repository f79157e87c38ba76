"""A repository's latest jobs, from their totals alone: what savings are priced on."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q

from dashboard.facts.commits import Batch, by_commit, covered
from dashboard.facts.cost import paying_runs, runs_per_week, weekly_rate
from dashboard.facts.jobs import LENGTH, JobTotals, grouped, instant, read_totals
from dashboard.facts.needs import find_needs
from ingest.models import Job, Repository

MOST_JOBS = 6000


class Cut(NamedTuple):
    """By how many seconds a job would start sooner, and be shorter."""

    delay: float = 0
    length: float = 0


@dataclass
class Period:
    repository: Repository
    jobs: list[JobTotals]  # in order of start

    @cached_property
    def runs(self) -> dict[tuple[str, str], list[JobTotals]]:
        """With all their attempts."""
        return grouped(self.jobs, lambda job: job.workflow_run)

    @cached_property
    def _batches(self) -> list[Batch]:
        return by_commit(sorted(self.jobs, key=lambda job: (job.position, job.attempt)))

    @cached_property
    def commits(self) -> list[list[JobTotals]]:
        """All that CI did for each push, in order of start."""
        return [sorted(batch.jobs, key=_in_order) for batch in self._batches]

    @cached_property
    def watched(self) -> list[list[JobTotals]]:
        """The commits that someone pushed. Nobody waits for a scheduled run."""
        return [jobs for jobs, batch in zip(self.commits, self._batches, strict=True) if batch.last.event != "schedule"]

    @cached_property
    def awaited(self) -> list[list[JobTotals]]:
        """Those that ended green."""
        green = {job.id for batch in self._batches if batch.green for job in batch.jobs}
        return [jobs for jobs in self.watched if jobs[0].id in green]

    @cached_property
    def needs(self) -> dict[int, list[JobTotals]]:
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
        """For each commit, by its first job."""
        return {jobs[0].id: batch.wait() for jobs, batch in zip(self.commits, self._batches, strict=True)}

    def replay(self, jobs: list[JobTotals], cuts: Mapping[int, Cut]) -> float:
        """The commit's time to green, had its jobs been cut short like this."""
        moved: dict[int, float] = {}  # by how much each ends sooner
        stretches = []
        for job in jobs:
            sooner = 0.0
            if moved and (needs := self.needs[job.id]):
                sooner = max(one.end for one in needs) - max(one.end - moved.get(one.id, 0) for one in needs)
            if gain := sooner + sum(cuts.get(job.id, ())):
                moved[job.id] = gain
            stretches.append((min(job.created, self.ready[job.id] - sooner) if sooner else job.created, job.end - gain))
        return covered(stretches)

    @property
    def since(self) -> datetime:
        return instant(self.jobs[0].start)

    @property
    def until(self) -> datetime:
        return instant(self.jobs[-1].start)

    @cached_property
    def runs_per_week(self) -> dict[int, float]:
        return runs_per_week([(paying_runs(self.repository), Q(repository=self.repository))])

    @cached_property
    def weekly(self) -> float:
        return weekly_share(self.commits)


def weekly_share(commits: list[list[JobTotals]]) -> float:
    """Turns a sum over these commits into one for a week."""
    starts = [jobs[0].start for jobs in commits]
    return weekly_rate(len(starts), timedelta(seconds=max(starts) - min(starts))) / len(starts)


def read_period(repository: Repository) -> Period:
    """The default branch's and pull requests' runs, up to the latest; of a busy repository, as many as fit."""
    jobs = Job.objects.alias(length=LENGTH).filter(run__in=paying_runs(repository), length__isnull=False)
    found = read_totals(jobs, MOST_JOBS + 1)
    if len(found) > MOST_JOBS:
        found = [job for job in found if job.sha != found[0].sha] or found
    return Period(repository, sorted(found, key=_in_order))


def _in_order(job: JobTotals) -> tuple[float, float, int]:
    return job.start, job.length, job.id
