import random
from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.findings.same_event import Onset, name_events
from dashboard.models import Finding
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed, triage

JOBS = ("gcc", "clang", "msvc")


def found(job, *names, at=10, previous=None, end=float("inf"), **more):
    items = [{"name": name, "item": hash(name)} for name in names or ["Build"]]
    finding = {"type": "regression", "cause": None, "flaky": False, "seconds_lost": 30, "summary": "", "evidence": {}}
    onset = Onset(f"sha{at}", at, at - 1 if previous is None else previous, end)
    return finding | {"workflow": "CI", "job": job, "items": items} | more, onset


def keys(*pairs):
    return name_events("main", *zip(*pairs, strict=True))


def upgrade(name):
    return {"cause": "environment", "evidence": {"environment": {name: ["1", "2"]}}}


TOGETHER = {
    "one step at one commit": (found("a"), found("b")),
    "two steps at one commit": (found("a"), found("b", "Functional tests")),
    "a noisy job places it late": (found("a"), found("b", at=13)),
    "two whole jobs, near each other": (found("a", items=[]), found("b", at=12, items=[])),
    "a nightly job meets it later": (found("a"), found("b", at=40, previous=5)),
    "one cause is unknown": (found("a", cause="code"), found("b")),
    "one upgrade, other files": (found("a", "x.cpp.o", **upgrade("gcc")), found("b", "y.py::t", **upgrade("gcc"))),
    "tests of one file": (found("a", "x.py::one"), found("b", "x.py::two")),
}
APART = {
    "one job": (found("a"), found("a", "Test")),
    "two types": (found("a"), found("b", type="failure")),
    "two directions": (found("a", type="drift"), found("b", type="drift", seconds_lost=-30)),
    "two causes": (found("a", cause="code"), found("b", cause="cache")),
    "two upgrades": (found("a", **upgrade("gcc")), found("b", **upgrade("clang"))),
    "tests of two files": (found("a", "x.py::one"), found("b", "y.py::one")),
    "two units": (found("a", "src/x.cpp.o"), found("b", "src/y.cpp.o")),
    "too late": (found("a"), found("b", at=14)),
    "near, with nothing in common": (found("a"), found("b", "Test", at=11)),
    "a failure is placed exactly": (found("a", type="failure"), found("b", type="failure", at=11)),
    "over before the nightly ran": (found("a", end=12), found("b", at=40, previous=5)),
}


@pytest.mark.parametrize("case", [*TOGETHER, *APART])
def test_two_findings(case):
    first, second = keys(*(TOGETHER | APART)[case])
    assert (first == second) == (case in TOGETHER)


def test_an_unknown_cause_bridges_no_two_known_ones_and_a_key_stays_as_jobs_join():
    code, unknown, cache = found("b", cause="code"), found("a"), found("c", cause="cache")
    assert keys(code, unknown, cache)[:2] == keys(code) * 2
    assert len(set(keys(code, unknown, cache))) == 2


def test_order_makes_no_difference():
    rng = random.Random(1)
    for _ in range(50):
        pairs = [
            found(f"job {n}", rng.choice("xyz"), at=rng.randrange(8), cause=rng.choice([None, "code", "cache"]))
            for n in range(12)
        ]
        order = rng.sample(range(12), 12)
        assert keys(*(pairs[n] for n in order)) == [keys(*pairs)[n] for n in order]


def step(name, at=8, **more):
    return [job(index, slowed(2 if index >= at else 1, 3), name, **more) for index in range(14)]


def test_the_stored_key_is_the_same_however_the_jobs_arrive(command):
    load([*step("gcc"), *step("clang", 9), *step("msvc")])
    for name, at in (("clang", 9), ("msvc", 8), ("gcc", 8)):
        load(step(name, at, repo="acme/other"))
    events = [finding["event"] for repo in (REPO, "acme/other") for finding in command("findings", repo, "--json")]
    assert events == events[:1] * 6
    assert events[0]


def test_a_job_that_shows_it_later_shares_the_triage(db):
    load(step("gcc"))
    triage(Finding.objects.get(), "accepted", "A larger model.")
    load(step("clang"))
    assert [(f.state, f.triage_note) for f in Finding.objects.all()] == [("accepted", "A larger model.")] * 2


def test_an_acceptance_does_not_cover_what_else_a_later_push_slows(command):
    def steps(record):
        return record | {"measurements": [row | {"kind": "step"} for row in record["measurements"]]}

    usual = {"gcc": {"Build": 100, "Link": 100}, "clang": {"Test": 100, "Pack": 100}}
    history = [job(index, seconds, name) for index in range(10) for name, seconds in usual.items()]
    load(map(steps, [*history, pull_job(7, 9, usual["gcc"] | {"Build": 400}, "gcc")]))
    triage(Finding.objects.get(), "accepted")
    later = {"push": 1, "started": (timezone.now() + timedelta(minutes=1)).isoformat()}
    slower = {"gcc": usual["gcc"] | {"Build": 400}, "clang": usual["clang"] | {"Test": 400}}
    load(steps(pull_job(7, 9, seconds, name, **later)) for name, seconds in slower.items())
    assert command("report", REPO, "--pull", 7, "--json")["blocking"]
    assert len(set(Finding.objects.values_list("event"))) == 1


def test_a_comparison_ties_what_it_finds_in_several_jobs(visitor):
    load(job(index, slowed(6 if index else 1, 3), name) for index in range(2) for name in JOBS)
    page = visitor.page("compare/", before=sha(0), after=sha(1))
    [entry] = page.texts("//ol[@class='findings']/li")
    assert all(name in entry for name in JOBS)


def test_an_accepted_finding_reopens_when_its_cost_grows_well_past_that(command):
    load([*(job(i, TESTS, name) for i in range(10) for name in JOBS), *(pull_job(7, 9, slowed(3, 3), n) for n in JOBS)])
    triage(Finding.objects.first(), "accepted", "Worth it.")
    for push, (factor, blocking) in enumerate([(3.3, False), (6, True)], 1):
        load(pull_job(7, 9, slowed(factor, 3), name, push) for name in JOBS)
        report = command("report", REPO, "--pull", 7, "--json")
        assert (report["blocking"], len({finding["event"] for finding in report["findings"]})) == (blocking, 1)
    accepted, reopened = Finding.objects.first().history
    assert (accepted.note, reopened.label) == ("Worth it.", "Reopened")
    assert "grew to 2m" in reopened.note
