"""How much sooner commits would be green, found by replaying their jobs with some time cut out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import fmean, median

import numpy as np

from dashboard.facts.jobs import JobTotals, grouped
from dashboard.facts.period import Cut, Period
from ingest.models import Job
from ingest.schema.kinds import Level, kinds_at
from ingest.schema.results import Json

LISTED_JOBS = 5
LEAST_SECONDS = 1.0  # a job that is last only where the others were skipped keeps no one waiting

PICK_UP_SECONDS = 45.0  # a free runner may take this long to start
# The longest waits are outages, or runs that awaited approval. They count only as much as this quantile.
USUAL_QUANTILE = 0.95
QUEUED_SHARE, QUEUED_SECONDS = 0.1, 15.0


def waits_saved(period: Period, commits: Iterable[list[JobTotals]], cuts: Mapping[int, Cut]) -> list[float]:
    return [
        max(period.waits[jobs[0].id] - period.replay(jobs, cuts), 0) if any(job.id in cuts for job in jobs) else 0
        for jobs in commits
    ]


def times_to_green(period: Period) -> list[Json]:
    """Apart, since the overview's figure is the branch's alone."""
    rows = []
    for on_pulls in (False, True):
        if waits := [period.waits[jobs[0].id] for jobs in period.awaited if bool(jobs[0].pull) == on_pulls]:
            rows.append({"on_pulls": on_pulls, "commits": len(waits), "seconds": median(waits)})
    return rows


def shortened(jobs: Iterable[JobTotals], share: float) -> dict[int, Cut]:
    """Cuts that take this share off one stream's wall time, which is that of its slowest shard."""
    cuts: dict[int, Cut] = {}
    for shards in grouped(jobs, lambda job: (job.workflow_run, job.attempt)).values():
        limit = (1 - share) * max(job.length for job in shards)
        cuts |= {job.id: Cut(length=max(job.length - limit, 0)) for job in shards}
    return cuts


def queue_waits(period: Period, jobs: list[JobTotals]) -> list[float]:
    """For a runner, not counting the wait for other jobs."""
    return [job.start - period.ready[job.id] for job in jobs]


def longest_usual(waits: list[float]) -> float:
    return float(np.quantile(waits, USUAL_QUANTILE, method="lower"))


def queue_losses(period: Period, jobs: list[JobTotals]) -> list[float]:
    usual = longest_usual(waits := queue_waits(period, jobs))
    return [max(min(wait, usual) - PICK_UP_SECONDS, 0) for wait in waits]


def waits_for_runners(losses: list[float]) -> bool:
    return sum(map(bool, losses)) >= QUEUED_SHARE * len(losses) and fmean(losses) >= QUEUED_SECONDS


def last_jobs(period: Period) -> list[Json]:
    """The streams that finish last most often, and what each would save at twice its speed.

    One is opaque when nothing finer than its steps is known, so that no saving could be found in it.
    """
    lasts = Counter(max(jobs, key=lambda job: job.end).stream for jobs in period.awaited)
    rows: list[Json] = []
    for stream, count in lasts.most_common(LISTED_JOBS):
        own = [job for jobs in period.awaited for job in jobs if job.stream == stream]
        runs = grouped(own, lambda job: job.workflow_run).values()
        rows.append(
            {
                "stream": stream,
                "share": count / len(period.awaited),
                "seconds": fmean(max(job.length for job in shards) for shards in runs),
                "opaque": not Job.objects.filter(pk=own[-1].id, counts__has_any_keys=kinds_at(Level.FINE)).exists(),
                "halved": fmean(waits_saved(period, period.awaited, shortened(own, 0.5))),
            }
        )
    return [row for row in rows if row["halved"] >= LEAST_SECONDS]
