"""How much sooner commits would be green, found by replaying their jobs with some time cut out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import fmean, median

from dashboard.facts.jobs import JobTotals, grouped
from dashboard.facts.period import Cut, Period
from ingest.models import Job
from ingest.schema.kinds import Level, kinds_at
from ingest.schema.results import Json

LISTED_JOBS = 5
LEAST_SECONDS = 1.0  # a job that is last only where the others were skipped keeps no one waiting


def waits_saved(period: Period, commits: Iterable[list[JobTotals]], cuts: Mapping[int, Cut]) -> list[float]:
    return [max(period.waits[jobs[0].id] - period.replay(jobs, cuts), 0) for jobs in commits]


def shortened(jobs: Iterable[JobTotals], share: float) -> dict[int, Cut]:
    """Cuts that take this share off one stream's wall time, which is that of its slowest shard."""
    cuts: dict[int, Cut] = {}
    for shards in grouped(jobs, lambda job: (job.workflow_run, job.attempt)).values():
        limit = (1 - share) * max(job.length for job in shards)
        cuts |= {job.id: Cut(length=max(job.length - limit, 0)) for job in shards}
    return cuts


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
                "seconds": median(max(job.length for job in shards) for shards in runs),
                "opaque": not Job.objects.filter(pk=own[-1].id, counts__has_any_keys=kinds_at(Level.FINE)).exists(),
                "halved": fmean(waits_saved(period, period.awaited, shortened(own, 0.5))),
            }
        )
    return [row for row in rows if row["halved"] >= LEAST_SECONDS]
