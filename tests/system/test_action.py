"""The Action's own steps, each in a process of its own, against the GitHub stand-in."""

import gzip
import io
import re
import shutil
import subprocess
import tomllib
import zipfile

import pytest
import yaml

from tests.ingest.github.helpers import counted, days_ago
from tests.support.builders import REPO, TESTS, junit, sha, slowed
from tests.support.github.runner import ACTION, WORKFLOW_LOGIN, ActionRun
from tests.support.github.writing import written
from tests.support.paths import ROOT
from tests.support.product import Product
from tests.support.programs import missing

HISTORY, PAGES = "compilewatch-history", "compilewatch-pages"
SECRET = "made-up-password"
FAILURE = f'<testcase name="test_db" time="1"><failure message="cannot log in with {SECRET}"/></testcase>'
SLOWER = slowed(6, 11)
GUIDE = (ROOT / "docs/action.md").read_text()
[SNIPPET] = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "README.md").read_text())


def build(run, tests=TESTS, name="test"):
    run.add_job(name, sum(tests.values()) + 10).upload("junit", {"report.xml": junit(tests)})
    return run


@pytest.fixture
def repo(github):
    github.hourly_limit, github.permissions["actions"] = 1000, "write"
    github.clear_faults()
    repo = github.add_repo(REPO)
    for index in range(16):
        build(repo.add_run(sha(index), at=days_ago(20 - index)))
    return repo


@pytest.fixture
def action(github, repo, tmp_path):
    return lambda *trigger, **inputs: ActionRun(github, repo, tmp_path, *trigger, **inputs)


def pull_run(repo, number, tests=TESTS, days=0.01, **more):
    return build(repo.add_pull(number, sha(("pull", number)), **more).add_run(at=days_ago(days)), tests)


def unpacked(artifact):
    archive = zipfile.ZipFile(io.BytesIO(artifact.data))
    return {name: archive.read(name) for name in archive.namelist()}


def logs_read(github):
    return sum(request.path.endswith("/logs") for request in github.requests)


def test_a_first_run_judges_its_pull_request_and_later_runs_carry_on(github, repo, action, product):
    pull_run(repo, 1, days=3)
    first = action(pull_run(repo, 2, SLOWER), max_requests=45).go()
    assert not first.failed, first.log
    assert len(counted(github.requests)) < 45 + 15
    [comment] = written(repo).comments
    assert (comment.pull, comment.author, "Slower" in comment.body) == (2, WORKFLOW_LOGIN, True)
    assert f"/artifacts/{first.artifact(PAGES).id})" in comment.body
    assert b"test_11" in unpacked(first.artifact(PAGES))["pull-2.html"]
    assert written(repo).statuses[-1]["sha"] == sha(("pull", 2))
    assert "test_11" in first.summary
    assert "The next sync carries on" in first.summary

    later = action(build(repo.add_run(sha(16), at=days_ago(0)))).go()
    assert "up to date: 19 runs" in later.summary
    assert logs_read(github) == 19
    assert [comment.pull for comment in written(repo).comments] == [2], "an idle pull request is left alone"

    github.requests.clear()
    last = action(pull_run(repo, 3, days=0)).go()
    assert len(counted(github.requests)) < 35
    action().go()
    assert (first.artifact(HISTORY), bool(later.artifact(HISTORY))) == (None, True)

    product.run("restore", product.write("backup", unpacked(last.artifact(HISTORY))["compilewatch.backup"]))
    assert len(product.export(REPO)) == 20
    assert product.json("report", REPO, "--pull", 2)["verdict"] == "regression"


def test_a_fork_gets_its_comment_and_can_plant_neither_a_history_nor_a_command(github, repo, action):
    genuine = action().go().artifact(HISTORY)
    run = pull_run(repo, 1, SLOWER, fork=True, branch="main")
    other_workflow = repo.add_run(sha(15), event="workflow_run", workflow="Other")
    planted = [owner.add_artifact(HISTORY, genuine.data, days_ago(-1)) for owner in (run, other_workflow)]
    github.fail(f"/jobs/{run.add_job('##[add-mask]x').id}/logs", 502, times=3)
    github.requests.clear()
    second = action(run).go()
    restored = next(request.path for request in github.requests if request.path.endswith("/zip"))
    assert restored.endswith(f"/{genuine.id}/zip"), planted
    assert "Slower" in written(repo).on(1)[0].body
    obeyed = re.sub(r"(?s)::stop-commands::(\w+)\n.*?::\1::\n", "", second.log)
    assert ("##[add-mask]" in second.log, obeyed) == (True, "")


def test_a_lost_history_is_rebuilt_and_doubles_no_comment(github, repo, action):
    run = pull_run(repo, 1, SLOWER)
    first, second = action(run).go(), action(run).go()
    second.artifact(HISTORY).data = second.artifact(HISTORY).data[:-2000]
    first.artifact(HISTORY).expired = True
    third = action(run).go()
    assert ("cannot be used" in third.log, "built anew" in third.log, third.failed) == (True, True, False)
    assert "up to date: 17 runs" in third.summary
    [comment] = written(repo).comments
    assert str(third.artifact(PAGES).id) in comment.body


def test_two_runs_at_once_lose_nothing_and_double_no_comment(repo, action):
    one = action(pull_run(repo, 1)).go(until="pages")
    action(pull_run(repo, 2, SLOWER)).go()
    one.go()  # It saves last, and knows nothing of the second pull request.
    assert "up to date: 18 runs" in action().go().summary
    assert sorted(comment.pull for comment in written(repo).comments) == [1, 2]


