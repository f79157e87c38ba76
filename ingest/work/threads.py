"""A process's threads for the work that mostly waits, shared so that stalled work holds up only its own like."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from django.db import connection
from django.db.models import Q, QuerySet

from ingest.models import Work
from ingest.queues import Queue
from ingest.work.attempts import attempt
from ingest.work.kinds import KINDS, Priority, kinds_in
from ingest.work.leases import Claims

# A repository that already has a thread for a queue gets another only while fewer than these are running.
BACKFILL_THREADS = 10
SHARED_THREADS = 12
THREADS = 16


class Threads:
    def __init__(self, pool: ThreadPoolExecutor, claims: Claims) -> None:
        self._pool, self._claims = pool, claims
        self._running: dict[Future[None], Work] = {}

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Work) -> None:
        self._running[self._pool.submit(self._attempt, work)] = work

    def wait_for_one(self, seconds: float) -> None:
        wait(self._running, seconds, FIRST_COMPLETED)

    def wait_for_all(self) -> None:
        wait(self._running)

    def forget_ended(self) -> None:
        for future in [future for future in self._running if future.done()]:
            del self._running[future]
            future.result()

    def with_room(self, scope: QuerySet[Work], *, winding_down: bool = False) -> QuerySet[Work]:
        if len(self) >= THREADS:
            return scope.filter(kind__in=kinds_in(Queue.ANALYSIS))
        holders = Q(pk__in=[])
        for repository, queue in {(work.repository_id, KINDS[work.kind].queue) for work in self._running.values()}:
            holders |= Q(repository=repository, kind__in=kinds_in(queue))
        if len(self) >= SHARED_THREADS:
            return scope.exclude(holders)
        if len(self) >= BACKFILL_THREADS or winding_down:
            return scope.exclude(holders, priority__gte=Priority.BACKFILL)
        return scope

    def _attempt(self, work: Work) -> None:
        try:
            attempt(work, self._claims)
        finally:
            connection.close()
