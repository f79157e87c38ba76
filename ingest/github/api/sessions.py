"""What sync's tasks share: a client that waits out lost access, conditional lists, and doing without an answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from ingest.github.api.client import Client, connect
from ingest.github.api.errors import UNANSWERED, CredentialsError, NotFoundError
from ingest.github.discover.tracking import RUN
from ingest.models import ETag, Repository, SyncState
from ingest.work import Postponed, Priority

_UNTIL_MENDED = timedelta(minutes=10)


@contextmanager
def session(repository: Repository) -> Iterator[Client]:
    """When a token expires mid-backfill, thousands of runs should go on once it is replaced, not be set aside."""
    try:
        with connect(repository) as github:
            yield github
    except (Postponed, CredentialsError, NotFoundError) as error:
        until = error.until if isinstance(error, Postponed) else timezone.now() + _UNTIL_MENDED
        if until > timezone.now():  # The rest of a backfill would only start, one by one, to learn the same.
            backfill = repository.work.filter(kind=RUN, priority__gte=Priority.BACKFILL, owner="", failed=False)
            backfill.filter(not_before__lt=until).update(not_before=until, error=str(error))
        raise Postponed(until, str(error)) from None


def known_etag(repository: Repository, subject: str) -> str:
    return repository.etags.filter(subject=subject).values_list("value", flat=True).first() or ""


def keep_etag(repository: Repository, subject: str, value: str) -> None:
    row = ETag(repository=repository, subject=subject, value=value)
    ETag.objects.bulk_create(
        [row], update_conflicts=True, unique_fields=["repository", "subject"], update_fields=["value"]
    )


def set_warning(repository: Repository, subject: str, text: str | None) -> None:
    state = SyncState.objects.filter(repository=repository)
    if state.get().warnings.get(subject) == text:
        return
    with transaction.atomic():
        warnings = state.select_for_update().get().warnings | {subject: text}
        state.update(warnings={name: value for name, value in warnings.items() if value})


@contextmanager
def optional(repository: Repository, subject: str, loss: str) -> Iterator[None]:
    """Turns any refusal or fault into a warning that says what is lost, and lifts it once the request works."""
    try:
        yield
    except UNANSWERED as error:
        set_warning(repository, subject, f"{loss} {error}")
    else:
        set_warning(repository, subject, None)
