import json

import pytest

from dashboard.models import Finding, Triage
from tests.dashboard.findings.scenarios import (
    REPO,
    TESTS,
    command,
    findings,
    job,
    load,
    on_pull,
    outline,
    report,
    scaled,
    sha,
)
from tests.support.builders import triage

pytestmark = pytest.mark.django_db

SLOWED = "tests/test_app.py::test_05"


def stepped(index, since=10, **fields):
    return job(index, scaled(2 if index >= since else 1, [SLOWED]), **fields)


def test_a_renamed_job_keeps_its_history():
    load(stepped(index, name="pytest" if index < 10 else "unit tests") for index in range(16))
    assert outline() == [("regression", 10, "open")]


def test_a_moved_test_keeps_its_history():
    moved = {SLOWED: {"name": "tests.ops.test_conv.TestConv::test_05"}}
    load(stepped(index, each=moved if index >= 10 else None) for index in range(16))
    assert outline() == [("regression", 10, "open")]
    assert findings()[0]["names"] == [moved[SLOWED]["name"]]


def test_a_finding_stays_open_and_keeps_its_id_when_its_test_moves():
    load(map(stepped, range(16)))
    [before] = findings()
    load(stepped(index, each={SLOWED: {"name": "tests/test_ops.py::test_05"}}) for index in range(16, 22))
    assert [(found["id"], found["state"]) for found in findings()] == [(before["id"], "open")]


def test_a_pull_request_that_only_moves_tests_adds_and_removes_nothing():
    moved = {name.replace("test_app", "test_core"): seconds for name, seconds in TESTS.items()}
    load([*map(job, range(8)), job(8, moved, **on_pull(1, 7))])
    told = report(1)
    assert (told["verdict"], told["breakdown"]["added"], told["breakdown"]["removed"]) == ("neutral", 0, 0)


def test_running_a_subset_is_no_improvement():
    subset = dict(list(TESTS.items())[:5])
    load([*(job(index, subset if index >= 10 else TESTS) for index in range(16)), job(16, subset, **on_pull(1, 9))])
    assert outline() == []
    assert report(1)["verdict"] == "neutral"


def test_on_demand_runs_are_kept_but_form_no_baseline_and_raise_no_finding():
    asked = [
        job(index, speed=3, event="workflow_dispatch", each={SLOWED: {"outcome": "failed"}}) for index in range(8, 14)
    ]
    load([*map(job, range(8)), *asked, job(14, **on_pull(1, 13))])
    assert outline() == outline(1) == []
    assert report(1)["baseline"]["sha"] == sha(7)
    assert command("export", REPO).count("workflow_dispatch") == 6


def test_a_release_branch_has_a_history_and_findings_of_its_own():
    def release(index):
        return stepped(index, since=21, speed=2, branch="release/1.0")

    backport = release(32) | on_pull(1, 31) | {"base_branch": "release/1.0"}
    load([*map(job, range(0, 32, 2)), *map(release, range(1, 32, 2)), backport])
    [found] = json.loads(command("findings", REPO, "--branch", "release/1.0", "--json"))
    assert (found["type"], found["sha"], findings()) == ("regression", sha(21), [])
    assert (report(1)["verdict"], report(1)["baseline"]["sha"]) == ("neutral", sha(31))


def test_a_report_says_when_there_is_no_history_or_too_little():
    load([job(5, **on_pull(1, 1))])
    assert report(1)["verdict"] == "inconclusive"
    load(map(job, range(2)))
    assert "Too little history" in command("report", REPO, "--pull", 1)


def test_a_regression_closes_itself_when_it_is_reverted():
    load(map(stepped, range(16)))
    load(map(job, range(16, 20)))
    assert outline() == [("regression", 10, "closed")]


@pytest.mark.parametrize("decision", Triage.values)
def test_triage_survives_older_and_newer_runs_and_a_rename(decision):
    load(stepped(index) for index in range(16) if index not in (0, 10))
    triage(Finding.objects.get(), decision, "the model grew")
    load([stepped(0), stepped(10), *(stepped(index, name="unit tests") for index in range(16, 20))])
    assert outline() == [("regression", 10, decision)]
    assert [(each.by, each.note) for each in Finding.objects.get().history] == [("maintainer", "the model grew")]
