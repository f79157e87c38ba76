"""Keeps sync's notes of runs from growing for ever."""

from datetime import datetime

from django.db import transaction
from django.db.models import F, Min
from django.db.models.functions import Coalesce

from ingest.models import Repository, SeenRun, SyncState


def forget_runs_before(repository: Repository, cutoff: datetime) -> None:
    """What was stored of them stays. One that a page still lists is kept, or it would be taken for news."""
    with transaction.atomic():
        repository.lock()
        listed = repository.run_pages.aggregate(since=Min(Coalesce("rest_until", "oldest")))["since"]
        cutoff = min(cutoff, listed or cutoff).replace(microsecond=0)
        if repository.seen_runs.filter(created_at__lt=cutoff).exclude(state__in=SeenRun.UNREAD).delete()[0]:
            # Sync now reaches back only this far. Asking for more days lists the older runs anew, as a backfill.
            state = SyncState.objects.filter(repository=repository, wanted_since__gte=F("listed_since"))
            state.filter(wanted_since__lt=cutoff).update(wanted_since=cutoff)
            SyncState.objects.filter(repository=repository, listed_since__lt=cutoff).update(listed_since=cutoff)
