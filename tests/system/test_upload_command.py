"""`compilewatch upload`, from a machine with no database, to a real server."""

import pytest

from tests.dashboard.bot.scenes import BASE, SLOWER, main_history
from tests.support.builders import REPO, junit, sha
from tests.support.github import GitHub
from tests.support.product import Product

PULL = ("--repo", REPO, "--job", "test", "--workflow", "CI", "--pull", 7, "--sha", sha("head"), "--base-sha", sha(BASE))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with GitHub() as github:
        product = Product(tmp_path_factory.mktemp("server"), **github.env)
        product.load(main_history())
        token = product.run("token", REPO).stdout.strip()
        with product.serve() as server:
            yield server, token


@pytest.fixture
def runner(served, tmp_path):
    server, token = served
    no_ci = dict.fromkeys(("GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE", "JENKINS_URL"), "")
    return Product(tmp_path, COMPILEWATCH_URL=server.url, COMPILEWATCH_TOKEN=token, **no_ci)


def test_it_waits_prints_the_report_and_gates(runner, served):
    runner.write("reports/unit/junit.xml", junit(SLOWER))
    facts = ("--message", "Use a larger model\n\nAt length.", "--url", "https://ci.example/41")
    done = runner.run("upload", "reports", *PULL, *facts, "--fail-on", "cache-miss,regression", status=1)
    assert "test_11" in done.stdout
    assert "a regression" in done.stderr
    assert runner.json("upload", "reports", *PULL, *facts, "--fail-on", "cache-miss")["verdict"] == "regression"
    server, token = served
    [job] = server.get(f"/api/v1/repos/{REPO}/jobs?pull=7", headers={"Authorization": f"Bearer {token}"}).json()
    assert job["url"] == "https://ci.example/41"
    assert not (runner.folder / "home").exists()


def test_what_goes_wrong_is_named(runner):
    runner.write("notes.txt", "No times here.")
    assert "missing.xml" in runner.run("upload", "missing.xml", *PULL, status=2).stderr
    assert "notes.txt" in runner.run("upload", "notes.txt", *PULL, "--wait", status=2).stderr
    runner.env["COMPILEWATCH_TOKEN"] = "cw_wrong"
    assert "token is wrong" in runner.run("upload", "notes.txt", *PULL, status=1).stderr


def stored(served, path):
    server, token = served
    return server.get(f"/api/v1/repos/{REPO}/{path}", headers={"Authorization": f"Bearer {token}"}).json()


def test_a_matrix_that_shares_a_name_is_refused_and_a_repeat_is_not(runner, served):
    runner.env |= {"GITHUB_ACTIONS": "true", "GITHUB_JOB": "legs", "GITHUB_RUN_ID": "900", "GITHUB_EVENT_PATH": ""}
    facts = "--repo", REPO, "--sha", sha("legs"), "--branch", "topic", "--wait"
    for leg, seconds in (("linux", 10), ("macos", 30)):
        runner.write(f"{leg}/junit.xml", junit({"test_a": seconds}))
    runner.run("upload", "linux", *facts)
    runner.run("upload", "linux", *facts)
    assert "--job" in runner.run("upload", "macos", *facts, status=2).stderr
    assert [job["item_seconds"] for job in stored(served, "jobs?run=900")] == [10]


def test_a_job_that_gitlab_retried_keeps_both_tries(runner, served):
    runner.env |= {"GITLAB_CI": "true", "CI_JOB_NAME": "retried", "CI_PIPELINE_ID": "901"}
    for seconds in (10, 30):
        report = runner.write("junit.xml", junit({"test_a": seconds}))
        runner.run("upload", report, "--repo", REPO, "--sha", sha("retried"), "--branch", "topic", "--wait")
    assert sorted(run["attempt"] for run in stored(served, "runs?run=901")) == [1, 2]


def test_a_files_folders_still_say_what_it_measured(runner, served):
    table = "dev,name,batch_size,speedup,abs_latency,compilation_latency\ncuda,Bert,8,1.5,10,30\n"
    files = [runner.write(f"{dtype}/results.csv", table).relative_to(runner.folder) for dtype in ("amp", "float32")]
    facts = "--repo", REPO, "--sha", sha("models"), "--branch", "topic", "--job", "models", "--run", 902
    runner.run("upload", *files, *facts, "--wait")
    [job] = stored(served, "jobs?run=902")
    assert {row["params"]["dtype"] for row in stored(served, f"jobs/{job['id']}/measurements")} == {"amp", "float32"}
