"""One try at one piece of work, and what becomes of it."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.db import InterfaceError, OperationalError, connection
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from ingest.errors import InputError, ServiceError
from ingest.models import Work
from ingest.validation import clean_text
from ingest.work.kinds import KINDS, PassingError, Postponed
from ingest.work.leases import Claims

MAX_PASSING_FAULTS = 20  # about nine hours
MAX_BUGS = 3
MAX_DELAY_SECONDS = 3600

logger = logging.getLogger(__name__)


def attempt(work: Work, claims: Claims) -> None:
    row = claims.row(work)
    try:
        import_string(KINDS[work.kind].handler)(work)
    except Postponed as wait:
        _release(row, not_before=wait.until, error=str(wait))
    except (PassingError, OperationalError, InterfaceError, OSError) as error:  # a full disk passes, too
        logger.warning("%s will be tried again: %s", work, error)
        _record_fault(work, row, str(error), MAX_PASSING_FAULTS)
    except (InputError, ServiceError) as error:
        _record_fault(work, row, str(error), 1)
    except Exception as error:
        logger.exception("%s failed", work)
        _record_fault(work, row, f"{type(error).__name__}: {error}", MAX_BUGS)
    except KeyboardInterrupt:
        _release(row)
        raise
    else:
        _complete(work, row)
    finally:
        claims.drop(work)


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
    if not connection.in_atomic_block:
        connection.close_if_unusable_or_obsolete()
    periodic = work.kind in KINDS and KINDS[work.kind].every_seconds
    failed = work.faults + 1 >= allowed and not periodic
    delay = 0 if failed else min(2 ** min(work.faults, 12), MAX_DELAY_SECONDS)
    _release(row, faults=work.faults + 1, failed=failed, not_before=_after(delay), error=clean_text(message)[:2000])
