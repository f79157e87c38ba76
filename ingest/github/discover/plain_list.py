"""Holds the lists that are filtered by date against the unfiltered one. Those can lag or come back empty; it does not.

Its pages shift as runs arrive, so it is read only as far back as runs have ended since the last look.
"""

from datetime import datetime

from django.db import transaction

from ingest.github.api.client import Client
from ingest.github.api.errors import UNANSWERED
from ingest.github.api.payloads import RUN_QUERY, created_at
from ingest.github.api.sessions import keep_etag, known_etag, session
from ingest.github.api.transport import Reply
from ingest.github.discover.finished_runs import note_runs
from ingest.github.discover.tracking import PLAIN_PAGE
from ingest.models import Repository, SyncState, Work
from ingest.work import PassingError, Priority, enqueue

_SUBJECT = "runs"
_TRIES = 3


def read_newest(github: Client, state: SyncState, since: datetime, *, widening: bool) -> None:
    repository = github.repository
    page = next(github.pages("actions/runs", RUN_QUERY, "" if widening else known_etag(repository, _SUBJECT)), None)
    if not page:
        return
    runs = page.body["workflow_runs"]
    unfinished = [created_at(run) for run in runs if run["status"] != "completed"]
    settled = min(unfinished, default=max(map(created_at, runs), default=since))
    back_to = since if widening else max(since, state.plain_list_until or state.polled_at or since)
    with transaction.atomic():
        _take(repository, page, since, back_to, news_since=state.listed_since)
        SyncState.objects.filter(pk=state.pk).update(plain_list_until=settled)
        keep_etag(repository, _SUBJECT, page.etag)


def read_further(work: Work) -> None:
    """A page at a time, so that it goes on from where a rate limit stopped it."""
    repository = work.repository
    if not repository or not repository.tracked:
        return
    since, back_to, news_since = (text and datetime.fromisoformat(text) for text in work.payload["times"])
    with session(repository) as github:
        try:
            page = next(github.pages("actions/runs", work.payload["query"]))
        except UNANSWERED as error:
            if isinstance(error, PassingError) and work.faults < _TRIES:
                raise
            return  # This is only a second opinion, and must not fail a sync.
    with transaction.atomic():
        _take(repository, page, since, back_to, news_since)


def _take(repository: Repository, page: Reply, since: datetime, back_to: datetime, news_since: datetime | None) -> None:
    """Runs from before `news_since` are a backfill's, as are all if there is no such time yet."""
    runs = page.body["workflow_runs"]
    wanted = [run for run in runs if created_at(run) >= since]
    if news := [run for run in wanted if news_since and created_at(run) >= news_since]:
        note_runs(repository, news, live=True)
    note_runs(repository, wanted, live=False)
    if runs and page.next_query and created_at(runs[-1]) >= back_to:
        times = [moment and moment.isoformat() for moment in (since, back_to, news_since)]
        key = f"{repository.pk} {runs[-1]['id']} {page.next_query.get('page')} {times[1]}"
        enqueue(PLAIN_PAGE, key, repository, Priority.BATCH, {"query": page.next_query, "times": times})
