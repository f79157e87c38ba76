"""Doing pending work: in a worker until none is due, or in a command until a repository's is all done."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from ingest.errors import ServiceError
from ingest.models import Repository, Work
from ingest.work.attempts import attempt
from ingest.work.kinds import KINDS, Priority
from ingest.work.leases import Claims, note_worker, reclaim_abandoned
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
    _run_due(known, lambda: time.monotonic() < deadline, as_worker=True)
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
        done = _run_due(scope, keep_going, as_worker=False)
        hurried = pending.filter(batching=True, owner="").update(batching=False, not_before=timezone.now())
        if not done and not hurried:
            time.sleep(_PAUSE_SECONDS)


def _run_due(scope: QuerySet[Work], keep_going: Callable[[], bool], *, as_worker: bool) -> int:
    reclaim_abandoned()
    claims, done = Claims(), 0
    running: set[Future[None]] = set()
    threaded = [name for name, kind in KINDS.items() if kind.threaded]
    with claims.heartbeat(as_worker=as_worker), ThreadPoolExecutor(THREADS, "work") as pool:
        while keep_going():
            work = claims.take(_with_room(scope, threaded, len(running)))
            if work is None and not running:
                break
            if work is None:
                wait(running, _PAUSE_SECONDS, FIRST_COMPLETED)
            elif work.kind in threaded and not work.deaths and not connection.in_atomic_block:
                running.add(pool.submit(_attempt_in_thread, work, claims))
            else:
                if work.deaths:  # It may be what killed the process: don't let it take others along again.
                    wait(running)
                attempt(work, claims)
            done += work is not None
            running = {future for future in running if not _has_ended(future)}
    return done


def _with_room(scope: QuerySet[Work], threaded: list[str], running: int) -> QuerySet[Work]:
    if running >= THREADS:
        return scope.exclude(kind__in=threaded)
    if running >= BACKFILL_THREADS:
        return scope.exclude(kind__in=threaded, priority__gte=Priority.BACKFILL)
    return scope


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
