import pytest

from dashboard.queries.compare import results
from ingest.models import Block, Job
from tests.dashboard.views.histories import based_before_a_slowdown, cached, shards, six_jobs_nearly_double
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed


def waterfall(page):
    bars = page.figures[0]["data"][0]
    return dict(zip(bars["y"], bars["text"], strict=True))


def test_a_cold_run_is_put_down_to_the_cache_with_the_same_tests(visitor):
    load([cached(0), cached(1, cold=True)])
    page = visitor.page("compare/")
    assert waterfall(page) == {"Before": "6m 12s", "Cache": "+18m 36s", "After": "24m 48s"}
    assert page.stat("Ids and outcomes") == "The same"
    assert page.rows("Largest differences")[0][:4] == [
        "tests/test_app.py::test_11 cache missed",
        "42.0 s",
        "2m 48s",
        "+2m 06s",
    ]


def test_ids_outcomes_and_versions_that_differ_are_listed(visitor):
    after = job(1, {"new": 9} | dict(list(TESTS.items())[1:]), noise=0, environment={"torch": "2.9", "gcc": "13"})
    after["measurements"][-1]["outcome"] = "failed"
    load([job(0, noise=0, environment={"torch": "2.8", "gcc": "13"}), after])
    page = visitor.page("compare/")
    expected = [
        ["tests/test_app.py::test_11", "passed", "failed"],
        ["tests/test_app.py::test_00", "passed", "absent"],
        ["new", "absent", "passed"],
    ]
    assert page.rows("Ids and outcomes that differ") == expected
    assert [[row["name"], row["before"], row["after"]] for row in visitor.csv(page.link("All as CSV"))] == expected
    assert page.rows("Environment") == [["torch", "2.8", "2.9"]]
    assert (waterfall(page)["Added"], waterfall(page)["Removed"]) == ("+9.0 s", "−20.0 s")


def test_every_choice_on_offer_can_be_compared(visitor):
    load([job(0), job(1), pull_job(7, 0), job(2, branch="release")])
    offered = visitor.page("compare/").tree.xpath("//select[@name='after']/optgroup/option/@value")
    assert len(offered) == 8
    for ref in offered:
        page = visitor.page("compare/", before=sha(0), after=ref)
        assert page.tree.xpath("//select[@name='after']//option[@selected]/@value") == [ref]
        assert page.stat("Ids and outcomes") == "The same"


def test_a_pull_request_is_compared_with_its_base_by_default(visitor):
    load([job(0, {"a": 10}, noise=0), job(1, {"a": 20}, noise=0), pull_job(7, 0, {"a": 30}, noise=0)])
    for ref in ("#7", sha("pull 7 0")[:7].upper()):
        page = visitor.page("compare/", after=ref)
        assert (page.stat("Before"), page.stat("After")) == ("40.0 s", "1m 00s")


def test_a_search_offers_what_the_lists_lack(visitor, monkeypatch):
    monkeypatch.setattr("dashboard.queries.shared.choices.OFFERED_RUNS", 2)
    load([job(index) for index in range(5)])
    assert sha(0) not in visitor.page("compare/").tree.xpath("//option/@value")
    assert sha(0) in visitor.page("compare/", q=sha(0)[:5]).tree.xpath("//option/@value")


def test_a_rerun_of_one_shard_keeps_the_others(visitor):
    again = shards(0, slowed(2), attempt=2)[0]
    first, second = load([*shards(0), again]).runs.order_by("attempt")
    page = visitor.page("compare/", before=f"run-{first.pk}", after=f"run-{second.pk}")
    assert (page.stat("Change"), page.stat("Ids and outcomes")) == (
        "0 s",
        "The same",
    )  # the slower shard did not run again
    assert waterfall(page)["After"] == "7m 18s"


def test_jobs_beyond_one_pages_reach_count_by_their_totals_until_chosen(visitor, monkeypatch):
    monkeypatch.setattr(results, "READ_JOBS", 1)
    factors = {"a": 3, "b": 2}
    load([job(i, slowed(f**i, 11), name, 0) for i in (0, 1) for name, f in factors.items()])
    page = visitor.page("compare/")
    assert waterfall(page).items() >= {"Before": "12m 24s", "Totals only": "+42.0 s", "After": "14m 30s"}.items()
    assert "1 job not checked" in page.text
    alone = visitor.page("compare/" + page.tree.xpath("//th/a[.='b']/@href")[0])
    assert (alone.stat("Change"), "Code" in waterfall(alone)) == ("+42.0 s", True)


