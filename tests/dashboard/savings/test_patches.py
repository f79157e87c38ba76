"""Each patch is given to real git, and its result to real actionlint."""

import shutil
import subprocess
from functools import partial
from types import SimpleNamespace

import pytest
import yaml

from dashboard.savings import edits
from dashboard.savings.scheduling import request_finding
from ingest.errors import InputError
from ingest.store.workflows import store_workflow
from ingest.workflows.files import WorkflowFile
from tests.dashboard.savings.histories import build, listed, pushed, suite
from tests.support.builders import REPO, load
from tests.support.programs import missing

PATH = ".github/workflows/ci.yml"
CORES = '"$(getconf _NPROCESSORS_ONLN)"'
SPLIT = "--splits 4 --group ${{ matrix.shard }} --splitting-algorithm least_duration"
SHARDS = partial(edits.adding_shards, 4)


def measuring(kind, *tools):
    return SimpleNamespace(counts={kind: 9}, environment=tools, formats=[])


CCACHE = edits.adding_cache(measuring("unit"))


def workflow(*steps, job="test", system="ubuntu-24.04"):
    """A step is its script, or else all of it."""
    written = yaml.safe_dump([{"run": step} if isinstance(step, str) else step for step in steps], width=999)
    lines = "".join(f"      {line}\n" for line in written.splitlines())
    return f"name: CI\non: [push, pull_request]\njobs:\n  {job}: # ours\n    runs-on: {system}\n    steps:\n{lines}"


def cache(key):
    return {"uses": "actions/cache@v4", "with": {"path": "out", "key": key}}


@pytest.fixture
def apply(tmp_path):
    def applied(text, patch):
        (file := tmp_path / PATH).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path, check=True)
        if not shutil.which("actionlint"):
            missing("actionlint is not on PATH")
        assert subprocess.run(["actionlint", "-shellcheck=", file], capture_output=True, text=True).stdout == ""
        assert "# ours" in file.read_text()
        return yaml.safe_load(file.read_text())

    return applied


def patch_of(text, edit):
    return edits.patch_of(WorkflowFile(PATH, {PATH: text}), "test", edit)


@pytest.mark.parametrize(
    ("edit", "script", "expected"),
    [
        (edits.building_on_every_core, "cd src && make -j1 all", f"cd src && make -j{CORES} all"),
        (edits.building_on_every_core, "cmake --build out -- -k", f"cmake --build out -j {CORES} -- -k"),
        (edits.building_on_every_core, "cmake --build --preset ci", f"cmake --build --preset ci -j {CORES}"),
        (edits.building_on_every_core, "cmake -B out\nmake", f"cmake -B out\nmake -j {CORES}"),
        (edits.building_on_every_core, "make\nmake install", f"make -j {CORES}\nmake -j {CORES} install"),
        (
            SHARDS,
            "pip install pytest\npytest",
            f"pip install pytest\npython -m pip install pytest-split\npytest {SPLIT}",
        ),
        (SHARDS, "uv run pytest -q tests", f"uv run --with pytest-split pytest {SPLIT} -q tests"),
        (edits.splitting_by_duration, "pytest --splits 2", "pytest --splitting-algorithm least_duration --splits 2"),
        (partial(edits.repeating_ctest, "--repeat until-pass:3"), "ctest -V", "ctest --repeat until-pass:3 -V"),
    ],
)
def test_a_command_is_changed_where_it_is_run(apply, edit, script, expected):
    text = workflow(script)
    assert apply(text, patch_of(text, edit))["jobs"]["test"]["steps"] == [{"run": expected}]


@pytest.mark.parametrize(
    ("job", "script", "place"),
    [
        (measuring("unit"), "cmake -B out && cmake --build out", 4),
        (measuring("unit", "rustc"), "cargo build", 2),
        (measuring("test"), "python -m pytest", 3),
        (measuring("test", "jax"), "pytest", 3),
    ],
)
def test_a_cache_is_restored_after_installing_and_before_compiling(apply, job, script, place):
    text = workflow("sudo apt-get install cmake cargo pytest", script)
    steps = apply(text, patch_of(text, edits.adding_cache(job)))["jobs"]["test"]["steps"]
    assert (steps[0]["run"][:4], steps[place]["run"]) == ("sudo", script)
    assert any("cache" in step.get("uses", "") for step in steps[:place])
    assert ("env" in steps[place]) == ("test" in job.counts)


