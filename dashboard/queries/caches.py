"""The Caches page: what the analysis concluded of each job's compile cache. No measurement is read."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from django.db.models import Q

from dashboard.analysis.detectors.caches.losses import QUIET_RUNS
from dashboard.analysis.model.cache_keys import KeyPiece, mark_keys
from dashboard.analysis.model.events import HELPED, CacheOutcome
from dashboard.facts.conclusions import conclusion_of
from dashboard.facts.jobs import hit_rate, known_sum, length
from dashboard.facts.snapshots import latest_jobs
from dashboard.queries.shared.choices import run_ref
from dashboard.queries.shared.scope import Scope
from dashboard.queries.shared.trends import Trend
from dashboard.wording.caches import why_missed
from dashboard.wording.findings import PULL_REQUEST
from dashboard.wording.text import Words
from ingest.models import Job, Role, Stream
from ingest.schema.conclusions import ended_well
from ingest.schema.results import Json

READ_JOBS, EARLIER_JOBS = 600, 200


@dataclass
class Use:
    """One job's use of its compile cache. `seconds` is what it saved, or as a negative number what it lost."""

    job: Job
    state: str
    seconds: float | None

    @cached_property
    def hit_rate(self) -> float | None:
        return hit_rate([self.job])

    @property
    def length(self) -> float:
        return length(self.job)

    @property
    def cold(self) -> bool:
        return self.state not in HELPED

    @property
    def missed(self) -> bool:
        return self.state == CacheOutcome.LOST


@dataclass
class Service:
    """One stream's cache over the period."""

    stream: Stream
    jobs: list[Job]

    @cached_property
    def uses(self) -> list[Use]:
        return _uses(self.jobs)

    @cached_property
    def tools(self) -> list[str]:
        return sorted({cache.tool for use in self.uses for cache in use.job.caches})

    @cached_property
    def hit_rate(self) -> float | None:
        return hit_rate([use.job for use in self.uses])

    @cached_property
    def cold(self) -> int:
        return sum(use.cold for use in self.uses)

    @cached_property
    def saved(self) -> float | None:
        return known_sum([use.seconds for use in self.uses if not use.cold])

    @cached_property
    def lost(self) -> float | None:
        return _lost(self.uses)

    @property
    def compile_seconds(self) -> float | None:
        return Trend.of(job.compile_seconds for job in self.jobs if ended_well(job.conclusion)).level


@dataclass
class Streak:
    """Misses that have one fault in common, or a rebuild. It may have begun before the period."""

    service: Service
    uses: list[Use]
    last_warm: Job | None
    quiet: int = 0  # the warm runs since

    @property
    def rebuilt(self) -> bool:
        return not self.uses[0].missed

    @property
    def over(self) -> bool:
        return self.rebuilt or self.quiet >= (QUIET_RUNS if "spells" in self.evidence else 1)

    @property
    def job(self) -> Job:
        return self.uses[0].job

    @property
    def refs(self) -> list[str]:
        return [run_ref(job.run) for job in (self.last_warm, self.job) if job]

    @property
    def runs(self) -> int:
        return len({use.job.run.key for use in self.uses})

    @property
    def lost(self) -> float | None:
        return known_sum([-use.seconds for use in self.uses if use.seconds is not None])

    @cached_property
    def evidence(self) -> Json:
        reasons = (conclusion_of(use.job).cache_reason for use in self.uses)
        return next(filter(None, reasons), {"reason": None, "symptom": "unproven" if self.rebuilt else "missed"})

    @cached_property
    def reason(self) -> Words:
        return why_missed(self.evidence | PULL_REQUEST)

    @cached_property
    def marked_keys(self) -> tuple[list[KeyPiece], list[KeyPiece]]:
        return mark_keys(self.evidence.get("last_good_key") or self.evidence["key"], self.evidence["key"])


def _uses(jobs: list[Job]) -> list[Use]:
    return [Use(job, own.cache, own.cache_seconds) for job in jobs if (own := conclusion_of(job)).cache]


def _lead_in(service: Service) -> list[Use]:
    """When the period opens on a miss, the jobs before it."""
    if not (first := service.uses[0]).missed:
        return []
    runs = Q(run__role=Role.HISTORY, run__branch=first.job.run.branch, run__position__lt=first.job.run.position)
    return _uses(latest_jobs(Job.objects.filter(runs, job_name__stream=service.stream), EARLIER_JOBS)[0])


def _lost(uses: list[Use]) -> float | None:
    return known_sum([-use.seconds for use in uses if use.missed and use.seconds is not None])


def read_services(scope: Scope, stream: int | None) -> tuple[list[Service], bool]:
    """The stream that lost the most comes first. Also whether the period had too many jobs to read."""
    jobs = Job.objects.filter(run__in=scope.runs())
    found, cut = latest_jobs(jobs.filter(job_name__stream_id=stream) if stream else jobs, READ_JOBS)
    by_stream: dict[int, list[Job]] = defaultdict(list)
    for job in found:
        by_stream[job.job_name.stream_id].append(job)
    services = [Service(own[-1].job_name.stream, own) for own in by_stream.values()]
    return sorted(services, key=lambda service: (-(service.lost or 0), -(service.saved or 0), service.stream.name)), cut


def find_streaks(services: list[Service]) -> list[Streak]:
    """All that reach into the period: those that last come first, the costliest ahead, then the newest."""
    found = [streak for service in services for streak in _streaks(service) if streak.uses[-1] in service.uses]
    return sorted(
        found,
        key=lambda streak: (
            not streak.over,
            not streak.rebuilt,
            0 if streak.over else streak.lost or 0,
            streak.job.started,
        ),
        reverse=True,
    )


def _streaks(service: Service) -> list[Streak]:
    uses = _lead_in(service) + service.uses
    streaks: list[Streak] = []
    rebuilds: dict[int, Streak] = {}
    missed, warm = {use.job.run_id for use in uses if use.missed}, None
    for use in uses:
        reason = conclusion_of(use.job).cache_reason or {}
        if use.missed and streaks and (not streaks[-1].quiet or reason.get("goes_on")):
            streaks[-1].uses.append(use)
            streaks[-1].quiet = 0
        elif use.missed:
            streaks.append(Streak(service, [use], warm))
        elif use.state == CacheOutcome.REBUILT:
            rebuilds.setdefault(use.job.run_id, Streak(service, [], warm)).uses.append(use)
        elif not use.cold and use.job.run_id not in missed:
            if streaks and (not warm or warm.run_id != use.job.run_id):
                streaks[-1].quiet += 1
            warm = use.job
    return streaks + list(rebuilds.values())


def seconds_by_day(services: list[Service]) -> dict[bool, "pd.Series[float]"]:
    """What was saved each day, and what was lost, by whether the jobs were cold."""
    uses = [use for service in services for use in service.uses if use.seconds and (use.missed or not use.cold)]
    rows = [(use.cold, use.job.started.date(), use.seconds) for use in uses]
    priced = pd.DataFrame(rows, columns=["cold", "day", "seconds"])
    return {bool(cold): own.groupby("day")["seconds"].sum() for cold, own in priced.groupby("cold")}
