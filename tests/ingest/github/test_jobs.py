"""What is stored of a run's jobs, and what a bad input costs."""

import pytest

from ingest import limits
from ingest.errors import ServiceError
from ingest.formats import JobReader
from ingest.models import Repository, Run, SyncFilters, Work
from tests.ingest.github.helpers import by_name, report, seconds_of
from tests.support.builders import REPO, junit, sha


def test_a_job_has_its_times_steps_runner_log_and_artifacts(github, repo, sync):
    run = repo.add_run(sha(1))
    log = "Cache not found for input keys: deps-1, deps-"
    run.add_job("test", 70, log, steps={"Set up": 10, "Run tests": 60}).upload("junit", report(5))
    [job] = sync()
    assert (job["workflow"], job["run"], job["branch"], job["sha"]) == ("CI", run.id, "main", sha(1))
    assert (job["seconds"], job["queued_seconds"], job["runner"], job["conclusion"]) == (
        70,
        3,
        "ubuntu-latest",
        "success",
    )
    assert {row["name"]: row["seconds"] for row in job["measurements"] if row["kind"] == "step"} == {
        "Set up": 10,
        "Run tests": 60,
    }
    assert (seconds_of(job), job["caches"][0]["state"], job["warnings"]) == ([5], "miss", [])
    assert not [r for r in github.requests if r.path.startswith("/blob/") and "authorization" in r.headers]


def test_runs_with_titles_of_their_own_share_their_workflows_name(github, repo, sync):
    SyncFilters.objects.create(repository=Repository.objects.ensure(REPO), workflows="Nightly")
    for index, workflow in enumerate(["Nightly", "Nightly", "Docs"]):
        repo.add_run(sha(index), workflow=workflow, run_name=f"Night {index}").add_job()
    assert [job["workflow"] for job in sync()] == ["Nightly"] * 2
    assert sum("/actions/workflows/" in request.path for request in github.requests) == 2


def test_jobs_that_never_ran_have_no_time(repo, sync):
    run = repo.add_run(sha(1))
    run.add_job("skipped", conclusion="skipped", steps={})
    run.add_job("cancelled", 500, None, conclusion="cancelled", steps={})
    run.add_job("backwards", -2)
    assert {job["job"]: job["seconds"] for job in sync()} == {"cancelled": None, "backwards": 0}


def test_namesakes_and_odd_names_are_kept(repo, sync):
    run = repo.add_run(sha(1), workflow="W\0" + "x" * 400)
    for seconds in (1, 2):
        run.add_job("test \0\ud800" + "y" * 400).upload(f"junit-{seconds}", report(seconds))
    assert sorted(map(seconds_of, sync())) == [[1], [2]]


@pytest.mark.parametrize("sync_between", [True, False])
def test_a_job_carried_into_later_attempts_is_stored_once(repo, sync, sync_between):
    run = repo.add_run(sha(1))
    run.add_job("steady").upload("steady", report(9))
    run.add_job("flaky", conclusion="failure").upload("flaky", report(1))
    for attempt in (2, 3):
        if sync_between:
            sync()
        run.rerun(failed_only=True)
        run.add_job("flaky", conclusion="failure").upload("flaky", report(attempt))
    stored = sorted((job["job"], job["attempt"], seconds_of(job)) for job in sync())
    assert stored == [("flaky", 1, [1]), ("flaky", 2, [2]), ("flaky", 3, [3]), ("steady", 1, [9])]


def test_what_github_has_since_dropped_is_kept(repo, sync):
    run = repo.add_run(sha(1))
    run.add_job().upload("junit", report(1))
    sync()
    run.rerun()
    run.add_job().upload("junit", report(2))
    assert [seconds_of(job) for job in sync()] == [[1], [2]]
    run.artifacts[0].expired = True
    assert [seconds_of(job) for job in sync("--refresh")] == [[1], [2]]


