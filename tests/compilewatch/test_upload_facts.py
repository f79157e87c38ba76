"""What `upload` finds in each CI's variables, and in a real git checkout."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from compilewatch.uploading.facts import gather
from ingest.errors import InputError


def git(*arguments):
    identity = ["-c", "user.name=ci", "-c", "user.email=ci@example.com"]
    return subprocess.run(["git", *identity, *arguments], capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def shas(tmp_path, monkeypatch):
    """`topic` left main at `fork`. `merge` is its test merge into `tip`, and is checked out."""

    def commit(file):
        (tmp_path / file).write_text(file)
        git("add", file)
        git("commit", "-m", f"Add {file}\n\nAt length.")
        return git("rev-parse", "HEAD")

    monkeypatch.chdir(tmp_path)
    git("init", "-b", "main")
    git("remote", "add", "origin", "git@git.example.com:acme/app.git")
    found = {"root": commit("README"), "fork": commit("a.cpp"), "tip": commit("b.cpp")}
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    git("checkout", "-b", "topic", found["fork"])
    commit("größe.h")
    found["head"] = commit("c d.cpp")
    git("checkout", "--detach", "main")
    git("merge", "topic", "-m", "Merge")
    return found | {"merge": git("rev-parse", "HEAD")}


def actions(shas, tmp_path):
    pull = {"number": 7, "title": "Topic", "head": {"sha": shas["head"]}, "base": {"sha": shas["fork"]}}
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": pull}))
    return f"""GITHUB_ACTIONS=true GITHUB_REPOSITORY=acme/app GITHUB_SHA={shas["merge"]}
    GITHUB_JOB=test GITHUB_RUN_ID=41
    GITHUB_EVENT_NAME=pull_request GITHUB_REF=refs/pull/7/merge GITHUB_REF_NAME=7/merge GITHUB_HEAD_REF=topic
    GITHUB_BASE_REF=main GITHUB_SERVER_URL=https://ci.example GITHUB_EVENT_PATH={tmp_path}/event.json"""


PULLS = {
    "gitlab": """GITLAB_CI=true CI_PROJECT_PATH=group/acme/app CI_COMMIT_SHA={head} CI_JOB_NAME=test CI_PIPELINE_ID=41
    CI_MERGE_REQUEST_IID=7 CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=topic CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main
    CI_MERGE_REQUEST_DIFF_BASE_SHA={fork} CI_MERGE_REQUEST_SOURCE_BRANCH_SHA= CI_JOB_URL=https://ci.example/41""",
    "jenkins": """JENKINS_URL=https://ci.example/ GIT_COMMIT={head} STAGE_NAME=test JOB_NAME=app/PR-7 BRANCH_NAME=PR-7
    CHANGE_ID=7 CHANGE_BRANCH=topic CHANGE_TARGET=main BUILD_NUMBER=1 BUILD_URL=https://ci.example/41""",
    "buildkite": """BUILDKITE=true BUILDKITE_COMMIT={head} BUILDKITE_LABEL=test BUILDKITE_BRANCH=topic
    BUILDKITE_PULL_REQUEST=7 BUILDKITE_PULL_REQUEST_BASE_BRANCH=main BUILDKITE_BUILD_URL=https://ci.example/41""",
}


def variables(text, **shas):
    return dict(word.split("=", 1) for word in text.format(**shas).split())


@pytest.mark.parametrize("service", ["actions", *PULLS])
def test_a_pull_request(service, shas, tmp_path):
    facts = gather({}, variables(PULLS.get(service) or actions(shas, tmp_path), **shas))
    expected = {"repo": "acme/app", "sha": shas["head"], "job": "test", "branch": "topic", "base_branch": "main"}
    expected |= {"base_sha": shas["tip" if service == "actions" else "fork"], "message": "Add c d.cpp"}
    assert facts.items() >= expected.items()
    assert (int(facts["pull"]), facts["changed_files"]) == (7, "c d.cpp\ngröße.h")
    assert facts["url"].startswith("https://ci.example/")


