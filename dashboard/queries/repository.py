"""A repository at a glance: its headline figures, its jobs and its slowest items."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import mean

import numpy as np
from django.db.models import Q, QuerySet

from dashboard.analysis.model import cache_facts
from dashboard.loading import point_of
from dashboard.queries.findings import open_counts, runs_to_judge
from dashboard.queries.sampling import latest_snapshots, spread
from dashboard.queries.scope import Scope, weekly_rate
from dashboard.queries.snapshots import Snapshot
from dashboard.queries.totals import Batch, JobTotals, Trend, batches, by_commit, commit_trend, read_totals
from dashboard.queries.uncached import needing_a_cache
from ingest.models import Job, Role, Run, Stream
from ingest.models.runs import NEWEST_FIRST
from ingest.schema.columns import Columns
from ingest.schema.kinds import KINDS
from ingest.store import load_catalogue, read_columns

MOST_JOBS = 3000
MOST_RUNS, LEAST_RUNS = 200, 15  # in commits
MOST_MEASUREMENTS = 400_000  # read to find the slowest items
SLOWEST_ITEMS = 8
RECENT_RUNS = 8


@dataclass
class Headline:
    time_to_green: Trend
    compile_seconds: Trend
    hit_rate: Trend
    runner_seconds: Trend
    weekly_runner_minutes: float | None


@dataclass
class JobRow:
    stream: Stream
    latest: Snapshot
    runs: list[Batch]
    open_findings: int

    @cached_property
    def wall(self) -> Trend:
        return Trend.of(run.wall_seconds() for run in self.runs)

    @cached_property
    def compile(self) -> Trend:
        return Trend.of(run.compile_seconds() for run in self.runs)

    @property
    def hit_rate(self) -> float | None:
        return self.runs[-1].hit_rate()

    @property
    def cache_state(self) -> str:
        """Of the latest run's compile caches, the worst."""
        facts = point_of(self.latest.run, self.latest.jobs).jobs
        states = {cache.state for job in facts for cache in cache_facts.related_caches(job)}
        return next((state for state in ("miss", "partial", "hit") if state in states), "")


@dataclass
class SlowItem:
    stream: Stream
    item: int
    name: str
    params: dict[str, str] | None
    seconds: float


@dataclass
class Overview:
    commits: list[Batch]
    headline: Headline
    jobs: list[JobRow]
    runs_read: int
    runs_total: int
    too_little_history: bool
    scope: Scope

    @property
    def uncached(self) -> list[JobRow]:
        needing = needing_a_cache(self.scope.repository, self.scope.branch)
        return sorted((row for row in self.jobs if row.stream.pk in needing), key=lambda row: -(row.compile.level or 0))


def read_overview(scope: Scope) -> Overview:
    latest = latest_snapshots(scope)
    totals, runs_total = _sampled_totals(scope, list(latest.values()))
    commits, runs = by_commit(totals), batches(totals, lambda job: job.run)
    jobs = _job_rows(scope, latest, totals)
    headline = Headline(
        commit_trend(commits, Batch.time_to_green),
        commit_trend(commits, Batch.compile_seconds),
        commit_trend(commits, Batch.hit_rate, is_rate=True),
        commit_trend(commits, Batch.runner_seconds),
        _weekly_minutes(runs, runs_total),
    )
    young = bool(jobs) and max(len(row.runs) for row in jobs) < runs_to_judge(scope) and not _has_older_runs(scope)
    return Overview(commits, headline, jobs, len(runs), runs_total, young, scope)


