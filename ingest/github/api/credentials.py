"""Which credentials are set. An App wins over a token."""

import hashlib

from django.conf import settings

HOW_TO_GET_A_TOKEN = (
    "Make a token under Settings → Developer settings → Personal access tokens, with read access to Actions, "
    "Contents and Pull requests, and set GITHUB_TOKEN to it (or use the output of `gh auth token`)."
)
WITHOUT_CREDENTIALS = (
    "No GITHUB_TOKEN is set. Without credentials GitHub gives no logs, no artifacts, no private repositories and only "
    f"60 requests an hour, so only job and step times are stored. {HOW_TO_GET_A_TOKEN}"
)


def is_app() -> bool:
    return bool(settings.GITHUB_APP_ID or settings.GITHUB_APP_PRIVATE_KEY)


def has_credentials() -> bool:
    return is_app() or bool(settings.GITHUB_TOKEN)


def account_name(installation_id: int | None) -> str:
    """Names whoever a rate limit is counted against, without giving the token away."""
    if is_app():
        return f"App installation {installation_id}" if installation_id else "App"
    if settings.GITHUB_TOKEN:
        return f"token {hashlib.sha256(settings.GITHUB_TOKEN.encode(errors='replace')).hexdigest()[:6]}"
    return "anonymous"
