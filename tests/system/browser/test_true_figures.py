"""Ordinary histories on which a page could mislead, read as a visitor sees them."""

import os
import re
import subprocess

from django.core.management import call_command
from playwright.sync_api import expect

from dashboard.models import Finding
from ingest.work import finish
from tests.dashboard.views import histories
from tests.dashboard.views.histories import at, cached, stepped_job
from tests.support.builders import REPO, TESTS, job, junit, load, pull_job, sha


def stat(page, title):
    return page.locator(".stat", has=page.get_by_role("heading", name=title, exact=True))


def test_cancelled_runs_are_crosses_and_no_speed_up(page, visit):
    load(histories.cancelled_of_late())
    visit("")
    expect(stat(page, "Runner minutes")).to_contain_text("No change")
    page.get_by_role("link", name="test", exact=True).click()
    expect(stat(page, "Wall time")).to_contain_text(re.compile("6m 42s.*No change.*last 2 runs were cancelled", re.S))
    expect(page.locator(".legend")).to_contain_text("Did not end well", timeout=30_000)


def test_uncacheable_calls_are_misses(page, visit):
    load(histories.uncacheable_of_late())
    visit("")
    expect(stat(page, "Cache hit rate")).to_contain_text("−100 points")
    visit("caches/")
    expect(page.locator(".entries")).to_contain_text("could not cache 31 calls")
    expect(page.locator(".scatterlayer .point")).to_have_count(10)


def test_a_commit_that_fails_after_midnight_is_not_green(page, visit):
    load(histories.across_midnight())
    visit("")
    expect(stat(page, "Time to green")).to_contain_text("No commit ended green")


def test_a_deleted_file_stays_last_when_the_table_is_sorted(page, visit):
    repository = load(job(index, {"kept": 10.0} | ({"deleted": 300.0} if index < 3 else {})) for index in range(6))
    visit(f"jobs/{repository.streams.get().pk}/")
    page.locator("#sort-name").click()
    expect(page.locator("th[aria-sort]")).to_have_text("Test")
    expect(page.locator("#items tbody tr")).to_contain_text(["kept", "Gone", "deleted"])


def test_before_follows_after_until_it_is_chosen(page, visit):
    def choose(side, ref):
        with page.expect_navigation():
            page.locator(f"select[name={side}]").select_option(ref)

    load([*map(job, range(6)), pull_job(7, 3)])
    visit("compare/")
    for after, before in ((sha(2), 1), ("pull-7", 3)):
        choose("after", after)
        expect(stat(page, "Before")).to_contain_text(sha(before)[:7])
    choose("before", sha(4))
    choose("after", sha(2))
    expect(stat(page, "Before")).to_contain_text(sha(4)[:7])
    expect(page.locator("main")).to_contain_text("this reads backwards")


def test_six_jobs_that_nearly_double_are_never_neutral_and_show_their_wall_times(page, visit):
    load(histories.six_jobs_nearly_double())
    visit("compare/")
    rows = page.locator("section", has=page.get_by_role("heading", name="By job")).locator("tbody tr")
    assert len(verdicts := rows.locator(".badge").all_inner_texts()) == 6
    assert set(verdicts) <= {"regression", "inconclusive"}
    expect(rows.get_by_role("cell", name="0 s", exact=True)).to_have_count(0)


def test_a_pull_request_says_that_its_base_is_older_than_the_pin(page, visit):
    load(histories.based_before_a_slowdown())
    call_command("pin", REPO, sha(17))
    visit("pulls/1/")
    expect(page.locator(".notice.warn")).to_contain_text("Its base is older than the pin")
    expect(page.locator("main")).not_to_contain_text("since the pin")


def test_every_miss_is_there_and_the_oldest_is_followed_past_the_period(page, visit):
    load(
        cached(index, cold=0 < index < 6 or index % 12 == 5, conclusion="failure" if index == 149 else "success")
        | {"started": at(days=-20 if index < 4 else 0, hours=index / 5)}
        for index in range(150)
    )
    visit("caches/?days=7")
    expect(stat(page, "Time lost to misses")).to_contain_text("In 14 cold jobs, 1 of them not priced")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".entries > li").last).to_contain_text(f"5 runs from {sha(1)[:7]}")


def test_a_file_split_is_no_saving_of_the_cache(page, visit):
    load(histories.split_file())
    visit("caches/")
    expect(stat(page, "Time saved")).to_contain_text("1m 10s")


def test_a_killed_job_and_its_suite_stay_on_the_nightly_page(page, visit):
    load(histories.killed_night())
    visit("nightly/")
    expect(page.locator(".notice")).to_contain_text(["vision was stopped at its time limit", "No result from t5, vit"])
    expect(page.locator(".scatterlayer .point")).to_have_count(4)


def test_a_long_period_opens_the_night_of_an_upgrade(page, visit):
    load(histories.many_upgrades())
    visit("nightly/?days=90")
    expect(page.locator(".upgrades li").first).to_contain_text("+40% on the night before: zlib 1 → 2")


def test_a_rebalanced_job_is_not_told_to_rebalance(page, visit):
    load(histories.rebalanced())
    visit("shards/")
    expect(page.locator(".notice")).to_have_text(re.compile("^The latest run is balanced"))
    expect(page.locator("main")).not_to_contain_text("Rebalance")
    for path in ("", "savings/", f"findings/{Finding.objects.get(type='slow-shard').pk}/"):
        visit(path)
        expect(page.locator("main")).not_to_contain_text("Rebalance")
    expect(page.locator("main")).to_contain_text("The latest run is balanced")


def test_advice_leads_to_its_recipe(page, visit):
    load([stepped_job("build (ubuntu-latest)", {"Run cargo build": 300})])
    visit("setup/")
    page.get_by_role("link", name="Put compilewatch-record in front of").click()
    expect(page.locator("#cargo")).to_be_in_viewport()


def test_the_upload_line_pasted_on_a_branch_stays_out_of_mains_history(page, visit, tmp_path, capsys):
    repository = load([job(0)])
    call_command("token", REPO)
    visit("setup/")
    (tmp_path / "junit.xml").write_text(junit(TESTS))
    checkout = "git init -qb topic && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a"
    env = {"PATH": os.environ["PATH"], "COMPILEWATCH_TOKEN": capsys.readouterr().out.strip(), "no_proxy": "*"}
    line = page.locator("#upload pre").text_content()
    subprocess.run(["sh", "-ec", f"{checkout}\n{line}"], cwd=tmp_path, env=env, check=True)
    finish(repository.work.all())
    assert repository.runs.get(jobs__job_name__name="tests").branch == "topic"