def test_each_bad_input_costs_only_itself_and_leaves_a_warning(repo, sync, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_BYTES", limits.MIB)
    run = repo.add_run(sha(1))
    job = run.add_job()
    job.upload("old", report(1), expired=True)
    job.upload("damaged", b"PK\x03\x04 and no more")
    job.upload("huge", b" " * (limits.MIB + 1))
    job.upload("bare.xml", junit({"test_bare": 2}).encode())
    run.artifacts.remove(job.upload("deleted", report(3)))
    run.add_job("chatty", log="x" * (limits.MIB + 1))
    run.add_job("silent", log=None)
    jobs = sync()
    assert by_name(jobs) == {"test": [2], "chatty": [], "silent": []}
    for cause in (
        "old: has expired",
        "damaged: is a damaged",
        "huge: is larger than the download limit of 1 MiB",
        "deleted: is no longer on GitHub",
        "chatty: job log: is larger than the download limit",
        "silent: job log: has expired",
    ):
        assert cause in sync.stderr


def test_a_download_that_keeps_failing_is_made_good_later(github, repo, sync):
    job = repo.add_run(sha(1)).add_job()
    job.upload("good", report(1))
    github.cut(f"/blob/artifacts/{job.upload('unlucky', report(2)).id}", times=1000)
    [stored] = sync()
    assert seconds_of(stored) == [1]
    assert "unlucky: could not be downloaded" in stored["warnings"][0]
    github.clear_faults()
    [stored] = sync()
    assert (seconds_of(stored), stored["warnings"]) == ([1, 2], [])


def test_an_artifact_that_crashes_its_reader_is_set_aside_alone(repo, sync, monkeypatch):
    job = repo.add_run(sha(1)).add_job()
    job.upload("good", report(1))
    job.upload("poison", report(2))
    read = JobReader.read
    monkeypatch.setattr(
        JobReader, "read", lambda self, file, name: 1 / 0 if name == "poison" else read(self, file, name)
    )
    assert by_name(sync()) == {"test": [1]}
    assert "poison of test crashed its reader" in Work.objects.get(failed=True).error


def test_a_long_run_goes_on_from_where_it_stopped(github, repo, sync):
    run = repo.add_run(sha(1))
    for index in range(20):
        run.add_job(f"job {index}").upload(f"junit-{index}", report(index))
    github.primary_limit(remaining=36)
    with pytest.raises(ServiceError, match="rate limit"):
        sync()
    github.clear_faults()
    github.requests.clear()
    assert by_name(sync()) == {f"job {index}": [index] for index in range(20)}
    assert sum(request.path.endswith("/logs") for request in github.requests) < 14


def test_a_backfills_run_takes_turns_with_other_work(github, repo, sync, monkeypatch):
    monkeypatch.setattr("ingest.github.runs.jobs.TURN_SECONDS", 0)
    run = repo.add_run(sha(1))
    for index in range(9):
        run.add_job(f"job {index}").upload(f"junit-{index}", report(index))
    assert by_name(sync()) == {f"job {index}": [index] for index in range(9)}
    assert sum(request.path.endswith("/jobs") for request in github.requests) == 3
    assert sum(request.path.endswith("/logs") for request in github.requests) == 9


def test_build_outputs_are_skipped_by_default_and_listed(github, repo, sync):
    job = repo.add_run(sha(1)).add_job()
    outputs = ["wheels-linux", "torch-2.9-cp311.whl", "docker-image", "dist"]
    for index, name in enumerate([*outputs, "wheel-test-results", "distributed", "imagenet-bench"]):
        job.upload(name, report(index))
    assert by_name(sync()) == {"test": [4, 5, 6]}
    assert [row["name"] for row in Run.objects.get().skipped] == outputs
    assert sum(request.path.endswith("/zip") for request in github.requests) == 3


def test_filters_leave_out_workflows_jobs_and_large_artifacts_until_widened(repo, sync):
    filters = SyncFilters.objects.create(
        repository=Repository.objects.ensure(REPO),
        workflows="!docs.yml",
        jobs="test*\r\n!test [slow]",
        max_artifact_mib=1,
    )
    repo.add_run(sha(1), workflow="Docs").add_job("test docs")
    run = repo.add_run(sha(1))
    job = run.add_job("Test", 90)
    job.upload("junit", report(1))
    job.upload("big", b" " * 2 * limits.MIB)
    run.add_job("test [slow]").upload("test-results", report(2))
    assert by_name(sync()) == {"Test": [1]}
    assert {row["name"] for row in Run.objects.get().skipped} == {"test [slow]", "big", "test-results"}
    filters.workflows = filters.jobs = ""
    filters.save()
    assert by_name(sync()) == {"Test": [1], "test docs": []}
    assert by_name(sync("--refresh")) == {"Test": [1], "test docs": [], "test [slow]": [2]}


@pytest.mark.parametrize("largest", [30, 10])
def test_a_list_that_fails_in_large_pages_is_read_in_small_ones(github, repo, sync, largest):
    run = repo.add_run(sha(1))
    for index in range(35):
        run.add_job(f"job {index}", conclusion="cancelled", steps={})
    github.largest_jobs_page = largest
    assert len(sync()) == 35


def test_a_reporters_check_run_is_no_job(repo, sync):
    run = repo.add_run(sha(1))
    run.add_job()
    run.add_check_run("JUnit Test Report")
    assert [job["job"] for job in sync()] == ["test"]
    assert "warning" not in sync.stderr


@pytest.mark.parametrize(
    ("labels", "runner"),
    [
        (["runs-on={id}/runner=4cpu"], "runs-on/runner=4cpu"),
        (["codebuild-app-{id}-1", "image:arm-3.0"], "codebuild-app, image:arm-3.0"),
        (["runs-on", "run-id={id}", "{id}"], "runs-on, run-id"),
        (["ci-{id}-16cpu"], "ci-16cpu"),
    ],
)
def test_a_runs_id_is_no_part_of_its_runner(repo, sync, labels, runner):
    run = repo.add_run(sha(1))
    run.add_job(labels=[label.format(id=run.id) for label in labels])
    assert [job["runner"] for job in sync()] == [runner]


def test_every_id_that_a_log_names_joins_its_job(repo, sync):
    run = repo.add_run(sha(1))
    for name, first in (("one", 1), ("two", 4)):
        job = run.add_job(name)
        for seconds in (first, first + 1):
            job.upload(f"{seconds}.xml", report(seconds)["report.xml"].encode(), zipped=False)
        other = run.add_artifact(f"by-another-action-{first}", report(first + 2), job.ended)
        job.log += f"\nArtifact {other.name}.zip successfully finalized. Artifact ID {other.id}"
    assert by_name(sync()) == {"one": [1, 2, 3], "two": [4, 5, 6]}
    assert "warning" not in sync.stderr


@pytest.mark.parametrize("status", [402, 404, 502])
@pytest.mark.parametrize("path", ["storage-limit", "/caches", "/commits", "/pulls", "/compare/"])
def test_no_optional_request_fails_a_sync(github, repo, sync, path, status):
    repo.add_run(sha(1)).add_job()
    repo.add_pull(1, sha(2)).add_run().add_job()
    repo.runs[-1].merged_into = None
    github.fail(path, status, times=10_000)
    assert len(sync()) == 2


def test_a_pull_request_that_could_not_be_looked_up_is_tied_to_its_run_later(github, repo, sync):
    repo.add_commit(sha(1))
    repo.add_pull(1, sha(2)).add_run().add_job()
    github.fail("/pulls", 502, times=10_000)
    assert [job["pull"] for job in sync()] == [None]
    github.clear_faults()
    assert [job["pull"] for job in sync()] == [1]
    assert (Run.objects.get().warnings, "warning" in sync.stderr) == ([], False)
