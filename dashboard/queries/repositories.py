"""The front page's rows, in the same few queries however many repositories there are."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from dashboard.models import Finding
from dashboard.queries.findings import NEEDING_ATTENTION
from dashboard.queries.totals import Batch, JobTotals, Trend, batches, by_commit, commit_trend, read_totals
from ingest.models import Job, Repository, Role, Run

TREND_RUNS = 80


@dataclass
class Health:
    """Of a repository's default branch. `worst` is the open finding that costs a run the most."""

    repository: Repository
    commits: list[Batch]
    open_findings: int = 0
    worst: Finding | None = None

    @property
    def trends(self) -> dict[str, Trend]:
        return {
            "Time to green": commit_trend(self.commits, Batch.time_to_green),
            "Compile time": commit_trend(self.commits, Batch.compile_seconds),
            "Cache hit rate": commit_trend(self.commits, Batch.hit_rate, is_rate=True),
        }

    @property
    def last_run(self) -> datetime | None:
        return self.commits[-1].last.position if self.commits else None


def read_health(repositories: Sequence[Repository]) -> list[Health]:
    totals = read_totals(Job.objects.filter(run__in=_latest_runs(repositories)))
    commits = {
        batch.last.repository: _whole_commits(batch.jobs) for batch in batches(totals, lambda job: job.repository)
    }
    rows = {repository.pk: Health(repository, commits.get(repository.pk, [])) for repository in repositories}
    found = Finding.objects.filter(NEEDING_ATTENTION, repository__in=repositories, withdrawn=False, pull=None)
    found = found.filter(branch=F("repository__default_branch")).only("repository", "type", "cause", "summary")
    for finding in found.order_by(F("seconds_lost").desc(nulls_last=True), "pk"):
        row = rows[finding.repository_id]
        row.open_findings += 1
        row.worst = row.worst or finding
    return list(rows.values())


def _whole_commits(jobs: list[JobTotals]) -> list[Batch]:
    """The cut-off may have fallen among the workflows of the first."""
    commits = by_commit(jobs)
    cut = len(commits) > 1 and len({job.run for job in jobs}) >= TREND_RUNS
    return commits[1:] if cut else commits


def _latest_runs(repositories: Sequence[Repository]) -> QuerySet[Run]:
    """Finds each repository's cut-off first, so that both queries walk only the end of an index."""
    own = Run.objects.filter(repository=OuterRef("pk"), branch=OuterRef("default_branch"), role=Role.HISTORY)
    cutoff = Subquery(own.order_by("-position").values("position")[TREND_RUNS - 1 : TREND_RUNS])
    listed = Repository.objects.filter(pk__in=[repository.pk for repository in repositories]).annotate(cutoff=cutoff)
    wanted = Q(pk__in=[])
    for pk, branch, since in listed.values_list("pk", "default_branch", "cutoff"):
        wanted |= Q(repository=pk, branch=branch) & (Q(position__gte=since) if since else Q())
    return Run.objects.filter(wanted, role=Role.HISTORY)
