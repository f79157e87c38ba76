"""Which job waits for which. The workflow's file says so; failing that, it is guessed from when jobs start and end."""

from collections.abc import Callable
from functools import cache

import numpy as np

from dashboard.facts.jobs import JobTotals, grouped
from ingest.models import JobName, Run
from ingest.store.workflows import read_workflows

CLOCK_SECONDS = 2.0  # times are reported to the second
FOLLOWING_SHARE = 0.95  # of the runs: a job that needs another starts after that one's end
# A job may also start late for want of a runner. So it must be created after that end, or often start soon after it.
SOON_SECONDS, SOON_SHARE = 60.0, 0.25
SAMPLED_RUNS = 40


def find_needs(all_jobs: list[JobTotals]) -> dict[int, list[JobTotals]]:
    """By job, those of its own attempt that it waited for."""
    needs: dict[int, list[JobTotals]] = {}
    stated = _stated_needs(all_jobs)
    for jobs in grouped(all_jobs, lambda job: job.workflow).values():
        attempts = list(grouped(jobs, lambda job: (job.key, job.attempt)).values())
        guessed = _needed_streams([attempt for attempt in attempts if len(attempt) > 1][-SAMPLED_RUNS:])
        for attempt in attempts:
            for job in attempt:
                earlier = [other for other in attempt if other.end <= job.start + CLOCK_SECONDS and other is not job]
                needs[job.id] = [
                    other
                    for other in earlier
                    if (other.stream in guessed.get(job.stream, ()) if (said := stated(job, other)) is None else said)
                ]
    return needs


def _stated_needs(jobs: list[JobTotals]) -> Callable[[JobTotals, JobTotals], bool | None]:
    """What each run's own file says. One that only forks ran is a stranger's, and is not worth its time to read."""
    runs = Run.objects.filter(pk__in={job.run for job in jobs}, workflow_source__isnull=False)
    rows = list(runs.values_list("pk", "workflow_source", "fork"))
    files = read_workflows(source for _, source, is_fork in rows if not is_fork)
    sources = {run: source for run, source, _ in rows if source in files}
    if not sources:
        return lambda job, other: None
    names = dict(JobName.objects.filter(pk__in={job.name for job in jobs}).values_list("pk", "name"))
    ask = cache(lambda source, name, other: files[source].needs(names[name], names[other]))
    return lambda job, other: ask(sources[job.run], job.name, other.name) if job.run in sources else None


def _needed_streams(attempts: list[list[JobTotals]]) -> dict[int, set[int]]:
    streams = sorted({job.stream for attempt in attempts for job in attempt})
    places = {stream: place for place, stream in enumerate(streams)}
    both, after, soon, created_after = np.zeros((4, len(streams), len(streams)))
    for attempt in attempts:
        created, start, end = np.full((3, len(streams)), np.nan)
        at = [places[job.stream] for job in attempt]
        np.fmin.at(created, at, [job.created for job in attempt])
        np.fmin.at(start, at, [job.start for job in attempt])
        np.fmax.at(end, at, [job.end for job in attempt])
        gaps = start[:, None] - end
        both += ~np.isnan(gaps)
        after += (gaps >= -CLOCK_SECONDS) & (start[:, None] > start)
        soon += abs(gaps) <= SOON_SECONDS
        created_after += created[:, None] - end >= -CLOCK_SECONDS
    tied = (soon >= SOON_SHARE * both) | (created_after >= FOLLOWING_SHARE * both)
    needs = (both > 0) & (after >= FOLLOWING_SHARE * both) & tied
    return {stream: {streams[at] for at in np.flatnonzero(row)} for stream, row in zip(streams, needs, strict=True)}
