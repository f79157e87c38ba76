"""The front page's rows, in the same few queries however many repositories there are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from dashboard.facts.commits import Batch, by_commit
from dashboard.facts.jobs import JobTotals, read_totals
from dashboard.models import Finding
from dashboard.models.findings import NEEDING_ATTENTION, NEWEST_FINDINGS
from dashboard.queries.findings import RANKED_FIELDS, Ranked, rank
from dashboard.queries.shared.key_figures import KeyFigures
from dashboard.queries.shared.scope import Scope, rates_of_findings
from dashboard.queries.shared.trends import Trend
from ingest.models import Job, Repository, Role, Run

TREND_RUNS = 80


@dataclass
class Health:
    """Of a repository's default branch. `worst` is the first of its open findings."""

    repository: Repository
    commits: list[Batch]
    open_findings: int = 0
    worst: Finding | None = None
    worst_jobs: int = 0  # that show it

    @property
    def trends(self) -> dict[str, Trend]:
        headline = KeyFigures(self.commits)
        return {
            "Time to green": headline.time_to_green,
            "Compile time": headline.compile_seconds,
            "Cache hit rate": headline.hit_rate,
        }

    @property
    def last_run(self) -> datetime | None:
        return max((commit.last.position for commit in self.commits), default=None)


def read_health(repositories: Sequence[Repository]) -> list[Health]:
    jobs: dict[int, list[JobTotals]] = defaultdict(list)
    for job in read_totals(Job.objects.filter(run__in=_latest_runs(repositories))):
        jobs[job.repository].append(job)
    rows = {repository.pk: Health(repository, _whole_commits(jobs[repository.pk])) for repository in repositories}
    found = Finding.objects.filter(NEEDING_ATTENTION, repository__in=repositories, withdrawn=False, pull=None)
    found = found.filter(branch=F("repository__default_branch")).order_by(*NEWEST_FINDINGS)
    findings = {f.pk: f for f in found.only("repository", "cause", "summary", *RANKED_FIELDS[1:])}
    rates = rates_of_findings(_contested(rows, list(findings.values())))
    ranked: dict[int, list[Ranked]] = defaultdict(list)
    for finding in findings.values():
        ranked[finding.repository_id].append(Ranked._make(attrgetter(*RANKED_FIELDS)(finding)))
    for repository_id, own in ranked.items():
        events, row = rank(own, rates), rows[repository_id]
        row.open_findings, row.worst, row.worst_jobs = len(events), findings[events[0][0]], len(events[0])
    return list(rows.values())


def _contested(rows: dict[int, Health], findings: list[Finding]) -> list[Scope]:
    """Only where several jobs have findings does it matter how often each runs."""
    streams = Counter(repository for repository, _ in {(f.repository_id, f.stream_id) for f in findings})
    contested = (rows[pk] for pk, count in streams.items() if count > 1)
    return [Scope(row.repository, row.repository.default_branch, latest=row.last_run) for row in contested]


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
