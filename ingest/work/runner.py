"""Doing pending work: in a worker for a shift, or in a command until a repository's is all done."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from ingest.errors import ServiceError
from ingest.models import Repository, Work
from ingest.queues import Queue
from ingest.work.attempts import attempt
from ingest.work.kinds import KINDS, kinds_in
from ingest.work.leases import Claims, reclaim_abandoned
from ingest.work.presence import note_worker, queues_served
from ingest.work.queue import schedule_periodic
from ingest.work.shifts import Shift, most_urgent_kind
from ingest.work.threads import THREADS, Threads

_PAUSE_SECONDS = 0.1


def sweep() -> list[str]:
    """Frees the work of dead processes, and returns the kind that each queue with due work should do next."""
    note_worker()
    schedule_periodic()
    reclaim_abandoned()
    return [kind for queue in Queue if (kind := most_urgent_kind([queue]))]


def work_off(kinds: Collection[str] = KINDS) -> str | None:
    """A worker's shift. Returns the kind to do next, but not if it did nothing, or messages would go round for ever."""
    note_worker()
    schedule_periodic()
    shift = Shift(kinds, queues_served)
    done = _run_due(lambda threads: _on_shift(shift, threads), as_worker=True)
    return most_urgent_kind(queues_served) if done else None


def _on_shift(shift: Shift, threads: Threads) -> QuerySet[Work]:
    return threads.with_room(shift.allowed(waiting=bool(threads)), winding_down=shift.is_over)


def settle(repository: Repository) -> None:
    """Returns once the repository's findings and reports are up to date. Talks to no other service."""
    local = repository.work.filter(kind__in=kinds_in(Queue.ANALYSIS))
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
        done = _run_due(lambda threads: threads.with_room(scope), keep_going)
        hurried = pending.filter(batching=True, owner="").update(batching=False, not_before=timezone.now())
        if not done and not hurried:
            time.sleep(_PAUSE_SECONDS)


def _run_due(
    wanted: Callable[[Threads], QuerySet[Work]],
    keep_going: Callable[[], bool] = lambda: True,
    *,
    as_worker: bool = False,
) -> int:
    """Counts the pieces that it tried. It ends when none that is `wanted` is due and no thread is running."""
    claims, done = Claims(), 0
    with claims.heartbeat(as_worker=as_worker), ThreadPoolExecutor(THREADS, "work") as pool:
        threads = Threads(pool, claims)
        while keep_going():
            work = claims.take(wanted(threads))
            if work is None and not threads:
                break
            if work is None:
                threads.wait_for_one(_PAUSE_SECONDS)
            elif KINDS[work.kind].remote and not work.deaths and not connection.in_atomic_block:
                threads.start(work)
            else:
                if work.deaths:  # It may be what killed the process: don't let it take others along again.
                    threads.wait_for_all()
                attempt(work, claims)
            done += work is not None
            threads.forget_ended()
    return done
