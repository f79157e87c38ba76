"""Making the App by GitHub's manifest flow."""

from urllib.parse import quote, urlsplit

from ingest.github.api import credentials
from ingest.github.api.pacing import Pacer
from ingest.github.api.transport import send
from ingest.models import GitHubApp
from ingest.schema.results import Json

# Contents is for commits, changed files and workflow files. The two writes are the bot's comment and its check.
PERMISSIONS = {"actions": "read", "contents": "read", "metadata": "read", "checks": "write", "pull_requests": "write"}
EVENTS = ("workflow_run", "pull_request", "repository", "public")


def describe(site: str) -> Json:
    """`site` is this server's address. GitHub refuses a webhook on loopback, and there polling does the work."""
    manifest = {
        "url": site,
        "description": "Says why CI got slower.",
        "public": False,
        "default_permissions": PERMISSIONS,
        "redirect_url": f"{site}/github/created/",
        "setup_url": f"{site}/github/installed/",
        "callback_urls": [f"{site}/accounts/github/callback/"],
    }
    if urlsplit(site).hostname in ("127.0.0.1", "localhost", "::1"):
        return manifest | {"setup_on_update": True}
    return manifest | {"hook_attributes": {"url": f"{site}/webhooks/github/"}, "default_events": EVENTS}


def convert(code: str) -> GitHubApp:
    """A code works once, within an hour."""
    made = send(Pacer("manifest"), "", "POST", f"/app-manifests/{quote(code, safe='')}/conversions").body
    secrets = made["pem"], made["webhook_secret"] or "", made["client_id"], made["client_secret"]
    return credentials.store(made["slug"], made["html_url"], credentials.AppKeys(str(made["id"]), *secrets))
