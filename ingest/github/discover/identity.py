"""Keeps a repository's name, default branch and privacy as GitHub has them."""

from django.db import transaction

from ingest.arrange.stage import request_arranging
from ingest.errors import ServiceError
from ingest.github.api import credentials
from ingest.github.api.client import Client
from ingest.github.api.errors import NotFoundError
from ingest.github.api.payloads import title
from ingest.github.api.sessions import keep_etag, known_etag, set_warning
from ingest.github.api.transport import Reply
from ingest.github.discover.tracking import REPOSITORY_ETAG, is_empty, request_poll
from ingest.models import Change, Repository, SyncState
from ingest.schema.results import Json


def refresh(github: Client) -> bool:
    """Returns False if this row turned out to be a new name for one that is already here, and was folded into it."""
    repository = github.repository
    reply = _read(github)
    if reply.unchanged:
        return True
    found = reply.body
    with transaction.atomic():
        if twin := Repository.objects.exclude(pk=repository.pk).filter(github_id=found["id"]).first():
            _fold_into(twin, repository, found["full_name"])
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
    try:
        return github.read(f"/repos/{repository.name}")
    except NotFoundError:
        hint = "If it is private, the token must be given access to it."
        if not credentials.has_credentials():
            hint = f"If it is private, it needs a token. {credentials.HOW_TO_GET_A_TOKEN}"
        raise NotFoundError(f"GitHub has no repository {repository.name}. Check the spelling. {hint}") from None


def _follow(repository: Repository, found: Json) -> None:
    """Privacy follows GitHub's changes, so an admin's own choice stands until the next one."""
    state = SyncState.objects.filter(repository=repository)
    changed = state.exclude(private_on_github=found["private"]).update(private_on_github=found["private"])
    is_successor = repository.github_id not in (None, found["id"])  # must not expose what its namesake stored
    fields = {"github_id": found["id"], "html_url": found["html_url"], "default_branch": title(found["default_branch"])}
    if changed and (found["private"] or not is_successor):
        fields["private"] = found["private"]
    if fields["default_branch"] != repository.default_branch:
        Change.objects.bulk_create(Change(job_name=name) for name in repository.job_names.all())
        request_arranging(repository)
    Repository.objects.filter(pk=repository.pk).update(**fields)
    repository.refresh_from_db()


def _rename(repository: Repository, name: str) -> bool:
    holder = Repository.objects.exclude(pk=repository.pk).filter(name__iexact=name).first()
    if holder and (holder.github_id or not is_empty(holder)):
        set_warning(repository, "name", f"GitHub now calls it {name}, but another repository here has that name.")
        return False
    if holder:
        holder.delete()
    Repository.objects.filter(pk=repository.pk).update(name=name)
    set_warning(repository, "name", None)
    return True


def _fold_into(twin: Repository, duplicate: Repository, name: str) -> None:
    if duplicate.name.lower() != name.lower():
        raise NotFoundError(f"{duplicate.name} is now called {name} on GitHub. It is already here, as {twin.name}.")
    if not is_empty(duplicate):
        raise ServiceError(f"{name} was called {twin.name}, and both names have data here. Delete one in the admin.")
    wanted_since = duplicate.sync_state.wanted_since
    SyncState.objects.filter(repository=twin, wanted_since__gt=wanted_since).update(wanted_since=wanted_since)
    duplicate.delete()
    Repository.objects.filter(pk=twin.pk).update(name=name, tracked=True)
    request_poll(twin)
