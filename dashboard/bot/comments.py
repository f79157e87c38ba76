"""The one comment. GitHub is asked for it before every write, since a POST that failed may still have made it."""

from contextlib import suppress

from dashboard.reports.markdown import MARKER
from ingest.github.api.client import Client
from ingest.github.api.errors import MissingPermissionError, NotFoundError
from ingest.schema.results import Json

WORKFLOW_LOGIN = "github-actions[bot]"


def write_comment(github: Client, number: int, body: str, last_author: str, *, may_create: bool) -> str:
    """Returns the comment's author, or an empty string if there is no comment."""
    if ours := _find(github, number, _login(github, last_author)):
        return _edit(github, ours, body)
    if not may_create:
        return ""
    made = github.post(f"issues/{number}/comments", {"body": body})
    # A worker that had lost its lease may have posted too. Both keep the older one, and delete only their own.
    oldest = _find(github, number, made["user"]["login"]) or made
    if oldest["id"] < made["id"]:
        with suppress(NotFoundError):
            github.delete(f"issues/comments/{made['id']}")
    return _edit(github, oldest, body)


def _login(github: Client, last_author: str) -> str:
    try:
        return github.login()
    except MissingPermissionError:  # An installation's token, given as GITHUB_TOKEN, may not ask whose it is.
        return last_author or WORKFLOW_LOGIN


def _find(github: Client, number: int, login: str) -> Json | None:
    """The oldest by this author with the marker as a line of its own, which a quoted copy lacks."""
    for comment in github.items(f"issues/{number}/comments"):
        if (comment["user"] or {}).get("login") == login and MARKER in _lines(comment["body"] or ""):
            return comment
    return None


def _edit(github: Client, comment: Json, body: str) -> str:
    if _lines(comment["body"]) != _lines(body):
        github.patch(f"issues/comments/{comment['id']}", {"body": body})
    return str(comment["user"]["login"])


def _lines(text: str) -> list[str]:
    """GitHub's editor saves line ends as CRLF."""
    return text.strip().splitlines()
