"""POST /webhooks/github/. A delivery only records work, and polling catches those that never come."""

import hmac
import json
from collections.abc import Callable
from urllib.parse import parse_qs

from django.db import DataError, transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from ingest import limits
from ingest.errors import InputError
from ingest.github.api.credentials import is_app, webhook_secrets
from ingest.github.discover import installations
from ingest.github.discover.finished_runs import note_runs
from ingest.github.discover.privacy import hide
from ingest.github.discover.pull_rows import store_pulls
from ingest.github.discover.tracking import known_as, request_poll
from ingest.models import Repository, SyncState
from ingest.schema.records import as_repository_name
from ingest.schema.results import Json
from ingest.signals import merge_queued

MAX_BODY_BYTES = 25 * limits.MIB  # GitHub sends nothing larger

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, DataError, InputError)


@csrf_exempt
@require_POST
def receive(request: HttpRequest) -> HttpResponse:
    if not (secrets := webhook_secrets()):
        return _answer(403, "Webhooks are refused until GITHUB_WEBHOOK_SECRET is set.")
    if not (signature := request.headers.get("X-Hub-Signature-256")):
        return _answer(401, "The delivery is not signed. Give the webhook the secret in GITHUB_WEBHOOK_SECRET.")
    body = request.read(MAX_BODY_BYTES + 1)  # `request.body` has a lower limit
    if len(body) > MAX_BODY_BYTES:
        return _answer(413, f"The delivery is larger than the limit of {MAX_BODY_BYTES // limits.MIB} MiB.")
    expected = ["sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest() for secret in secrets]
    if not any(hmac.compare_digest(signature.encode(errors="replace"), each.encode()) for each in expected):
        return _answer(403, "The signature does not match GITHUB_WEBHOOK_SECRET.")
    handle = _HANDLERS.get(request.headers.get("X-GitHub-Event", ""))
    if not handle:
        return _answer(200, "The signature is good. This event is not used.")
    try:
        with transaction.atomic():
            recorded = handle(_payload(body))
    except _MALFORMED:
        return _answer(400, "The payload is not what GitHub sends for this event.")
    return _answer(202, "Recorded.") if recorded else _answer(200, "Ignored: the repository is not tracked here.")


def _answer(status: int, text: str) -> HttpResponse:
    return HttpResponse(f"{text}\n", "text/plain; charset=utf-8", status)


def _payload(body: bytes) -> Json:
    """A hook may be set to send JSON, or a form that holds it."""
    payload: Json = json.loads(parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body)
    return payload


def _tracked(payload: Json) -> Repository | None:
    """A delivery may be stale, so it can hide a repository at once, but only GitHub's answer renames or reveals one."""
    about = payload["repository"]
    if not (repository := known_as(about)):
        return None
    was_private = SyncState.objects.filter(repository=repository, private_on_github=True).exists()
    if about["private"] and not was_private:
        hide(repository)
    if repository.tracked and (about["full_name"], about["private"]) != (repository.name, was_private):
        request_poll(repository)
    return repository if repository.tracked else None


def _on_run(payload: Json) -> bool:
    if repository := _tracked(payload):
        note_runs(repository, [payload["workflow_run"]], live=True)
    return bool(repository)


def _on_pull(payload: Json) -> bool:
    if repository := _tracked(payload):
        store_pulls(repository, [payload["pull_request"]])
    return bool(repository)


def _on_merge_group(payload: Json) -> bool:
    if repository := _tracked(payload):
        merge_queued.send(Repository, repository=repository)
    return bool(repository)


def _on_repository(payload: Json) -> bool:
    if repository := _tracked(payload):
        request_poll(repository)
    return bool(repository)


def _on_installation(payload: Json) -> bool:
    """Which installation serves a repository is asked of GitHub anew."""
    if not is_app():
        return False
    installation_id = int(payload["installation"]["id"])
    given = payload.get("repositories_added") or (payload["action"] == "created" and payload.get("repositories")) or []
    added = [{"id": int(about["id"]), "full_name": as_repository_name(about["full_name"])} for about in given]
    touched = list(Repository.objects.filter(sync_state__installation_id=installation_id))
    SyncState.objects.filter(repository__in=touched).update(installation_id=None)
    for repository in touched:
        if repository.tracked:
            request_poll(repository)
    installations.request_reading(installation_id, added)
    return True


_HANDLERS: dict[str, Callable[[Json], bool]] = {
    "workflow_run": _on_run,
    "pull_request": _on_pull,
    "merge_group": _on_merge_group,
    "repository": _on_repository,
    "public": _on_repository,
    "installation": _on_installation,
    "installation_repositories": _on_installation,
}
