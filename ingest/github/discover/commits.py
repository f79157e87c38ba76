"""Ancestry, which orders a branch's runs and tells whether a merge queue's commit landed."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ingest.arrange.stage import request_arranging
from ingest.github.api.client import Client
from ingest.github.api.errors import NotFoundError, RejectedError
from ingest.github.api.payloads import title
from ingest.github.api.sessions import keep_etag, known_etag
from ingest.models import Repository, Run
from ingest.schema.records import MERGE_QUEUE_PREFIX, JobRecord
from ingest.schema.results import Json
from ingest.store import store_commits
from ingest.store.runs import place_runs

LANDS_WITHIN = timedelta(days=7)
WITHOUT_ANCESTRY = "Runs are ordered by time, not by ancestry."

_COMMITS_AT_ONCE = 500


def read_branch(github: Client, branch: str, since: datetime, *, deep: bool = False) -> None:
    """Reads back to what is already known; with `deep`, back to `since` regardless."""
    repository, subject = github.repository, f"commits {branch}"
    commits: list[Json] = []
    etag = None
    try:
        for page in github.pages("commits", {"sha": branch}, "" if deep else known_etag(repository, subject)):
            etag = page.etag if etag is None else etag
            commits += page.body
            if not commits or _date(commits[-1]) < since or (not deep and _is_joined(repository, commits)):
                break
    except (NotFoundError, RejectedError):  # the branch was deleted, or the repository is empty
        return
    if etag is None:
        return
    with transaction.atomic():
        for start in range(0, len(commits), _COMMITS_AT_ONCE):
            store_commits(repository, list(_as_rows(commits[start : start + _COMMITS_AT_ONCE])))
        keep_etag(repository, subject, etag)


def follow_branches(github: Client, since: datetime, *, deep: bool) -> None:
    """Most commits are read when a run names them, but a merge queue's lands unannounced after its run."""
    repository = github.repository
    if deep:
        read_branch(github, repository.default_branch, since, deep=True)
    queued = repository.runs.filter(event="merge_group", branch__startswith=MERGE_QUEUE_PREFIX, from_github=True)
    recent = queued.filter(started__gt=timezone.now() - LANDS_WITHIN)
    for branch in set(recent.values_list("base_branch", flat=True)) - {""}:
        read_branch(github, branch, since)
    _promote(repository, queued.filter(sha__in=repository.commits.values("sha")))


def is_known(repository: Repository, sha: str) -> bool:
    return repository.commits.filter(sha=sha).exists()


def _promote(repository: Repository, landed: QuerySet[Run]) -> None:
    for run in landed:
        record = JobRecord(
            repository.name, run.sha, "", run.workflow, run.number, run.attempt, run.event, run.base_branch
        )
        with transaction.atomic():
            repository.lock()
            place_runs(repository, [record], from_github=True)
            request_arranging(repository)


def _is_joined(repository: Repository, commits: list[Json]) -> bool:
    """Whether every parent is among them or already stored."""
    beyond = {parent["sha"] for commit in commits for parent in commit["parents"]} - {row["sha"] for row in commits}
    return repository.commits.filter(sha__in=beyond).count() == len(beyond)


def _date(commit: Json) -> datetime:
    return datetime.fromisoformat(committer["date"]) if (committer := commit["commit"]["committer"]) else timezone.now()


def _as_rows(commits: list[Json]) -> Iterator[tuple[str, list[str], str]]:
    for commit in commits:
        yield commit["sha"], [parent["sha"] for parent in commit["parents"]], title(commit["commit"]["message"])
