"""A backfill that is larger than an hour's quota."""

from datetime import timedelta

import pytest
from django.utils import timezone

from ingest.errors import ServiceError
from ingest.github.api.pacing import time_for
from ingest.github.status import sync_status
from ingest.models import Job, Quota, Repository, Run
from tests.ingest.github.helpers import counted, report, seconds_of
from tests.support.builders import REPO, sha


@pytest.fixture
def busy(repo):
    """Four runs of main, one of an open pull request, and four newer ones that no one waits for."""
    runs = [repo.add_run(sha(index)) for index in range(4)]
    runs.append(repo.add_pull(1, sha("open")).add_run())
    for number in range(2, 6):
        runs.append(repo.add_pull(number, sha(("closed", number))).add_run())
        repo.pulls[number].close()
    for run in runs:
        for name in ("one", "two"):
            run.add_job(name).upload(name, report(7))
    return runs


def stored():
    return {(job.run.number, "test" in job.counts) for job in Job.objects.select_related("run")}


def test_the_default_branch_and_open_pull_requests_come_first_and_times_before_logs(github, busy, sync, client):
    github.hourly_limit = 20
    github.primary_limit(remaining=15)
    with pytest.raises(ServiceError, match=r"times are in for 5 of 9 runs.*should end at about"):
        sync()
    assert stored() == {(run.id, False) for run in busy[:5]}
    assert "should end at about" in client.get(f"/r/{REPO}/").text
    assert sync_status(Repository.objects.get()).ends_at > timezone.now() + timedelta(hours=2)
    github.primary_limit(remaining=37)
    with pytest.raises(ServiceError):
        sync()
    assert stored() >= {(run.id, True) for run in busy[:5]}
    assert not stored() & {(run.id, True) for run in busy[5:]}
    github.primary_limit(remaining=1000)
    jobs = sync()
    assert [(seconds_of(job), job["warnings"]) for job in jobs] == [([7], [])] * 18
    assert Run.objects.get(pull=1).base_sha == sha(3)


def test_with_quota_to_spare_each_run_is_listed_once(github, busy, sync):
    sync()
    assert sum(request.path.endswith("/jobs") for request in counted(github.requests)) == 9


@pytest.mark.parametrize(("requests", "minutes"), [(800, 1), (1300, 30), (90_000, 19 * 60 + 35)])
def test_the_end_is_reckoned_from_the_quota(requests, minutes):
    quota = Quota(limit=5000, remaining=1500, resets_at=timezone.now() + timedelta(minutes=30))
    assert time_for(requests, quota).total_seconds() / 60 == pytest.approx(minutes, abs=1)
