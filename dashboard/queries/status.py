"""How the installation itself is doing: its workers, and the work that waits or failed."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Count, Min, Q, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone

from dashboard.queries.work_words import Task, describe, kind_words
from ingest.models import Quota, Repository, Work, Worker
from ingest.work.kinds import KINDS

SHOWN = 50
QUIET_SECONDS = 60


def visible_work(user: User | AnonymousUser) -> QuerySet[Work]:
    """Work that belongs to no repository may still name one, so it is for superusers."""
    if user.is_superuser:
        return Work.objects.all()
    return Work.objects.filter(repository__in=Repository.objects.visible_to(user))


def live_workers() -> list[Worker]:
    since = timezone.now() - timedelta(seconds=max(QUIET_SECONDS, settings.LEASE_SECONDS))
    return list(Worker.objects.filter(seen_at__gte=since).order_by("name"))


def quotas() -> list[Quota]:
    """Those in use: a replaced token's stays behind."""
    return list(Quota.objects.filter(read_at__gte=timezone.now() - timedelta(days=1)).order_by("account"))


def backlog(work: QuerySet[Work]) -> list[Any]:
    """By repository and kind, the longest queue first."""
    now, free = timezone.now(), Q(owner="")
    due = free & Q(not_before__lte=now)
    resting = Q(kind__in=[kind.name for kind in KINDS.values() if kind.every_seconds], not_before__gt=now)
    groups = work.filter(failed=False).exclude(resting).values("repository__name", "kind")
    counted = groups.annotate(
        running=Count("pk", filter=~free),
        due=Count("pk", filter=due),
        later=Count("pk", filter=free & Q(not_before__gt=now)),
        due_since=Min(Greatest("not_before", "created_at"), filter=due),
    )
    rows = counted.order_by("-due", "-running", "repository__name", "kind")
    return [{**row, "title": kind_words(row["kind"])} for row in rows]


def troubles(work: QuerySet[Work]) -> list[Task]:
    """The newest of `work`."""
    return describe(list(work.select_related("repository").defer("payload").order_by("-pk")[:SHOWN]))