def test_a_thinned_run_is_compared_by_its_totals(visitor):
    load([job(0, noise=0), job(1, slowed(2), noise=0)])
    Block.objects.filter(job__run__number=1).delete()
    Job.objects.filter(run__number=1).update(thinned=True)
    assert waterfall(visitor.page("compare/")) == {"Before": "6m 12s", "Totals only": "+6m 12s", "After": "12m 24s"}


def test_a_pull_requests_page_agrees_with_its_report(visitor, command):
    load([*map(job, range(8)), pull_job(7, 7, slowed(3, 11), environment={"torch": "2.9"}), pull_job(8, 7)])
    report = command("report", "acme/app", "--pull", 7, "--json")
    page = visitor.page("pulls/7/")
    assert "Slower: this pull request costs" in page.text
    assert report["findings"][0]["summary"] in page.text
    assert page.stat("Ids and outcomes") == "The same"
    assert page.rows("Environment") == [["torch", "not recorded", "2.9"]]
    [row] = visitor.csv("pulls/7/jobs.csv")
    assert {part: float(row[part]) for part in report["breakdown"]} == pytest.approx(report["breakdown"])
    assert [row[1] for row in visitor.page("pulls/").rows("pull request")] == ["neutral", "regression"]


def test_the_list_judges_a_pull_request_by_its_latest_commit(visitor):
    main = [job(index, name=name) for index in range(8) for name in ("test", "other")]
    load([*main, pull_job(7, 7, slowed(3, 11), "other"), pull_job(7, 7, push=1)])
    assert [row["verdict"] for row in visitor.csv("pulls.csv")] == ["neutral"]
    assert "they last ran at an earlier commit: other" in visitor.page("pulls/7/").text


def test_a_pull_request_without_a_baseline_or_without_runs_says_so(visitor):
    load([pull_job(7, 0)]).pulls.create(number=8, title="Not built yet")
    assert "no baseline to compare with" in visitor.page("pulls/7/").text
    assert "Nothing to compare yet" in visitor.page("pulls/8/").text
    assert visitor.get("pulls/9/").status_code == 404


def test_a_slower_rebuild_is_put_down_to_the_code_when_earlier_runs_show_its_cold_time(visitor):
    rebuilt = cached(8)
    rebuilt["measurements"][-1] |= {"seconds": 268, "compile_seconds": 268, "cache_hits": 0, "cache_misses": 2}
    load([*(cached(index, cold=index < 4) for index in range(8)), rebuilt])
    parts = waterfall(visitor.page("compare/"))
    assert parts == {"Before": "6m 12s", "Code": "+1m 40s", "Cache": "+2m 06s", "After": "9m 58s"}


def test_an_unusual_first_side_is_taken_as_it_was(visitor):
    load([cached(index, cold=index == 6) for index in range(8)])
    assert waterfall(visitor.page("compare/")) == {"Before": "24m 48s", "Cache": "−18m 36s", "After": "6m 12s"}


def test_findings_that_began_between_the_two_sides_are_linked_once(visitor):
    finding = load([job(index, slowed(3 if index >= 8 else 1, 11)) for index in range(12)]).findings.get()
    page = visitor.page("compare/", before=sha(5), after=sha(10))
    assert page.tree.xpath("//*[@class='summary']/@href") == [finding.get_absolute_url()]
    assert len(page.texts("//*[@class='summary']")) == 1
    assert not visitor.page("compare/", before=sha(8), after=sha(10)).texts("//*[@class='summary']")


def test_only_a_before_that_was_chosen_is_selected(visitor):
    load(map(job, range(4)))
    selected = "//select[@name='before']//option[@selected]/@value"
    assert visitor.page("compare/", after=sha(2)).tree.xpath(selected) == []
    backwards = visitor.page("compare/", before=sha(3), after=sha(2))
    assert backwards.tree.xpath(selected) == [sha(3)]
    assert "this reads backwards" in backwards.text


