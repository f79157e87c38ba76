"""What one command may spend: it stops at either bound, and a later one carries on."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from ingest.errors import InputError
from ingest.models import Quota
from ingest.work import Postponed

# Of the hourly quota. Later commands, and whatever else uses the token, cannot take it back from a backfill.
LEFT_BY_BACKFILL = 0.5
LEFT_FOR_COMMENTS = 0.05


class Budget:
    def __init__(self, requests: int | None = None, seconds: float | None = None) -> None:
        if any(bound is not None and bound < 1 for bound in (requests, seconds)):
            raise InputError("a bound on requests or seconds must be 1 or more.")
        self.is_bounded = requests is not None or seconds is not None
        self.requests_left = math.inf if requests is None else requests
        self._deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self._is_spent, self._lock = False, threading.Lock()

    @property
    def is_spent(self) -> bool:
        return self._is_spent or time.monotonic() >= self._deadline

    def take(self, quota: Quota) -> None:
        """Books one request."""
        with self._lock:
            is_low = self.is_bounded and quota.left_beyond(LEFT_FOR_COMMENTS) < 1
            if self.is_spent or is_low or self.requests_left < 1:
                self._is_spent = True
                raise Postponed(timezone.now(), "")
            self.requests_left -= 1

    def give_back(self) -> None:
        """GitHub did not count it."""
        with self._lock:
            self.requests_left += 1


_stack = [Budget()]


def current() -> Budget:
    return _stack[-1]


@contextmanager
def within(budget: Budget) -> Iterator[None]:
    """For every thread of this process."""
    _stack.append(budget)
    try:
        yield
    finally:
        _stack.pop()
