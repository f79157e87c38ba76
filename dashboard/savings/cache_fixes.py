"""What to change in a workflow, by the reason that its cache misses. Where no lines would do, there are none."""

import math
from functools import partial
from typing import NamedTuple

from dashboard.analysis.model.cache_keys import is_digest
from dashboard.savings.edits import Edit, adding_cache, adding_restore_keys
from dashboard.savings.lines import as_comment, cache_steps
from ingest.models import Job
from ingest.schema.results import Json
from ingest.workflows.editing import PatchError
from ingest.workflows.files import WorkflowJob
from ingest.workflows.patches import WorkflowPatch

_SIZE_VARIABLES = {"ccache": "CCACHE_MAXSIZE", "sccache": "SCCACHE_CACHE_SIZE"}
_FOLDERS = {
    "ccache": "~/.cache/ccache  # as `ccache --get-config cache_dir` prints it",
    "sccache": "~/.cache/sccache  # or SCCACHE_DIR",
    "gradle": "~/.gradle/caches/build-cache-1  # and run Gradle with --build-cache",
    "bazel": "~/.cache/bazel-disk  # and run Bazel with --disk_cache=~/.cache/bazel-disk",
}
_KEEP_FOLDER = """\
- uses: actions/cache@v6
  with:
    path: FOLDER
    key: TOOL-${{ github.job }}-${{ strategy.job-index }}-${{ github.sha }}
    restore-keys: TOOL-${{ github.job }}-${{ strategy.job-index }}-"""
_KEEP_LAYERS = """\
# In docker/build-push-action, after docker/setup-buildx-action:
cache-from: type=gha,scope=${{ github.job }}-${{ strategy.job-index }}
cache-to: type=gha,scope=${{ github.job }}-${{ strategy.job-index }},mode=max"""
_SAVE_ON_DEFAULT_BRANCH = """\
# On each step that saves a cache, such as actions/cache/save. Swatinem/rust-cache takes it as save-if.
if: ${{ github.ref_name == github.event.repository.default_branch }}"""
_SHOW_REFUSALS = {
    "ccache": 'export CCACHE_LOGFILE="$RUNNER_TEMP/ccache.log"  # before the build\n'
    'grep -i -E "unsupported|can.t|too hard" "$CCACHE_LOGFILE" | cut -d] -f2- | sort | uniq -c  # after it',
    "sccache": "sccache --show-stats  # after the build: see Non-cacheable reasons",
}


class Fix(NamedTuple):
    title: str = "Make the compile cache hit"
    lines: str = ""
    edit: Edit | None = None


def fix_for(evidence: Json, latest: Job) -> Fix:
    """What keeps the cache cold is mended before what first emptied it."""
    reasons = [evidence, *evidence.get("also", ())][::-1]
    return next(filter(None, (_fix(reason, latest) for reason in reasons)), Fix())


def _fix(facts: Json, latest: Job) -> Fix | None:
    reason, tool = facts.get("reason"), facts.get("tool", "")
    if reason == "full" and tool in _SIZE_VARIABLES and facts["limit_bytes"]:
        limit = f"{math.ceil(2 * facts['limit_bytes'] / 2**30)}G"
        lines = f"env:\n  {_SIZE_VARIABLES[tool]}: {limit}  # at least twice what it was"
        return Fix("Give the compiler cache more room", lines, partial(_raise_limit, tool, limit))
    if reason == "key-never-repeats" or (
        reason == "key-changed" and all(is_digest(new) for _, new in facts["changes"])
    ):
        lines = f"restore-keys: {as_comment(facts['stem'])}" if facts.get("stem") else ""
        return Fix("Give the cache restore-keys", lines, adding_restore_keys(facts["key"]))
    if reason in ("never-restored", "not-restored"):
        if tool in _FOLDERS:
            lines = _KEEP_FOLDER.replace("TOOL", tool).replace("FOLDER", _FOLDERS[tool])
            return Fix("Keep the compile cache between runs", lines)
        return Fix("Keep the compile cache between runs", cache_steps(latest), adding_cache(latest))
    if reason in ("gone", "evicted", "quota", "quota-no-entry"):
        return Fix("Keep the cache from being evicted", _SAVE_ON_DEFAULT_BRANCH)
    if reason in ("layers", "no-layers"):
        return Fix("Reuse Docker's layers", _KEEP_LAYERS * (reason == "no-layers"))
    return Fix(lines=_SHOW_REFUSALS.get(tool, "")) if reason == "uncacheable" else None


def _raise_limit(tool: str, limit: str, patch: WorkflowPatch, job: WorkflowJob) -> None:
    """Only where the file shows the limit: a script may set it too."""
    steps = [step for step in job.steps if step.action.lower() == "hendrikmuhs/ccache-action"]
    if job.node["env"][_SIZE_VARIABLES[tool]].text:
        patch.set_env(job, _SIZE_VARIABLES[tool], limit)
    elif len(steps) == 1:
        patch.set_input(steps[0], "max-size", limit)
    else:
        raise PatchError("nothing shows where the limit is set")
