"""Finding every run, at little cost. These runs have no jobs, and are noted but not read, to keep the tests quick."""

from datetime import timedelta

import pytest

from ingest.github.discover import listing
from ingest.models import RunPage, SeenRun
from tests.ingest.github.helpers import counted, days_ago, poll
from tests.support.builders import sha


@pytest.fixture
def unread(monkeypatch):
    monkeypatch.setattr("ingest.github.discover.finished_runs._request_reading", lambda repository, runs: None)


def add_runs(repo, count, newest, apart=timedelta(minutes=10)):
    return [repo.add_run(sha("still"), event="schedule", at=newest - index * apart) for index in range(count)]


def seen():
    return dict(SeenRun.objects.values_list("github_id", "attempt"))


def test_a_backfill_passes_the_cap_and_an_old_rerun_costs_one_request(github, repo, sync, unread):
    made = add_runs(repo, 1150, days_ago(1))
    sync()
    assert seen().keys() == {run.id for run in made}
    github.requests.clear()
    sync()
    assert len(github.requests) <= 4 + 12
    assert counted(github.requests) == []
    made[-1].attempt = 2
    sync()
    assert seen()[made[-1].id] == 2
    assert len(counted(github.requests)) == 1


def test_routine_polls_reach_every_old_page_in_turn(github, repo, sync, unread, monkeypatch):
    monkeypatch.setattr(listing, "OLD_PAGES_PER_POLL", 1)
    made = add_runs(repo, 350, days_ago(1))
    sync()
    for run in made[::50]:
        run.attempt = 2
    for _ in range(3):
        poll()
    assert {seen()[run.id] for run in made[::50]} == {2}


def test_runs_that_keep_arriving_are_all_found_and_fill_few_pages(repo, sync, unread):
    sync()
    for batch, count in enumerate([40, 40, 15, 1, 250, 1, 30, 30, 30, 30]):
        add_runs(repo, count, days_ago(20 - batch), timedelta(seconds=30))
        poll()
        assert len(seen()) == len(repo.runs)
    assert RunPage.objects.count() <= 7


def test_more_than_a_page_of_runs_in_one_second(repo, sync, unread):
    add_runs(repo, 230, days_ago(1), timedelta(0))
    add_runs(repo, 5, days_ago(2))
    sync()
    assert len(seen()) == 235


def test_the_span_is_kept_to_and_can_be_widened(repo, sync):
    for days in (50, 20, 2):
        repo.add_run(sha(days), at=days_ago(days)).add_job()
    assert len(sync("--days", 7)) == 1
    assert len(sync()) == 2
    assert [job["parents"] for job in sync("--days", 60)] == [[], [sha(50)], [sha(20)]]


def test_the_newest_runs_are_read_first(github, repo, sync):
    made = add_runs(repo, 5, days_ago(1))
    sync()
    read = [int(request.path.split("/")[-2]) for request in github.requests if request.path.endswith("/jobs")]
    assert read == [run.id for run in made]


def test_a_run_that_finishes_late_is_news_and_a_backfill_is_not(repo, sync):
    late = repo.add_run(sha(1), at=days_ago(9), finished=False)
    late.add_job()
    repo.add_run(sha(2)).add_job()
    assert [job["sha"] for job in sync()] == [sha(2)]
    late.finished = True
    poll()
    assert list(SeenRun.objects.order_by("created_at").values_list("live", "state")) == [
        (True, "stored"),
        (False, "stored"),
    ]


def test_a_finished_attempt_is_read_while_the_next_one_runs(repo, sync):
    run = repo.add_run(sha(1), finished=False)
    run.add_job()
    run.rerun()
    run.add_job()
    assert [job["attempt"] for job in sync()] == [1]
    run.finished = True
    assert [job["attempt"] for job in sync()] == [1, 2]


def test_a_run_deleted_before_it_is_read_is_forgotten(github, repo, sync):
    repo.add_run(sha(1)).add_job()
    github.fail("/jobs", 404)
    assert sync() == []
    assert seen() == {}


def test_lists_by_date_that_lag_lose_no_runs(github, repo, sync, unread):
    add_runs(repo, 250, days_ago(10))
    github.stale_after = days_ago(11.5)
    sync()
    assert len(seen()) == 250
    assert not SeenRun.objects.filter(live=True).exists()
    late = repo.add_run(sha("still"), at=days_ago(9), finished=False)
    poll()
    late.finished = True
    add_runs(repo, 130, days_ago(1))
    poll()
    assert SeenRun.objects.filter(live=True).count() == 131


def test_runs_without_jobs_cost_nothing(github, repo, sync):
    for conclusion in ("skipped", "startup_failure"):
        repo.add_run(sha(conclusion), conclusion=conclusion)
    unapproved = repo.add_run(sha(1), conclusion="action_required")
    sync("--refresh")
    sync("--refresh")
    assert not [request for request in github.requests if "/actions/runs/" in request.path]
    unapproved.add_job()
    unapproved.conclusion = "success"
    assert len(sync()) == 1


def test_old_runs_are_forgotten_and_never_come_back_as_news(repo, sync, command, unread):
    made = add_runs(repo, 250, days_ago(1), apart=timedelta(hours=12))
    sync("--days", 150)
    SeenRun.objects.update(state=SeenRun.State.STORED)
    poll()
    command("prune", "--days", 110)
    kept = seen()
    assert {run.id for run in made[:215]} <= kept.keys() < {run.id for run in made}
    poll()
    assert seen() == kept
    sync("--days", 150)
    assert len(seen()) == len(made)
    assert not SeenRun.objects.filter(live=True).exists()


def test_sync_does_without_the_plain_list_and_catches_up_once_it_works(github, repo, sync, unread):
    add_runs(repo, 3, days_ago(10), timedelta(days=1))
    github.plain_list_fails, github.stale_after = True, days_ago(10.5)
    sync()
    assert (len(seen()), "may be missed" in sync.stderr) == (2, True)
    github.plain_list_fails = False
    sync()
    assert (len(seen()), "warning" in sync.stderr) == (3, False)
