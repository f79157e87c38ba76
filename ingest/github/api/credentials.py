"""Which credentials are set. An App in the environment wins over a token there, and both over an App made here."""

import hashlib
import json
from dataclasses import astuple, dataclass, field

from django.conf import settings
from django.core.cache import cache
from django.db import transaction

from ingest.models import GitHubApp
from ingest.sealing import seal, unseal

NOTICED_WITHIN_SECONDS = 3  # when another process stores an App

HOW_TO_GET_A_TOKEN = (
    "Make a token under Settings → Developer settings → Personal access tokens, with read access to Actions, "
    "Contents and Pull requests, and set GITHUB_TOKEN to it (or use the output of `gh auth token`)."
)
WITHOUT_CREDENTIALS = (
    "No GITHUB_TOKEN is set. Without credentials GitHub gives no logs, no artifacts, no private repositories and only "
    f"60 requests an hour, so only job and step times are stored. {HOW_TO_GET_A_TOKEN}"
)


@dataclass(frozen=True)
class AppKeys:
    id: str
    private_key: str = field(repr=False)
    webhook_secret: str = field(repr=False)
    client_id: str
    client_secret: str = field(repr=False)


def are_in_environment() -> bool:
    return bool(settings.GITHUB_APP_ID or settings.GITHUB_APP_PRIVATE_KEY or settings.GITHUB_TOKEN)


def app_keys() -> AppKeys | None:
    if settings.GITHUB_APP_ID or settings.GITHUB_APP_PRIVATE_KEY:
        client = settings.GITHUB_APP_CLIENT_ID, settings.GITHUB_APP_CLIENT_SECRET
        return AppKeys(settings.GITHUB_APP_ID, settings.GITHUB_APP_PRIVATE_KEY, "", *client)
    return None if settings.GITHUB_TOKEN else cache.get_or_set(__name__, _stored, NOTICED_WITHIN_SECONDS)


def for_sign_in() -> AppKeys | None:
    keys = app_keys()
    return keys if keys and keys.client_id and keys.client_secret else None


def webhook_secrets() -> list[str]:
    """A repository's own webhook may go on beside that of an App made here."""
    keys = app_keys()
    return [secret for secret in (settings.GITHUB_WEBHOOK_SECRET, keys and keys.webhook_secret) if secret]


def store(slug: str, html_url: str, keys: AppKeys) -> GitHubApp:
    with transaction.atomic():
        GitHubApp.objects.all().delete()
        app = GitHubApp.objects.create(slug=slug, html_url=html_url, sealed=seal(json.dumps(astuple(keys))))
    read_again()
    return app


def read_again() -> None:
    cache.delete(__name__)


def _stored() -> AppKeys | None:
    app = GitHubApp.objects.first()
    return AppKeys(*json.loads(text)) if app and (text := unseal(app.sealed)) else None


def web_url() -> str:
    """Where people use the GitHub whose API is in the settings."""
    api: str = settings.GITHUB_API_URL
    return api.removesuffix("/api/v3") if api.endswith("/api/v3") else api.replace("://api.", "://", 1)


def is_app() -> bool:
    return app_keys() is not None


def has_credentials() -> bool:
    return is_app() or bool(settings.GITHUB_TOKEN)


def account_name(installation_id: int | None) -> str:
    """Names whoever a rate limit is counted against, without giving the token away."""
    if is_app():
        return f"App installation {installation_id}" if installation_id else "App"
    if settings.GITHUB_TOKEN:
        return f"token {hashlib.sha256(settings.GITHUB_TOKEN.encode(errors='replace')).hexdigest()[:6]}"
    return "anonymous"
