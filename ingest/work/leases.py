"""Who is doing which work. A claim is a short lease, renewed for as long as its process lives."""

import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import Error, connection
from django.db.models import F, QuerySet
from django.utils import timezone

from ingest.models import Work
from ingest.work.presence import note_worker

MAX_DEATHS = 4
_RECLAIM_SECONDS = 3

logger = logging.getLogger(__name__)


def _machine() -> str:
    """Equal for two processes only if one can tell by the other's id whether it lives."""
    with suppress(OSError):
        return f"{socket.gethostname()[:100]}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()[:100]


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def due(scope: QuerySet[Work]) -> QuerySet[Work]:
    return scope.filter(owner="", failed=False, not_before__lte=timezone.now())


class Claims:
    """The work that one runner holds."""

    last_served: dict[int, int] = {}  # priority → repository. It is the process's, since a shift may be short.

    def __init__(self) -> None:
        self.owner = f"{_machine()} {os.getpid()} {uuid.uuid4().hex[:8]}"
        self._held: set[int] = set()
        self._next_reclaim = 0.0

    def take(self, scope: QuerySet[Work]) -> Work | None:
        """The most urgent work that is due. Repositories take turns within a priority."""
        if time.monotonic() >= self._next_reclaim:
            reclaim_abandoned()
            self._next_reclaim = time.monotonic() + _RECLAIM_SECONDS
        ready = due(scope)
        while (priority := ready.order_by("priority").values_list("priority", flat=True).first()) is not None:
            pk = self._next_in_turn(ready.filter(priority=priority), self.last_served.get(priority))
            if pk is None or not ready.filter(pk=pk).update(owner=self.owner, lease_until=_lease_end(), batching=False):
                continue
            if work := Work.objects.select_related("repository").filter(pk=pk).first():
                self._held.add(pk)
                self.last_served[priority] = work.repository_id or 0
                return work
        return None

    @staticmethod
    def _next_in_turn(peers: QuerySet[Work], last: int | None) -> int | None:
        """Work of no repository has the first turn of a round."""
        ids = peers.order_by(F("repository_id").asc(nulls_first=True), "id").values_list("pk", flat=True)
        return (None if last is None else ids.filter(repository_id__gt=last).first()) or ids.first()

    def row(self, work: Work) -> QuerySet[Work]:
        """Empty if the lease ran out and someone else took the work."""
        return Work.objects.filter(pk=work.pk, owner=self.owner)

    def drop(self, work: Work) -> None:
        self._held.discard(work.pk)

    @contextmanager
    def heartbeat(self, *, as_worker: bool) -> Iterator[None]:
        stopped = threading.Event()

        def beat() -> None:
            while not stopped.wait(settings.LEASE_SECONDS / 4):
                try:
                    for pk in self._held.copy():  # one by one: locking several rows could deadlock with `enqueue`
                        Work.objects.filter(pk=pk, owner=self.owner).update(lease_until=_lease_end())
                    if as_worker:
                        note_worker()
                except Error as error:
                    logger.warning("Could not renew leases: %s", error)
                finally:
                    connection.close()

        threading.Thread(target=beat, name="heartbeat", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()


def reclaim_abandoned() -> None:
    """Frees the work of dead processes, and sets aside work that keeps killing them."""
    now = timezone.now()
    for work in Work.objects.filter(lease_until__isnull=False).only("owner", "lease_until", "deaths"):
        if (work.lease_until and work.lease_until < now) or _is_dead(work.owner):
            poisoned = work.deaths + 1 >= MAX_DEATHS
            Work.objects.filter(pk=work.pk, owner=work.owner, lease_until=work.lease_until).update(
                owner="",
                lease_until=None,
                deaths=F("deaths") + 1,
                failed=poisoned,
                error=f"The process died {MAX_DEATHS} times while working on this." if poisoned else "",
            )


def release_stopped() -> None:
    """After this machine's workers were told to stop: their work is free at once, and is not to blame."""
    for pk, owner in list(Work.objects.exclude(owner="").values_list("pk", "owner")):
        if _is_dead(owner):
            Work.objects.filter(pk=pk, owner=owner).update(owner="", lease_until=None)


def _is_dead(owner: str) -> bool:
    machine, pid, _ = owner.rsplit(" ", 2)
    if machine != _machine():
        return False
    try:
        os.kill(int(pid), 0)  # signal 0 only asks
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
