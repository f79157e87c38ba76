"""Asking for a repository to be synced. Nothing here waits for the network."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from ingest.errors import InputError
from ingest.github.api.credentials import has_credentials
from ingest.models import Repository, Run, SyncState, Token, Upload, Work
from ingest.schema.results import Json
from ingest.work import Priority, enqueue

POLL, PAGE, PLAIN_PAGE, RUN = "github-poll", "github-page", "github-plain-page", "github-run"
SYNC_KINDS = (POLL, PAGE, PLAIN_PAGE, RUN)
INSTALLATION = "github-installation"
REPOSITORY_ETAG = "repository"
DEFAULT_DAYS = 30
MAX_DAYS = 3650
ANONYMOUS_POLL = timedelta(minutes=30)  # more often, and polls alone would spend the 60 requests of an hour


def track(name: str, days: int = DEFAULT_DAYS) -> Repository:
    """Has the workers backfill the last `days` days, and poll from then on. Asking again can only widen the span."""
    check_days(days)
    since = timezone.now().replace(microsecond=0) - timedelta(days=days)
    with transaction.atomic():
        # A former name may be another repository's by now. If GitHub says that it is not, the two rows become one.
        repository = Repository.objects.with_name(name, hidden_by_sync=True, github_readers=True)
        if repository.simulated:
            raise InputError(f"{repository} is one of the demo's simulated repositories, and is not on GitHub.")
        repository.tracked = True
        repository.save(update_fields=["tracked"])
        state, _ = SyncState.objects.get_or_create(repository=repository)
        state.wanted_since = min(since, state.wanted_since or since)
        state.save(update_fields=["wanted_since"])
        request_poll(repository)
    return repository


def check_days(days: int) -> None:
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"the number of days must be from 1 to {MAX_DAYS:,}, not {days}.")


def request_poll(repository: Repository, *, thorough: bool = False) -> None:
    enqueue(POLL, str(repository.pk), repository, Priority.FRESH, {"thorough": True} if thorough else None)


def known_as(about: Json) -> Repository | None:
    """The row for a repository as GitHub describes it."""
    repositories = Repository.objects.filter(simulated=False)
    by_name = repositories.filter(github_id=None, name__iexact=about["full_name"])
    return repositories.filter(github_id=about["id"]).first() or by_name.first()


def is_empty(repository: Repository) -> bool:
    """Whether deleting it would lose nothing."""
    return not any(rows.filter(repository=repository).exists() for rows in (Run.objects, Token.objects, Upload.objects))


def poll_all(work: Work) -> None:
    """Runs every `POLL_SECONDS`."""
    pause = timedelta(seconds=settings.POLL_SECONDS / 2) if has_credentials() else ANONYMOUS_POLL
    due = Q(sync_state__polled_at=None) | Q(sync_state__polled_at__lt=timezone.now() - pause)
    for repository in Repository.objects.filter(due, tracked=True, simulated=False):
        request_poll(repository)
