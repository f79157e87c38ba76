"""The front page and a repository's own."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.utils import timezone

from dashboard.models import BotMode, MissingPermission, Preferences
from dashboard.queries import overview as queries
from ingest.github import track
from ingest.models import Quota, Repository, SyncState
from ingest.work import finish
from tests.dashboard.views.histories import (
    across_midnight,
    at,
    cached,
    cancelled_of_late,
    night,
    shards,
    uncacheable_of_late,
)
from tests.support.builders import REPO, START, TESTS, job, load, pull_job, sha, slowed


def stepped(name, factor, runs=14, step=8, every=1, **more):
    """Commits six hours apart, of which the job runs on every `every`th."""
    for index in range(0, runs * every, every):
        started = (START + timedelta(hours=6 * index)).isoformat()
        yield job(index, slowed(factor if index >= step * every else 1, 11), name, 0, started=started, **more)


def test_headline_figures_come_from_whole_commits(visitor):
    load(shard | {"seconds": 600 if i < 3 else 900} for i in range(6) for shard in shards(i, queued_seconds=65))
    page = visitor.page("")
    assert page.stat("Time to green") == "16m 05s lately, on this branch"
    assert page.stat("Runner minutes") == "30m 00s a commit"
    assert "+50% from 20m 00s" in page.text
    assert page.stat("Compile time") == page.stat("Cache hit rate") == "–"


def test_a_rerun_counts_towards_green_but_not_the_pause_before_it_nor_a_red_commit(visitor):
    later = (START + timedelta(minutes=10)).isoformat()
    red = {"conclusion": "failure"}
    load([job(0, **red) | {"seconds": 60}, job(0, attempt=2, started=later) | {"seconds": 120}, job(1, **red)])
    assert visitor.page("").stat("Time to green") == "3m 00s lately, on this branch"


def test_a_nightly_run_of_the_same_commit_is_not_its_time_to_green(visitor):
    evening = (START + timedelta(minutes=20)).isoformat()
    load([job(0) | {"seconds": 100}, night(0, run=500, started=evening)])
    page = visitor.page("")
    assert page.stat("Time to green") == "1m 40s lately, on this branch"
    assert page.stat("Compile time") == "6m 40s summed, a commit"


def test_findings_are_ranked_by_their_cost_a_week_not_a_run(visitor):
    load([*stepped("often", 1.5, runs=40, step=30), *stepped("seldom", 2, runs=10, step=6, every=4)])
    page = visitor.page("")
    assert [name.split()[0] for name in page.texts("//ol[@class='findings']//span[@class='name']")] == [
        "often",
        "seldom",
    ]
    assert page.texts("//div[@class='cost']/span[1]") == ["9m 48s a week", "4m 54s a week"]


def test_jobs_slowest_items_and_cache_state_are_listed(visitor):
    load([cached(0), cached(1, cold=True), pull_job(5, 1)])
    page = visitor.page("")
    assert page.rows("Jobs")[0][-1] == "0% hits Lost"
    assert page.rows("Slowest items")[0] == ["tests/test_app.py::test_11test", "2m 48s"]
    assert "#5" in page.rows("Latest runs")[0][0]
    assert visitor.csv("jobs.csv")[0]["hit_rate"] == "0.0"
    assert visitor.page(page.link("test_11")).stat("Latest") == "2m 48s"


@pytest.mark.parametrize(("runs", "words"), [(3, "Too little history"), (12, "Nothing needs attention")])
def test_silence_is_explained(visitor, runs, words):
    load(job(index) for index in range(runs))
    assert words in visitor.page("").text


def test_branch_and_period_live_in_the_address(visitor):
    old = (START - timedelta(days=60)).isoformat()
    load([job(0, name="retired", started=old), job(1), job(2, name="packaging", branch="release/1")])
    assert [row[0] for row in visitor.page("").rows("Jobs")] == ["test CI"]
    assert len(visitor.page("", days=90).rows("Jobs")) == 2
    release = visitor.page("", branch="release/1", days=7)
    assert release.link("packaging").endswith("/?branch=release%2F1&days=7")
    assert "No runs of nope yet" in visitor.page("", branch="nope").text


def test_a_quiet_repository_shows_its_last_runs(visitor):
    load([job(0, started="2021-03-01T00:00:00Z")])
    assert len(visitor.page("").rows("Jobs")) == 1


def test_a_long_period_is_sampled_from_end_to_end(visitor, monkeypatch):
    monkeypatch.setattr(queries, "MOST_RUNS", 15)
    load([*stepped("test", 3, runs=40), night(3, run=900)])
    page = visitor.page("")
    [test] = [trace for trace in page.figures[0]["data"] if trace["name"] == "test"]
    assert (test["y"][0], test["y"][-1]) == (sum(TESTS.values()) + 30, sum(TESTS.values()) + 30 + 84)
    assert len(test["y"]) <= 16
    assert len(page.rows("Jobs")) == 2
    assert "of them)" in page.text


def test_a_job_that_last_ran_long_before_the_others_is_listed_with_that_run(visitor):
    load([*(job(index) for index in range(40)), cached(1, name="docs"), cached(2, cold=True, name="docs")])
    assert [row[-1] for row in visitor.page("").rows("Jobs") if row[0].startswith("docs")] == ["0% hits Lost"]


def test_the_front_page_names_each_repositorys_worst_finding(visitor):
    load([*stepped("small", 1.5), *stepped("large", 3)])
    load([job(0, repo="acme/calm")])
    Repository.objects.filter(name="acme/calm").update(simulated=True)
    page = visitor.page("/")
    app, calm = page.texts("//section")
    assert "1 open finding Cause: code 2 jobs" in app
    assert "rose 200%" in app
    assert "Simulated" not in app
    assert "No open findings Simulated" in calm
    assert len(visitor.page("/", q="CALM").texts("//section")) == 1


def test_an_admin_adds_a_repository_and_sees_it_sync(admin_client, github):
    github.add_repo().add_run(sha(1)).add_job("compile-all")
    page = admin_client.post("/", {"name": f" https://github.com/{REPO}.git "}, follow=True)
    assert page.redirect_chain == [(f"/r/{REPO}/", 302)]
    assert "Syncing from GitHub" in page.text
    assert "HX-Refresh" not in admin_client.get(f"/r/{REPO}/sync/")
    finish(Repository.objects.get().work.all())
    assert admin_client.get(f"/r/{REPO}/sync/")["HX-Refresh"] == "true"
    assert "compile-all" in admin_client.get(f"/r/{REPO}/").text
    assert "Synced <time" in admin_client.get("/").text


def test_adding_needs_the_permission_and_a_proper_name(client, db, django_user_model, github):
    user = django_user_model.objects.create_user("dev")
    assert client.post("/", {"name": REPO}).status_code == 403
    client.force_login(user)
    assert client.post("/", {"name": REPO}).status_code == 403
    assert "Add repository" not in client.get("/").text
    user.user_permissions.add(Permission.objects.get(codename="add_repository"))
    refused = client.post("/", {"name": "just-a-word"})
    assert (refused.status_code, "Write it as OWNER/REPO" in refused.text) == (400, True)
    assert not Repository.objects.exists()


def test_a_failed_sync_and_a_rate_limit_are_shown(admin_client, github):
    repository = track(REPO)
    until = timezone.now() + timedelta(hours=1)
    SyncState.objects.update(quota=Quota.objects.create(account="token", blocked_until=until))
    for path in ("/", f"/r/{REPO}/"):
        assert f"until {until:%H:%M}" in admin_client.get(path).text
    Quota.objects.all().delete()
    repository.work.update(failed=True, error="GitHub has no such repository.")
    for path in ("/", f"/r/{REPO}/"):
        assert "GitHub has no such repository." in admin_client.get(path).text


def test_a_permission_that_the_bot_lacks_is_shown_to_admins(visitor, admin_user):
    repository = load([job(0)])
    Preferences.objects.create(repository=repository, bot=BotMode.ALWAYS)
    MissingPermission.objects.create(repository=repository, name="Pull requests")
    assert "The bot cannot" not in visitor.page("").text
    visitor.client.force_login(admin_user)
    assert "The bot cannot comment" in visitor.page("").text


def test_empty_pages_say_what_to_do_next(visitor):
    assert "compilewatch serve --demo" in visitor.page("/").text
    Repository.objects.create(name=REPO, private=False)
    assert f"compilewatch sync {REPO}" in visitor.page("").text
    assert "No findings here" in visitor.page("findings/").text


def test_unfinished_runs_are_no_speed_up(visitor):
    load([*cancelled_of_late(), *(job(index, name="lint", noise=0) for index in range(12))])
    page = visitor.page("")
    assert [row[2:5] for row in page.rows("Jobs") if "Last run: cancelled" in row[0]] == [["6m 42s", "", "6m 12s"]]
    assert [page.stat(name) for name in ("Compile time", "Runner minutes")] == [
        "6m 12s summed, a commit",
        "13m 24s a commit",
    ]
    assert "The last 2 commits were not green" in page.text
    assert {seconds for trace in page.figures[0]["data"] for seconds in trace["y"]} == {402}
    assert page.rows("Slowest items")[0][1] == "42.0 s"
    assert "−" not in page.text + visitor.page("/").text


def test_calls_that_cannot_be_cached_count_as_misses_on_every_page(visitor):
    repository = load(uncacheable_of_late())
    job_page = visitor.page(f"jobs/{repository.streams.get().pk}/")
    for page in (visitor.page(""), job_page, visitor.page("/")):
        assert "0% −100 points" in page.text
    assert visitor.page("").rows("Jobs")[0][-1] == "0% hits Lost"
    assert visitor.page("caches/").stat("Hit rate") == "60%"


def test_a_commit_that_straddles_midnight_is_one_commit(visitor):
    load(across_midnight())
    assert "No commit ended green" in visitor.page("").text


def test_a_commit_that_stands_still_has_a_time_to_green_each_night(visitor):
    load(
        night(0, workflow=name, run=10 * day + minute, started=at(days=day, minutes=minute)) | {"seconds": 600}
        for day in range(1, 4)
        for name, minute in (("Early", -2), ("Late", 3))
    )
    assert visitor.page("").stat("Time to green") == "15m 00s lately, on this branch"


def test_pages_and_the_api_rank_findings_alike(visitor):
    load([*stepped("often", 1.5, runs=40, step=30), *stepped("seldom", 2, runs=10, step=6, every=4)])
    listed = visitor.get(f"/api/v1/repos/{REPO}/findings", state="open", sort="cost").json()
    assert [finding["job"] for finding in listed] == ["often", "seldom"]
    assert listed[0]["seconds_lost"] < listed[1]["seconds_lost"]
    summaries = [finding["summary"] for finding in listed]
    for path in ("", "findings/"):
        assert visitor.page(path).texts("//a[@class='summary']") == summaries
    assert visitor.page("/").texts("//a[contains(@class, 'summary')]")[0].endswith(summaries[0])


def test_a_change_within_a_jobs_noise_gets_no_colour(visitor):
    minutes = {"noisy": [20, 35, 22, 38, 21, 36, 23, 37, 20, 34], "steady": [22, 23, 22, 21, 22, 34, 33, 35, 34, 34]}
    load(job(at, name=name) | {"seconds": 60 * n} for name, each in minutes.items() for at, n in enumerate(each))
    page = visitor.page("")
    assert [row[3] for row in page.rows("Jobs")] == ["+55%", "+55%"]
    tone = "//tr[td/a='{}']/td/span[contains(@class, 'change')]/@class"
    assert [page.tree.xpath(tone.format(name)) for name in minutes] == [["change muted"], ["change bad"]]


def test_compiles_that_bypass_torchs_cache_count_as_misses(visitor):
    records = [cached(index) for index in range(2)]
    for row in records[1]["measurements"]:
        row |= {"cache_hits": 0, "cache_bypasses": 2}
    load(records)
    assert visitor.page("").stat("Cache hit rate") == "0%"
