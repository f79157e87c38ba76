"""What a public repository keeps from strangers: triage notes, money and failure messages.

Each way into a repository says who is reading. For a stranger, rows lose these as they are loaded, so that no page,
download or route has to remember to leave them out. Commands and workers see everything.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.db.models.signals import post_init
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase

from ingest.schema.results import Json

if TYPE_CHECKING:
    from dashboard.savings.listing import Listed

_stranger = ContextVar("stranger", default=False)


def is_stranger() -> bool:
    return _stranger.get()


def note_reader(*, stranger: bool) -> None:
    """Holds until the request has been answered."""
    _stranger.set(stranger)


@contextmanager
def reading(*, stranger: bool) -> Iterator[None]:
    before = _stranger.set(stranger)
    try:
        yield
    finally:
        _stranger.reset(before)


def middleware(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def handle(request: HttpRequest) -> HttpResponseBase:
        with reading(stranger=False):
            response = get_response(request)
            if is_stranger() and isinstance(response, StreamingHttpResponse):
                response.streaming_content = _for_stranger(iter(response))
        return response

    return handle


def _for_stranger(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A download loads its rows after its view has returned."""
    while True:
        with reading(stranger=True):
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk


def shown_savings(rows: Iterable["Listed"]) -> list["Listed"]:
    return [replace(row, money=None) if is_stranger() else row for row in rows]


def shown_details(details: Json) -> Json:
    """Of one measurement."""
    return {name: value for name, value in details.items() if name != "message"} if is_stranger() else details


def notes_in(decisions: list[Json]) -> list[str]:
    """For a search, which would let a stranger guess a note."""
    return [] if is_stranger() else [decision["note"] for decision in decisions]


def connect() -> None:
    for model in ("Finding", "PullComparison", "Saving"):
        post_init.connect(_withhold, f"dashboard.{model}")


def _withhold(instance: Any, **signal: object) -> None:
    if not is_stranger():
        return
    loaded = vars(instance)  # A deferred column comes by here when it is read.
    if "items" in loaded:
        _drop_messages(instance.type, instance.items)
    for finding in loaded.get("findings", ()):
        _drop_messages(finding["type"], finding["items"])
    for decision in loaded.get("decisions", ()):
        decision.update(note="", by="")
    loaded.update(dict.fromkeys(loaded.keys() & {"dismissal_note", "dismissed_by"}, ""))


def _drop_messages(kind: str, items: list[Json]) -> None:
    for item in items if kind == "failure" else ():
        item["note"] = ""
