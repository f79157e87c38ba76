"""What a push or a pull request changed, for few requests."""

import pytest

from tests.ingest.github.helpers import counted
from tests.support.builders import sha


@pytest.fixture(autouse=True)
def _main(repo):
    repo.add_commit(sha("base"), files=["old.c"])


def files(jobs):
    return [job["changed_files"] for job in jobs]


def many(count):
    return [f"src/{index:04}.c" for index in range(count)]


def test_a_push_has_all_that_changed_since_the_workflows_run_before(repo, sync):
    for index, path in enumerate(["a.c", "b.h", "README.md"]):
        repo.add_commit(sha(index), files=[path])
    for index in (0, 2):
        repo.add_run(sha(index)).add_job()
    assert files(sync()) == [["a.c"], ["README.md", "b.h"]]


def test_after_a_force_push_or_a_list_that_was_cut_they_are_unknown(repo, sync):
    repo.add_commit(sha(1), files=many(300))
    repo.add_commit(sha(2), parent=sha("base"), files=["README.md"])
    for index in (1, 2):
        repo.add_run(sha(index)).add_job()
    assert files(sync()) == [None, None]


def test_each_head_of_a_pull_request_costs_one_request_however_many_workflows_run(github, repo, sync):
    pull = repo.add_pull(1, sha(1), fork=True, files=["a.c"])
    repo.add_commit(sha("later"), files=["not-its-own.c"])
    for push in (None, sha(2)):
        if push:
            pull.push(push, files=["b.c"])
        for workflow in ("One", "Two"):
            pull.add_run(workflow=workflow).add_job()
    assert files(sync()) == [["a.c"]] * 2 + [["a.c", "b.c"]] * 2
    assert sum("/compare/" in request.path or "/files" in request.path for request in counted(github.requests)) == 2


@pytest.mark.parametrize(("count", "known"), [(450, True), (3001, False)])
def test_a_large_pull_requests_files_are_listed_up_to_githubs_cap(repo, sync, count, known):
    repo.add_pull(1, sha(1), files=many(count)).add_run().add_job()
    assert files(sync()) == [many(count) if known else None]


def test_a_merge_queues_run_has_its_own_commits_files(repo, sync):
    branch = f"gh-readonly-queue/main/pr-1-{sha('base')}"
    repo.add_commit(sha(1), branch, files=["a.c"])
    repo.add_run(sha(1), branch, "merge_group").add_job()
    assert files(sync()) == [["a.c"]]
