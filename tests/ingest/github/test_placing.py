"""Pull requests, forks, mirrors, merge queues and ancestry."""

import pytest

from ingest.models import Role, Run
from tests.ingest.github.helpers import days_ago, poll
from tests.support.builders import sha


@pytest.fixture(autouse=True)
def _main(repo):
    repo.add_commit(sha("base"), at=days_ago(20))


def roles():
    return {run.sha: run.role for run in Run.objects.all()}


def test_only_the_repositorys_own_pushes_and_schedules_are_history(repo, sync):
    for event in ("push", "schedule", "workflow_dispatch", "workflow_run"):
        repo.add_run(sha(event), event=event).add_job()
    repo.add_pull(1, sha("fork"), "main", fork=True).add_run().add_job()
    repo.add_pull(2, sha("target")).add_run("pull_request_target").add_job()
    assert {job["sha"]: job["pull"] for job in sync() if job["pull"]} == {sha("fork"): 1, sha("target"): 2}
    assert {name for name, role in roles().items() if role == Role.HISTORY} == {sha("push"), sha("schedule")}
    assert {name for name, role in roles().items() if role == Role.PULL} == {sha("fork")}


def test_a_run_without_a_branch_stays_out_of_the_default_branch(repo, sync):
    run = repo.add_run(sha(1))
    run.branch = None
    run.add_job()
    assert [job["branch"] for job in sync()] == ["(no branch)"]


def test_a_reused_branch_name_leads_to_the_pull_request_of_its_day(repo, sync):
    for number, days in ((1, 15), (2, 8)):
        pull = repo.add_pull(number, sha((number, 0)), "patch-1", fork=True, at=days_ago(days))
        pull.add_run(at=days_ago(days)).add_job()
        pull.push(sha((number, 1)), at=days_ago(days - 1))
        pull.add_run(at=days_ago(days - 1)).add_job()
        pull.close(at=days_ago(days - 2))
    assert [job["pull"] for job in sync()] == [1, 1, 2, 2]


def test_pull_requests_cost_no_request_each(github, repo, sync):
    for number in range(1, 6):
        repo.add_pull(number, sha(number), fork=True).add_run().add_job()
    assert [job["pull"] for job in sync()] == [1, 2, 3, 4, 5]
    assert sum("/pulls" in request.path for request in github.requests) == 1


def test_the_base_is_the_commit_that_the_run_was_built_on(repo, sync):
    pull = repo.add_pull(1, sha("head"))
    repo.add_commit(sha("then"))
    pull.add_run(workflow="Logged").add_job()
    pull.add_run(workflow="Expired").add_job(log=None)
    unmerged = pull.add_run(workflow="Checks out the head")
    unmerged.add_job()
    unmerged.merged_into = None
    repo.add_commit(sha("later"))
    bases = {job["workflow"]: job["base_sha"] for job in sync()}
    assert bases == {"Logged": sha("then"), "Expired": sha("then"), "Checks out the head": sha("base")}


def test_a_mirrored_branch_is_its_pull_request_built_on_the_merge_base(repo, sync):
    repo.add_pull(12, sha("head"), fork=True)
    repo.add_commit(sha("later"))
    repo.add_run(sha("head"), "pull-request/12").add_job()
    assert [(job["pull"], job["base_sha"], job["base_branch"]) for job in sync()] == [(12, sha("base"), "main")]


def test_a_merge_queue_run_joins_the_history_once_it_lands(repo, sync):
    for number in (1, 2):
        repo.add_run(sha(number), f"gh-readonly-queue/main/pr-{number}-{sha('base')}", "merge_group").add_job()
    repo.branches["main"] = sha(1)
    assert [(job["branch"] == "main", job["pull"]) for job in sync()] == [(True, None), (False, 2)]
    assert roles() == {sha(1): Role.HISTORY, sha(2): Role.OTHER}
    repo.commits[sha(2)].parents, repo.branches["main"] = [sha(1)], sha(2)
    poll()
    assert set(Run.objects.values_list("role", "branch", "pull")) == {(Role.HISTORY, "main", None)}


def test_runs_are_ordered_by_ancestry_across_syncs(github, repo, sync):
    sync()
    github.max_per_page = 2
    for index in range(5):
        repo.add_commit(sha(index))
    for index in (4, 0):
        repo.add_run(sha(index)).add_job()
    sync()
    assert list(Run.objects.order_by("position").values_list("sha", flat=True)) == [sha(0), sha(4)]


def test_missing_permissions_cost_only_what_they_cover(github, repo, sync):
    repo.add_run(sha(1)).add_job()
    repo.add_pull(1, sha("head")).add_run().add_job()
    granted = dict(github.permissions)
    del github.permissions["contents"], github.permissions["pull_requests"]
    assert len(sync()) == 2
    assert "contents=read" in sync.stderr
    assert "pull_requests=read" in sync.stderr
    github.permissions = granted
    assert sync("--refresh")[0]["parents"] == [sha("base")]
    assert roles()[sha("head")] == Role.PULL
    assert "warning" not in sync.stderr
