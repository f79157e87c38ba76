"""Ranking, and the waste that lies between jobs."""

import pytest

from tests.dashboard.savings.histories import SUITE, at, compiling, listed, plain, pushed, suite
from tests.support.builders import load


def test_a_job_that_never_finishes_last_saves_runner_time_alone_and_ranks_below(command):
    load(
        job
        for index in range(5)
        for job in (compiling(index, 240, name="early"), compiling(index, 130, name="last", outside=155))
    )
    rows = [(row["job"], row["waiting_seconds"], row["seconds"]) for row in listed(command)]
    assert rows == [("last", 5, 88.4), ("early", 0, 163.2)]  # `early` ends 5 s before `last`
    assert "no waiting" in command("savings", "acme/app")


@pytest.mark.parametrize("queued", [5, 255], ids=["created when its needs end", "created with the run"])
def test_a_job_saves_waiting_through_the_job_that_needs_it_whose_wait_is_no_queue(command, queued):
    load(
        job
        for index in range(8)
        for job in (compiling(index, queued_seconds=0), plain(index, "deploy", 300, 255, queued_seconds=queued))
    )
    assert [(row["kind"], row["waiting_seconds"]) for row in listed(command)] == [("no-cache", 136)]


def queueing(index, wait):
    gpu = plain(index, "gpu", 300, wait, queued_seconds=wait, runner="self-hosted, gpu")
    return [gpu, plain(index, "lint", 100, 5, queued_seconds=5, runner="ubuntu-24.04")]


def test_a_queue_is_named_by_label_and_its_promise_does_not_fade_as_it_is_kept(command):
    load(job for index in range(8) for job in queueing(index, 645))
    [saving] = listed(command)
    assert (saving["title"], saving["waiting_seconds"]) == ("Shorten the queue for self-hosted, gpu", 600)
    assert saving["weekly_runner_seconds"] == 0

    load(job for index in range(8, 23) for job in queueing(index, 10))
    assert [row["state"] for row in listed(command)] == ["open"]
    load(job for index in range(23, 38) for job in queueing(index, 10))
    assert [(row["promised_seconds"], row["saved_seconds"]) for row in listed(command)] == [(600, 600)]


def test_one_outage_is_no_queue(command):
    load(job for index in range(30) for job in queueing(index, 9000 if index == 25 else 20))
    assert listed(command) == []


def overtaken(pull, *, cancelled=False):
    first = pushed(pull, 0, 0, 110, conclusion="cancelled") if cancelled else pushed(pull, 0, 0)
    return [first, pushed(pull, 1, 100)]


def test_superseded_runs_cost_runner_time_until_they_are_cancelled(command):
    load(job for pull in range(1, 5) for job in overtaken(pull))
    [saving] = listed(command)
    assert (saving["kind"], saving["seconds"], saving["weekly_waiting_seconds"]) == ("superseded", 470, 0)
    assert "cancel-in-progress: true" in saving["lines"]

    load(job for pull in range(5, 8) for job in overtaken(pull, cancelled=True))
    assert [(row["state"], row["saved_seconds"]) for row in listed(command)] == [("taken", 470)]


def test_the_default_branchs_runs_are_never_superseded(command):
    load(plain(index, "test", 600, started=at(0, 100 * index)) for index in range(8))
    assert listed(command) == []


def flaking(index, flakes):
    tests = dict(list(SUITE.items())[:8])
    first = suite(index, tests)
    if not flakes:
        return [first]
    first["conclusion"], first["measurements"][2]["outcome"] = "failure", "failed"
    return [first, suite(index, tests, attempt=2, started=at(index, 7200))]


def test_reruns_for_a_flaky_test_cost_the_job_but_not_the_hours_before_someone_looked(command):
    load(job for index in range(12) for job in flaking(index, index % 4 == 3))
    [saving] = listed(command)
    assert (saving["kind"], saving["seconds"], saving["waiting_seconds"]) == ("flaky", 60, 60)
    assert "test_02" in saving["evidence"]

    load(job for index in range(12, 24) for job in flaking(index, False))
    assert [(row["state"], row["saved_seconds"]) for row in listed(command)] == [("taken", 60)]


def test_a_rerun_with_no_failing_test_is_not_blamed_on_one(command):
    broken = [suite(index, {"t.py::test": 9}, conclusion="failure") for index in range(6)]
    load([*broken, *(job | {"attempt": 2, "conclusion": "success", "started": at(job["run"], -900)} for job in broken)])
    assert listed(command) == []


def test_a_job_that_was_removed_has_nothing_to_save(command):
    load(job for index in range(6) for job in (compiling(index), plain(index, "lint", 20)))
    load(plain(index, "lint", 20) for index in range(6, 8))
    assert len(listed(command)) == 1
    load(plain(index, "lint", 20) for index in range(8, 12))
    assert listed(command) == []
