"""Asking for work."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Case, F, QuerySet, Value, When
from django.db.models.functions import Least
from django.utils import timezone

from ingest.models import Repository, Work
from ingest.schema.results import Json
from ingest.work.kinds import KINDS, Priority

BATCH_SECONDS = 20

# Each wakes a worker for a kind of work. Commands add none: they go on to the work themselves.
wakers: list[Callable[[str], None]] = []


def enqueue(
    kind: str,
    key: str,
    repository: Repository | None,
    priority: Priority,
    payload: Json | None = None,
    *,
    batch: bool = False,
) -> None:
    """Makes sure that this work starts after the current transaction commits. Asking twice does it once.

    `key` is unique within the kind, across repositories. With `batch` the work waits a little for more to gather.
    """
    now = timezone.now()
    row = Work.objects.filter(kind=kind, key=key)
    changes = {"requests": F("requests") + 1, "priority": Least("priority", Value(priority.value))}
    if payload is not None:
        changes["payload"] = Value(payload, Work._meta.get_field("payload"))
    if not batch:
        changes["not_before"] = Case(When(batching=True, then=Value(now)), default=F("not_before"))
        changes["batching"] = Value(False)
    while not row.update(**changes, **_revived()):
        start = now + timedelta(seconds=BATCH_SECONDS if batch else 0)
        new = Work(kind=kind, key=key, repository=repository, priority=priority, not_before=start, batching=batch)
        Work.objects.bulk_create([new], ignore_conflicts=True)
    if not batch:
        _wake_on_commit(kind)


def _revived() -> dict[str, Case | bool]:
    """Work that was set aside starts afresh when asked for again."""
    reset = {name: Case(When(failed=True, then=0), default=F(name)) for name in ("faults", "deaths")}
    return {**reset, "failed": False}


def retry(work: QuerySet[Work]) -> int:
    """Starts failed or waiting work again, now."""
    kinds = set(work.values_list("kind", flat=True))
    count = work.filter(owner="").update(failed=False, faults=0, deaths=0, error="", not_before=timezone.now())
    for kind in kinds:
        _wake_on_commit(kind)
    return count


def schedule_periodic() -> None:
    periodic = {name for name, kind in KINDS.items() if kind.every_seconds}
    missing = periodic - set(Work.objects.filter(kind__in=periodic).values_list("kind", flat=True))
    Work.objects.bulk_create([Work(kind=name, priority=Priority.FRESH) for name in missing], ignore_conflicts=True)


def _wake_on_commit(kind: str) -> None:
    for waker in wakers:
        transaction.on_commit(partial(waker, kind))
