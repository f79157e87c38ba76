"""What one Celery task may take on, and which task should follow it."""

import time
from collections.abc import Collection
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from ingest.models import Work
from ingest.queues import LIMIT_SECONDS, SHIFT_SECONDS, Queue
from ingest.work.kinds import KINDS, Priority, kinds_in
from ingest.work.leases import due
from ingest.work.presence import count_workers

# Handing over to another task costs as much as a small job. So live work goes on until other work has waited this long.
HAND_OVER_AFTER = timedelta(seconds=1)


class Shift:
    """It does its own kinds of work until time is up or other work is more urgent.

    While it waits for threads its process is idle, yet can be given no other task. So it then does whatever is due.
    """

    def __init__(self, kinds: Collection[str], queues: Collection[Queue]) -> None:
        self._kinds, self._queues, self._started = list(kinds), queues, time.monotonic()
        self._last_call = max((_last_call_seconds(KINDS[kind].queue) for kind in kinds), default=0)

    @property
    def is_over(self) -> bool:
        return time.monotonic() - self._started >= SHIFT_SECONDS

    def allowed(self, *, waiting: bool) -> QuerySet[Work]:
        if time.monotonic() - self._started >= (self._last_call if waiting else SHIFT_SECONDS):
            return Work.objects.none()
        scope = _open_to_workers(self._queues)
        if waiting:
            return scope
        own, ready = Q(kind__in=self._kinds), due(scope).order_by("priority").values("priority")
        pressing = ready.filter(own | Q(not_before__lte=timezone.now() - HAND_OVER_AFTER))
        return scope.filter(own, Q(priority=ready[:1]) | Q(priority=pressing[:1], priority__lt=Priority.BATCH))


def most_urgent_kind(queues: Collection[Queue]) -> str | None:
    waiting = due(_open_to_workers(queues))
    return waiting.order_by("priority", "not_before").values_list("kind", flat=True).first()


def workers_wanted(kind: str) -> int:
    """One for each piece that is due, as far as there are workers."""
    return max(due(Work.objects.filter(kind=kind))[: count_workers(KINDS[kind].queue)].count(), 1)


def longest_shift_seconds(queue: Queue) -> int:
    """Its last piece of work may start at the last moment, and take all the time that it is allowed."""
    if queue == Queue.ANALYSIS:
        return SHIFT_SECONDS + LIMIT_SECONDS[queue]
    return _last_call_seconds(queue) + sum(LIMIT_SECONDS.values())


def _last_call_seconds(queue: Queue) -> int:
    """By then every thread that was started within the shift has ended."""
    return SHIFT_SECONDS + LIMIT_SECONDS[queue]


def _open_to_workers(queues: Collection[Queue]) -> QuerySet[Work]:
    """A batch's analysis can fill a process for minutes, so of several processes one stays free of them."""
    scope = Work.objects.filter(kind__in=kinds_in(*queues))
    batches = Q(priority__gte=Priority.BATCH, kind__in=kinds_in(Queue.ANALYSIS))
    busy = Work.objects.filter(batches, lease_until__isnull=False).count()
    return scope.exclude(batches) if busy and busy + 1 >= count_workers(Queue.ANALYSIS) else scope