def test_jenkins_builds_of_one_commit_and_namesakes_on_other_branches_are_runs_of_their_own(shas):
    env = variables(PULLS["jenkins"], **shas)
    builds = [gather({}, env | more) for more in ({}, {"BUILD_NUMBER": "2"}, {"BRANCH_NAME": "PR-8"})]
    assert len({facts["run"] for facts in builds}) == 3
    assert gather({}, env | {"STAGE_NAME": "lint"})["run"] == builds[0]["run"]


def test_jenkins_own_merge_is_not_the_commit_but_the_authors_merge_is(shas):
    git("checkout", "--detach", "topic")
    git("merge", "main", "-m", "Merge main")
    env = variables(PULLS["jenkins"], head=(merge := git("rev-parse", "HEAD")))
    facts = gather({}, env)
    assert (facts["sha"], facts["base_sha"], facts["message"]) == (shas["head"], shas["tip"], "Add c d.cpp")
    assert facts["changed_files"] == "c d.cpp\ngröße.h"
    git("update-ref", "refs/remotes/origin/PR-7", merge)
    assert gather({}, env)["sha"] == merge


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("Test %n", "Test"),
        ("Test (%N of %t)", "Test"),
        ("%N/%t e2e", "e2e"),
        ("Python 3.12 #%n", "Python 3.12"),
        ("node 20 shard-%N", "node 20 shard"),
    ],
)
def test_buildkites_numbered_labels_are_shards_of_one_job(shas, label, name):
    for index in range(4):
        filled = label.replace("%n", str(index)).replace("%N", str(index + 1)).replace("%t", "4")
        env = variables(f"{PULLS['buildkite']} BUILDKITE_PARALLEL_JOB={index} BUILDKITE_PARALLEL_JOB_COUNT=4", **shas)
        assert gather({}, env | {"BUILDKITE_LABEL": filled})["job"] == f"{name} {index + 1}/4"


def test_a_shallow_clone_names_the_base_and_claims_no_changed_files(shas, tmp_path, monkeypatch):
    env = variables(actions(shas, tmp_path))
    git("branch", "merged")
    git("clone", "--depth=1", "--branch=merged", tmp_path.as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    facts = gather({}, env)
    assert (facts["base_sha"], facts["message"], facts.get("changed_files")) == (shas["tip"], "Topic", None)


def test_a_push_has_all_its_commits_changes_and_gitlab_its_time_and_end(shas):
    started = (datetime.now(UTC) - timedelta(minutes=10)).isoformat()
    push = """GITLAB_CI=true CI_COMMIT_SHA={tip} CI_COMMIT_BEFORE_SHA={root} CI_COMMIT_REF_NAME=main CI_JOB_NAME=test
    CI_JOB_STATUS=failed CI_JOB_STARTED_AT={started}"""
    facts = gather({}, variables(push, **shas, started=started))
    assert (facts["changed_files"], facts["conclusion"], facts["seconds"] // 60) == ("a.cpp\nb.cpp", "failure", 10)


def test_buildkites_shards_retries_and_tags(shas):
    tag = """BUILDKITE=true BUILDKITE_COMMIT=HEAD BUILDKITE_LABEL=test BUILDKITE_BRANCH=v1 BUILDKITE_TAG=v1
    BUILDKITE_PULL_REQUEST=false BUILDKITE_PARALLEL_JOB=0 BUILDKITE_PARALLEL_JOB_COUNT=4 BUILDKITE_RETRY_COUNT=1"""
    facts = gather({}, variables(tag))
    assert [facts.get(name) for name in ("sha", "job", "attempt", "event", "pull")] == [
        shas["merge"],
        "test 1/4",
        2,
        "tag",
        None,
    ]


def test_git_alone_will_do_and_options_win(shas):
    with pytest.raises(InputError, match="Give --branch"):
        gather({"job": "test"}, {})
    git("checkout", "main")
    assert gather({"job": "test", "message": "Mine"}, {}) == {
        "repo": "acme/app",
        "sha": shas["tip"],
        "job": "test",
        "branch": "main",
        "message": "Mine",
        "changed_files": "b.cpp",
    }
