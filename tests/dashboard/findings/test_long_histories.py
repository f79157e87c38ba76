"""Histories that span several windows."""

import random

import pytest

from dashboard.findings.scheduling import reanalyse
from dashboard.models import Finding, Preferences
from dashboard.signals import finding_opened
from ingest.schema.records import as_job_record
from ingest.store import Origin, store_job
from ingest.work import settle
from tests.support.builders import REPO, TESTS, job, load, sha, slowed, triage

pytestmark = pytest.mark.django_db


def stepped(count, steps, **more):
    """`steps` maps a test's position to the runs in which it takes half as long again."""
    slow = [[position for position, runs in steps.items() if index in runs] for index in range(count)]
    return [job(index, slowed(1.5, *slow[index]) if slow[index] else TESTS, **more) for index in range(count)]


def events(command, repo=REPO):
    return sorted((f["run"] - 1, f["type"], f["end_sha"], f["names"]) for f in command("findings", repo, "--json"))


def arrive(repository, record):
    store_job(repository, as_job_record(record), Origin.DIRECT)
    settle(repository)


@pytest.fixture
def alerts():
    sent = []

    def note(finding, **_):
        sent.append(finding.first_run.sha)

    finding_opened.connect(note)
    yield sent
    finding_opened.disconnect(note)


@pytest.mark.exhaustive
def test_each_step_is_one_finding_wherever_the_windows_meet_and_however_the_runs_arrive(command):
    steps = {0: range(10, 190), 2: range(92, 999), 4: range(99, 999), 6: range(107, 140), 8: range(200, 999)}
    names = list(TESTS)
    load(stepped(215, steps))
    expected = [
        (runs.start, "regression", sha(runs.stop) if runs.stop < 215 else None, [names[position]])
        for position, runs in steps.items()
    ]
    assert events(command) == expected

    jobs = stepped(215, steps, repo="acme/shuffled")
    early, late = jobs[:195], jobs[195:]
    random.Random(1).shuffle(early)
    for part in range(3):
        repository = load(early[part::3])
    for record in late:
        arrive(repository, record)
    assert events(command, "acme/shuffled") == expected


def test_a_failure_that_outlasts_its_window_is_one_finding(command):
    jobs = [job(index) for index in range(230)]
    for record in jobs[20:220]:
        record["measurements"][3]["outcome"] = "failed"
    load(jobs)
    assert events(command) == [(20, "failure", sha(220), [list(TESTS)[3]])]


def test_triage_and_id_survive_a_backfill_and_a_change_of_thresholds():
    jobs = stepped(130, {5: range(115, 999)})
    repository = load(jobs[100:])
    finding = Finding.objects.listed(repository).get()
    triage(finding, "accepted", "a larger model")
    load(jobs[:100])
    assert [(f.pk, f.state) for f in Finding.objects.listed(repository)] == [(finding.pk, "accepted")]

    for percent, listed in ((80, []), (None, [(finding.pk, "a larger model")])):
        Preferences.objects.update_or_create({"min_percent": percent}, repository=repository)
        reanalyse(repository)
        settle(repository)
        assert [(f.pk, f.triage_note) for f in Finding.objects.listed(repository)] == listed


def test_only_a_step_that_new_runs_reveal_is_announced(alerts):
    jobs = stepped(46, {1: range(15, 999), 7: range(40, 999)})
    repository = load(jobs[:40])
    assert (Finding.objects.listed(repository).count(), alerts) == (1, [])
    for record in jobs[40:]:
        arrive(repository, record)
    assert alerts == [sha(40)]


def test_a_renamed_job_is_followed_once_its_branch_is_made_the_default(command):
    jobs = stepped(30, {2: range(20, 99)}, branch="trunk")
    repository = load(record | {"job": "test (a)" if record["run"] < 20 else "test (b)"} for record in jobs)
    repository.default_branch = "trunk"
    repository.save()
    command("reanalyse", REPO)
    assert [f["sha"] for f in command("findings", REPO, "--json")] == [sha(20)]


def test_another_branch_has_findings_of_its_own(command):
    release = [
        record | {"branch": "release/1", "run": 500 + record["run"]} for record in stepped(30, {2: range(20, 99)})
    ]
    load(stepped(30, {}) + release)
    assert command("findings", REPO, "--json") == []
    assert [f["sha"] for f in command("findings", REPO, "--branch", "release/1", "--json")] == [sha(20)]
