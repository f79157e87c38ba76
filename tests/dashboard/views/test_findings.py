import pytest
from django.contrib.auth.models import Permission
from django.test import Client

from dashboard.models import Finding
from tests.dashboard.views.histories import build, cached, night, shards
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed, triage

TRIAGE = f"/r/{REPO}/findings/triage/"


@pytest.fixture
def repository(db):
    """An open regression, a closed cache miss, and a slow pull request."""
    commits = [
        job(index, slowed(2 if index >= 8 else 1, 3), parents=[sha(index - 1)], message=f"Change {index}")
        for index in range(14)
    ]
    misses = [cached(i, cold=i == 6, key=f"inductor-py3.1{1 + (i >= 6)}-linux", name="compile") for i in range(10)]
    return load([*commits, *misses, pull_job(7, 5, slowed(3, 9))])


@pytest.fixture
def triager(client, django_user_model):
    user = django_user_model.objects.create_user("maintainer")
    user.user_permissions.add(Permission.objects.get(codename="triage_finding"))
    client.force_login(user)


def regression():
    return Finding.objects.get(type="regression", pull=None)


def listed(visitor, **query):
    return [(row["type"], row["pull"]) for row in visitor.csv("findings.csv", **query)]


def test_the_inbox_filters(visitor, repository):
    assert visitor.page("findings/").texts("//a[@class='summary']") == [regression().summary]
    assert visitor.page("findings/").texts("//nav[@class='segments']/a")[::3] == ["Open 1", "Closed 1"]
    assert listed(visitor, place="all") == [("regression", ""), ("regression", "7")]
    assert listed(visitor, place="pulls") == [("regression", "7")]
    for query in ({"type": "cache-miss"}, {"cause": "cache"}, {"q": "KEY changed"}):
        assert listed(visitor, state="all", **query) == [("cache-miss", "")]
    assert listed(visitor, state="all", job=regression().stream_id) == [("regression", "")]
    assert listed(visitor, state="all", cause="unknown") == listed(visitor, branch="other") == []


def test_a_regression_shows_its_commit_its_items_and_its_step(visitor, repository):
    page = visitor.page(regression().get_absolute_url())
    assert f"{sha(7)[:7]}..{sha(8)[:7]} {sha(8)[:7]} Change 8" in page.text
    assert page.rows("1 item")[0][0] == "tests/test_app.py::test_03"
    [line] = page.figures[0]["data"]
    assert [value > 39 for value in line["y"]] == [False] * 8 + [True] * 6
    assert page.figures[0]["layout"]["shapes"][0]["x0"] == 7.5
    assert sha(7)[:7] in visitor.page(page.link("Compare the two runs")).text
    assert visitor.csv(page.link("CSV"))[0]["name"] == "tests/test_app.py::test_03"


def test_a_cache_miss_marks_the_part_of_the_key_that_changed(visitor, repository):
    assert visitor.page(Finding.objects.get(type="cache-miss").get_absolute_url()).texts("//mark") == [
        "py3.11",
        "py3.12",
    ]


def test_a_pull_requests_finding_is_drawn_after_its_base(visitor, repository):
    [line] = visitor.page(Finding.objects.get(pull=7).get_absolute_url()).figures[0]["data"]
    assert [value > 76 for value in line["y"]] == [False] * 6 + [True]


def test_an_upgrade_is_named_with_both_versions(visitor):
    load(job(i, slowed(1.5 if i >= 8 else 1), environment={"gcc": "14" if i >= 8 else "13"}) for i in range(14))
    assert "gcc 13 → 14" in visitor.page(regression().get_absolute_url()).text


def test_a_warm_regression_is_drawn_without_the_cold_runs(visitor):
    jobs = [cached(index, cold=index == 4) for index in range(16)]
    for record in jobs[10:]:
        record["measurements"][3] |= {"seconds": 52.0, "compile_seconds": 52.0}
    load(jobs)
    page = visitor.page(regression().get_absolute_url())
    assert "Warm compile time, run by run" in page.text
    assert set(page.figures[0]["data"][0]["y"]) == {26, 52}


@pytest.mark.parametrize(
    ("kind", "lines"), [("slow-shard", ["Shard 1", "Shard 2"]), ("bottleneck", ["The whole job", "registry.cpp.o"])]
)
def test_other_findings_get_the_chart_that_shows_them(visitor, kind, lines):
    load(record for index in range(6) for record in (build(index), *shards(index)))
    figure = visitor.page(Finding.objects.get(type=kind).get_absolute_url()).figures[0]
    assert [trace["name"] for trace in figure["data"]] == lines


