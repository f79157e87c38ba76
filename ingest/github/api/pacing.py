"""Keeps one account's requests within GitHub's rate limits."""

import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache

from django.conf import settings
from django.utils import timezone

from ingest.github.api import budget
from ingest.models import Quota, Worker
from ingest.work import Postponed

# GitHub allows 900 reads a minute of one endpoint, and 80 writes. A minute's rate plus the burst stays within that.
READS_PER_MINUTE, READ_BURST = 800, 100
WRITES_PER_MINUTE, WRITE_BURST = 60, 20
RESERVED_SHARE = 0.1  # of the hourly quota, which a backfill leaves to new runs and comments

_IDS = re.compile(r"\b[0-9a-f]{40,}\b|\d+|(?<=/compare/).*")
_WORKER_SILENCE = timedelta(seconds=90)


@dataclass
class _Bucket:
    per_minute: int
    burst: int
    spent: float = 0
    at: float = field(default_factory=time.monotonic)

    def delay_seconds(self, processes: int) -> float:
        """Books one request, and says how long it must wait for its turn."""
        now, per_second = time.monotonic(), self.per_minute / 60
        self.spent = max(0, self.spent - (now - self.at) * per_second) + processes
        self.at = now
        return max(0, self.spent - self.burst) / per_second


class Pacer:
    """Shared by a process's threads. Only `load` and `save` touch the database, where processes meet."""

    def __init__(self, account: str) -> None:
        self.quota = Quota(account=account)
        self._lock = threading.Lock()
        self._buckets: dict[str, _Bucket] = {}
        self._workers = 0
        self._strikes = 0
        self._unsaved: set[str] = set()

    def load(self) -> None:
        stored, _ = Quota.objects.get_or_create(account=self.quota.account)
        self._workers = Worker.objects.filter(seen_at__gt=timezone.now() - _WORKER_SILENCE).count()
        with self._lock:
            for name in self._unsaved:
                setattr(stored, name, getattr(self.quota, name))
            self.quota = stored

    def save(self) -> None:
        with self._lock:
            changes = {name: getattr(self.quota, name) for name in self._unsaved}
        if changes:
            Quota.objects.filter(pk=self.quota.pk).update(**changes)
        with self._lock:
            self._unsaved -= {name for name, value in changes.items() if getattr(self.quota, name) == value}

    def wait_for_turn(self, verb: str, path: str) -> None:
        """Sleeps for a moment at most. A longer wait raises `Postponed`, which frees the worker."""
        if verb == "GET":
            endpoint, fresh = _IDS.sub("", path), _Bucket(READS_PER_MINUTE, READ_BURST)
        else:
            endpoint, fresh = "writes", _Bucket(WRITES_PER_MINUTE, WRITE_BURST)
        self.check_open()
        with self._lock:
            delay = self._buckets.setdefault(endpoint, fresh).delay_seconds(max(1, self._workers))
        time.sleep(delay)
        self.check_open()
        budget.current().take(self.quota)

    def check_open(self) -> None:
        if until := self.quota.waiting_until:
            raise Postponed(until, "GitHub's rate limit is reached.")

    def check_reserve(self) -> None:
        if self.quota.left_beyond(self._reserved_share()) < 0 and (reset := self.quota.resets_at):
            raise Postponed(reset, "What is left of GitHub's rate limit is kept for new runs and comments.")

    def spare(self) -> float:
        """How many requests a backfill may still make before it has to wait."""
        return min(self.quota.left_beyond(self._reserved_share()), budget.current().requests_left)

    def _reserved_share(self) -> float:
        if budget.current().is_bounded:
            return budget.LEFT_BY_BACKFILL
        return RESERVED_SHARE if self._workers else 0  # with no worker running, nothing else could need it

    def note(self, headers: Mapping[str, str]) -> None:
        limit, remaining, reset = (headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset"))
        if limit.isdecimal() and remaining.isdecimal() and reset.isdecimal():
            resets_at = datetime.fromtimestamp(int(reset) + 1, UTC)  # a second more, as clocks differ
            self._set(limit=int(limit), remaining=int(remaining), resets_at=resets_at, read_at=timezone.now())
            if not int(remaining):
                self._block(resets_at)

    def note_success(self) -> None:
        self._strikes = 0

    def refused(self, headers: Mapping[str, str]) -> Postponed:
        """Obeys `retry-after`, else the reset of a spent quota, else waits a minute and longer each time."""
        now, retry_after = timezone.now(), headers.get("retry-after", "")
        if retry_after.isdecimal():
            self._block(now + timedelta(seconds=max(1, min(int(retry_after), 86_400))))
        elif not self.quota.waiting_until:
            spent = headers.get("x-ratelimit-remaining") == "0"  # and its reset has passed, by this machine's clock
            self._block(now + timedelta(seconds=(2 if spent else 60) * 2 ** min(self._strikes, 6)))
            self._strikes += 1
        return Postponed(self.quota.blocked_until or now, "GitHub's rate limit is reached.")

    def _block(self, until: datetime) -> None:
        self._set(blocked_until=max(until, self.quota.blocked_until or until))

    def _set(self, **values: object) -> None:
        with self._lock:
            for name, value in values.items():
                setattr(self.quota, name, value)
            self._unsaved |= values.keys()


def time_for(requests: float, quota: Quota | None) -> timedelta:
    """About how long workers take to make this many requests for a backfill, if nothing else uses the quota."""
    now, wait = timezone.now(), timedelta()
    if quota and quota.limit and quota.resets_at:
        hourly = quota.limit * (1 - RESERVED_SHARE)
        spare = min(hourly, max(0, quota.left_beyond(RESERVED_SHARE)))
        if requests > spare:
            hours, requests = divmod(requests - spare, hourly)
            wait = (timedelta(hours=1) if quota.resets_at <= now else quota.resets_at - now) + timedelta(hours=hours)
    return wait + timedelta(minutes=requests / READS_PER_MINUTE)


def pacer_for(account: str) -> Pacer:
    return _pacer(settings.GITHUB_API_URL, account)


@cache
def _pacer(server: str, account: str) -> Pacer:
    return Pacer(account)
