"""Does a repository's work in this process, for the `sync` command."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from ingest.errors import ServiceError
from ingest.github.api import budget
from ingest.github.api.budget import Budget
from ingest.github.discover import urgent
from ingest.github.discover.finished_runs import read_again
from ingest.github.discover.tracking import POLL, RUN, SYNC_KINDS, is_empty, request_poll, track
from ingest.github.status import SyncStatus, sync_status
from ingest.models import Quota, Repository, SeenRun, Work
from ingest.work import Postponed, Queue, finish, retry, settle
from ingest.work.kinds import kinds_in

PATIENCE = timedelta(minutes=2)
MAX_FAULTS = 5  # about 15 seconds of retries

_LOOK_SECONDS = 0.5


class Foreground:
    """`show` is called often. With `wait`, no rate limit or outage is too long to sit out.

    With a `bounds` that is bounded, stopping at it or at a rate limit is no failure, and nothing is published.
    """

    def __init__(self, show: Callable[[SyncStatus], None], *, wait: bool = False, bounds: Budget | None = None) -> None:
        self._show, self._wait, self._bounds = show, wait, bounds or Budget()

    def sync(self, name: str, days: int, *, refresh: bool = False, first_run: int | None = None) -> Repository:
        was_here = Repository.objects.filter(name__iexact=name).exists()
        repository = track(name, days)
        request_poll(repository, thorough=not self._bounds.is_bounded)
        if refresh:
            read_again(repository, repository.seen_runs.filter(created_at__gte=timezone.now() - timedelta(days=days)))
        # Someone is asking now, perhaps with a mended token. One request will tell whether the quota is still spent.
        # An answer that came late may have left a count above 0.
        Quota.objects.filter(Q(remaining=0) | Q(blocked_until=F("resets_at"))).update(blocked_until=None)
        retry(repository.work.filter(kind__in=SYNC_KINDS))
        with budget.within(self._bounds):
            self._read(repository, first_run)
        if not Repository.objects.filter(pk=repository.pk).exists():  # it was another name for one already here
            return self.sync(Repository.objects.named(name).name, days, refresh=refresh, first_run=first_run)
        repository.refresh_from_db()
        if refusal := repository.work.filter(kind=POLL, failed=True).first():
            if not was_here and is_empty(repository):
                repository.delete()
            raise ServiceError(refusal.error)
        settle(repository)
        self._show(sync_status(repository))
        missing = _missing(repository)
        self._check(missing.filter(Q(faults__gte=MAX_FAULTS) | Q(failed=True)) if self._bounds.is_bounded else missing)
        return repository

    def publish(self, repository: Repository) -> None:
        """Beyond any bounds: a comment is what they were spent for."""
        publishing = repository.work.filter(kind__in=kinds_in(Queue.PUBLISHING))
        retry(publishing)
        self._finish(repository, repository.work.exclude(kind__in=SYNC_KINDS))
        self._check(publishing)

    def _read(self, repository: Repository, first_run: int | None) -> None:
        work = Work.objects.filter(repository_id=repository.pk)
        if first_run:
            self._finish(repository, work.filter(kind=POLL))
            polled = Repository.objects.filter(pk=repository.pk, github_id__isnull=False).first()
            if polled and not work.filter(kind=POLL).exists():
                with suppress(Postponed):
                    for stage in urgent.stages(polled, first_run):
                        self._finish(repository, stage)
        self._finish(repository, work.exclude(kind__in=kinds_in(Queue.PUBLISHING)) if self._bounds.is_bounded else work)

    def _finish(self, repository: Repository, work: QuerySet[Work]) -> None:
        next_look, going = 0.0, True

        def keep_going() -> bool:
            nonlocal next_look, going
            if going and time.monotonic() >= next_look:
                self._show(sync_status(repository))
                going = not work.filter(kind=POLL, failed=True).exists() and (self._wait or _is_worth_waiting(work))
                next_look = time.monotonic() + _LOOK_SECONDS
            return going and not budget.current().is_spent

        finish(work, keep_going)

    def _check(self, left: QuerySet[Work]) -> None:
        """Raises, with the cause, if any of this work is held up. What a running worker has just asked for is not."""
        work = left.exclude(error="").order_by("-failed", "not_before").first()
        if work and work.failed:
            raise ServiceError(f"'{work}' was set aside: {work.error}")
        if work:
            when = f"{work.not_before:%H:%M:%S} UTC"
            advice = f"Nothing is lost: run this again after {when}, or with --wait, to go on."
            outlook = sync_status(work.repository).outlook if work.repository else ""
            raise ServiceError(f"{work.error} {advice} {outlook}".strip())


def _is_worth_waiting(work: QuerySet[Work]) -> bool:
    return work.filter(failed=False, faults__lt=MAX_FAULTS, not_before__lt=timezone.now() + PATIENCE).exists()


def _missing(repository: Repository) -> QuerySet[Work]:
    """A run that is stored but for one download has its warning, and its work goes on without failing the command."""
    work = repository.work.filter(kind__in=SYNC_KINDS)
    return work if repository.seen_runs.filter(state__in=SeenRun.UNREAD).exists() else work.exclude(kind=RUN)
