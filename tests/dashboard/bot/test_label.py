"""Accepting a cost with the label, from what GitHub says of a pull request to the status."""

from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.models import Finding
from ingest.github.discover.pull_rows import store_pulls
from tests.dashboard.bot.scenes import BASE, SLOWER
from tests.support.builders import pull_job, slowed, triage

LABEL = "compilewatch-accept"


@pytest.fixture
def pull(scene):
    scene.set(gating=True)
    scene.push(1, SLOWER)
    assert state(scene) == "failure"
    return scene.repo.pulls[1]


def state(scene):
    """After a poll or a webhook."""
    store_pulls(scene.repository, [scene.repo.pulls[1].to_json()])
    scene.publish()
    return scene.written.statuses[-1]["state"]


def test_the_label_releases_the_gate_until_a_push_costs_clearly_more(scene, pull, admin_client):
    assert f"add the label `{LABEL}`" in scene.body(1)
    pull.label("bug")
    assert state(scene) == "failure"
    pull.label(LABEL, by="ada")
    assert state(scene) == "success"
    assert "`ada` accepted this" in scene.body(1)
    assert "Accepted as intended</strong> by ada" in admin_client.get(Finding.objects.get().get_absolute_url()).text

    scene.push(1, slowed(3.2, 11), push=1)
    assert state(scene) == "success"
    scene.push(1, slowed(8, 11), push=2)
    assert state(scene) == "failure"
    assert "remove the label and add it again" in scene.body(1)

    pull.unlabel(LABEL)
    pull.label(LABEL, by="grace", at=timezone.now() + timedelta(seconds=2))
    assert (state(scene), Finding.objects.get().decision.by) == ("success", "grace")


def test_a_later_push_that_slows_something_else_blocks(scene, pull):
    pull.label(LABEL)
    assert state(scene) == "success"
    scene.push(1, slowed(5, 10), push=1, started=timezone.now().isoformat())
    assert state(scene) == "failure"


def test_a_label_that_is_noticed_late_does_not_cover_the_push_after_it(scene, pull):
    pull.label(LABEL)
    scene.push(1, slowed(8, 11), push=1, started=timezone.now().isoformat())
    assert state(scene) == "failure"


def test_a_pull_request_that_is_opened_with_the_label_has_its_first_cost_accepted(scene):
    scene.set(gating=True)
    pull = scene.repo.add_pull(1, pull_job(1, BASE)["sha"])
    pull.label(LABEL)
    store_pulls(scene.repository, [pull.to_json()])
    scene.publish()
    scene.push(1, SLOWER, started=(pull.updated + timedelta(minutes=2)).isoformat())
    assert state(scene) == "success"


def test_removing_the_label_takes_back_only_what_it_accepted(scene, pull, admin_user):
    pull.label(LABEL)
    assert state(scene) == "success"
    pull.unlabel(LABEL)
    assert state(scene) == "failure"
    pull.label(LABEL, at=timezone.now() + timedelta(seconds=2))
    assert state(scene) == "success"
    triage(Finding.objects.get(), "accepted")
    pull.unlabel(LABEL, at=timezone.now() + timedelta(seconds=4))
    assert state(scene) == "success"


def test_an_unchanged_label_costs_no_request_and_does_not_overrule_a_reopening(github, scene, pull, admin_user):
    pull.label(LABEL)
    state(scene)
    github.requests.clear()
    assert (state(scene), github.requests) == ("success", [])
    triage(Finding.objects.get(), "")
    scene.push(1, SLOWER, attempt=2)
    assert state(scene) == "failure"
