"""Puts one run before all others, and then what its verdict needs."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from ingest.errors import ServiceError
from ingest.github.api.client import Client, connect
from ingest.github.api.errors import UNANSWERED, NotFoundError
from ingest.github.api.payloads import RUN_QUERY, stamp
from ingest.github.discover.finished_runs import note_runs, work_key
from ingest.github.discover.tracking import RUN
from ingest.models import Repository, Run, SeenRun, Work
from ingest.schema.records import MERGE_QUEUE_PREFIX
from ingest.work import Priority

BASELINE_RUNS = 5  # of each workflow, so that a first verdict knows something of the noise


def stages(repository: Repository, run_id: int) -> Iterator[QuerySet[Work]]:
    """Do each stage's work before asking for the next: only a run's logs say what it was built on."""
    seen = repository.seen_runs
    with connect(repository) as github:
        try:
            run = github.get(f"actions/runs/{run_id}", **RUN_QUERY)
        except NotFoundError:
            raise ServiceError(f"GitHub has no run {run_id} of {repository}.") from None
    note_runs(repository, [run], live=True)
    yield _hasten(repository, seen.filter(github_id=run_id))
    stored = repository.runs.filter(key=str(run_id)).exclude(base_sha="").last()
    if not stored:
        return
    siblings = seen.filter(facts__sha=stored.sha, facts__event=stored.event)
    files = {facts["file"] for facts in siblings.values_list("facts", flat=True)}
    at_base = _history(repository).filter(facts__sha=stored.base_sha, facts__file__in=files)
    with connect(repository) as github:
        if not at_base.exists():
            _look_up(github, head_sha=stored.base_sha)
    yield _hasten(repository, at_base)
    yield _hasten(repository, siblings)
    with connect(repository) as github:
        if repository.run_pages.filter(backfill=True).exists():
            _look_up(github, branch=stored.base_branch, event="push", created=f"<={stamp(_based_at(stored))}")
    for file in sorted(files):
        yield _hasten(repository, _baseline(stored, file))


def hasten_baseline(repository: Repository, seen: SeenRun) -> None:
    """A new pull request's tests must not be held against a base whose logs wait hours for the backfill."""
    if repository.seen_runs.filter(state__in=SeenRun.UNREAD, live=False).exists():
        for run in repository.runs.filter(key=str(seen.github_id)).exclude(base_sha="")[:1]:
            _hasten(repository, _baseline(run, seen.facts["file"]))


def _history(repository: Repository) -> QuerySet[SeenRun]:
    return repository.seen_runs.filter(facts__fork=False, facts__event__in=["push", "schedule", "merge_group"])


def _based_at(run: Run) -> datetime:
    at_base = _history(run.repository).filter(facts__sha=run.base_sha)
    return max(at_base.values_list("created_at", flat=True), default=run.started)


def _baseline(run: Run, file: str) -> QuerySet[SeenRun]:
    on_base = Q(facts__branch=run.base_branch) | Q(facts__branch__startswith=f"{MERGE_QUEUE_PREFIX}{run.base_branch}/")
    earlier = _history(run.repository).filter(on_base, facts__file=file, created_at__lte=_based_at(run))
    return earlier.order_by("-created_at")[:BASELINE_RUNS]


def _look_up(github: Client, **filters: str) -> None:
    """The backfill would come to these too, but perhaps not within this command's budget."""
    with suppress(*UNANSWERED):
        page = next(github.pages("actions/runs", filters | RUN_QUERY))
        note_runs(github.repository, page.body["workflow_runs"], live=False)


def _hasten(repository: Repository, runs: QuerySet[SeenRun]) -> QuerySet[Work]:
    keys = [work_key(repository, run_id) for run_id in runs.values_list("github_id", flat=True)]
    work = repository.work.filter(kind=RUN, key__in=keys)
    work.filter(priority__gt=Priority.FRESH).update(priority=Priority.FRESH, not_before=timezone.now())
    return work
