"""Doing pending work: in a worker until none is due, or in a command until a repository's is all done."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from ingest.errors import ServiceError
from ingest.models import Repository, Work
from ingest.work.attempts import attempt
from ingest.work.kinds import KINDS, Priority
from ingest.work.leases import Claims
from ingest.work.presence import count_workers, note_worker
from ingest.work.queue import schedule_periodic

THREADS = 12
BACKFILL_THREADS = 10  # the rest stay free for a comment or a fresh run
SHIFT_SECONDS = 60
_PAUSE_SECONDS = 0.1


def work_off() -> bool:
    """A worker's shift. Returns whether work is still due, so that the worker can call itself again."""
    note_worker()
    schedule_periodic()
    deadline = time.monotonic() + SHIFT_SECONDS
    known = Work.objects.filter(kind__in=KINDS)  # during an upgrade, the rest is for newer workers
    _run_due(known, lambda: True, deadline)
    return time.monotonic() >= deadline


def settle(repository: Repository) -> None:
    """Returns once the repository's findings and reports are up to date. Talks to no other service."""
    local = repository.work.filter(kind__in=[name for name, kind in KINDS.items() if not kind.remote])
    failed_before = list(local.filter(failed=True).values_list("pk", "requests"))
    finish(local)
    for work in local.filter(failed=True):
        if (work.pk, work.requests) not in failed_before and work.kind != "upload":
            raise ServiceError(f"the data is stored, but '{work}' failed: {work.error}")


def finish(scope: QuerySet[Work], keep_going: Callable[[], bool] = lambda: True) -> None:
    """Does all the work in `scope`, or waits for whoever holds it, through retries, until only failed work is left.

    `keep_going` is asked often: it can show progress, and end a wait that would be too long.
    """
    pending = scope.filter(failed=False)
    while keep_going() and pending.exists():
        done = _run_due(scope, keep_going)
        hurried = pending.filter(batching=True, owner="").update(batching=False, not_before=timezone.now())
        if not done and not hurried:
            time.sleep(_PAUSE_SECONDS)


def _run_due(scope: QuerySet[Work], keep_going: Callable[[], bool], shift_end: float | None = None) -> int:
    """Only a worker has a `shift_end`. Past it, all but backfills are still taken while any thread is awaited."""
    claims, done, as_worker = Claims(), 0, shift_end is not None
    running: set[Future[None]] = set()
    with claims.heartbeat(as_worker=as_worker), ThreadPoolExecutor(THREADS, "work") as pool:
        while keep_going():
            overtime = shift_end is not None and time.monotonic() >= shift_end
            if overtime and not running:
                break
            wanted = _with_room(scope, len(running), overtime=overtime)
            work = claims.take(_sparing_last_worker(wanted) if as_worker else wanted)
            if work is None and not running:
                break
            if work is None:
                wait(running, _PAUSE_SECONDS, FIRST_COMPLETED)
            elif work.kind in _threaded() and not work.deaths and not connection.in_atomic_block:
                running.add(pool.submit(_attempt_in_thread, work, claims))
            else:
                if work.deaths:  # It may be what killed the process: don't let it take others along again.
                    wait(running)
                attempt(work, claims)
            done += work is not None
            running = {future for future in running if not _has_ended(future)}
    return done


def _threaded() -> list[str]:
    return [name for name, kind in KINDS.items() if kind.threaded]


def _with_room(scope: QuerySet[Work], running: int, *, overtime: bool) -> QuerySet[Work]:
    if overtime or running >= BACKFILL_THREADS:
        scope = scope.filter(priority__lt=Priority.BACKFILL)
    return scope.exclude(kind__in=_threaded()) if running >= THREADS else scope


def _sparing_last_worker(scope: QuerySet[Work]) -> QuerySet[Work]:
    """A batch's analysis can fill a process for minutes, so of several processes one stays free of them."""
    batches = Q(priority=Priority.BATCH) & ~Q(kind__in=_threaded())
    busy = Work.objects.filter(batches, lease_until__isnull=False).count()
    return scope.exclude(batches) if busy and busy + 1 >= count_workers() else scope


def _has_ended(future: Future[None]) -> bool:
    if not future.done():
        return False
    future.result()
    return True


def _attempt_in_thread(work: Work, claims: Claims) -> None:
    try:
        attempt(work, claims)
    finally:
        connection.close()
