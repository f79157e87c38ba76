"""How a repository's sync is going, for pages and the command line."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

from django.db.models import Count, Max, Min, Q, Sum
from django.utils import timezone

from ingest.github.api.credentials import WITHOUT_CREDENTIALS, has_credentials
from ingest.github.api.pacing import time_for
from ingest.github.discover.tracking import POLL, SYNC_KINDS
from ingest.models import Quota, Repository, SeenRun, SyncState, Work

State = Literal["untracked", "syncing", "waiting", "failed", "current"]

_COUNTED = SeenRun.State.PENDING, SeenRun.State.OUTLINED, SeenRun.State.STORED, SeenRun.State.BARE
_A_MOMENT = timedelta(minutes=1)


@dataclass(frozen=True)
class SyncStatus:
    """`waiting` is for a rate limit or a retry; `error` then says which."""

    state: State
    done: int = 0  # runs; `total` grows while the backfill is still listing them
    total: int = 0
    outlined: int = 0  # of those not done, the runs whose job and step times are stored
    ends_at: datetime | None = None  # an estimate, while that is more than a moment away
    last_sync: datetime | None = None
    error: str = ""
    waiting_until: datetime | None = None
    quota: Quota | None = None  # `limit`, `remaining` and `resets_at` are None on a server without limits
    warnings: list[str] = field(default_factory=list)  # what sync does without, and how to mend that

    @property
    def busy(self) -> bool:
        return self.state in ("syncing", "waiting")

    @property
    def times_stored(self) -> str:
        known = self.done + self.outlined
        return f"Job and step times are in for {known:,} of {self.total:,} runs; logs follow." if self.outlined else ""

    @property
    def carry_on(self) -> str:
        """For a sync that stopped at its bounds."""
        read = f"Read in full so far: {self.done:,} of {self.total:,} runs."
        return " ".join(filter(None, [read, self.times_stored, self.error, "The next sync carries on."]))

    @property
    def outlook(self) -> str:
        """Sentences on a backfill that will take a while."""
        day = "" if self.ends_at and self.ends_at.date() == timezone.now().date() else " on %d %b"
        end = f"The backfill should end at about {self.ends_at:%H:%M UTC{day}}." if self.ends_at else ""
        return f"{self.times_stored} {end}".strip()

    @property
    def percent(self) -> int:
        return 100 * self.done // self.total if self.total else 0


@dataclass(frozen=True)
class _Runs:
    count: int = 0
    listed: int = 0  # those whose jobs have been listed
    requests: int = 0  # what those take to read


def sync_status(repository: Repository) -> SyncStatus:
    return sync_statuses([repository])[repository.pk]


def sync_statuses(repositories: Iterable[Repository]) -> dict[int, SyncStatus]:
    """By primary key, in a few queries however many there are."""
    tracked = {repository.pk: repository.tracked for repository in repositories}
    if not (ids := [pk for pk, is_tracked in tracked.items() if is_tracked]):
        return {pk: SyncStatus("untracked") for pk in tracked}
    states = {row.repository_id: row for row in SyncState.objects.filter(repository__in=ids).select_related("quota")}
    runs: defaultdict[int, defaultdict[str, _Runs]] = defaultdict(lambda: defaultdict(_Runs))
    seen = SeenRun.objects.filter(repository__in=ids).values_list("repository", "state")
    for pk, state, *figures in seen.annotate(Count("pk"), Count("requests"), Sum("requests", default=0)):
        runs[pk][state] = _Runs(*figures)
    work = _work_summaries(ids)
    return {
        pk: _status(states.get(pk) or SyncState(), runs[pk], work[pk]) if is_tracked else SyncStatus("untracked")
        for pk, is_tracked in tracked.items()
    }


def _work_summaries(ids: list[int]) -> defaultdict[int, dict[str, Any]]:
    alive = Q(failed=False)
    summaries = (
        Work.objects.filter(repository__in=ids, kind__in=SYNC_KINDS)
        .values("repository")
        .annotate(
            next_at=Min("not_before", filter=alive),
            delay=Max("error", filter=alive),
            failure=Max("error", filter=~alive),
            poll_failure=Max("error", filter=~alive & Q(kind=POLL)),
        )
    )
    return defaultdict(dict, {summary["repository"]: dict(summary) for summary in summaries})


def _status(state: SyncState, runs: dict[str, _Runs], work: dict[str, Any]) -> SyncStatus:
    pending, outlined, stored, bare = (runs[name] for name in _COUNTED)
    done = stored.count + bare.count
    name, error, until = _state(state, work)
    return SyncStatus(
        name,
        done=done,
        total=done + pending.count + outlined.count,
        outlined=outlined.count,
        ends_at=_end(pending, outlined, [outlined, stored, bare], state.quota) if name != "failed" else None,
        last_sync=state.polled_at,
        error=error,
        waiting_until=until,
        quota=state.quota,
        warnings=[*([] if has_credentials() else [WITHOUT_CREDENTIALS]), *state.warnings.values()],
    )


def _end(pending: _Runs, outlined: _Runs, known: list[_Runs], quota: Quota | None) -> datetime | None:
    """A run whose jobs are not listed yet is taken to be like the others."""
    if not (listed := sum(runs.listed for runs in known)):
        return None
    left = time_for(outlined.requests + pending.count * sum(runs.requests for runs in known) / listed, quota)
    return timezone.now() + left if left > _A_MOMENT else None


def _state(state: SyncState, work: dict[str, Any]) -> tuple[State, str, datetime | None]:
    next_at = work.get("next_at")
    if work.get("poll_failure") or (work.get("failure") and not next_at):
        return "failed", work["poll_failure"] or work["failure"], None
    if not next_at:
        return "current" if state.polled_at else "syncing", "", None
    if state.quota and state.quota.waiting_until:
        return "waiting", "GitHub's rate limit is reached.", state.quota.waiting_until
    if next_at > timezone.now():
        return "waiting", work["delay"] or "", next_at
    return "syncing", "", None
