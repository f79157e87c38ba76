from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission

from ingest.models import Block, Job
from tests.dashboard.views.histories import build, cached
from tests.support.builders import START, job, load, sha


def test_the_timeline_places_each_job_after_its_wait(visitor):
    later = (START + timedelta(seconds=400)).isoformat()
    repository = load([build(0, queued_seconds=20), job(0, noise=0, started=later, queued_seconds=50)])
    page = visitor.page(f"runs/{repository.runs.get().pk}/")
    queued, running = page.figures[0]["data"]
    assert (queued["base"], queued["x"]) == ([0, 370], [20, 50])
    assert (running["base"], running["x"]) == ([20, 420], [330, 402])
    assert (page.stat("Wall time"), page.stat("Runner time")) == ("13m 22s", "12m 12s")


def test_the_unit_that_holds_up_a_build_is_marked_and_no_two_units_overlap(visitor):
    page = visitor.page(f"runs/{load([build(0)]).runs.get().pk}/")
    others, limiting = page.figures[1]["data"]
    assert limiting["text"] == ["registry.cpp.o · 5m 00s"]
    assert len(set(zip(others["y"], others["base"], strict=True))) == 30
    assert len(set(others["y"])) == 3
    assert limiting["y"][0] not in others["y"]
    assert "holds up this 5m 00s build" in page.text


def test_an_even_build_has_no_limiting_unit(visitor):
    page = visitor.page(f"runs/{load([build(0, long_seconds=95.0)]).runs.get().pk}/")
    assert len(page.figures[1]["data"]) == 1
    assert "No single unit holds up this build" in page.text


def test_the_chosen_job_shows_its_caches_environment_and_warnings(visitor):
    facts = {"environment": {"torch": "2.9.0"}, "warnings": ["r.xml: it is cut short"]}
    run = load([build(0), cached(0, cold=True, **facts)]).runs.get()
    first = visitor.page(f"runs/{run.pk}/")
    assert "Inside build" in first.text
    page = visitor.page(first.tree.xpath("//th/a[.='test']/@href")[0])
    for fact in ("Inside test", "miss inductor-py3.11-linux", "torch 2.9.0", "r.xml: it is cut short"):
        assert fact in page.text
    assert page.rows("Slowest")[0] == ["tests/test_app.py::test_11", "2m 48s", "2m 48s"]
    assert [row["seconds"] for row in visitor.csv(page.link("All as CSV"))][::11] == ["168.0", "80.0"]


def test_a_job_that_is_stored_again_shows_its_new_figures(visitor):
    path = f"runs/{load([job(0, {'old': 5})]).runs.get().pk}/"
    assert visitor.page(path).rows("Slowest")[0][0] == "old"
    load([job(0, {"new": 7})])
    assert visitor.page(path).rows("Slowest")[0][0] == "new"


def test_a_thinned_job_keeps_its_totals(visitor):
    run = load([job(0, noise=0)]).runs.get()
    Block.objects.all().delete()
    Job.objects.update(thinned=True)
    assert "Retention removed its measurements, which came to 6m 12s" in visitor.page(f"runs/{run.pk}/").text


@pytest.mark.parametrize("allowed", [True, False])
def test_only_those_who_may_pin_get_the_button(visitor, django_user_model, allowed):
    run = load([job(0)]).runs.get()
    user = django_user_model.objects.create_user("sam", is_staff=True)
    if allowed:
        user.user_permissions.add(Permission.objects.get(codename="add_pin"))
    visitor.client.force_login(user)
    page = visitor.page(f"runs/{run.pk}/")
    assert ("Pin as baseline" in page.text) == allowed
    if allowed:
        assert run.sha[:7] in visitor.get(page.link("Pin as baseline")).text


def test_another_repositorys_run_is_not_found(visitor):
    load([job(0)])
    hidden = load([job(0, repo="acme/secret")], private=True).runs.get()
    for path in ("", "jobs.csv", "items.csv"):
        assert visitor.get(f"runs/{hidden.pk}/{path}").status_code == 404
    assert "Nothing here was measured" in visitor.page("compare/", after=f"run-{hidden.pk}").text


def test_runs_are_found_by_sha_message_and_branch(visitor):
    repository = load([job(0), job(1), job(2, branch="release")])
    repository.commits.create(sha=sha(0), message="Tune the pooling")
    for search, index in ((sha(1)[:6], 1), ("POOLING", 0), ("release", 2)):
        [row] = visitor.page("runs/", q=search).rows("run")
        assert f"CI at {sha(index)[:7]}" in row[0]
        assert [row["sha"] for row in visitor.csv("runs.csv", q=search)] == [sha(index)]


def test_a_run_goes_by_its_commits_message(visitor):
    repository = load([job(0)])
    repository.commits.create(sha=sha(0), message="Tune the pooling")
    address = f"runs/{repository.runs.get().pk}/"
    assert visitor.page(address).texts("//h1") == ["Tune the pooling"]
    for path in ("", "runs/"):
        assert visitor.page(path).texts(f"//a[contains(@href, '{address}')]") == ["Tune the pooling"]
