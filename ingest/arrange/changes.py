"""Marks what analysis has yet to see."""

from collections.abc import Iterable

from ingest.models import Change, Job, Role, Run


def mark_changed(jobs: Iterable[tuple[Run, int]], *, live: bool = False) -> None:
    """Each is a run and the id of a job's name. One note serves for a name's runs on a branch or a pull request."""
    earliest: dict[tuple[int, str, int | None], Run] = {}
    for run, name in jobs:
        if run.role != Role.OTHER:
            key = (name, "", run.pull) if run.role == Role.PULL else (name, run.branch, None)
            earliest[key] = min(earliest.get(key, run), run, key=lambda run: run.position)
    Change.objects.bulk_create(
        Change(job_name_id=name, branch=branch, pull=pull, since=run.position, live=live)
        for (name, branch, pull), run in earliest.items()
    )


def mark_run_changed(run: Run) -> None:
    mark_changed((run, name) for name in run.jobs.values_list("job_name_id", flat=True))


def mark_names_changed(names: list[int]) -> None:
    jobs = Job.objects.filter(job_name__in=names).select_related("run")
    jobs = jobs.only("job_name", "run__role", "run__branch", "run__pull", "run__position")
    mark_changed((job.run, job.job_name_id) for job in jobs.iterator())
