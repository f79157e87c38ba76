"""The one way to talk to GitHub.

    with connect(repository) as github:
        for comment in github.items("issues/12/comments"): ...
        github.post("issues/12/comments", {"body": text})

A path is relative to the repository unless it starts with a slash. Answers are plain JSON, so reading a field never
costs a request. Any call may raise `Postponed`, `PassingError`, or one from `errors`. A write is sent once:
after a `PassingError` it may or may not have taken effect.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any

from django.conf import settings

from ingest.github.api import app, credentials, recent
from ingest.github.api.errors import CredentialsError, NotFoundError
from ingest.github.api.pacing import pacer_for
from ingest.github.api.transport import Reply, pause, send, with_quick_retries
from ingest.models import Repository, SyncState
from ingest.schema.results import Json
from ingest.work import PassingError

PER_PAGE = 100
SMALLER_PAGES = (25, 25, 5)  # GitHub can time out on a full page every time. Each size divides the one before.

_logins: dict[tuple[str, str], str] = {}


class Client:
    """Safe to share between threads. It never touches the database."""

    def __init__(self, repository: Repository, installation_id: int | None = None) -> None:
        self.repository = repository
        self.is_app = credentials.is_app()
        self.installation_id = (installation_id or app.find_installation(repository.name)) if self.is_app else None
        self.pacer = pacer_for(credentials.account_name(self.installation_id))
        self._remembers = False

    def rechecking(self) -> "Client":
        """For what is asked again and again: an answer that this process already has costs no quota."""
        twin = copy(self)
        twin._remembers = True
        return twin

    def login(self) -> str:
        """Who our comments appear to be from. A workflow's own token may not ask: `MissingPermissionError`."""
        key = settings.GITHUB_API_URL, self.pacer.quota.account
        if key not in _logins:
            _logins[key] = app.login() if self.is_app else self.get("/user")["login"]
        return _logins[key]

    def get(self, path: str, **query: Any) -> Any:
        return self.read(path, query).body

    def post(self, path: str, body: Json) -> Any:
        return self.send("POST", path, body=body).body

    def patch(self, path: str, body: Json) -> Any:
        return self.send("PATCH", path, body=body).body

    def delete(self, path: str) -> None:
        self.send("DELETE", path)

    def items(self, path: str, field: str | None = None, **query: Any) -> Iterator[Json]:
        """Every item of a list, fetched a page at a time. `field` names the list where the answer is an object."""
        for page in self.pages(path, query):
            yield from page.body[field] if field else page.body

    def pages(self, path: str, query: Json, etag: str = "") -> Iterator[Reply]:
        """Nothing at all if the first page still has this ETag."""
        following: Json | None = {"per_page": PER_PAGE, **query}
        while following and not (page := self._page(path, following, etag)).unchanged:
            yield page
            following, etag = page.next_query, ""

    def read(self, path: str, query: Json | None = None, etag: str = "") -> Reply:
        return with_quick_retries(partial(self._read_once, path, query, etag))

    def _page(self, path: str, query: Json, etag: str) -> Reply:
        size = int(query.get("per_page", PER_PAGE))
        passed = (int(query.get("page", 1)) - 1) * size
        for smaller in (min(size, smaller) for smaller in SMALLER_PAGES):
            try:
                return self._read_once(path, query, etag)
            except PassingError:  # running out of time too
                pause()
                query = query | {"per_page": smaller, "page": passed // smaller + 1}
        return self._read_once(path, query, etag)

    def _read_once(self, path: str, query: Json | None, etag: str) -> Reply:
        request = partial(self.send, "GET", path, query)
        if etag or not self._remembers:
            return request(etag=etag)
        return recent.read((settings.GITHUB_API_URL, self._absolute(path), str(query)), request)

    def send(self, verb: str, path: str, query: Json | None = None, body: Any = None, etag: str = "") -> Reply:
        request = partial(send, verb=verb, path=self._absolute(path), query=query, body=body, etag=etag)
        token = self._token()
        try:
            return request(self.pacer, token and f"Bearer {token}")
        except CredentialsError:
            if not self.is_app:
                raise
        app.forget_token(token)  # It was revoked early. The request had no effect, so even a write may be repeated.
        return request(self.pacer, f"Bearer {self._token()}")

    def _absolute(self, path: str) -> str:
        """By id where it is known: a name can change, or pass to another repository."""
        if path.startswith("/"):
            return path
        known = self.repository.github_id
        return (f"/repositories/{known}/{path}" if known else f"/repos/{self.repository.name}/{path}").rstrip("/")

    def _token(self) -> str:
        if self.installation_id is None:
            token: str = settings.GITHUB_TOKEN
            if not token.isascii() or not token.isprintable():
                raise CredentialsError("GITHUB_TOKEN holds a line break or another character that no token has.")
            return token
        try:
            return app.installation_token(self.installation_id)
        except NotFoundError:  # The App was removed, and perhaps installed again.
            self.installation_id = app.find_installation(self.repository.name)
            return app.installation_token(self.installation_id)


@contextmanager
def connect(repository: Repository) -> Iterator[Client]:
    """Use it outside any transaction, so that a rate limit is recorded for all workers even if the task fails."""
    state, _ = SyncState.objects.get_or_create(repository=repository)
    client = Client(repository, state.installation_id)
    client.pacer.load()
    try:
        yield client
    finally:
        client.pacer.save()
        if (state.installation_id, state.quota_id) != (client.installation_id, client.pacer.quota.pk):
            row = SyncState.objects.filter(pk=state.pk)
            row.update(installation_id=client.installation_id, quota=client.pacer.quota.pk)
