"""Each time that a job lost its compile cache, and why."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from dashboard.analysis.detectors.caches.keys import KeyPiece, mark_keys
from dashboard.analysis.detectors.caches.reasons import MissReason, explain_miss
from dashboard.analysis.model.context import Context
from dashboard.queries.caches.uses import Service, Use
from dashboard.queries.shared.choices import run_ref
from dashboard.queries.shared.totals import known_sum
from ingest.models import Job


@dataclass
class Streak:
    """Misses in a row, with the reason for the first."""

    service: Service
    uses: list[Use]
    earlier: Use | None  # the last warm one before it
    over: bool = False
    reason: MissReason = field(default_factory=MissReason)

    @property
    def job(self) -> Job:
        return self.uses[0].job

    @property
    def refs(self) -> list[str]:
        return [run_ref(use.job.run) for use in (self.earlier, self.uses[0]) if use]

    @property
    def runs(self) -> int:
        return len({use.job.run.key for use in self.uses})

    @property
    def lost(self) -> float | None:
        return known_sum([-use.seconds for use in self.uses if use.seconds is not None])

    @property
    def key(self) -> str:
        return self.reason.evidence.get("key") or ""

    @property
    def good_key(self) -> str:
        return self.reason.evidence.get("last_good_key") or ""

    @cached_property
    def marked_keys(self) -> tuple[list[KeyPiece], list[KeyPiece]]:
        return mark_keys(self.good_key or self.key, self.key)

    def explained(self, context: Context) -> "Streak":
        first = self.uses[0]
        return replace(self, reason=explain_miss(self.service.history, first.point, first.position, context))


def find_streaks(services: list[Service]) -> list[Streak]:
    """All that reach into the period: those that last come first, then the newest."""
    found = [streak for service in services for streak in _streaks(service) if streak.uses[-1].in_period]
    return sorted(found, key=lambda streak: (not streak.over, streak.job.started), reverse=True)


def _streaks(service: Service) -> list[Streak]:
    """A job that is always cold, with no restore to miss, has none."""
    uses = service.earlier + service.uses
    streaks: list[Streak] = []
    missed = {use.point for use in uses if use.cold}
    warm = None
    for use in filter(lambda use: use.tried, uses):
        if use.cold and streaks and not streaks[-1].over:
            streaks[-1].uses.append(use)
        elif use.cold:
            streaks.append(Streak(service, [use], warm))
        elif use.point not in missed:
            warm = use
            if streaks:
                streaks[-1].over = True
    return streaks if any(not use.cold or any(cache.state for cache in use.job.caches) for use in uses) else []
