"""Puts a pull request's stored comparisons together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Min

from dashboard.models import Finding, PullComparison
from dashboard.reports.report import COPIED, Baseline, JobReport, Report
from dashboard.reports.unread import unread_workflows
from ingest.models import PullRequest, Repository, Role, Run
from ingest.schema.results import Json


def public_link(path: str) -> str | None:
    """None where the installation does not know its own address."""
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else None


def read_reports(repository: Repository, numbers: Sequence[int]) -> dict[int, Report]:
    """In the same few queries, however many."""
    found = repository.comparisons.filter(pull__in=numbers).order_by("stream__workflow", "stream__name")
    rows: dict[int, list[PullComparison]] = defaultdict(list)
    for row in found.defer("draft").select_related("stream", "head_run", "base_run", "pinned_run", "pin"):
        rows[row.pull].append(row)
    pulls = {pull.number: pull for pull in repository.pulls.filter(number__in=numbers)}
    triage = _triage(repository, numbers)
    first_seen = _first_seen(repository, numbers)
    reports = {number: _empty(repository, number) for number in numbers}
    for number, own in rows.items():
        _fill(reports[number], own, job_reports(repository, own, triage), pulls.get(number), first_seen[number])
    heads = {number: report.sha for number, report in reports.items()}
    for number, names in unread_workflows(repository, heads, rows).items():
        reports[number].unread = names
    for published in repository.publications.filter(pull__in=numbers):
        report = reports[published.pull]
        report.url = report.url or published.page_url or None
        report.labelled_by = published.label_by or report.labelled_by
        if report.sha == published.waiting_sha:
            report.running = [*report.running, *published.running]
    return reports


def _empty(repository: Repository, number: int) -> Report:
    url = public_link(f"{repository.get_absolute_url()}pulls/{number}/")
    commits_url, labelled_by = repository.commit_url("") or None, "" if repository.tracked else None
    return Report(repo=repository.name, pull=number, url=url, commits_url=commits_url, labelled_by=labelled_by)


def _first_seen(repository: Repository, numbers: Sequence[int]) -> dict[int | None, dict[str, datetime]]:
    """When each pull request's commits first ran."""
    runs = repository.runs.filter(pull__in=numbers, role=Role.PULL).order_by()
    seen: dict[int | None, dict[str, datetime]] = defaultdict(dict)
    for number, sha, position in runs.values_list("pull", "sha").annotate(Min("position")):
        seen[number][sha] = position
    return seen


def _fill(
    report: Report,
    rows: list[PullComparison],
    jobs: list[JobReport],
    pull: PullRequest | None,
    first_seen: dict[str, datetime],
) -> None:
    head = _head([row.head_run for row in rows], pull)
    report.sha = head.sha
    if pull and head.from_github and pull.head_sha not in first_seen:
        report.newer_sha = pull.head_sha or None
    later = {sha for sha, seen in first_seen.items() if seen > first_seen.get(head.sha, head.position)}
    for row, job in zip(rows, jobs, strict=True):
        # An upload may name the test merge, which is made after the commit that it merges.
        if job.sha != head.sha and (row.head_run.from_github or job.sha not in later):
            report.outdated.append(job)
        elif not job.verdict:
            report.running.append(job.job)
        elif job.after or (job.wall_after and not job.before):
            report.jobs.append(job)
        else:
            report.without_data += [] if job.reason == "unfinished" else [job.job]
            # Its items were not measured, which is not the same as removed.
            if job.findings or job.has_wall_times or job.reason == "unfinished":
                report.jobs.append(replace(job, before=0.0, breakdown={}, deltas=[], notes=[]))


def _head(runs: list[Run], pull: PullRequest | None) -> Run:
    """A run of the latest commit. A re-run keeps its position, so running an old commit again changes nothing."""
    runs = sorted(runs, key=lambda run: (run.position, run.number or 0), reverse=True)
    if not pull or all(run.sha != pull.head_sha for run in runs):
        return runs[0]
    return next(run for run in runs if run.from_github or run.sha == pull.head_sha)


def _triage(repository: Repository, numbers: Iterable[int]) -> dict[int, Any]:
    return {row["pk"]: row for row in repository.findings.filter(pull__in=numbers).values("pk", "triage", "event")}


def job_reports(
    repository: Repository, rows: list[PullComparison], triage: dict[int, Any] | None = None
) -> list[JobReport]:
    triage = _triage(repository, {row.pull for row in rows}) if triage is None else triage
    namesakes = Counter(row.stream.name for row in rows)
    return [
        JobReport(
            job=row.stream.name if namesakes[row.stream.name] == 1 else str(row.stream),
            **{name: getattr(row, name) for name in COPIED},
            findings=[_finding(stored, repository, triage) for stored in row.findings],
            deltas=row.deltas,
            baseline=_baseline(row),
            workflow=row.stream.workflow,
            sha=row.head_run.sha,
            run=row.head_run.number,
        )
        for row in rows
    ]


def _finding(stored: Json, repository: Repository, triage: dict[int, Any]) -> Json:
    """With the triage and event as they are now, since those change without a new comparison."""
    pk = stored["id"]
    url = public_link(Finding(pk=pk, repository=repository).get_absolute_url()) if pk else None
    if pk not in triage:
        return stored | {"url": url}
    decision, event = triage[pk]["triage"], triage[pk]["event"]
    return stored | {"state": decision or "open", "triage": decision or None, "event": event or None, "url": url}


def _baseline(row: PullComparison) -> Baseline:
    if not (run := row.baseline_run):
        return Baseline(branch=row.base_branch)
    age_days = max((row.head_run.started - run.started).days, 0)
    if row.pinned_run:
        note = (row.pin and row.pin.note) or None
        return Baseline(run.sha, True, run.branch, age_days=age_days, note=note, newer_than_base=row.pin_is_newer)
    return Baseline(run.sha, False, row.base_branch, row.exact_base, age_days, row.parent_pull)
