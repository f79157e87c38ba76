"""Tracks what is given to the App. Anyone may install a public App, so other accounts wait for an admin's leave."""

import uuid

from django.db import transaction

from ingest.github.api import app, credentials
from ingest.github.api.errors import NotFoundError
from ingest.github.discover.tracking import INSTALLATION, known_as, request_poll, track
from ingest.models import Installation, Repository, SyncState, Work
from ingest.schema.results import Json
from ingest.work import Priority, enqueue


def request_reading(installation_id: int, added: list[Json] | None = None) -> None:
    """Without `added`, all of its repositories are taken."""
    payload = {"id": installation_id, "added": added}
    enqueue(INSTALLATION, f"{installation_id}/{uuid.uuid4().hex}", None, Priority.FRESH, payload)


def read(work: Work) -> None:
    installation_id, added = work.payload["id"], work.payload["added"]
    credentials.read_again()
    try:
        account = app.account_of(installation_id)
    except NotFoundError:
        Installation.objects.filter(pk=installation_id).delete()
        return
    is_own = _identity(account) == _identity(app.owner())
    named = {"account": account.get("login") or account["slug"]}
    installation, _ = Installation.objects.update_or_create(
        pk=installation_id, defaults=named, create_defaults=named | {"allowed": is_own}
    )
    if installation.allowed:
        for about in app.repositories_of(installation_id) if added is None else added:
            _take(about)


def stop_tracking(installation: Installation) -> None:
    Repository.objects.filter(sync_state__installation_id=installation.pk, tracked=True).update(tracked=False)


def _identity(account: Json) -> tuple[int, bool]:
    """An enterprise has no login, and its id may also be a user's."""
    return account["id"], "login" in account


@transaction.atomic
def _take(about: Json) -> None:
    """One that an admin has stopped syncing stays so."""
    known = known_as(about)
    if not known or not known.github_id:
        track(about["full_name"])
    elif known.tracked:
        SyncState.objects.filter(repository=known).update(installation_id=None)
        request_poll(known)