@pytest.mark.parametrize(("gate", "state"), [("cache-miss, regression", "failure"), ("cache-miss", "success")])
def test_the_gate_fails_on_what_it_lists(repo, action, gate, state):
    assert not action(pull_run(repo, 1, SLOWER), gate=gate, comment="off").go().failed
    assert (written(repo).statuses[-1]["state"], written(repo).comments) == (state, [])


def test_the_label_releases_the_gate_and_a_dearer_push_blocks_again(repo, action):
    def state_after(trigger):
        done = action(trigger, gate="true").go()
        assert not done.failed, done.log
        return written(repo).statuses[-1]["state"]

    assert state_after(pull_run(repo, 1, SLOWER, days=3)) == "failure"
    pull = repo.pulls[1]
    pull.label("compilewatch-accept", by="ada", at=days_ago(0.2))
    assert state_after(pull.add_run(workflow="compilewatch label", conclusion="skipped", at=days_ago(0.2))) == "success"
    assert "`ada` accepted this" in written(repo).on(1)[0].body
    pull.push(sha("dearer"), at=days_ago(0.1))
    assert state_after(build(pull.add_run(at=days_ago(0.1)), slowed(15, 11))) == "failure"


def test_the_history_holds_no_failure_message_and_an_old_one_is_cleaned(github, repo, action, product):
    def leak(run):
        report = junit(TESTS).replace("</testsuite>", FAILURE + "</testsuite>", 1)
        run.add_job("test", 400).upload("junit", {"report.xml": report})
        return run

    leak(repo.add_run(sha(16), at=days_ago(2)))
    leak(repo.add_pull(1, sha(("pull", 1))).add_run(at=days_ago(1.5)))
    product.env |= github.env
    product.run("sync", REPO)  # as an earlier version's history, which kept them
    product.run("backup", "old.backup")
    assert SECRET in product.run("export", REPO).stdout
    earlier = repo.add_run(sha(16), event="workflow_run", workflow="compilewatch", at=days_ago(1))
    earlier.add_artifact(HISTORY, {"compilewatch.backup": (product.folder / "old.backup").read_bytes()}, days_ago(1))

    done = action(leak(repo.add_pull(2, sha(("pull", 2))).add_run(at=days_ago(0.1)))).go()
    saved = unpacked(done.artifact(HISTORY))["compilewatch.backup"]
    restored = Product(product.folder / "restored")
    restored.run("restore", restored.write("backup", saved))
    texts = [gzip.decompress(saved).decode(), restored.run("export", REPO).stdout, done.summary]
    texts += [restored.run("report", REPO, "--pull", number).stdout for number in (1, 2)]
    assert "Restored the history" in done.log
    assert [(SECRET in text) for text in texts] == [False] * 5
    assert "test_db" in texts[3]


def test_cancelled_turns_lose_no_pull_request_and_no_old_re_run(repo, action):
    old = pull_run(repo, 1, days=4)
    for index in range(1300):
        repo.add_run(sha(15), event="issues", workflow="Triage", conclusion="skipped", at=days_ago(3 - index / 500))
    action(old, gate="true").go()
    before = written(repo).on(1)[0].body
    old.rerun()
    build(old, SLOWER)
    *_, last = [pull_run(repo, number) for number in range(2, 14)]
    repo.add_run(sha(15), event="workflow_run", workflow="compilewatch", conclusion="cancelled", at=days_ago(0))
    action(last, gate="true").go()
    assert {status["sha"] for status in written(repo).statuses} == {pull.head_sha for pull in repo.pulls.values()}
    assert written(repo).on(1)[0].body.splitlines()[0] != before.splitlines()[0]


@pytest.mark.parametrize("event", ["workflow_run", "workflow_dispatch"])
def test_the_history_follows_a_renamed_default_branch(repo, action, event):
    action(event=event).go()
    repo.rename_default_branch("trunk")
    assert "Restored the history" in action().go().log


def test_it_runs_from_every_folder_that_the_wheel_packs():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    folders = re.search(r'source="(.*)"', (ROOT / "action.yml").read_text())[1].split(":")
    assert set(folders) == {f"$GITHUB_ACTION_PATH/{package}".rpartition("/")[0] for package in wheel["packages"]}


def test_the_actions_that_it_uses_are_pinned_by_sha():
    used = [step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step]
    assert used
    assert [name for name in used if not re.search("@[0-9a-f]{40}$", name)] == []


def test_no_history_is_saved_over_one_that_could_not_be_fetched(github, repo, action):
    github.fail("/actions/artifacts$", 502, times=10)
    stopped = action().go()
    assert (stopped.failed, "answered 502" in stopped.log, stopped.run.artifacts) == (True, True, [])


@pytest.mark.parametrize(
    ("options", "said"),
    [({"comment": "yes"}, "one of off"), ({"days": "0"}, "DAYS must be"), ({"event": "pull_request"}, "workflow_run")],
)
def test_a_mistake_in_the_workflow_is_named(action, options, said):
    stopped = action(**options).go()
    assert (stopped.failed, said in stopped.log) == (True, True)


def test_the_guide_has_each_input_and_its_workflow_passes_actionlint_with_the_action(tmp_path):
    assert re.findall(r"(?m)^\| `([a-z-]+)` \|", GUIDE) == list(ACTION["inputs"])
    if not shutil.which("actionlint"):
        missing("actionlint is not on PATH")
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    for index, example in enumerate([SNIPPET, *re.findall(r"(?s)```yaml\n(.*?)```", GUIDE)]):
        (workflows / f"example-{index}.yml").write_text(example.replace("OWNER/compilewatch@main", "./"))
    # actionlint checks steps only in a workflow, so they are put into one.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (workflows / "steps.yml").write_text(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"all": job}}))
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
