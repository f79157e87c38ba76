"""Every patch is given to real git, and its result to real actionlint."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from ingest.workflows.editing import PatchError
from ingest.workflows.files import WorkflowFile
from ingest.workflows.patches import WorkflowPatch
from tests.support.programs import missing

PATH = ".github/workflows/ci.yml"
TEXT = (Path(__file__).parent / "ci.yml").read_text("utf-8")
LAYOUTS = {
    "as it is": lambda text: text,
    "CRLF and a BOM": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last line end": str.rstrip,
    "indented by four": lambda text: re.sub(r"(?m)^( *)(- )?", lambda m: m[1] * 2 + ("-   " if m[2] else ""), text),
    "steps not indented": lambda text: re.sub(r"steps:(?:\n {6}.*)+", lambda m: m[0].replace("\n  ", "\n"), text),
}


def opened(text=TEXT):
    workflow = WorkflowFile(PATH, {PATH: text})
    return WorkflowPatch(workflow), *workflow.jobs


def changes(patch):
    return [line for line in patch.diff().splitlines()[2:] if line[0] in "+-"]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_git_takes_every_kind_of_change_and_actionlint_passes_it(layout, tmp_path):
    patch, build, unit, docs = opened(text := layout(TEXT))
    cache, compiling = build.step_named("Post Restore ccache"), build.step_named("Build with clang")
    patch.insert_steps(cache, "- name: Install\n  run: |\n    sudo apt-get install ccache\n")
    patch.insert_steps(compiling, "- run: ccache -s", after=True)
    patch.set_input(cache, "restore-keys", "ccache-a-\nccache-\n")
    patch.set_input(cache, "key", "ccache-a-${{ github.sha }}")
    patch.set_env(compiling, "CCACHE_MAXSIZE", "2G")
    patch.set_env(build, "NOTE", "a: b # c")
    patch.replace_in_run(compiling, "cmake --build", "ccache -z\ntime cmake --build")
    patch.set_input(unit.steps[0], "cache", "pip")
    patch.add_concurrency("${{ github.workflow }}-${{ github.ref }}", "true")
    assert (patch.set_shards(unit, 3), patch.set_shards(docs, 2)) == (("group", 1), ("shard", 1))
    patch.replace_in_run(docs.steps[0], "docs", "docs PART='${{ matrix.shard }}'")
    patch.insert_steps(docs.steps[1], "- run: echo done", after=True)

    (file := tmp_path / PATH).parent.mkdir(parents=True)
    file.write_bytes(text.encode())
    subprocess.run(["git", "apply"], input=patch.diff().encode(), cwd=tmp_path, check=True, capture_output=True)
    patched = file.read_bytes().decode()
    assert re.findall("#.*", text) == [comment for comment in re.findall("#.*", patched) if "# c" not in comment]
    assert patched.count("\r\n") == (patched.count("\n") if "\r" in text else 0)
    document = yaml.safe_load(patched)
    steps, tests = document["jobs"]["build"]["steps"], document["jobs"]["unit"]
    assert [step.get("name", "")[:5] for step in steps] == ["", "Insta", "Resto", "Build", ""]
    assert steps[2]["with"]["restore-keys"] == "ccache-a-\nccache-\n"
    assert steps[3]["run"].endswith("ccache -z\ntime cmake --build build\n")
    assert (tests["name"][-2:], tests["strategy"]["matrix"]["group"]) == ("/3", [1, 2, 3])
    assert "--splits 3 " in tests["steps"][1]["run"]
    assert document["jobs"]["docs"]["steps"][1]["with"]["name"] == "artifact-${{ matrix.shard }}"
    assert document["concurrency"]["cancel-in-progress"] is True
    if not shutil.which("actionlint"):
        missing("actionlint is not on PATH")
    assert subprocess.run(["actionlint", "-shellcheck=", file], capture_output=True, text=True).stdout == ""


def test_a_patch_holds_only_its_own_lines_in_the_files_own_indentation():
    patch, build, _, _ = opened(LAYOUTS["indented by four"](TEXT))
    patch.set_env(build.steps[1], "A", "b")
    patch.insert_steps(build.steps[1], "- name: C\n  run: d")
    assert changes(patch) == [
        f"+{' ' * 12}{line}" for line in ("-   name: C", "    run: d", "    env:", "        A: b")
    ]
    assert "run: d\n " + " " * 12 + "# Keeps the objects." in patch.diff()


def test_a_value_that_other_jobs_share_is_not_changed():
    patch, first, _ = opened("jobs:\n  a:\n    env: &both\n      A: b\n  b:\n    env: *both\n")
    with pytest.raises(PatchError):
        patch.set_env(first, "C", "d")


@pytest.mark.parametrize(
    ("old", "new", "job"),
    [
        ("--splits 2 --group", "--of-two", 2),
        ("- os: macos-15", "- os: windows-2025", 1),
        ("- run: 'make docs'", "- uses: actions/download-artifact@v4", 3),
    ],
    ids=["the count is hidden", "a cell would get no shard", "an artifact is read by name"],
)
def test_shards_that_would_lose_work_give_no_patch(old, new, job):
    found = opened(TEXT.replace(old, new))
    with pytest.raises(PatchError):
        found[0].set_shards(found[job], 4)
