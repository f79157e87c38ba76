"""Credentials, rate limits and the Actions cache."""

import pytest
from django.utils import timezone

from ingest.errors import InputError, ServiceError
from ingest.github import track
from ingest.github.api.pacing import READ_BURST, READS_PER_MINUTE, _Bucket
from ingest.github.status import sync_status, sync_statuses
from ingest.models import CacheEntry, CacheUsage, Repository, Work
from ingest.work import retry, work_off
from tests.ingest.github.helpers import by_name, poll, report
from tests.support.builders import REPO, sha


@pytest.fixture
def one_run(repo):
    repo.add_run(sha(1)).add_job().upload("junit", report(1))


def status():
    return sync_status(Repository.objects.get())


def test_tracking_leaves_the_network_to_the_workers(github, one_run):
    track(REPO.upper())
    assert (github.requests, status().state) == ([], "syncing")
    work_off()
    assert (status().state, status().done, status().total) == ("current", 1, 1)
    assert status().quota.remaining == github.remaining
    assert Repository.objects.values_list("name", "private").get() == (REPO, False)


def test_statuses_take_no_query_for_each_repository(db, django_assert_max_num_queries):
    repositories = [track(f"acme/app-{index}") for index in range(5)] + [Repository.objects.ensure("acme/uploads")]
    with django_assert_max_num_queries(4):
        assert [row.state for row in sync_statuses(repositories).values()] == ["syncing"] * 5 + ["untracked"]


def test_a_mistyped_name_is_named_and_leaves_nothing_behind(repo, sync):
    with pytest.raises(ServiceError, match="no repository acme/typo"):
        sync(name="acme/typo")
    with pytest.raises(InputError, match="days"):
        sync("--days", 0)
    assert not Repository.objects.exists()


def test_without_a_token_steps_are_stored_and_the_rest_follows_with_one(github, one_run, sync, settings):
    settings.GITHUB_TOKEN = ""
    [job] = sync()
    assert [row["kind"] for row in job["measurements"]] == ["step"]
    assert "no logs, no artifacts" in sync.stderr
    assert "GITHUB_TOKEN" in status().warnings[0]
    settings.GITHUB_TOKEN = github.token
    assert by_name(sync()) == {"test": [1]}


def test_an_app_syncs_a_private_repository(github_app, repo, one_run, sync):
    repo.private = True
    assert by_name(sync()) == {"test": [1]}
    assert sum(request.path.endswith("/access_tokens") for request in github_app.requests) == 1


def test_passing_faults_lose_nothing(github, one_run, sync):
    github.fail("/jobs", 502, times=4)
    github.fail("/blob/logs", 403)
    github.cut("/blob/artifacts", times=4)
    github.cut("/actions/runs$")
    github.secondary_limit("/artifacts", 429)
    [job] = sync()
    assert (by_name([job]), job["warnings"]) == ({"test": [1]}, [])


def test_an_outage_ends_the_command_and_keeps_the_work(github, one_run, sync):
    github.fail("/jobs", 503, times=1000)
    with pytest.raises(ServiceError, match="answered 503"):
        sync()
    github.clear_faults()
    assert len(sync()) == 1


def test_at_the_rate_limit_the_worker_is_freed_and_the_time_is_shown(github, one_run):
    github.primary_limit(remaining=2)
    track(REPO)
    work_off()
    assert status().state == "waiting"
    assert 3500 < (status().waiting_until - timezone.now()).total_seconds() < 3700
    assert len(github.requests) == 2
    assert not Work.objects.exclude(owner="").exists()


def test_a_backfill_leaves_the_last_of_the_quota_to_new_runs(github, repo, one_run):
    github.primary_limit(remaining=100)
    track(REPO)
    work_off()
    assert (status().state, status().done) == ("waiting", 0)
    repo.add_run(sha(2)).add_job()
    poll()
    assert list(Repository.objects.get().runs.values_list("sha", flat=True)) == [sha(2)]


def test_runs_wait_for_an_expired_token_to_be_replaced(github, one_run):
    github.fail("/jobs", 401)
    track(REPO)
    work_off()
    assert (status().state, "GITHUB_TOKEN" in status().error) == ("waiting", True)
    retry(Work.objects.all())
    work_off()
    assert status().done == 1


@pytest.mark.parametrize("processes", [1, 3])
def test_no_minute_holds_more_than_900_reads_of_an_endpoint(processes):
    bucket = _Bucket(READS_PER_MINUTE, READ_BURST)
    within_a_minute = sum(bucket.delay_seconds(processes) < 59 for _ in range(2000))
    assert 800 < within_a_minute * processes <= 900


def test_the_actions_cache_is_listed_and_evictions_are_dated(github, repo, sync):
    github.max_per_page = 2
    for index in range(5):
        repo.add_cache(f"deps-{index}", 100)
    sync()
    del repo.caches[0]
    github.fail("storage-limit", 404)
    assert CacheUsage.objects.values_list("used_bytes", "limit_bytes").get() == (500, 20 * 2**30)
    poll()
    assert CacheUsage.objects.values_list("used_bytes", "limit_bytes").get() == (400, 10 * 2**30)
    gone = CacheEntry.objects.get(gone_since__isnull=False)
    repo.add_cache("deps-5", 1)
    poll()
    assert CacheEntry.objects.values_list("key", "gone_since").get(gone_since__isnull=False) == (
        "deps-0",
        gone.gone_since,
    )