def test_restore_keys_are_the_parts_of_the_key_that_stay(apply):
    text = workflow(cache("pip-${{ hashFiles('a') }}"), cache("xcode-${{ runner.os }}-${{ hashFiles('b') }}"))
    steps = apply(text, patch_of(text, edits.adding_restore_keys("xcode-macOS-1f")))["jobs"]["test"]["steps"]
    assert [step["with"].get("restore-keys") for step in steps] == [None, "xcode-${{ runner.os }}-"]


def test_each_new_shard_keeps_a_compile_cache_of_its_own(apply):
    text = workflow(cache("pip"), cache("inductor"), "pytest")
    steps = apply(text, patch_of(text, SHARDS))["jobs"]["test"]["steps"]
    assert [step["with"]["key"] for step in steps[:2]] == ["pip", "shard${{ matrix.shard }}-inductor"]


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        (workflow("./ci/build.sh # runs cmake"), CCACHE),
        (workflow("cmake -B out", system="macos-15"), CCACHE),
        (workflow(cache("ccache"), "cmake -B out"), CCACHE),
        (workflow("cmake -B out", job="other"), CCACHE),
        (workflow('docker run ci sh -c "cd src && cmake -B out"'), CCACHE),
        (workflow("apt-get install \\\n  make \\\n  gcc"), edits.building_on_every_core),
        (workflow("make\n" * 1000), edits.building_on_every_core),
        (workflow("pytest a", "pytest b"), SHARDS),
        (workflow("cmake -G Ninja -B out\ncmake --build out"), edits.building_on_every_core),
        (workflow(cache("fixed")), edits.adding_restore_keys("fixed")),
    ],
)
def test_where_the_place_is_in_doubt_there_is_no_patch(text, edit):
    assert patch_of(text, edit) == ""


def load_with(text, jobs):
    repository = load(jobs)
    repository.runs.update(workflow_source=store_workflow(repository, WorkflowFile(PATH, {PATH: text})))
    request_finding(repository.streams.get())


def test_the_page_the_api_and_the_command_give_one_patch(command, visitor, apply):
    load_with(text := workflow("pytest").replace("\n", "\r\n"), [suite(index) for index in range(3)])
    [saving] = listed(command)
    assert apply(text, saving["patch"])["jobs"]["test"]["strategy"]["matrix"]["shard"] == [*range(1, 9)]
    assert visitor.client.get(visitor.page("savings/").link("Download the patch")).text == saving["patch"]
    assert visitor.get(f"/api/v1/repos/{REPO}/savings").json() == [saving]
    assert command("savings", REPO, "--patch", saving["id"]) == saving["patch"]
    with pytest.raises(InputError, match="no saving 0 with a patch"):
        command("savings", REPO, "--patch", 0)


def test_superseded_runs_get_a_concurrency_group(command, apply):
    runs = [pushed(pull, push, 100 * push) for pull in range(1, 5) for push in (0, 1)]
    load_with(text := workflow("make"), [suite(0, {}), *runs])
    assert apply(text, listed(command, "superseded")[0]["patch"])["concurrency"]["cancel-in-progress"] is True


@pytest.mark.parametrize(("background", "seconds"), [(False, 360), (True, 90)])
def test_a_build_saves_no_more_than_it_outlasts_the_step_beside_it(command, background, seconds):
    runs = [build(index, cores=1, runner="ubuntu-24.04") for index in range(3)]
    for run in runs:
        run["measurements"] += [
            {"kind": "step", "name": n, "seconds": s} for n, s in (("Lint", 400), ("Run make", 490))
        ]
    load_with(workflow({"name": "Lint", "run": "./lint", "background": background}, "make", job="build"), runs)
    assert listed(command, "one-core")[0]["seconds"] == seconds
