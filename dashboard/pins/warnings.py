"""What to know of a run before pinning it, from its jobs' stored totals."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from dashboard.analysis.model.events import HELPED
from dashboard.facts.conclusions import conclusion_of
from dashboard.units import counted, duration
from ingest.models import Job, Role, Run, Stream
from ingest.schema.conclusions import ended_well

NEIGHBOURS = 7  # runs on each side
LEAST_NEIGHBOURS = 3
OUTLYING_RATIO = 1.2
OUTLYING_DEVIATIONS = 4
_NAMED = 3


def has_failed(job: Job) -> bool:
    return bool(job.failures) or not ended_well(job.conclusion)


def warnings_for(run: Run, stream: Stream | None = None) -> list[str]:
    found = run.jobs.select_related("job_name", "concluded").defer("job_name__signature").order_by("job_name__name")
    jobs = list(found.filter(job_name__stream=stream) if stream else found)
    warnings = []
    if failed := [job for job in jobs if has_failed(job)]:
        warnings.append(f"This run failed in {_named(failed)}, so some of its times may be missing or cut short.")
    if cold := [job for job in jobs if conclusion_of(job).cache not in ("", *HELPED)]:
        warnings.append(f"This run had a cold cache in {_named(cold)}, so its times are not the usual ones.")
    if run.role != Role.HISTORY:
        return [*warnings, "This run is not part of a branch's history, so it is one sample with nothing around it."]
    return warnings + list(_outliers(run, [job for job in jobs if job not in failed]))[:_NAMED]


def _named(jobs: list[Job]) -> str:
    more = f" and {counted(len(jobs) - _NAMED, 'other job')}" if len(jobs) > _NAMED else ""
    return ", ".join(job.name for job in jobs[:_NAMED]) + more


def _outliers(run: Run, jobs: list[Job]) -> Iterator[str]:
    """Unlike the runs on both sides: one that is like those on either side only stands next to a step."""
    sides = _neighbours(run)
    for job in jobs:
        alike = [
            [other.item_seconds for other in side[job.job_name_id] if other.item_seconds and _is_alike(job, other)]
            for side in sides
        ]
        known = [times for times in alike if len(times) >= LEAST_NEIGHBOURS]
        if job.item_seconds and known and all(_stands_out(job.item_seconds, times) for times in known):
            usual = duration(median(known[0]))
            yield f"This run is an outlier: {job.name} took {duration(job.item_seconds)}, and runs near it {usual}."


def _neighbours(run: Run) -> list[dict[int, list[Job]]]:
    runs = run.repository.runs.filter(role=Role.HISTORY, branch=run.branch, workflow=run.workflow)
    earlier = runs.filter(position__lt=run.position).order_by("-position")
    later = runs.filter(position__gt=run.position).order_by("position")
    sides = []
    for side in (earlier, later):
        by_name: dict[int, list[Job]] = defaultdict(list)
        for job in Job.objects.filter(run__in=side[:NEIGHBOURS]).select_related("concluded"):
            by_name[job.job_name_id].append(job)
        sides.append(by_name)
    return sides


def _is_alike(job: Job, other: Job) -> bool:
    return not has_failed(other) and conclusion_of(other).cache == conclusion_of(job).cache


def _stands_out(seconds: float, times: list[float]) -> bool:
    usual = median(times)
    spread = median(abs(time - usual) for time in times)
    far = max(seconds / usual, usual / seconds) >= OUTLYING_RATIO
    return far and abs(seconds - usual) > OUTLYING_DEVIATIONS * spread
