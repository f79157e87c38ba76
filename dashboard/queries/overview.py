"""A repository at a glance: its headline figures, its jobs and its slowest items."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd
from django.db.models import Q, QuerySet

from dashboard.facts.commits import Batch, by_commit
from dashboard.facts.conclusions import cache_outcome, conclusion_of, unit_costs
from dashboard.facts.cost import weekly_rate
from dashboard.facts.jobs import JobTotals, hit_rate, known_sum, read_totals
from dashboard.facts.snapshots import Snapshot, by_stream, with_names
from dashboard.queries.findings import open_counts, runs_to_judge
from dashboard.queries.shared.choices import with_messages
from dashboard.queries.shared.key_figures import KeyFigures
from dashboard.queries.shared.sampling import latest_snapshots, spread
from dashboard.queries.shared.scope import Scope
from dashboard.queries.shared.totals import by_run, stream_trends
from dashboard.queries.shared.trends import Trend
from ingest.models import Job, Role, Run, Stream
from ingest.models.runs import NEWEST_FIRST
from ingest.schema.columns import Columns, at_level
from ingest.schema.kinds import Level
from ingest.store import load_catalogue, read_columns

MOST_JOBS = 3000
MOST_RUNS, LEAST_RUNS = 200, 15  # in commits
MOST_MEASUREMENTS = 400_000  # read to find the slowest items
SLOWEST_ITEMS = 8
RECENT_RUNS = 8


@dataclass
class JobRow:
    stream: Stream
    latest: Snapshot
    wall: Trend
    compile: Trend
    open_findings: int

    @property
    def hit_rate(self) -> float | None:
        return hit_rate(self.latest.jobs)

    @cached_property
    def cache_state(self) -> str:
        return cache_outcome(self.latest.jobs)


@dataclass
class SlowItem:
    stream: Stream
    item: int
    name: str
    params: dict[str, str] | None
    seconds: float


@dataclass
class Overview:
    headline: KeyFigures
    weekly_runner_minutes: float | None
    jobs: list[JobRow]
    runs: pd.DataFrame  # as `by_run` gives them
    runs_read: int
    runs_total: int
    too_little_history: bool
    scope: Scope

    @cached_property
    def compiles(self) -> bool:
        return any(row.compile.values for row in self.jobs)

    @cached_property
    def caches(self) -> bool:
        return any(row.hit_rate is not None or row.cache_state for row in self.jobs)


def read_overview(scope: Scope) -> Overview:
    latest = latest_snapshots(scope)
    totals, runs_total = _sampled_totals(scope, list(latest.values()))
    runs = by_run(totals)
    jobs = _job_rows(scope, latest, runs)
    runs_read = len({job.run for job in totals})
    young = bool(jobs) and runs["stream"].value_counts().max() < runs_to_judge(scope) and not _has_older_runs(scope)
    weekly = _weekly_minutes(totals, runs_read, runs_total)
    return Overview(KeyFigures(by_commit(totals)), weekly, jobs, runs, runs_read, runs_total, young, scope)


def slowest_items(scope: Scope, overview: Overview) -> list[SlowItem]:
    """From the longest jobs' latest runs that ended well. Steps are left out: they hold the others' time."""
    parts, room = [], MOST_MEASUREMENTS
    for part in sorted(
        _latest_finished(overview), key=lambda p: -(conclusion_of(p.jobs[0]).cold_build_seconds or p.item_seconds)
    ):
        if room > 0 and any(job.counts.keys() - {"step"} for job in part.jobs):
            parts.append(part)
            room -= max(part.size, MOST_MEASUREMENTS // 100)
    measured = read_columns((job.pk for part in parts for job in part.jobs), fields={"seconds", "compile_seconds"})
    catalogue, found = load_catalogue(scope.repository), []
    for part in parts:
        columns = Columns.join([measured[job.pk] for job in part.jobs])
        cost = np.nan_to_num(columns.cost()) * at_level(catalogue.kinds_of(columns.labels), Level.FINE)
        if any(conclusion_of(job).cold_build_seconds for job in part.jobs):
            cold = unit_costs(part.stream, scope.branch).of(catalogue.items_of(columns.labels))
            cost = np.where(np.isnan(cold), cost, cold)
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
    runs = with_messages(scope.repository, scope.repository.runs.filter(wanted).order_by(*NEWEST_FIRST)[:RECENT_RUNS])
    totals = read_totals(Job.objects.filter(run__in=runs))
    batches = [(run, Batch([job for job in totals if job.run == run.pk])) for run in runs]
    return [(run, batch) for run, batch in batches if batch.jobs]


def other_streams(scope: Scope, rows: list[JobRow]) -> QuerySet[Stream]:
    """Jobs with no run on the branch in the period: retired ones, and those that run only for pull requests."""
    return scope.repository.streams.exclude(pk__in=[row.stream.pk for row in rows])


def _latest_finished(overview: Overview) -> list[Snapshot]:
    """Of a job that never ended well, its latest run."""
    parts = {row.stream.pk: row.latest for row in overview.jobs}
    if stopped := [row.stream.pk for row in overview.jobs if row.latest.conclusion]:
        runs = overview.runs[overview.runs["finished"] & overview.runs["stream"].isin(stopped)]
        latest = runs.drop_duplicates("stream", keep="last")["job"]
        wanted = Q(*(Q(job_name__stream=job.stream, run__key=job.key) for job in latest), pk__in=[], _connector=Q.OR)
        parts |= {pk: found[-1] for pk, found in by_stream(with_names(Job.objects.filter(wanted))).items()}
    return list(parts.values())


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


def _job_rows(scope: Scope, latest: dict[int, Snapshot], runs: pd.DataFrame) -> list[JobRow]:
    """Those with open findings first, then the longest."""
    wall, compiling = stream_trends(runs, "wall"), stream_trends(runs, "compile")
    counts = open_counts(scope)
    rows = [JobRow(part.stream, part, wall[pk], compiling[pk], counts[pk]) for pk, part in latest.items() if pk in wall]
    return sorted(rows, key=lambda row: (not row.open_findings, -(row.wall.level or 0), row.stream.name))


def _weekly_minutes(jobs: list[JobTotals], runs_read: int, runs_total: int) -> float | None:
    """What was really used, by unfinished runs too. Less than a day says nothing of a week."""
    seconds = known_sum(job.seconds for job in jobs)
    if not seconds or (span := jobs[-1].position - jobs[0].position) < timedelta(days=1):
        return None
    return seconds / runs_read / 60 * weekly_rate(runs_total, span)


def _has_older_runs(scope: Scope) -> bool:
    return scope.history().filter(position__lt=scope.since).exists()
