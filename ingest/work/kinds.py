"""The kinds of work, and how a handler says that it did not finish.

A handler takes its `Work` row. It may raise `Postponed` or `PassingError`. An `InputError` or any other
`ServiceError` sets the work aside at once; anything else is a bug, and does so after a few tries.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

from ingest.errors import ServiceError
from ingest.queues import Queue


class Priority(IntEnum):
    """Later stages come first, so that what has been started reaches its pull request before more is begun."""

    PUBLISH = 10
    ANALYSE = 20
    WEIGH = 21
    FRESH = 30
    BATCH = 40
    BATCH_WEIGH = 41
    BACKFILL = 50  # the default branch and open pull requests
    BACKFILL_LOGS = 51
    BACKFILL_REST = 52
    BACKFILL_REST_LOGS = 53


@dataclass(frozen=True)
class Kind:
    name: str
    handler: str  # a dotted path, imported on first use
    queue: Queue = Queue.ANALYSIS
    every_seconds: int | None = None  # it schedules itself

    @property
    def remote(self) -> bool:
        """It mostly waits for another service. So it runs in a thread, and `settle` leaves it to the workers."""
        return self.queue != Queue.ANALYSIS


KINDS: dict[str, Kind] = {}


def register(kind: Kind) -> None:
    KINDS[kind.name] = kind


def kinds_in(*queues: Queue) -> list[str]:
    return [name for name, kind in KINDS.items() if kind.queue in queues]


class PassingError(ServiceError):
    """A fault that may go away. The work is tried again, with growing delays."""


class Postponed(Exception):  # noqa: N818 - nothing went wrong
    """The work cannot go on before a known time, as at a rate limit."""

    def __init__(self, until: datetime, reason: str) -> None:
        super().__init__(reason)
        self.until = until
