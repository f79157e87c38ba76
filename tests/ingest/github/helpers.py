from datetime import UTC, datetime, timedelta

from ingest.github.discover.tracking import request_poll
from ingest.models import Repository, Work
from ingest.work import work_off
from tests.support.builders import junit


def days_ago(days):
    return datetime.now(UTC).replace(microsecond=0) - timedelta(days=days)


def report(seconds=1):
    return {"report.xml": junit({f"test_{seconds}": seconds})}


def seconds_of(job):
    return sorted(row["seconds"] for row in job["measurements"] if row["kind"] == "test")


def by_name(jobs):
    return {job["job"]: seconds_of(job) for job in jobs}


def counted(requests):
    """Those that GitHub charges to the quota."""
    return [request for request in requests if request.status != 304 and not request.path.startswith("/blob/")]


def poll():
    """A worker's routine poll, and all that follows from it."""

    for repository in Repository.objects.all():
        request_poll(repository)
    work_off()
    assert not Work.objects.filter(failed=True).values_list("error")
