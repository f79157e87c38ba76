"""Keeps a repository's name, default branch and privacy as GitHub has them."""

from django.db import transaction

from ingest.errors import ServiceError
from ingest.github.api import credentials
from ingest.github.api.client import Client
from ingest.github.api.errors import NotFoundError
from ingest.github.api.payloads import title
from ingest.github.api.sessions import keep_etag, known_etag, set_warning
from ingest.github.api.transport import Reply
from ingest.github.discover.branches import note_new_default
from ingest.github.discover.privacy import follow_privacy
from ingest.github.discover.tracking import REPOSITORY_ETAG, is_empty, request_poll
from ingest.models import Repository, SyncState
from ingest.schema.results import Json


def refresh(github: Client) -> bool:
    """Returns False if this row turned out to be another name for one that is already here, and was folded into it."""
    repository = github.repository
    reply = _read(github)
    if reply.unchanged:
        return True
    found = reply.body
    with transaction.atomic():
        repository.lock()
        if twin := Repository.objects.exclude(pk=repository.pk).filter(github_id=found["id"]).first():
            _fold_into(twin, repository)
            return False
        is_named = _rename(repository, found["full_name"])
        _follow(repository, found)
        keep_etag(repository, REPOSITORY_ETAG, reply.etag if is_named else "")
    return True


def _read(github: Client) -> Reply:
    repository = github.repository
    if repository.github_id:
        try:
            return github.read("", etag=known_etag(repository, REPOSITORY_ETAG))
        except NotFoundError:
            pass  # It may have been deleted and made again.
    return read_by_name(github)


def read_by_name(github: Client) -> Reply:
    repository = github.repository
    try:
        return github.read(f"/repos/{repository.name}")
    except NotFoundError:
        hint = "If it is private, the token must be given access to it."
        if not credentials.has_credentials():
            hint = f"If it is private, it needs a token. {credentials.HOW_TO_GET_A_TOKEN}"
        raise NotFoundError(f"GitHub has no repository {repository.name}. Check the spelling. {hint}") from None


def _follow(repository: Repository, found: Json) -> None:
    repository.refresh_from_db()
    is_successor = repository.github_id not in (None, found["id"])
    follow_privacy(repository, private=found["private"], is_successor=is_successor)
    former, default = repository.default_branch, title(found["default_branch"])
    fields = {"github_id": found["id"], "html_url": found["html_url"], "default_branch": default}
    Repository.objects.filter(pk=repository.pk).update(**fields)
    repository.refresh_from_db()
    if default != former:
        note_new_default(repository, former)


def _rename(repository: Repository, name: str) -> bool:
    """A row that holds the name gives way only if no one has put data or choices in it."""
    holder = Repository.objects.exclude(pk=repository.pk).filter(name__iexact=name).first()
    if holder and (holder.github_id or not holder.is_left_to_sync or not is_empty(holder)):
        set_warning(repository, "name", f"GitHub now calls it {name}, but another repository here has that name.")
        return False
    if holder:
        holder.delete()
    former, repository.name = repository.name, name
    repository.save(update_fields=["name"])
    repository.keep_name(former)
    set_warning(repository, "name", None)
    return True


def _fold_into(twin: Repository, duplicate: Repository) -> None:
    """Whoever added the duplicate may have no rights to the twin, so the twin's choices stand."""
    if not is_empty(duplicate):
        raise ServiceError(
            f"On GitHub, {duplicate} is the same repository as another one here, and both have data. "
            "Delete one in the admin."
        )
    if duplicate.hidden_by_sync:
        wanted_since = duplicate.sync_state.wanted_since
        SyncState.objects.filter(repository=twin, wanted_since__gt=wanted_since).update(wanted_since=wanted_since)
    if duplicate.private and not duplicate.is_left_to_sync:
        Repository.objects.filter(pk=twin.pk).update(hidden_by_sync=False)  # If it is private, it stays so.
    twin.keep_name(duplicate.name)
    duplicate.delete()
    twin.etags.filter(subject=REPOSITORY_ETAG).delete()
    request_poll(twin)
