"""These tests have no access to the database, so `doctor` cannot be writing to it."""

import io
import re

import pytest
from django.core.management import call_command

from tests.ingest.github.helpers import counted, report
from tests.support.builders import REPO, sha


@pytest.fixture
def project(github):
    repo = github.add_repo(REPO)
    for index in range(6):
        run = repo.add_run(sha(index))
        for name in ("one", "two", "three"):
            run.add_job(name).upload(name, report())
    repo.add_pull(1, sha("head"))
    return repo


def doctor(name=REPO):
    """Its exit status, its text, and each read's state."""
    status, output = 0, io.StringIO()
    try:
        call_command("doctor", name, stdout=output, stderr=io.StringIO())
    except SystemExit as stop:
        status = stop.code
    rows = re.findall(r"(?m)^(works|limited|fails|untried) +(.{15})", output.getvalue())
    return status, output.getvalue(), {read.strip(): state for state, read in rows}


def test_each_read_is_made_once_and_nothing_is_written(github, project):
    status, _, states = doctor()
    assert (status, set(states.values())) == (0, {"works"})
    assert len(counted(github.requests)) == len(states) == 14
    assert {request.method for request in github.requests} == {"GET"}


def test_the_cost_is_near_what_a_sync_spends(github, project, sync):
    estimate = int(re.search(r"artifacts: about (\d+) requests", doctor()[1])[1])
    github.requests.clear()
    sync()
    assert estimate == pytest.approx(len(counted(github.requests)), rel=0.15)


def test_what_is_missing_is_named_with_its_loss_and_fix(github_app, project):
    del github_app.permissions["contents"]
    github_app.has_payment_method = False
    status, text, states = doctor()
    assert (status, states["Commits"], states["Cache limit"], states["Jobs"]) == (0, "limited", "limited", "works")
    assert 'ordered by time, not by ancestry. Give the App "Contents: read"' in text
    del github_app.permissions["actions"]
    status, _, states = doctor()
    assert (status, states["Runs"], states["Jobs"]) == (1, "fails", "untried")


def test_a_wrong_name_or_token_ends_it_at_once(github, project, settings):
    status, text, states = doctor("acme/typo")
    assert (status, states, "Check the spelling" in text) == (1, {"Repository": "fails"}, True)
    settings.GITHUB_TOKEN = "wrong-value"
    status, text, _ = doctor()
    assert (status, "is wrong or has expired" in text, "wrong-value" in text) == (1, True, False)


def test_an_empty_repository_is_no_fault(github):
    github.add_repo(REPO)
    assert doctor()[0] == 0
