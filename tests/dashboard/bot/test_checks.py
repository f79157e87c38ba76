import pytest
from django.utils import timezone

from dashboard.bot.scheduling import recheck
from dashboard.bot.status import bot_problem
from dashboard.models import Finding
from ingest.github.discover.finished_runs import note_runs
from ingest.models import SeenRun, SyncFilters, Work
from ingest.work import finish
from tests.dashboard.bot.scenes import BASE, SLOWER
from tests.support.builders import sha, triage
from tests.support.github.runs import tick


def states(scene):
    scene.publish()
    return [status["state"] for status in scene.written.statuses]


def test_a_status_fails_only_behind_a_gate_and_until_the_cost_is_accepted(scene, admin_user):
    head = scene.push(1, SLOWER)
    assert states(scene) == ["success"]
    assert scene.written.statuses[0]["sha"] == head
    assert scene.written.statuses[0]["description"].startswith("Slower")
    scene.set(gating=True)
    assert states(scene) == ["success", "failure"]
    triage(Finding.objects.get(pull=1), "accepted")
    assert states(scene) == ["success", "failure", "success"]


@pytest.mark.parametrize("change", [{"gating": False}, {"gating": False, "bot": "off"}])
def test_turning_the_gate_off_releases_what_it_blocked(scene, change):
    scene.set(gating=True)
    scene.push(1, SLOWER)
    assert states(scene) == ["failure"]
    for _ in range(2):
        scene.set(**change)
        assert states(scene) == ["failure", "success"]


def test_a_gate_fails_on_what_was_chosen_and_says_why(scene):
    scene.set(gating=True, fail_on=["cache-miss"])
    scene.push(1, SLOWER)
    assert states(scene) == ["success"]
    scene.push(1, push=1)
    scene.set(budgets="5m")
    assert states(scene) == ["success", "failure"]
    assert "past its budget of 5m 00s" in scene.written.statuses[-1]["description"]


def test_a_gate_waits_for_jobs_that_still_run(scene):
    scene.set(gating=True)
    scene.push(1)
    run = scene.repo.pulls[1].add_run(workflow="GPU", finished=False)
    assert states(scene) == ["pending"]
    run.finished = True
    scene.push(1, name="gpu", workflow="GPU", run=run.id)
    assert states(scene) == ["pending", "success"]


def test_an_app_keeps_one_check_run_a_commit(github_app, scene):
    github_app.fail("POST .*/check-runs", 502, applied=True)
    scene.push(1, SLOWER)
    scene.publish()
    assert [run["conclusion"] for run in scene.written.check_runs] == ["neutral"]
    scene.set(gating=True)
    scene.publish()
    scene.push(1, push=1)
    scene.publish()
    assert [run["conclusion"] for run in scene.written.check_runs] == ["failure", "success"]
    assert scene.written.check_runs[1]["output"]["summary"] == scene.body(1)
    assert (scene.written.comments[0].author, scene.written.statuses) == (github_app.bot_login, [])


def test_a_refused_check_does_not_stop_the_comment(github_app, scene):
    github_app.permissions["checks"] = "read"
    scene.push(1)
    scene.publish()
    assert "No slowdown" in scene.body(1)
    assert 'Grant the GitHub App "Checks: Read and write"' in bot_problem(scene.repository)
    assert not scene.repository.work.exists()
    scene.set(bot="off")
    assert bot_problem(scene.repository) is None


def test_a_gate_does_not_open_on_a_filtered_list_that_lags(github, scene):
    scene.set(gating=True)
    scene.push(1)
    github.stale_after = tick()
    scene.repo.pulls[1].add_run(workflow="GPU", finished=False)
    assert states(scene) == ["pending"]


def test_looking_again_at_a_waiting_gate_costs_no_quota(github, scene):
    scene.set(gating=True)
    scene.push(1)
    scene.repo.pulls[1].add_run(workflow="GPU", finished=False)
    for _ in range(2):
        github.requests.clear()
        recheck()
        scene.publish()
    assert [request.status for request in github.requests] == [304] * 4


@pytest.mark.parametrize("known_by", ["its branch", "its run"])
def test_a_merge_queues_commit_passes_once(github, scene, known_by):
    scene.set(gating=True)
    branch = f"gh-readonly-queue/main/pr-1-{sha(BASE)}"
    run = scene.repo.add_run(sha("queued"), branch, "merge_group", at=timezone.now(), conclusion="skipped")
    if known_by == "its run":
        del github.permissions["contents"]
        note_runs(scene.repository, [run.to_json()], live=True)
    else:
        recheck()
    assert states(scene) == ["success"]
    recheck()
    assert states(scene) == ["success"]
    assert (scene.written.statuses[0]["sha"], scene.written.statuses[0]["context"]) == (sha("queued"), "compilewatch")


def test_a_gate_works_without_comments(scene):
    scene.set(gating=True, bot="off")
    scene.push(1, SLOWER)
    assert (states(scene), scene.written.comments) == (["failure"], [])
    scene.set(bot="always")
    scene.publish()
    assert "Slower" in scene.body(1)


def test_deleting_a_repository_releases_what_it_blocked(scene):
    scene.set(gating=True)
    head = scene.push(1, SLOWER)
    scene.publish()
    scene.repository.delete()
    finish(Work.objects.filter(kind="release"))
    assert [(status["sha"], status["state"]) for status in scene.written.statuses] == [
        (head, "failure"),
        (head, "success"),
    ]


@pytest.mark.parametrize("gating", [True, False])
def test_refused_statuses_are_written_once_the_permission_is_granted(github, scene, gating):
    scene.set(gating=gating)
    github.permissions["statuses"] = "read"
    heads = {scene.push(number) for number in (1, 2)}
    assert states(scene) == []
    assert "Commit statuses" in bot_problem(scene.repository)
    assert scene.repository.work.filter(failed=True, error__contains="Commit statuses").count() == 2 * gating
    github.permissions["statuses"] = "write"
    recheck()
    assert states(scene) == ["success"] * 2
    assert {status["sha"] for status in scene.written.statuses} == heads
    assert (bot_problem(scene.repository), scene.repository.work.exists()) == (None, False)


def test_a_gate_does_not_wait_for_a_workflow_that_is_filtered_out(scene):
    scene.set(gating=True)
    SyncFilters.objects.create(repository=scene.repository, workflows="!Lint")
    scene.push(1)
    scene.repo.pulls[1].add_run(workflow="Lint", finished=False)
    assert states(scene) == ["success"]


@pytest.mark.parametrize("whose", ["head", "base"])
def test_a_run_that_sync_has_not_wholly_read_gives_no_all_clear(scene, whose):
    scene.set(gating=True)
    scene.push(1)
    run = scene.repo.pulls[1].add_run() if whose == "head" else scene.repo.add_run(sha(BASE))
    note_runs(scene.repository, [run.to_json()], live=True)
    scene.repository.work.filter(kind="github-run").update(failed=True)
    assert states(scene) == ["pending"]
    assert "No verdict yet" in scene.body(1)
    SeenRun.objects.update(state=SeenRun.State.STORED)
    recheck()
    assert states(scene) == ["pending", "success"]