def test_a_job_gets_the_same_verdict_at_any_rank_and_alone_with_its_wall_times(visitor):
    load(six_jobs_nearly_double())
    page = visitor.page("compare/")
    rows = page.rows("By job")
    verdicts = {row[0].split()[1]: row[1] for row in rows}
    assert [len({verdicts[name] for name in alike}) for alike in ("ace", "bdf")] == [1, 1]
    assert "neutral" not in verdicts.values()
    assert [75 <= int(row[5].rstrip("%")) <= 86 for row in rows] == [True] * 6
    by_name = {row[0].split()[1]: row for row in rows}
    assert page.stat("Before") == by_name["f"][2] != "0 s"
    assert visitor.page("compare/" + page.link("job a")).rows("By job") == [by_name["a"]]


def test_a_cancelled_side_is_no_speed_up_and_says_why_there_is_no_verdict(visitor):
    load([*map(job, range(6)), job(6, {}, conclusion="cancelled") | {"seconds": 25}])
    page = visitor.page("compare/")
    [[name, verdict, _, after, change, *_]] = page.rows("By job")
    assert (verdict, after, change, page.stat("Change")) == ("inconclusive", "25.0 s", "cancelled", "–")
    assert "It was cancelled after 25.0 s" in name


def test_without_wall_times_the_figures_say_that_they_are_sums(visitor):
    load(job(index, slowed(1 + index), noise=0) | {"seconds": None} for index in range(2))
    assert "12m 24s Commit " + sha(1)[:7] + " Everything timed, added up" in visitor.page("compare/").text


def test_a_pin_that_is_newer_than_the_base_is_no_change_of_the_base_branch(visitor, command):
    load(based_before_a_slowdown())
    command("pin", REPO, sha(17))
    report = command("report", REPO, "--pull", 1, "--json")
    assert (report["verdict"], report["findings"], report["baseline"]["newer_than_base"]) == ("neutral", [], True)
    for text in (visitor.page("pulls/1/").text, command("report", REPO, "--pull", 1)):
        assert "Its base is older than the pin" in text
        assert "since the pin" not in text


def test_pages_give_a_pull_requests_wall_times_its_doubts_and_what_one_run_can_show(visitor, command):
    cancelled = pull_job(2, 11, {}, conclusion="cancelled") | {"seconds": 25}
    repository = load([*(job(index, noise=0) for index in range(12)), cancelled, pull_job(1, 11, push=1, noise=0)])
    [judged] = command("report", REPO, "--pull", 1, "--json")["jobs"]
    can_show, page = f"{judged['smallest_change']:.0%}", visitor.page("pulls/1/")
    assert page.stat("After") == "6m 42s"
    assert page.rows("By job")[0][1:] == ["neutral", "6m 42s", "6m 42s", "0 s", "0%", f"+{can_show}", "0 of 12"]
    assert "It was cancelled after 25.0 s" in visitor.page("pulls/2/").rows("By job")[0][0]
    assert [row[3:5] for row in visitor.page("pulls/").rows("pull request")] == [["6m 42s", "0%"], ["25.0 s", "–"]]
    assert f"a slowdown of {can_show} or more" in visitor.page(f"jobs/{repository.streams.get().pk}/").text


def test_a_job_that_only_pull_requests_run_does_not_stand_for_them(visitor):
    load([*(job(index, noise=0) for index in range(8)), pull_job(7, 7, noise=0), pull_job(7, 7, slowed(9), "each")])
    assert visitor.page("pulls/").rows("pull request")[0][2:5] == ["6m 42s", "6m 42s", "0%"]
    page = visitor.page("pulls/7/")
    assert [(row[0].split()[0], row[1]) for row in page.rows("By job")] == [
        ("test", "neutral"),
        ("each", "no baseline"),
    ]
    assert "Added" not in waterfall(page)


def test_a_step_that_does_less_on_every_pull_request_is_no_difference(visitor):
    def stepped(record, seconds):
        steps = {"Build": 300, "Test": seconds}
        rows = [{"kind": "step", "name": name, "outcome": "passed", "seconds": each} for name, each in steps.items()]
        return record | {"seconds": 300 + seconds, "measurements": rows}

    pulls = [stepped(pull_job(number, 4 + number), 600) for number in range(1, 8)]
    load([*(stepped(job(index), 2400) for index in range(12)), *pulls])
    page = visitor.page("pulls/7/")
    assert waterfall(page) == {"Before": "15m 00s", "After": "15m 00s"}
    assert "Largest differences" not in page.text
