"""The action's two stages. The pages are uploaded between them, so that the comments can link to those."""

import sys
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from io import StringIO
from itertools import chain, islice
from pathlib import Path

from django.core.management import call_command
from django.db.models import QuerySet
from django.utils import timezone

from compilewatch import backups
from compilewatch.action import history, workflow
from compilewatch.action.summary import job_summary, progress
from dashboard.bot import scheduling
from dashboard.bot.publishing import has_news
from dashboard.models import Preferences, Publication
from dashboard.reports.gates import as_conditions
from dashboard.views.offline import pull_page_file
from ingest.github import track
from ingest.github.api.budget import Budget
from ingest.github.api.client import Client
from ingest.github.foreground import Foreground
from ingest.github.progress import ProgressBar
from ingest.github.status import sync_status
from ingest.models import Quota, Repository, Role, Run, SyncFilters

ACTIVE_WITHIN = timedelta(days=1)
DETAIL_DAYS = 180  # the history is fetched and saved at every run, so it must not grow for ever
MAX_PULLS = 10  # for one run of the action; the rest wait for the next


def prepare(folder: Path, note: Callable[[str], None]) -> None:
    """Restores the history, syncs, and writes the pages of the pull requests that have news."""
    inputs, name = workflow.Inputs.read(), workflow.variable("GITHUB_REPOSITORY")
    bounds = Budget(inputs.max_requests, inputs.max_seconds)
    saved = history.KeptHistory(Client(Repository(name=name)), int(workflow.variable("GITHUB_RUN_ID")))
    saved.restore(note)
    Quota.objects.all().delete()  # Each run has a token of its own.
    repository = Repository.objects.first() or track(name, inputs.days)  # Sync follows a rename.
    _configure(repository, inputs, saved.workflow_file)
    workflow.set_output("restored", "true")
    try:
        with closing(ProgressBar(name, sys.stderr)) as bar:
            Foreground(bar.show, bounds=bounds).sync(repository.name, inputs.days, first_run=workflow.triggering_run())
        note(progress(sync_status(repository)))
    finally:
        repository.refresh_from_db()
        _write_pages(repository, folder / "pages")


def finish(folder: Path, pages_url: str) -> None:
    """Comments, writes the job summary, and saves the history even if those fail."""
    repository = Repository.objects.get()
    try:
        _publish(repository, [int(page.stem.removeprefix("pull-")) for page in folder.glob("pages/*")], pages_url)
    finally:
        call_command("prune", days=DETAIL_DAYS, stdout=StringIO(), stderr=StringIO())
        backups.save_to_path(folder / history.FILE)
        workflow.set_output("saved", "true")
        workflow.append("GITHUB_STEP_SUMMARY", job_summary(repository, _own_pull(repository), sync_status(repository)))


def _configure(repository: Repository, inputs: workflow.Inputs, own_file: str) -> None:
    """The action's own runs are half of all runs, and time nothing."""
    patterns = f"{inputs.workflows}\n!{own_file}".strip()
    SyncFilters.objects.update_or_create(repository=repository, defaults={"workflows": patterns})
    preferences = Preferences.of(repository)
    preferences.bot, preferences.gating = inputs.comment, inputs.gate not in ("", "false")
    preferences.fail_on = ["regression"] if inputs.gate in ("", "false", "true") else as_conditions(inputs.gate)
    preferences.save()


def _own_pull(repository: Repository) -> int | None:
    return _pull_runs(repository).filter(key=str(workflow.triggering_run())).values_list("pull", flat=True).first()


def _pull_runs(repository: Repository) -> QuerySet[Run]:
    return repository.runs.filter(role=Role.PULL).order_by("-started")


def _write_pages(repository: Repository, folder: Path) -> None:
    """Beside the one that triggered it, for active pull requests whose own turn was cancelled or ran out of budget.

    Those that lie idle are left alone, so that a first run does not comment on hundreds.
    """
    own = _own_pull(repository)
    closed = repository.pulls.filter(open=False).values("number")
    active = _pull_runs(repository).filter(started__gt=timezone.now() - ACTIVE_WITHIN).exclude(pull__in=closed)
    others = dict.fromkeys(number for number in active.values_list("pull", flat=True) if number and number != own)
    with_news = (number for number in others if scheduling.is_on(repository) and has_news(repository, number))
    folder.mkdir(parents=True, exist_ok=True)
    for number in islice(chain([own] if own else [], with_news), MAX_PULLS):
        (folder / f"pull-{number}.html").write_text(pull_page_file(repository, number), "utf-8")


def _publish(repository: Repository, numbers: list[int], pages_url: str) -> None:
    for number in numbers:
        # Another run may have written to GitHub since this history was saved.
        facts = {"page_url": pages_url, "comment_digest": "", "check_digest": ""}
        Publication.objects.update_or_create(repository=repository, pull=number, defaults=facts)
    repository.work.filter(kind=scheduling.KIND).delete()
    scheduling.request_publishing(repository, numbers)
    scheduling.recheck()
    Foreground(lambda status: None).publish(repository)
