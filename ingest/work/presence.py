"""Which worker processes are alive."""

import logging
import os
import socket
import time
from datetime import timedelta

from django.db import Error, connection
from django.utils import timezone

from ingest.models import Work, Worker
from ingest.queues import Queue
from ingest.work.kinds import KINDS

IDLE_SECONDS = 20
_SILENCE = timedelta(minutes=1)

logger = logging.getLogger(__name__)

queues_served = set(Queue)  # by this process, if it is a worker


def note_worker() -> None:
    name, now = f"{socket.gethostname()[:100]}, process {os.getpid()}", timezone.now()
    queues = ", ".join(sorted(queues_served))
    if not Worker.objects.filter(name=name).update(seen_at=now, queues=queues):
        Worker.objects.bulk_create([Worker(name=name, seen_at=now, queues=queues)], ignore_conflicts=True)
        Worker.objects.filter(seen_at__lt=now - timedelta(hours=1)).delete()


def count_workers(queue: Queue) -> int:
    return Worker.objects.filter(seen_at__gt=timezone.now() - _SILENCE, queues__contains=queue).count()


def note_idle_worker() -> None:
    """While there is little to do, one process may get every message. The rest count, unless none is being woken."""
    periodic = [name for name, kind in KINDS.items() if kind.every_seconds]
    overdue = Work.objects.filter(kind__in=periodic, owner="", failed=False, not_before__lt=timezone.now() - _SILENCE)
    if not overdue.exists():
        note_worker()


def stay_present() -> None:
    while True:
        try:
            note_idle_worker()
        except Error as error:
            logger.warning("Could not note this worker: %s", error)
        finally:
            connection.close()
        time.sleep(IDLE_SECONDS)
