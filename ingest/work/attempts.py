"""One try at one piece of work, and what becomes of it."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from ingest.errors import InputError, ServiceError
from ingest.models import Work
from ingest.queues import GRACE_SECONDS, LIMIT_SECONDS
from ingest.schema.validation import clean_text
from ingest.work.deadlines import OutOfTimeError, time_limit
from ingest.work.kinds import KINDS, PassingError, Postponed
from ingest.work.leases import Claims

MAX_PASSING_FAULTS = 20  # about nine hours
MAX_BUGS = 3
MAX_DELAY_SECONDS = 3600

logger = logging.getLogger(__name__)


def attempt(work: Work, claims: Claims) -> None:
    row = claims.row(work)
    try:
        _persist(_handle(work, row))
    except KeyboardInterrupt:
        _release(row)
        raise
    finally:
        claims.drop(work)


def _handle(work: Work, row: QuerySet[Work]) -> Callable[[], None]:
    """Runs the handler, and returns the step that records how it ended."""
    kind = KINDS[work.kind]
    try:
        with _limited(work, LIMIT_SECONDS[kind.queue]):
            import_string(kind.handler)(work)
    except OutOfTimeError as error:
        logger.warning("%s ran out of time: %s", work, error)
        if not connection.in_atomic_block:
            connection.close()  # it may have been cut off in a query
        return partial(_record_fault, work, row, str(error), MAX_PASSING_FAULTS if kind.remote else MAX_BUGS)
    except Postponed as wait:
        return partial(_release, row, not_before=wait.until, error=str(wait))
    except (PassingError, OperationalError, InterfaceError, OSError) as error:  # a full disk passes, too
        logger.warning("%s will be tried again: %s", work, error)
        return partial(_record_fault, work, row, str(error), MAX_PASSING_FAULTS)
    except (InputError, ServiceError) as error:
        return partial(_record_fault, work, row, str(error), 1)
    except Exception as error:
        logger.exception("%s failed", work)
        return partial(_record_fault, work, row, f"{type(error).__name__}: {error}", MAX_BUGS)
    return partial(_complete, work, row)


@contextmanager
def _limited(work: Work, seconds: int) -> Iterator[None]:
    """Sockets stop the work at its limit, and so does Celery. Where neither can, as in a thread, the process ends."""
    message, started = f"It was stopped at its time limit of {seconds // 60} minutes.", time.monotonic()

    def end_process() -> None:
        logger.error("'%s' does not end, so this process does. %s", work, message)
        os._exit(1)

    last_resort = threading.Timer(seconds + GRACE_SECONDS, end_process)
    last_resort.daemon = True
    last_resort.start()
    try:
        with time_limit(seconds, message):
            yield
    except Exception:
        if time.monotonic() - started > seconds:  # Celery's own error explains nothing
            raise OutOfTimeError(message) from None
        raise
    finally:
        last_resort.cancel()


def _persist(record: Callable[[], None]) -> None:
    """Waits out a database that restarts or is full. Otherwise the lease would lapse, and count as a death."""
    deadline = time.monotonic() + settings.LEASE_SECONDS
    while True:
        try:
            return record()
        except (OperationalError, InterfaceError):
            if connection.in_atomic_block or time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(0.25)


def _release(row: QuerySet[Work], **changes: Any) -> None:
    row.update(owner="", lease_until=None, **changes)


def _after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def _complete(work: Work, row: QuerySet[Work]) -> None:
    if period := KINDS[work.kind].every_seconds:
        _release(row, not_before=_after(period), faults=0, deaths=0, error="")
    elif not row.filter(requests=work.requests).delete()[0]:
        _release(row, faults=0, deaths=0, error="")


def _record_fault(work: Work, row: QuerySet[Work], message: str, allowed: int) -> None:
    periodic = KINDS[work.kind].every_seconds
    failed = work.faults + 1 >= allowed and not periodic
    delay = 0 if failed else min(2 ** min(work.faults, 12), MAX_DELAY_SECONDS)
    _release(row, faults=work.faults + 1, failed=failed, not_before=_after(delay), error=clean_text(message)[:2000])
