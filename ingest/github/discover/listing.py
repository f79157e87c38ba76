"""Finds runs.

GitHub lists runs by when they were created, cuts a filtered list at 1,000, and shows a re-run only as a change to the
old entry. So runs are listed in pages bounded by time, each asking for the newest 100 of its span. No page comes near
the cap, and an old page keeps its ETag until one of its own runs changes: looking for re-runs is free.
"""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from ingest.github.api.client import Client
from ingest.github.api.payloads import RUN_QUERY, created_at, stamp
from ingest.github.api.sessions import session
from ingest.github.discover.finished_runs import note_runs
from ingest.github.discover.tracking import PAGE
from ingest.models import Repository, RunPage, SyncState, Work
from ingest.schema.results import Json
from ingest.work import Priority, enqueue

CHANGEABLE = timedelta(days=35)  # GitHub lets a run be re-run for 30 days, and last for 35
OLD_PAGES_PER_POLL = 10
CLOSE_AT_RUNS = 90  # just short of full, so that a page seldom leaves a remainder of a run or two

_SECOND = timedelta(seconds=1)


def lay_out_backfill(state: SyncState, since: datetime) -> None:
    with transaction.atomic():
        if SyncState.objects.filter(pk=state.pk, listed_since=state.listed_since).update(listed_since=since):
            state.repository.run_pages.create(oldest=since, newest=state.listed_since, backfill=True)


def request_pages(repository: Repository, *, old_pages: int | None) -> None:
    """Those that are likely to have changed, and this many of the others in turn. None means all."""
    pages = repository.run_pages
    pages.filter(newest__lt=timezone.now() - CHANGEABLE, read_at__isnull=False).delete()
    likely = Q(newest=None) | Q(read_at=None) | Q(unfinished=True)
    others = pages.exclude(likely).order_by("read_at")
    with transaction.atomic():
        for page in pages.filter(likely).order_by(F("newest").desc(nulls_first=True)):
            _request(page, Priority.FRESH)
        for page in others[:old_pages]:
            _request(page, Priority.BATCH)


def read_page(work: Work) -> None:
    page = RunPage.objects.select_related("repository").filter(pk=work.key, repository__tracked=True).first()
    if not page:
        return
    with session(page.repository) as github:
        reply = next(github.pages("actions/runs", _query(page.oldest, page.newest), page.etag), None)
        if not reply:
            RunPage.objects.filter(pk=page.pk).update(read_at=timezone.now())
            return
        runs, rest_until, etag = reply.body["workflow_runs"], None, reply.etag
        if runs and reply.next_query:
            rest_until = min(map(created_at, runs))
            if rest_until == page.newest:  # A whole page in one second: time cannot divide it, nor one ETag cover it.
                runs, rest_until, etag = _all_created_at(github, rest_until), rest_until - _SECOND, ""
    with transaction.atomic():
        note_runs(page.repository, runs, live=not page.backfill)
        if RunPage.objects.filter(pk=page.pk, read_at=page.read_at).exists():  # else another worker just did this
            _advance(page, runs, rest_until, etag)


def _advance(page: RunPage, runs: list[Json], rest_until: datetime | None, etag: str) -> None:
    floor = page.rest_until or page.oldest
    if rest_until and (rest_until > floor or (rest_until == floor and not page.rest_until)):
        rest = page.repository.run_pages.create(oldest=floor, newest=rest_until, backfill=page.backfill)
        _request(rest, Priority.BATCH)
        page.rest_until = rest_until
    page.etag = etag
    if page.newest is None and page.read_at and len(runs) >= CLOSE_AT_RUNS:
        page.newest, page.etag = max(map(created_at, runs)), ""
        _request(page.repository.run_pages.create(oldest=page.newest), Priority.FRESH)
    page.unfinished = any(run["status"] != "completed" for run in runs)
    page.backfill, page.read_at = False, timezone.now()
    page.save()


def _query(oldest: datetime, newest: datetime | None) -> Json:
    created = f"{stamp(oldest)}..{stamp(newest)}" if newest else f">={stamp(oldest)}"
    return {"created": created, **RUN_QUERY}


def _all_created_at(github: Client, moment: datetime) -> list[Json]:
    return list(github.items("actions/runs", "workflow_runs", **_query(moment, moment)))


def _request(page: RunPage, priority: Priority) -> None:
    enqueue(PAGE, str(page.pk), page.repository, priority)
