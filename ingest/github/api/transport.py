"""One request through PyGithub, and what its answer means."""

import json
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import requests
from django.conf import settings
from github import Github
from github.Requester import Requester

from ingest.errors import ServiceError
from ingest.github.api import budget, credentials
from ingest.github.api.errors import CredentialsError, MissingPermissionError, NotFoundError, RejectedError
from ingest.github.api.pacing import Pacer
from ingest.schema.results import Json
from ingest.schema.validation import clean_text
from ingest.work import OutOfTimeError, PassingError, time_limit

API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 30
SLOW_SECONDS = 40  # for a whole answer, or for each chunk of a download
MAX_REQUESTS_AT_ONCE = 24  # for each process; GitHub allows 100 in all
QUICK_RETRY_SECONDS = (0.2, 0.6)

T = TypeVar("T")

_slots = threading.BoundedSemaphore(MAX_REQUESTS_AT_ONCE)
_idle: defaultdict[str, list[Requester]] = defaultdict(list)
_NEXT_LINK = re.compile(r'<([^>]*)>\s*;\s*rel="next"')


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # names in lower case
    body: Any

    @property
    def unchanged(self) -> bool:
        return self.status == 304

    @property
    def etag(self) -> str:
        return self.headers.get("etag", "")

    @property
    def next_query(self) -> dict[str, str] | None:
        """Only the link's query is used: behind a proxy its host may be one that we cannot, or should not, reach."""
        link = _NEXT_LINK.search(self.headers.get("link", ""))
        return dict(parse_qsl(urlsplit(link[1]).query)) if link else None


def send(
    pacer: Pacer, authorization: str, verb: str, path: str, query: Json | None = None, body: Any = None, etag: str = ""
) -> Reply:
    """Sends it once. A redirect to a download is returned, not followed."""
    headers = {"Accept": "application/vnd.github+json", "Authorization": authorization, "If-None-Match": etag}
    pacer.wait_for_turn(verb, path)
    try:
        with _requester() as requester, time_limit(SLOW_SECONDS, f"GitHub at {_host()} answered too slowly."):
            status, received, text = requester.requestJson(
                verb, path, query, {name: value for name, value in headers.items() if value}, body
            )
    except requests.RequestException as error:
        raise PassingError(f"GitHub at {_host()} {network_fault(error)}.") from None
    except (AssertionError, RuntimeError):  # how PyGithub refuses a redirect
        raise ServiceError(f"{_host()} redirects to another address. Check GITHUB_API_URL.") from None
    pacer.note(received)
    if status == 304:
        budget.current().give_back()
    reply = Reply(status, received, _parsed(status, text))
    if status >= 400:
        raise _refusal(reply, pacer, f"{verb} {path}")
    pacer.note_success()
    return reply


def every(pacer: Pacer, token: str, path: str, field: str) -> Iterator[Json]:
    """A whole list that belongs to no repository. A repository's are read through its `Client`."""
    query: Json | None = {"per_page": 100}
    while query:
        page = with_quick_retries(partial(send, pacer, f"Bearer {token}", "GET", path, query))
        yield from page.body[field]
        query = page.next_query


def with_quick_retries(read: Callable[[], T]) -> T:
    """Most faults last one request, and starting the whole task again would cost many. Never for a write."""
    for seconds in QUICK_RETRY_SECONDS:
        try:
            return read()
        except OutOfTimeError:
            raise
        except PassingError:
            time.sleep(seconds)
    return read()


def pause() -> None:
    time.sleep(QUICK_RETRY_SECONDS[0])


def network_fault(error: requests.RequestException) -> str:
    """In our own words, since the library's may quote a header or a signed link."""
    if isinstance(error, requests.exceptions.SSLError):
        return "failed the TLS check (REQUESTS_CA_BUNDLE can name a private authority's certificate)"
    if isinstance(error, requests.Timeout):
        return f"did not answer within {TIMEOUT_SECONDS} s"
    return "could not be reached" if isinstance(error, requests.ConnectionError) else "cut its answer short"


@contextmanager
def _requester() -> Iterator[Requester]:
    """A requester keeps its connection open, but cannot be shared between threads."""
    idle = _idle[settings.GITHUB_API_URL]
    with _slots:
        try:
            requester = idle.pop()
        except IndexError:
            # PyGithub's own retries would sleep through a rate limit, and repeat POSTs.
            requester = Github(
                base_url=settings.GITHUB_API_URL,
                api_version=API_VERSION,
                user_agent="compilewatch",
                timeout=TIMEOUT_SECONDS,
                retry=None,
                seconds_between_requests=None,
                seconds_between_writes=None,
            ).requester
        try:
            yield requester
        finally:
            idle.append(requester)


def _host() -> str:
    return urlsplit(settings.GITHUB_API_URL).netloc.rpartition("@")[2]


def _parsed(status: int, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        if status in (200, 201):
            hint = "If this lasts, check GITHUB_API_URL; Enterprise Server's ends in /api/v3."
            raise PassingError(f"The answer from {_host()} is not whole JSON. {hint}") from None
        return None


def _refusal(reply: Reply, pacer: Pacer, request: str) -> Exception:
    status, message = reply.status, _message(reply.body)
    limited = "retry-after" in reply.headers or reply.headers.get("x-ratelimit-remaining") == "0"
    if status == 429 or (status == 403 and (limited or re.search("rate limit|abuse", message, re.IGNORECASE))):
        return pacer.refused(reply.headers)
    said = f"GitHub answered {status} to {request}" + (f": {message}" if message else "")
    # GitHub gives a reason for each 403 of its own; one without comes from something in between.
    if status >= 500 or status == 408 or (status == 403 and message in ("", "Forbidden")):
        return PassingError(f"{said}.")
    if status == 401:
        return CredentialsError(f"{said}. {_credentials_advice()}")
    if status == 403:
        needed = reply.headers.get("x-accepted-github-permissions")
        holder = "App" if credentials.is_app() else "token"
        return MissingPermissionError(f"{said}." + (f" The {holder} needs the permission {needed}." if needed else ""))
    return NotFoundError(f"{said}.") if status in (404, 410) else RejectedError(f"{said}.")


def _message(body: Any) -> str:
    if not isinstance(body, dict):
        return ""
    errors = body["errors"] if isinstance(body.get("errors"), list) else []
    parts = [body.get("message"), *(error.get("message") if isinstance(error, dict) else error for error in errors)]
    return clean_text("; ".join(str(part).rstrip(".") for part in parts if part))[:400]


def _credentials_advice() -> str:
    if credentials.is_app() and not credentials.are_in_environment():
        return "Check this machine's clock. If the App or its key was deleted on GitHub, delete it in the admin too."
    if credentials.is_app():
        return "Check GITHUB_APP_ID, GITHUB_APP_PRIVATE_KEY and this machine's clock."
    wrong = "The token in GITHUB_TOKEN is wrong or has expired." if settings.GITHUB_TOKEN else "This needs a token."
    return f"{wrong} {credentials.HOW_TO_GET_A_TOKEN}"
