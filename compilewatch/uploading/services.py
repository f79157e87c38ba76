"""What each CI service's variables say of the job that is running.

Facts are named as an upload's fields. Three more are for git: `built`, the commit in the checkout, which may be a test
merge; `before`, where the branch stood before the push; and `title`, which stands in for a missing message.
"""

import json
import re
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from compilewatch.uploading import checkout
from ingest.errors import InputError

Facts = dict[str, Any]
Variables = Mapping[str, str]

_BUILDS_OF_A_BRANCH = 1_000_000
# As in "Test 2", "Test #2" or "Test (2 of 8)", but not in "e2e" or "Python 3.12".
_SHARD_NUMBER = re.compile(r"[ (\[#_-]*(?<![a-zA-Z0-9.])([0-9]+)(?: ?(?:/|of) ?[0-9]+)?(?![a-zA-Z0-9]|\.[0-9])[)\]]?")


def _named(env: Variables, **variables: str) -> Facts:
    """Each fact from the first of its variables that is set."""
    return {fact: next(filter(None, map(env.get, names.split())), None) for fact, names in variables.items()}


def _actions(env: Variables) -> Facts:
    facts = _named(
        env,
        repo="GITHUB_REPOSITORY",
        sha="GITHUB_SHA",
        built="GITHUB_SHA",
        job="GITHUB_JOB",
        workflow="GITHUB_WORKFLOW",
        run="GITHUB_RUN_ID",
        attempt="GITHUB_RUN_ATTEMPT",
        event="GITHUB_EVENT_NAME",
        branch="GITHUB_HEAD_REF GITHUB_REF_NAME",
        base_branch="GITHUB_BASE_REF",
    )
    if env.get("GITHUB_REF_TYPE") == "tag":
        facts["event"] = "tag"
    if server := env.get("GITHUB_SERVER_URL"):
        facts["url"] = f"{server}/{facts['repo']}/actions/runs/{facts['run']}"
    if (ref := env.get("GITHUB_REF", "")).startswith("refs/pull/"):
        facts["pull"] = ref.split("/")[2]
    event = _actions_event(env)
    if pull := event.get("pull_request"):
        facts |= {"pull": pull["number"], "sha": pull["head"]["sha"], "title": pull.get("title")}
        return facts | {"base_sha": pull["base"]["sha"]}
    return facts | {"before": event.get("before"), "title": (event.get("head_commit") or {}).get("message")}


def _actions_event(env: Variables) -> Facts:
    if not (path := env.get("GITHUB_EVENT_PATH")):
        return {}
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot read the event in GITHUB_EVENT_PATH: {error}. In a container, mount it.") from None


def _gitlab(env: Variables) -> Facts:
    """Of the variables that name a commit, the first is set only where a pipeline builds a test merge."""
    facts = _named(
        env,
        repo="CI_PROJECT_PATH",
        sha="CI_MERGE_REQUEST_SOURCE_BRANCH_SHA CI_COMMIT_SHA",
        base_sha="CI_MERGE_REQUEST_TARGET_BRANCH_SHA CI_MERGE_REQUEST_DIFF_BASE_SHA",
        built="CI_COMMIT_SHA",
        before="CI_COMMIT_BEFORE_SHA",
        job="CI_JOB_NAME",
        run="CI_PIPELINE_ID",
        branch="CI_MERGE_REQUEST_SOURCE_BRANCH_NAME CI_COMMIT_REF_NAME",
        pull="CI_MERGE_REQUEST_IID CI_EXTERNAL_PULL_REQUEST_IID",
        base_branch="CI_MERGE_REQUEST_TARGET_BRANCH_NAME CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME",
        title="CI_COMMIT_TITLE CI_COMMIT_MESSAGE",
        url="CI_JOB_URL",
        started="CI_JOB_STARTED_AT",
    )
    conclusions = {"success": "success", "failed": "failure", "canceled": "cancelled"}  # known in `after_script`
    event = _event(env.get("CI_COMMIT_TAG"), env.get("CI_PIPELINE_SOURCE"))
    return facts | {"conclusion": conclusions.get(env.get("CI_JOB_STATUS", "")), "event": event}


