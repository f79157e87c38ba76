"""Acting as a GitHub App: its signed requests, its installations and their short-lived tokens."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone
from github import Auth
from jwt import PyJWTError

from ingest.github.api.credentials import account_name, app_keys
from ingest.github.api.errors import CredentialsError, NotFoundError
from ingest.github.api.pacing import pacer_for
from ingest.github.api.transport import every, send, with_quick_retries
from ingest.schema.results import Json

_RENEW_AFTER = 0.9  # of its life

_lock = threading.Lock()
_tokens: dict[tuple[str, int], tuple[str, datetime]] = {}


def login() -> str:
    return f"{_as_app('GET', '/app')['slug']}[bot]"


def owner() -> Json:
    found: Json = _as_app("GET", "/app")["owner"]
    return found


def account_of(installation_id: int) -> Json:
    found: Json = _as_app("GET", f"/app/installations/{installation_id}")["account"]
    return found


def repositories_of(installation_id: int) -> Iterator[Json]:
    pacer = pacer_for(account_name(installation_id))
    return every(pacer, installation_token(installation_id), "/installation/repositories", "repositories")


def find_installation(repository_name: str) -> int:
    try:
        return int(_as_app("GET", f"/repos/{repository_name}/installation")["id"])
    except NotFoundError:
        raise NotFoundError(
            f"The GitHub App is not installed on {repository_name}, or there is no such repository."
        ) from None


def installation_token(installation_id: int) -> str:
    key = settings.GITHUB_API_URL, installation_id
    with _lock:
        if key not in _tokens or _tokens[key][1] < timezone.now():
            made = _as_app("POST", f"/app/installations/{installation_id}/access_tokens")
            now = timezone.now()
            _tokens[key] = made["token"], now + (datetime.fromisoformat(made["expires_at"]) - now) * _RENEW_AFTER
        return _tokens[key][0]


def forget_token(token: str) -> None:
    with _lock:
        for key in [key for key, (known, _) in _tokens.items() if known == token]:
            del _tokens[key]


def _as_app(verb: str, path: str) -> Any:
    """Making a token twice does no harm, so even that POST is retried."""
    return with_quick_retries(lambda: send(pacer_for("App"), f"Bearer {_signed_claim()}", verb, path)).body


def _signed_claim() -> str:
    keys = app_keys()
    if not keys or not keys.id or not keys.private_key:
        raise CredentialsError("A GitHub App needs both GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.")
    try:
        return Auth.AppAuth(keys.id, _private_key(keys.private_key)).token
    except (PyJWTError, ValueError, TypeError, AttributeError):
        raise CredentialsError(
            "GITHUB_APP_PRIVATE_KEY must hold the App's private key: the text of its .pem file, or that file's path."
        ) from None


def _private_key(given: str) -> str:
    """Environment files often hold a key on one line, with `\\n` for its line breaks."""
    if "-----BEGIN" not in given:
        with suppress(OSError):
            return Path(given).expanduser().read_text("utf-8-sig")
    return given.replace("\\n", "\n")
