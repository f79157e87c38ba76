"""Time limits for all that a thread reads from the network.

A socket's own timeout is not enough, since every byte that trickles in starts it anew.
"""

import http.client
import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ingest.work.kinds import PassingError

_checks = ContextVar[tuple[Callable[[], None], ...]]("time limits", default=())


class OutOfTimeError(PassingError):
    pass


@contextmanager
def time_limit(seconds: float, message: str) -> Iterator[Callable[[], None]]:
    """Once time is up, reading an answer raises `OutOfTimeError`. Calling what it yields restarts the clock."""
    started = time.monotonic()

    def restart() -> None:
        nonlocal started
        started = time.monotonic()

    def check() -> None:
        if time.monotonic() - started > seconds:
            raise OutOfTimeError(message)

    token = _checks.set((*_checks.get(), check))
    try:
        yield restart
    finally:
        _checks.reset(token)


class _TimedSocket(io.RawIOBase):
    def __init__(self, socket_file: io.RawIOBase) -> None:
        self._file = socket_file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        for check in _checks.get():
            check()
        return self._file.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


class _TimedResponse(http.client.HTTPResponse):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fp = io.BufferedReader(_TimedSocket(self.fp.detach()))


# For every connection, since PyGithub makes its own. Outside a time limit it changes nothing.
http.client.HTTPConnection.response_class = _TimedResponse