def test_a_time_out_without_a_time_is_still_marked(visitor):
    load(night(index, times_out=("t5", "float32") if index >= 6 else None) for index in range(9))
    page = visitor.page(Finding.objects.get(type="failure").get_absolute_url())
    for figure in (page.figures[0], visitor.page(page.link("t5")).figures[0]):
        assert [trace["x"] for trace in figure["data"] if trace.get("name") == "Failed"] == [[6, 7, 8]]


def test_triage_records_who_and_why_and_can_be_undone(visitor, repository, triager):
    address = regression().get_absolute_url()
    form = {"finding": regression().pk, "decision": "accepted", "note": "A larger model.", "next": address}
    assert visitor.client.post(TRIAGE, form).url == address
    assert "Accepted as intended by maintainer" in visitor.page(address).text.replace(" ,", ",")
    assert "A larger model." in visitor.page("findings/", state="accepted").text
    assert "maintainer" not in Client().get(address).text
    assert listed(visitor) == []
    visitor.client.post(TRIAGE, form | {"decision": "reopen"})
    assert listed(visitor) == [("regression", "")]


def test_several_are_triaged_at_once_and_acknowledged_ones_stay_open(visitor, repository, triager):
    ids = [finding.pk for finding in Finding.objects.filter(type="regression")]
    done = visitor.client.post(TRIAGE, {"finding": ids, "decision": "acknowledged"}, follow=True)
    assert "2 findings acknowledged." in done.text
    assert [row["state"] for row in visitor.csv("findings.csv", place="all")] == ["acknowledged"] * 2


@pytest.mark.parametrize("fault", [{"decision": "ignored"}, {"note": "x" * 2001}, {"note": "a\0b"}, {"finding": "x"}])
def test_a_faulty_form_changes_nothing_and_stays_on_this_site(visitor, repository, triager, fault):
    form = {"finding": regression().pk, "decision": "dismissed", "next": "//elsewhere.example/"}
    done = visitor.client.post(TRIAGE, form | fault, follow=True)
    assert done.redirect_chain == [(f"/r/{REPO}/findings/", 302)]
    assert "Nothing was changed" in done.text
    assert regression().triage == ""


@pytest.mark.parametrize("logged_in", [False, True])
def test_triage_needs_its_permission(visitor, repository, django_user_model, logged_in):
    if logged_in:
        visitor.client.force_login(django_user_model.objects.create_user("reader"))
    assert visitor.client.post(TRIAGE, {"finding": regression().pk, "decision": "dismissed"}).status_code == 403
    assert visitor.page(regression().get_absolute_url()).texts("//main//button") == []


def test_a_withdrawn_finding_leaves_the_inbox_but_its_link_still_works(visitor, repository):
    Finding.objects.update(withdrawn=True)
    assert listed(visitor, state="all", place="all") == []
    assert "Withdrawn" in visitor.page(regression().get_absolute_url()).text


def test_a_dismissed_improvement_is_listed_as_dismissed(visitor):
    load(job(index, slowed(0.5 if index >= 8 else 1, 3)) for index in range(14))
    triage(Finding.objects.get(), "dismissed")
    assert (listed(visitor, state="dismissed"), listed(visitor, state="improved")) == ([("improvement", "")], [])
    assert "Faster" not in visitor.page("").text


def test_the_search_finds_any_item_and_no_word_of_their_storage(visitor):
    tests = TESTS | {'tests/test_app.py::test_größe["a"]': 15.0}
    load(job(index, slowed(2 if index >= 8 else 1, 3, 4, 5, 12, seconds=tests)) for index in range(14))
    assert "größe" not in regression().summary
    found = [words for words in ("GRÖßE", '["a"] test_03', "params", "test_03 test_09") if listed(visitor, q=words)]
    assert found == ["GRÖßE", '["a"] test_03']


def test_a_form_from_another_site_leaves_no_draft(visitor, repository):
    form = {"finding": regression().pk, "decision": "dismissed", "next": "/"}
    refused = visitor.client.post(TRIAGE, form, headers={"Origin": "https://elsewhere.example"})
    assert (refused.status_code, "sessionid" in refused.cookies) == (403, False)


def test_the_search_finds_types_and_causes(visitor, repository):
    slower, missed = (listed(visitor, state="all", type=name) for name in ("regression", "cache-miss"))

    for words, expected in {"regression": slower, "Slower code": slower, "cache-miss": missed, "drift": []}.items():
        assert listed(visitor, state="all", q=words) == expected, words
    assert slower != missed
