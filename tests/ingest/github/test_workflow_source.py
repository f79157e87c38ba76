"""Each run's workflow file, for few requests."""

import pytest

from dashboard.facts.period import read_period
from ingest.models import Job, Repository, Run, WorkflowSource
from ingest.store.workflows import current_workflow
from tests.ingest.github.helpers import days_ago
from tests.support.builders import sha

CI, CALLED = ".github/workflows/ci.yml", ".github/workflows/called.yml"


def version(name):
    return {CI: f"jobs:\n  {name}:\n    steps: [run: make]\n"}


def job_ids():
    runs = Run.objects.order_by("number")
    return [run.workflow_source and run.workflow_source.texts[CI].split()[1][:-1] for run in runs]


def asked(github):
    return sum("/contents/" in request.path for request in github.requests)


def push(repo, index, files=("a.c",)):
    repo.add_commit(sha(index), files=files, at=days_ago(20 - index))
    repo.add_run(sha(index), at=days_ago(20 - index)).add_job()


def test_the_file_is_fetched_when_it_changes_and_stored_once(github, repo, sync):
    changes = {0: version("one"), 4: version("two"), 8: version("one")}
    for index in range(10):
        push(repo, index, changes.get(index, ["a.c"]))
    sync()
    assert job_ids() == ["one"] * 4 + ["two"] * 4 + ["one"] * 2
    assert (WorkflowSource.objects.count(), asked(github)) == (2, 3)
    push(repo, 10)
    sync()
    assert (job_ids()[-1], asked(github)) == ("one", 3)


def test_a_pull_request_has_its_bases_file_unless_it_changes_it_and_advice_never_takes_its_own(github, repo, sync):
    push(repo, 0, version("one"))
    repo.add_pull(1, sha(1), files=["a.c"]).add_run().add_job()
    repo.add_pull(2, sha(2), fork=True, files=version("theirs")).add_run().add_job()
    sync()
    assert (job_ids(), asked(github)) == (["one", "one", "theirs"], 2)
    assert current_workflow(Repository.objects.get(), "CI").jobs[0].id == "one"
    Run.objects.filter(pull=None).delete()
    assert current_workflow(Repository.objects.get(), "CI").jobs[0].id == "one"


def test_called_files_come_with_it(repo, sync):
    calls = f"jobs: {{a: {{uses: ./{CALLED}}}, b: {{uses: ./.github/workflows/gone.yml}}}}"
    push(repo, 0, {CI: calls, CALLED: "jobs: {inner: {}}"})
    sync()
    assert current_workflow(Repository.objects.get(), "CI").job_named("a / inner").file == CALLED


@pytest.mark.parametrize("files", [["a.c"], {CI: "jobs: ["}, {CI: "jobs: {a: {}}\0"}], ids=["gone", "invalid", "NUL"])
def test_without_a_usable_file_the_runs_are_stored_all_the_same(github, repo, sync, files):
    for index in range(4):
        push(repo, index, ["a.c"] if index else files)
    assert len(sync()) == 4
    assert (job_ids(), asked(github)) == ([None] * 4, 1)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({CI: "jobs: {build: {}, lint: {}, test: {needs: build}}"}, {"test": ["build"], "new": ["build", "lint"]}),
        (["a.c"], {"test": ["build", "lint"], "new": ["build", "lint"]}),
    ],
    ids=["stated", "guessed"],
)
def test_the_file_says_which_job_waits_for_which_and_timing_fills_its_gaps(repo, sync, files, expected):
    repo.add_commit(sha(0), files=files)
    run = repo.add_run(sha(0))
    for name, seconds, delay in [("build", 100, 3), ("lint", 90, 3), ("test", 60, 105), ("new", 60, 105)]:
        run.add_job(name, seconds, delay=delay)
    sync()
    names = dict(Job.objects.values_list("pk", "job_name__name"))
    needs = read_period(Repository.objects.get()).needs
    assert {names[job]: sorted(names[one.id] for one in ones) for job, ones in needs.items() if ones} == expected