def _jenkins(env: Variables) -> Facts:
    facts = _named(
        env,
        repo="GIT_URL",
        sha="GIT_COMMIT",
        before="GIT_PREVIOUS_COMMIT",
        job="STAGE_NAME JOB_BASE_NAME",
        workflow="JOB_NAME",
        run="BUILD_NUMBER",
        branch="CHANGE_BRANCH BRANCH_NAME",
        pull="CHANGE_ID",
        base_branch="CHANGE_TARGET",
        title="CHANGE_TITLE",
        url="BUILD_URL",
    )
    if env.get("BRANCH_NAME"):  # In a multibranch pipeline each branch is a job, and counts its builds from 1.
        pipeline = env.get("JOB_NAME", "").rpartition("/")[0]
        place = zlib.crc32(f"{env['BRANCH_NAME']} {facts['sha']}".encode(errors="replace"))
        run = place * _BUILDS_OF_A_BRANCH + int(facts["run"]) if (facts["run"] or "").isdecimal() else None
        facts |= {"workflow": pipeline, "run": run, "job": env.get("STAGE_NAME") or pipeline}
    else:
        facts["branch"] = env.get("GIT_BRANCH", "").removeprefix("refs/remotes/").removeprefix("origin/")
    if facts["pull"]:  # Jenkins may have merged the target into the head, and given that commit.
        facts["built"] = checkout.commit(facts["sha"] or "HEAD")
        if (
            facts["built"]
            and len(parents := checkout.parents(facts["built"])) == 2
            and checkout.is_local(facts["built"])
        ):
            facts["sha"] = parents[0]
    return facts | {"event": _event(env.get("TAG_NAME"))}


def _buildkite(env: Variables) -> Facts:
    facts = _named(
        env,
        repo="BUILDKITE_REPO",
        sha="BUILDKITE_COMMIT",
        job="BUILDKITE_LABEL BUILDKITE_STEP_KEY",
        workflow="BUILDKITE_PIPELINE_SLUG",
        run="BUILDKITE_BUILD_NUMBER",
        branch="BUILDKITE_BRANCH",
        base_branch="BUILDKITE_PULL_REQUEST_BASE_BRANCH",
        title="BUILDKITE_MESSAGE",
    )
    pull, retries, shard, shards, status = (
        env.get(f"BUILDKITE_{name}", "")
        for name in ("PULL_REQUEST", "RETRY_COUNT", "PARALLEL_JOB", "PARALLEL_JOB_COUNT", "COMMAND_EXIT_STATUS")
    )
    if shard.isdecimal() and shards.isdecimal() and facts["job"]:
        # Buildkite has filled in %n, %N and %t. Any number that could be one goes, so that all shards get one name.
        label = _SHARD_NUMBER.sub(lambda found: "" if int(found[1]) <= int(shards) else found[0], facts["job"])
        facts["job"] = f"{label.strip() or 'job'} {int(shard) + 1}/{shards}"
    if build := env.get("BUILDKITE_BUILD_URL"):
        facts["url"] = f"{build}#{env.get('BUILDKITE_JOB_ID', '')}"
    return facts | {
        "pull": pull if pull.isdecimal() else None,  # else "false"
        "attempt": int(retries) + 1 if retries.isdecimal() else None,
        "conclusion": status and ("success" if status == "0" else "failure"),  # known in a `post-command` hook
        "event": _event(env.get("BUILDKITE_TAG"), env.get("BUILDKITE_SOURCE")),
    }


def _event(tag: str | None, source: str | None = None) -> str | None:
    """A tag's run is shown, but is no branch's history."""
    return "tag" if tag else "schedule" if source == "schedule" else None


# By the variable that shows which one this is.
_SERVICES: dict[str, Callable[[Variables], Facts]] = {
    "GITHUB_ACTIONS": _actions,
    "GITLAB_CI": _gitlab,
    "BUILDKITE": _buildkite,
    "JENKINS_URL": _jenkins,
}


def service_facts(env: Variables) -> Facts:
    found = next((read(env) for variable, read in _SERVICES.items() if env.get(variable)), {})
    return {name: value for name, value in found.items() if value}
