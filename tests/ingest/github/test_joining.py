from datetime import timedelta

import pytest

from ingest.models import Run
from tests.ingest.github.helpers import by_name, report, seconds_of
from tests.support.builders import sha


@pytest.fixture
def run(repo):
    return repo.add_run(sha(1))


def test_the_id_in_the_log_beats_a_misleading_name(run, sync):
    run.add_job("linux").upload("junit-windows", report(1))
    run.add_job("windows").upload("junit-linux", report(2))
    jobs = sync()
    assert by_name(jobs) == {"linux": [1], "windows": [2]}
    assert not any(job["warnings"] for job in jobs)


def test_an_old_uploader_is_joined_by_the_name_in_the_log(run, sync):
    run.add_job("linux").upload("a", report(1), version=3)
    run.add_job("windows").upload("b", report(2), version=3)
    assert by_name(sync()) == {"linux": [1], "windows": [2]}


def test_an_old_uploaders_name_is_told_apart_across_attempts(run, sync):
    run.add_job(conclusion="failure").upload("junit", report(1), version=3)
    run.rerun(failed_only=True)
    run.add_job().upload("junit", report(2), version=3)
    assert [seconds_of(job) for job in sync()] == [[1], [2]]


@pytest.mark.parametrize(
    "names",
    [
        {"test (3.11)": "junit-py3.11", "test (3.1)": "junit-py3.1"},
        {
            "test (default, 1, 2, big)": "reports-default-1-2-big",
            "test (default, 2, 2, big)": "reports-default-2-2-big",
        },
        {"test": "junit-test", "test gpu": "junit-test-gpu"},
    ],
)
def test_without_logs_the_name_decides_and_the_guess_is_shown(run, sync, names):
    for index, (job, artifact) in enumerate(names.items()):
        run.add_job(job, log=None).upload(artifact, report(index))
    assert by_name(sync()) == {job: [index] for index, job in enumerate(names)}
    assert sync.stderr.count("joined to this job by its name") == 2


def test_without_logs_or_telling_names_the_time_decides(run, sync):
    run.add_job("short", 60, None).upload("a", report(1))
    run.add_job("long", 600, None).upload("b", report(2))
    assert by_name(sync()) == {"short": [1], "long": [2]}
    assert sync.stderr.count("joined to this job by its time") == 2


def test_a_job_whose_log_is_gone_is_likelier_than_one_whose_log_is_silent(run, sync):
    run.add_job("test")
    run.add_job("lint", log=None).upload("test-results", report(1))
    assert by_name(sync()) == {"test": [], "lint": [1]}


def test_a_log_that_fails_at_first_is_awaited_before_any_guess(github, run, sync):
    run.add_job("test", log=None)
    late = run.add_job("lint")
    late.upload("test-results", report(1))
    github.fail(f"/blob/logs/{late.id}", times=3)
    assert by_name(sync()) == {"test": [], "lint": [1]}


def test_what_cannot_be_joined_is_shown_and_given_to_no_job(run, sync):
    jobs = [run.add_job(name) for name in ("linux", "windows")]
    run.add_artifact("mystery", report(1), jobs[0].started + timedelta(seconds=20))
    jobs[0].upload("shared", report(2), version=3)
    jobs[1].log = jobs[0].log
    assert by_name(sync()) == {"linux": [], "windows": []}
    shared, mystery = Run.objects.get().warnings
    assert shared.startswith("shared: could not be joined to a job: 2 jobs upload to that name")
    assert mystery.startswith("mystery: could not be joined")
    assert mystery in sync.stderr
