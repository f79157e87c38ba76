"""Requests, responses and the table of endpoints."""

import json
import re
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

ROUTES = []


@dataclass
class Response:
    status: int = 200
    body: Any = b""  # bytes, or a value to send as JSON
    headers: dict = field(default_factory=dict)
    cut: bool = False


class RefusalError(Exception):
    def __init__(self, status, message=None, headers=None):
        self.response = Response(status, {"message": message or HTTPStatus(status).phrase}, headers or {})


@dataclass
class Request:
    """`path` always names a repository as /repos/OWNER/REPO, however it was sent. Downloads start with /blob/."""

    github: Any = field(repr=False)
    method: str
    path: str
    query: dict
    headers: dict = field(repr=False)  # names in lower case
    body: bytes = field(repr=False)
    at: float = 0
    actor: str = "anonymous"  # or "user", "installation", "app", "person"
    person: Any = None  # who signed in
    repo: Any = field(default=None, repr=False)
    status: int = 0

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def login(self):
        return self.github.bot_login if self.actor == "installation" else self.github.login

    def page(self, items, field=None, cap=None):
        """One page of `items` with its Link header. Items may be objects with `to_json`."""
        size = min(int(self.query.get("per_page", 30)), self.github.max_per_page)
        number, listed = int(self.query.get("page", 1)), items[:cap]
        shown = [item if isinstance(item, dict) else item.to_json() for item in listed[(number - 1) * size :][:size]]
        link = f'<{self.github.url}{self.path}?{urlencode(self.query | {"page": number + 1})}>; rel="next"'
        body = {"total_count": len(items), field: shown} if field else shown
        return Response(200, body, {"Link": link} if number * size < len(listed) else {})


def route(method, pattern, needs="metadata"):
    """Registers `endpoint(request, *groups)`, which returns JSON or a `Response`.

    A pattern without a leading slash is below a repository, which is then `request.repo`. `needs` is a permission,
    "app" for what only the App itself may ask, or "nothing".
    """
    full = pattern if pattern.startswith("/") else "/repos/[^/]+/[^/]+" + (pattern and f"/{pattern}")

    def register(endpoint):
        ROUTES.append((method, re.compile(full), needs, endpoint))
        return endpoint

    return register


def first(items):
    for item in items:
        return item
    raise RefusalError(404)
