"""A database that is locked or away gets a quick 503, so that waiting requests never take all of the threads."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import Error, InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from dashboard.api.errors import RETRY_SECONDS

LOCK_WAIT_SECONDS = 10
# GitHub hangs up after 10 seconds, and a probe sooner. Neither loses anything by a refusal.
SHORTER_WAITS = {"/webhooks/github/": 3, "/healthz": 2}
# Just after a refusal, the requests that queued behind it would only wait, one by one, to learn the same.
AFTER_REFUSAL_SECONDS, WAIT_AFTER_REFUSAL_SECONDS = 2, 0.25

logger = logging.getLogger(__name__)


def unavailable(text: str) -> HttpResponse:
    headers = {"Cache-Control": "no-store", "Retry-After": str(RETRY_SECONDS)}
    return HttpResponse(f"{text}\n", "text/plain", 503, headers=headers)


class Availability(MiddlewareMixin):
    _hurried_until = 0.0

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> None:
        seconds = SHORTER_WAITS.get(request.path_info, LOCK_WAIT_SECONDS)
        with suppress(Error):  # the view will meet the same, if it needs the database
            _wait_for_locks(WAIT_AFTER_REFUSAL_SECONDS if time.monotonic() < self._hurried_until else seconds)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        logger.error("%s %r could not be served: %s", request.method, request.path, error)
        return unavailable("The database is busy or away. Try again.")

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code == 503 and request.method != "GET":
            self._hurried_until = time.monotonic() + AFTER_REFUSAL_SECONDS
        return response


def _wait_for_locks(seconds: float) -> None:
    setting = "PRAGMA busy_timeout" if connection.vendor == "sqlite" else "SET lock_timeout"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.cursor.execute(f"{setting} = {round(1000 * seconds)}")  # the driver's own: it is no query of the page's
