"""Marks what analysis has yet to see."""

from ingest.models import Change, Role, Run


def change_for(run: Run, job_name_id: int, *, live: bool = False) -> Change:
    where = {"pull": run.pull} if run.role == Role.PULL else {"branch": run.branch}
    return Change(job_name_id=job_name_id, since=run.position, live=live, **where)


def mark_run_changed(run: Run) -> None:
    if run.role != Role.OTHER:
        Change.objects.bulk_create(change_for(run, name) for name in run.jobs.values_list("job_name_id", flat=True))
