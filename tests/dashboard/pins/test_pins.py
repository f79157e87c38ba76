from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.models import Pin
from dashboard.pins import setting
from dashboard.pins.warnings import warnings_for
from ingest.errors import InputError
from ingest.models import Work
from ingest.work import settle
from tests.dashboard.bot.scenes import SLOWER, main_history
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed


@pytest.fixture
def repository(db):
    """main slowed down at its tenth commit. The pull request changes nothing."""
    jobs = [job(index, SLOWER if index >= 10 else TESTS, name) for index in range(16) for name in ("test", "gpu")]
    return load([*jobs, pull_job(1, 15, SLOWER), pull_job(1, 15, SLOWER, "gpu")])


@pytest.fixture
def pinned(command):
    def by_job():
        jobs = command("report", REPO, "--pull", 1, "--json")["jobs"]
        return {part["job"]: part["baseline"]["sha"] for part in jobs if part["baseline"]["pinned"]}

    return by_job


def test_a_pin_moves_the_figures_but_not_the_blame(repository, command):
    command("pin", REPO, sha(7)[:7].upper(), "--note", "release 1.0")
    text = command("report", REPO, "--pull", 1, "--fail-on", "regression")
    assert "A job took longer, because the base branch has changed since the pin." in text
    assert f"baseline `{sha(7)[:7]}`, pinned as `release 1.0`" in text
    command("unpin", REPO)
    assert command("report", REPO, "--pull", 1, "--json")["baseline"]["sha"] == sha(15)
    assert Pin.objects.get().lifted_at


def test_the_narrowest_pin_wins_and_each_is_lifted_by_itself(repository, command, pinned):
    command("pin", REPO, sha(5), "--job", "gpu")
    command("pin", REPO, sha(6), "--branch", "main")
    command("pin", REPO, sha(7))
    assert pinned() == {"gpu": sha(5), "test": sha(6)}
    command("unpin", REPO, "--branch", "main")
    assert pinned() == {"gpu": sha(5), "test": sha(7)}
    command("unpin", REPO, "--all")
    assert pinned() == {}


def test_a_new_pin_replaces_the_last(repository, command, pinned):
    command("pin", REPO, sha(5))
    command("pin", REPO, sha(6))
    command("unpin", REPO)
    assert (pinned(), Pin.objects.count()) == ({}, 2)


def test_an_expired_pin_is_dropped_by_a_worker(repository, command):
    command("pin", REPO, sha(5), "--expires", (timezone.now() + timedelta(days=1)).isoformat())
    Pin.objects.update(expires_at=timezone.now())
    setting.expire(Work())
    settle(repository)
    assert not repository.comparisons.exclude(pin=None).exists()


def test_an_expired_pin_is_dropped_with_no_worker(repository, command, pinned):
    command("pin", REPO, sha(5))
    Pin.objects.update(expires_at=timezone.now())
    assert pinned() == {}


def test_pinning_refreshes_the_comment(scene, command):
    scene.push(1)
    scene.publish()
    command("pin", REPO, sha(5))
    scene.publish()
    assert f"`{sha(5)[:7]}`, pinned" in scene.body(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([sha("nowhere")], "no measured run"),
        (["beef"], "several commits"),
        (["be"], "needs 4 characters"),
        (["e" * 40], "no measured run"),
        (["%"], "must be a commit id"),
        (["beef01", "--job", "lint"], "no job named 'lint'"),
        (["beef01", "--expires", "2020-01-01"], "in the future"),
        (["beef01", "--expires", "soon"], "ISO 8601"),
        (["beef01", "--branch", "mian"], "no run on or into a branch named 'mian'"),
    ],
)
def test_a_bad_pin_is_refused(command, arguments, message):
    load([job(0, sha="beef01"), job(1, sha="beef02"), job(2, {}, sha="e" * 40)])
    with pytest.raises(InputError, match=message):
        command("pin", REPO, *arguments)
    assert not Pin.objects.exists()


@pytest.mark.parametrize(
    ("odd", "warning"),
    [
        (job(5, conclusion="failure"), "failed in test"),
        (job(5, slowed(4), caches=[{"tool": "ccache", "hits": 0, "misses": 90}]), "cold cache in test"),
        (job(5, slowed(1.5)), "outlier"),
        (job(5, event="workflow_dispatch"), "not part of a branch's history"),
    ],
)
def test_an_odd_run_brings_one_warning_and_its_neighbours_none(db, odd, warning):
    runs = load([*main_history(), odd]).runs
    [said] = warnings_for(runs.get(sha=sha(5)))
    assert warning in said
    assert warnings_for(runs.get(sha=sha(4))) == []


def test_the_run_before_a_step_is_no_outlier(repository):
    assert warnings_for(repository.runs.get(sha=sha(9))) == warnings_for(repository.runs.get(sha=sha(10))) == []
