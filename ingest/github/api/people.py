"""Asks GitHub, with a person's own token, who they are and what they may read."""

from ingest.github.api.pacing import Pacer
from ingest.github.api.transport import every, send, with_quick_retries
from ingest.schema.results import Json


def profile(token: str) -> Json:
    found = with_quick_retries(lambda: send(Pacer("person"), f"Bearer {token}", "GET", "/user")).body
    return {"id": found["id"], "login": found["login"]}


def repositories(token: str) -> dict[int, bool]:
    """Whether they may write, by the id of each repository that both they and the App were given."""
    pacer = Pacer("person")  # Each person has a quota of their own.
    return {
        found["id"]: bool(found.get("permissions", {}).get("push"))
        for installation in every(pacer, token, "/user/installations", "installations")
        if not installation.get("suspended_at")
        for found in every(pacer, token, f"/user/installations/{installation['id']}/repositories", "repositories")
    }
