"""A backfill that is larger than an hour's quota."""

from datetime import timedelta

import pytest
from django.utils import timezone

from ingest.errors import InputError, ServiceError
from ingest.github import track
from ingest.github.api.pacing import time_for
from ingest.github.status import sync_status
from ingest.models import Job, Quota, Repository, Run
from ingest.work import work_off
from tests.ingest.github.helpers import counted, poll, report, seconds_of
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


def test_namesakes_and_attempts_keep_apart_while_their_logs_wait(github, repo, sync):
    run = repo.add_run(sha(1))
    for seconds in range(1, 9):
        run.add_job("twin", seconds)
    run.rerun()
    run.add_job("twin", 9)
    github.primary_limit(remaining=9)
    with pytest.raises(ServiceError, match="times are in for 1 of 1"):
        sync()
    assert sorted(Job.objects.values_list("seconds", "run__attempt")) == [(n, 1 + (n == 9)) for n in range(1, 10)]


def test_with_quota_to_spare_each_run_is_listed_once(github, busy, sync):
    sync()
    assert sum(request.path.endswith("/jobs") for request in counted(github.requests)) == 9


@pytest.mark.parametrize(("requests", "minutes"), [(800, 1), (1300, 30), (90_000, 19 * 60 + 35)])
def test_the_end_is_reckoned_from_the_quota(requests, minutes):
    quota = Quota(limit=5000, remaining=1500, resets_at=timezone.now() + timedelta(minutes=30))
    assert time_for(requests, quota).total_seconds() / 60 == pytest.approx(minutes, abs=1)


def test_a_bounded_sync_takes_a_run_and_its_base_first_and_the_next_carries_on(github, repo, busy, sync):
    wanted = busy[5]
    wanted.merged_into = sha(0)
    sync("--max-requests", 23, "--run", wanted.id)
    assert len(counted(github.requests)) == 23
    assert {number for number, is_whole in stored() if is_whole} == {wanted.id, busy[0].id}
    assert "The next sync carries on" in sync.stderr
    for _ in range(4):
        sync("--max-requests", 23)
    assert stored() == {(run.id, True) for run in busy}
    assert "up to date" in sync.stderr


def test_a_bounded_sync_stops_in_time_and_leaves_half_of_the_quota(github, busy, sync):
    github.latency_seconds = 0.4
    assert sync("--max-seconds", 1) == []
    assert len(github.requests) <= 3
    github.latency_seconds = 0
    github.primary_limit(remaining=2515)
    sync("--max-seconds", 600)
    assert 2490 < github.remaining < 2505
    assert "kept for new runs" in sync.stderr


def test_a_run_or_bound_that_makes_no_sense_is_named(busy, sync):
    with pytest.raises(InputError, match="1 or more"):
        sync("--max-requests", 0)
    with pytest.raises(ServiceError, match="has no run 7 "):
        sync("--run", 7)


def test_a_new_pull_requests_baseline_does_not_wait_for_the_backfill(github, repo, busy):
    github.primary_limit(remaining=400)
    track(REPO)
    work_off()
    assert stored() == set()
    (run := repo.add_pull(9, sha("new")).add_run()).add_job("one").upload("one", report(7))
    poll()
    assert stored() == {(each.id, True) for each in (run, *busy[:4])}
