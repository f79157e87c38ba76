from dashboard.bot.status import bot_problem
from dashboard.models import Finding
from tests.dashboard.bot.scenes import SLOWER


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
    Finding.objects.get(pull=1).set_triage("accepted", admin_user, "")
    assert states(scene) == ["success", "failure", "success"]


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