def slowest_items(scope: Scope, rows: list[JobRow]) -> list[SlowItem]:
    """From the latest run of the longest jobs. Steps are left out: they hold the others' time."""
    parts, room = [], MOST_MEASUREMENTS
    for part in sorted((row.latest for row in rows), key=lambda part: -part.item_seconds):
        if room > 0 and any(job.counts.keys() - {"step"} for job in part.jobs):
            parts.append(part)
            room -= max(part.size, MOST_MEASUREMENTS // 100)
    measured = read_columns(job.pk for part in parts for job in part.jobs)
    catalogue, found = load_catalogue(scope.repository), []
    for part in parts:
        columns = Columns.join([measured[job.pk] for job in part.jobs])
        cost = np.nan_to_num(columns.cost()) * (catalogue.kinds_of(columns.labels) != KINDS.index("step"))
        totals = np.bincount(columns.labels, cost)
        ran = np.flatnonzero(totals)
        count = min(SLOWEST_ITEMS, len(ran))
        for label in ran[np.argpartition(-totals[ran], count - 1)[:count]].tolist() if count else []:
            item, name = catalogue.aliases.get(label, label), catalogue.names[label]
            found.append(SlowItem(part.stream, item, name, catalogue.params_of(label), float(totals[label])))
    return sorted(found, key=lambda item: (-item.seconds, item.name))[:SLOWEST_ITEMS]


def recent_runs(scope: Scope) -> list[tuple[Run, Batch]]:
    """The branch's runs, on-demand ones included; on the default branch, pull requests' too."""
    wanted = Q(branch=scope.branch, fork=False)
    if scope.branch == scope.repository.default_branch:
        wanted |= Q(role=Role.PULL)
    runs = list(scope.repository.runs.filter(wanted).order_by(*NEWEST_FIRST)[:RECENT_RUNS])
    totals = read_totals(Job.objects.filter(run__in=runs))
    by_run = {batch.last.run: batch for batch in batches(totals, lambda job: job.run)}
    return [(run, by_run[run.pk]) for run in runs if run.pk in by_run]


def other_streams(scope: Scope, rows: list[JobRow]) -> QuerySet[Stream]:
    """Jobs with no run on the branch in the period: retired ones, and those that run only for pull requests."""
    return scope.repository.streams.exclude(pk__in=[row.stream.pk for row in rows])


def _sampled_totals(scope: Scope, latest: list[Snapshot]) -> tuple[list[JobTotals], int]:
    """Whole commits, spread over the period, and how many runs it has in all."""
    runs = list(scope.runs().order_by("position").values_list("pk", "workflow", "sha"))
    by_workflow: dict[str, dict[str, None]] = defaultdict(dict)
    for _, workflow, sha in runs:
        by_workflow[workflow][sha] = None
    limit = max(LEAST_RUNS, min(MOST_RUNS, MOST_JOBS // max(sum(len(part.jobs) for part in latest), 1)))
    chosen = {part.run.sha for part in latest}.union(spread(list(dict.fromkeys(sha for _, _, sha in runs)), limit))
    for commits in by_workflow.values():
        # A workflow that seldom runs may have been passed over.
        if len(chosen.intersection(commits)) < min(LEAST_RUNS, len(commits)):
            chosen.update(spread(list(commits), LEAST_RUNS))
    return read_totals(Job.objects.filter(run__in=[pk for pk, _, sha in runs if sha in chosen])), len(runs)


def _job_rows(scope: Scope, latest: dict[int, Snapshot], totals: list[JobTotals]) -> list[JobRow]:
    """Those with open findings first, then the longest."""
    runs: dict[int, list[Batch]] = defaultdict(list)
    for batch in batches(totals, lambda job: (job.stream, job.key)):
        runs[batch.last.stream].append(batch)
    counts = open_counts(scope)
    rows = [JobRow(part.stream, part, runs[pk], counts[pk]) for pk, part in latest.items() if runs[pk]]
    return sorted(rows, key=lambda row: (not row.open_findings, -(row.wall.level or 0), row.stream.name))


def _weekly_minutes(runs: list[Batch], runs_total: int) -> float | None:
    seconds = Trend.of(run.runner_seconds() for run in runs).values
    if not seconds:
        return None
    return mean(seconds) / 60 * weekly_rate(runs_total, runs[-1].last.position - runs[0].last.position)


def _has_older_runs(scope: Scope) -> bool:
    return scope.history().filter(position__lt=scope.since).exists()
