"""The action's two stages. The pages are uploaded between them, so that the comments can link to those."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import timedelta
from io import StringIO
from itertools import islice
from pathlib import Path

from django.core.management import call_command
from django.db.models import Q, QuerySet
from django.utils import timezone

from compilewatch import backups
from compilewatch.action import history, workflow
from compilewatch.action.summary import job_summary, progress
from dashboard.bot import scheduling
from dashboard.bot.label import read_label
from dashboard.bot.publishing import has_news
from dashboard.findings.scheduling import reanalyse
from dashboard.models import Preferences, Publication
from dashboard.reports.gates import as_conditions
from dashboard.views.offline import pull_page_file
from ingest.github import track
from ingest.github.api.budget import Budget
from ingest.github.api.client import Client, connect
from ingest.github.api.errors import UNANSWERED
from ingest.github.discover.tracking import request_poll
from ingest.github.foreground import Foreground
from ingest.github.progress import ProgressBar
from ingest.github.runs.filters import Filters
from ingest.github.runs.pulls import read_recent_pulls
from ingest.github.status import sync_status
from ingest.models import Quota, Repository, Role, Run, SyncFilters, SyncState
from ingest.store import drop_messages
from ingest.work import Postponed

ACTIVE_WITHIN = timedelta(days=1)
DETAIL_DAYS = 180  # the history is fetched and saved at every run, so it must not grow for ever
MAX_PULLS = 50  # for one run of the action, at about 6 requests each; the rest wait for the next
MAX_PAGES = 10  # each holds a copy of the charting library


def prepare(folder: Path, note: Callable[[str], None]) -> None:
    """Restores the history, syncs, and writes the pages of the pull requests that have news."""
    inputs, name = workflow.Inputs.read(), workflow.variable("GITHUB_REPOSITORY")
    bounds = Budget(inputs.max_requests, inputs.max_seconds)
    saved = history.KeptHistory(Client(Repository(name=name)), int(workflow.variable("GITHUB_RUN_ID")))
    saved.restore(note)
    Quota.objects.all().delete()  # Each run has a token of its own.
    repository = Repository.objects.first() or track(name, inputs.days)  # Sync follows a rename.
    _configure(repository, inputs, saved.workflow_file)
    if saved.missed_a_turn():  # It may have been for a re-run, which shows only as a change to an old entry.
        request_poll(repository, thorough=True)
    workflow.set_output("restored", "true")
    try:
        _read_labels(repository, list_first=True)
        with closing(ProgressBar(name, sys.stderr)) as bar:
            Foreground(bar.show, bounds=bounds).sync(repository.name, inputs.days, first_run=workflow.triggering_run())
        _read_labels(repository, list_first=False)
        note(progress(sync_status(repository)))
    finally:
        repository.refresh_from_db()
        _write_pages(repository, folder)


def finish(folder: Path, pages_url: str) -> None:
    """Comments, writes the job summary, and saves the history even if those fail."""
    repository = Repository.objects.get()
    due: list[int] = []
    try:
        due = list(_due(repository))
        pages = {number: pages_url if _page(folder, number).exists() else "" for number in due[:MAX_PULLS]}
        _publish(repository, pages)
    finally:
        call_command("prune", days=DETAIL_DAYS, stdout=StringIO(), stderr=StringIO())
        backups.save_to_path(folder / history.FILE)
        workflow.set_output("saved", "true")
        summary = job_summary(repository, _own_pull(repository), sync_status(repository), due[MAX_PULLS:])
        workflow.append("GITHUB_STEP_SUMMARY", summary)


def _configure(repository: Repository, inputs: workflow.Inputs, own_file: str) -> None:
    """The action's own runs are half of all runs, and time nothing."""
    patterns = f"{inputs.workflows}\n!{own_file}".strip()
    if Filters.of(repository).wants_messages:
        _forget_messages(repository)
    filters = {"workflows": patterns, "failure_messages": False}  # The history outlives a run that leaked a secret.
    SyncFilters.objects.update_or_create(repository=repository, defaults=filters)
    preferences = Preferences.of(repository)
    preferences.bot, preferences.gating = inputs.comment, inputs.gate not in ("", "false")
    preferences.fail_on = ["regression"] if inputs.gate in ("", "false", "true") else as_conditions(inputs.gate)
    preferences.save()


def _forget_messages(repository: Repository) -> None:
    """An earlier version saved them. What quoted one is judged again."""
    drop_messages(repository)
    repository.findings.filter(type="failure").delete()
    for row in repository.comparisons.defer("draft"):
        if not row.weighed or any(finding["type"] == "failure" for finding in row.findings):
            row.delete()
    reanalyse(repository)


def _read_labels(repository: Repository, *, list_first: bool) -> None:
    """Also before the sync, since a label is for the cost as it was then. What fails here is tried in `finish`."""
    with suppress(*UNANSWERED, Postponed):
        if list_first and repository.publications.exists():
            with connect(repository) as github:
                read_recent_pulls(github, SyncState.objects.get(repository=repository), None)
        for work in repository.work.filter(kind=scheduling.LABEL_KIND):
            read_label(work)
            work.delete()


def _own_pull(repository: Repository) -> int | None:
    return _pull_runs(repository).filter(key=str(workflow.triggering_run())).values_list("pull", flat=True).first()


def _pull_runs(repository: Repository) -> QuerySet[Run]:
    return repository.runs.filter(role=Role.PULL).order_by("-started")


def _due(repository: Repository) -> Iterator[int]:
    """The pull request that triggered this run, and those with news, whose own turn may have been cancelled.

    An idle one gets no first comment, so that a first run does not write hundreds.
    """
    if own := _own_pull(repository):
        yield own
    active = Q(started__gt=timezone.now() - ACTIVE_WITHIN) | Q(pull__in=repository.publications.values("pull"))
    runs = _pull_runs(repository).filter(active).exclude(pull__in=repository.pulls.filter(open=False).values("number"))
    for number in dict.fromkeys(runs.values_list("pull", flat=True)) if scheduling.is_on(repository) else ():
        if number and number != own and has_news(repository, number):
            yield number


def _page(folder: Path, number: int) -> Path:
    return folder / "pages" / f"pull-{number}.html"


def _write_pages(repository: Repository, folder: Path) -> None:
    (folder / "pages").mkdir(parents=True, exist_ok=True)
    for number in islice(_due(repository), MAX_PAGES):
        _page(folder, number).write_text(pull_page_file(repository, number), "utf-8")


def _publish(repository: Repository, page_urls: dict[int, str]) -> None:
    for number, url in page_urls.items():
        # Another run may have written to GitHub since this history was saved.
        facts = {"page_url": url, "comment_digest": "", "check_digest": ""}
        Publication.objects.update_or_create(repository=repository, pull=number, defaults=facts)
    repository.work.filter(kind=scheduling.KIND).delete()
    scheduling.request_publishing(repository, page_urls)
    scheduling.recheck()
    Foreground(lambda status: None).publish(repository)
