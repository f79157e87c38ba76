"""A progress bar for a terminal, and occasional plain lines for a log."""

import time
from typing import Protocol

from ingest.github.status import SyncStatus

_WIDTH = 30
_LINE_SECONDS = 10


class Writable(Protocol):
    def write(self, text: str, /) -> object: ...
    def flush(self) -> object: ...
    def isatty(self) -> bool: ...


class ProgressBar:
    def __init__(self, name: str, stream: Writable) -> None:
        self._name, self._stream = name, stream
        self._shown, self._wait, self._next_line = "", "", 0.0
        self._line_is_open = False

    def show(self, status: SyncStatus) -> None:
        if status.waiting_until and status.error and (wait := _waiting(status)) != self._wait:
            self._wait = wait
            self.close()
            self._write(f"{wait}\n")
        filled = _WIDTH * status.percent // 100
        bar = f"{self._name} [{'#' * filled:-<{_WIDTH}}] {status.done:,}/{status.total:,} runs ({status.percent}%)"
        bar += f", times of {status.done + status.outlined:,}" if status.outlined else ""
        bar += f", until about {status.ends_at:%a %H:%M} UTC" if status.ends_at else ""
        if bar == self._shown or not status.total:
            return
        if self._stream.isatty():
            self._shown, self._line_is_open = bar, True
            self._write(f"\r{bar}\x1b[K")
        elif time.monotonic() >= self._next_line or not status.busy:
            self._shown, self._next_line = bar, time.monotonic() + _LINE_SECONDS
            self._write(f"{bar}\n")

    def close(self) -> None:
        if self._line_is_open:
            self._line_is_open = False
            self._write("\n")

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()


def _waiting(status: SyncStatus) -> str:
    return f"{status.error} Waiting until {status.waiting_until:%H:%M:%S} UTC."
