import json

import pytest

from dashboard.loading import branch_runs
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha

pytestmark = pytest.mark.django_db


def streams(repository):
    return sorted(sorted(name.name for name in stream.job_names.all()) for stream in repository.streams.all())


def own_tests(name):
    return {f"{name}::test_{index}": 5.0 for index in range(8)}


@pytest.mark.parametrize(
    "pattern", ["test (default, {}, 2, linux.2xlarge)", "test {}/2", "test (shard {})", "test ({} of 2)", "test ({})"]
)
def test_shards_form_one_stream(pattern):
    names = [pattern.format(shard) for shard in (1, 2)]
    assert streams(load(job(0, own_tests(name), name) for name in names)) == [names]


@pytest.mark.parametrize(
    "names",
    [
        ["test (3.11)", "test (3.12)"],
        ["test (18)", "test (20)"],
        ["test (1)", "test (2)"],
        ["b (gcc, 12)", "b (gcc, 13)"],
    ],
)
def test_a_version_matrix_is_no_set_of_shards(names):
    assert streams(load(job(0, TESTS, name) for name in names)) == [[name] for name in names]


def test_a_new_name_continues_a_stream_until_the_two_run_side_by_side():
    repository = load(job(index, name="test (small)" if index < 3 else "test (large)") for index in range(6))
    assert streams(repository) == [["test (large)", "test (small)"]]
    load([job(5, name="test (small)")])
    assert streams(repository) == [["test (large)"], ["test (small)"]]


def load_named(names, order):
    """A job for each commit, with these names in turn."""
    jobs = [job(index, name=name) for index, name in enumerate(names)]
    batches = {"at once": [jobs], "oldest first": zip(jobs), "newest first": zip(reversed(jobs))}
    return [load(batch) for batch in batches[order]][-1]


ORDERS = pytest.mark.parametrize("order", ["at once", "oldest first", "newest first"])


@ORDERS
@pytest.mark.parametrize("history", ["aabbaa", "abca", "abab", "ababa", "abacc"])
@pytest.mark.exhaustive
def test_a_job_that_gets_its_old_name_back_stays_one_stream(history, order):
    stream = load_named(history, order).streams.get()
    assert (stream.name, {name.name for name in stream.job_names.all()}) == (history[-1], set(history))


@ORDERS
def test_jobs_that_keep_alternating_are_two(order):
    assert streams(load_named("abababab", order)) == [["a"], ["b"]]


@pytest.mark.parametrize("late", [False, True])
def test_a_job_that_ran_once_beside_another_does_not_stand_in_for_it(late):
    jobs = [job(0), job(2), job(1, name="weekly", run=50), job(1)]
    repository = [load(batch) for batch in (zip(jobs) if late else [jobs])][-1]
    assert streams(repository) == [["test"], ["weekly"]]


def test_each_job_of_a_renamed_matrix_finds_its_own_past():
    def names(runner):
        return [f"test ({runner}, py3.{version}, {mode})" for version in (11, 12, 13) for mode in ("eager", "graph")]

    for index, runner in enumerate(["small", "large", "huge", "large"]):
        repository = load(job(index, name=name) for name in names(runner))
    assert streams(repository) == sorted(map(list, zip(names("huge"), names("large"), names("small"), strict=True)))


def test_jobs_of_one_run_are_side_by_side_whichever_started_first():
    load([job(0, name="late", started=job(1)["started"])])
    assert streams(load([job(0, name="early")])) == [["early"], ["late"]]


def test_a_name_that_holds_its_commit_is_one_name_and_is_exported_as_given(command):
    jobs = [job(index, name=f"build {sha(index)[:7]} of {10**8 + index}", run=10**8 + index) for index in range(3)]
    assert streams(load(jobs)) == [["build <sha> of <run>"]]
    assert [json.loads(line)["job"] for line in command("export", REPO).splitlines()] == [row["job"] for row in jobs]


def test_a_pull_requests_merge_commit_in_a_name_joins_it_too():
    jobs = [job(0, name=f"build {sha(0)}"), pull_job(1, 0, name=f"build {sha('merge')}")]
    assert streams(load(jobs)) == [["build <sha>"]]


def test_a_matrix_over_a_dependencys_commits_stays_apart():
    names = sorted(f"test ({sha(label)[:8]})" for label in ("stable", "nightly"))
    assert streams(load(job(index, name=name) for index in range(2) for name in names)) == [[name] for name in names]


def test_a_routine_job_has_nothing_grouped_again(monkeypatch):
    load_named("aabb", "at once")
    monkeypatch.delattr("ingest.arrange.streams.form_streams")
    assert streams(load([job(4, name="b")])) == [["a", "b"]]


def test_an_unrelated_job_continues_nothing():
    repository = load([job(0, name="unit"), job(1, own_tests("docs"), "docs")])
    assert streams(repository) == [["docs"], ["unit"]]


def test_ancestry_orders_runs_before_their_start_does():
    starts = [0, 3, 1, 2]
    repository = load(job(i, parents=[sha(i - 1)], started=job(start)["started"]) for i, start in enumerate(starts))
    assert [run.sha for run in branch_runs(repository.streams.get(), "main")] == [sha(index) for index in range(4)]


def test_a_late_run_finds_its_place_in_a_history_longer_than_is_read(monkeypatch):
    monkeypatch.setattr("ingest.arrange.ordering.REACH", 3)
    jobs = [job(index, parents=[sha(index - 1)]) for index in range(12)]
    load(jobs[:9] + jobs[10:])
    repository = load([jobs[9] | {"started": job(20)["started"]}])
    assert [run.number for run in branch_runs(repository.streams.get(), "main")] == list(range(1, 13))

    load(
        [job(12, parents=[sha(11)], started=job(40)["started"]), job(13, parents=[sha(12)], started=job(30)["started"])]
    )
    assert [run.number for run in branch_runs(repository.streams.get(), "main")] == list(range(1, 15))


def test_a_late_attempt_stays_beside_its_first():
    repository = load([job(0, attempt=2, started=job(9)["started"]), job(1), job(0)])
    order = [(run.number, run.attempt) for run in branch_runs(repository.streams.get(), "main")]
    assert order == [(1, 1), (1, 2), (2, 1)]


def test_only_the_repositorys_own_pushes_and_schedules_form_history():
    others = [job(2, fork=True), job(3, event="workflow_dispatch"), job(4, branch="pull-request/7")]
    repository = load([job(0), job(1, event="schedule"), *others])
    assert [run.number for run in branch_runs(repository.streams.get(), "main")] == [1, 2]
