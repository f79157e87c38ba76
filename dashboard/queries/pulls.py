"""A pull request's report in the shape of a comparison, and the list of pull requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import Max, QuerySet

from dashboard.analysis.finding_types import TIME_CHANGE_TYPES, TYPES
from dashboard.facts.snapshots import Snapshot, by_stream, jobs_as_of
from dashboard.models import PullComparison
from dashboard.queries.compare.pairs import Pair
from dashboard.queries.shared.choices import search_runs
from dashboard.reports import Report
from dashboard.reports.pulls import read_reports
from dashboard.reports.report import JobReport
from ingest.models import PullRequest, Repository, Run


@dataclass
class ListedPull:
    number: int
    last_run: datetime
    branch: str
    pull: PullRequest | None
    report: Report

    @cached_property
    def job(self) -> JobReport | None:
        """The job that the verdict is about; or else the longest, which is what people wait for."""
        report = self.report
        telling = [job for job in report.jobs if job.verdict == report.verdict != "neutral" and job.compared]
        sign = -1 if report.verdict == "improvement" else 1
        return max(telling, key=lambda job: sign * job.change, default=report.longest)

    @property
    def times(self) -> tuple[float | None, float | None]:
        """That job's usual and latest time: its wall time, or without one its items' total."""
        if not (job := self.job):
            return None, None
        return (job.wall_before, job.wall_after) if job.wall_after else (job.before or None, job.after or None)

    @property
    def in_doubt(self) -> bool:
        """It took less time, but may not have done all of its work."""
        return bool(self.job and self.job.doubts and self.job.change < 0)

    @property
    def titles(self) -> list[str]:
        """What it has found that the verdict does not say."""
        return self.report.titles(*TYPES.keys() - TIME_CHANGE_TYPES)


def pull_pairs(repository: Repository, report: Report) -> list[Pair]:
    """Each job of the report, with the two runs that it compared."""
    stored = repository.comparisons.filter(pull=report.pull or 0).defer("findings", "deltas", "draft")
    rows = list(stored.select_related("stream", "head_run", "base_run", "pinned_run"))
    named = {(row.stream.workflow, name): row for row in rows for name in (row.stream.name, str(row.stream))}
    ran = by_stream(jobs_as_of(run for row in rows for run in (row.head_run, row.baseline_run) if run))

    def snapshot(row: PullComparison, run: Run | None) -> Snapshot | None:
        found = [side for stream in row.baseline_stream_ids for side in ran.get(stream, [])]
        return next((side for side in found if run and side.run.key == run.key), None)

    pairs = []
    for job in report.jobs:
        if row := named.get((job.workflow, job.job)):
            sides = snapshot(row, row.baseline_run), snapshot(row, row.head_run)
            pairs.append(Pair(row.stream, *sides, job.wall_before, job.wall_after, job))
    return sorted(pairs, key=lambda pair: pair.urgency)


def pull_numbers(repository: Repository, text: str) -> QuerySet[Run, tuple[Any, datetime, str]]:
    """Each matching pull request's number, latest start and branch; the most recently built first."""
    runs = search_runs(repository, text).exclude(pull=None).order_by().values_list("pull")
    return runs.annotate(last=Max("started"), head=Max("branch")).order_by("-last", "-pull")


def list_pulls(repository: Repository, numbers: Sequence[tuple[int, datetime, str]]) -> list[ListedPull]:
    wanted = [number for number, _, _ in numbers]
    pulls = {pull.number: pull for pull in repository.pulls.filter(number__in=wanted)}
    reports = read_reports(repository, wanted)
    return [ListedPull(number, last, branch, pulls.get(number), reports[number]) for number, last, branch in numbers]
