"""Follows two savings' own lines with real tools, and holds what they promised against what they saved.

A job's time is the CPU time of its commands, so that other work on the machine does not count. It is multiplied by
`SCALE`, since a saving must be worth minutes and these projects take seconds.
"""

import io
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml

from benchmarks.harness import Ratio
from ingest.formats import JobReader
from ingest.schema.results import Json
from tests.support.product import Product

REPO = "real/tools"
SCALE = 300
GOAL_PERCENT = 25

_START = datetime.now(UTC) - timedelta(days=2)
_SOURCE = """#include <map>
#include <string>
int count_{0}(const std::string &text) {{ std::map<std::string, int> seen; return ++seen[text] + {1}; }}
"""
_CONFTEST = """
import time, pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    start = time.process_time()
    yield
    item.cpu_seconds = time.process_time() - start

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    report.duration = item.cpu_seconds if call.when == "call" else 0
    return report
"""
_TESTS = """
import time, pytest

@pytest.mark.parametrize("size", range(1, {count} + 1))
def test_sum(size):
    end = time.process_time() + size * 0.025  # as long on any machine
    while time.process_time() < end:
        sum(range(10_000))
"""


def run() -> list[Ratio]:
    trials: dict[str, Callable[[Product], Json]] = {
        "ccache, knowing the changed files": lambda product: follow_cache(product, files=12, runs=5),
        "ccache, on the assumed hit rate": lambda product: follow_cache(product, files=12, runs=5, tell_changes=False),
        "pytest-split": lambda product: follow_shards(product, tests=18, runs=3),
    }
    ratios = []
    for name, trial in trials.items():
        with tempfile.TemporaryDirectory() as folder:
            saving = trial(Product(Path(folder)))
        promised, saved = saving["promised_seconds"] / SCALE, saving["saved_seconds"] / SCALE
        detail = f"promised {promised:.2f} s, saved {saved:.2f} s of CPU time a run"
        ratios.append(
            Ratio(f"A saving's error: {name}", abs(promised / saved - 1) * 100, "%", GOAL_PERCENT, None, detail)
        )
    return ratios


def follow_cache(product: Product, files: int, runs: int, tell_changes: bool = True) -> Json:
    """Each commit edits one file, and builds from clean. Returns the saving once it is taken."""
    names = [f"part_{index}.cpp" for index in range(files)]
    for index, name in enumerate(names):
        product.write(name, _SOURCE.format(index, 0))
    project = f"cmake_minimum_required(VERSION 3.16)\nproject(app CXX)\nadd_library(app {' '.join(names)})\n"
    product.write("CMakeLists.txt", project)

    def commit(index: int, statistics: str = "true") -> Json:
        edited = names[index % files]
        product.write(edited, _SOURCE.format(index % files, index + 1))
        _shell(product, "ninja -C build -t clean && rm -f build/.ninja_log")
        seconds, log = _shell(product, "cmake --build build")[0], _shell(product, statistics)[1]
        job = _job(
            index, "build", seconds, {".ninja_log": (product.folder / "build/.ninja_log").read_text(), "job.log": log}
        )
        wall = max(unit["start"] + unit["seconds"] for unit in job["measurements"])
        for unit in job["measurements"]:  # ninja's times are wall times
            unit.update({name: unit[name] * job["seconds"] / wall for name in ("start", "seconds")})
        return job | {"changed_files": [edited] if tell_changes else None}

    configure = "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release"
    _shell(product, configure)
    product.load([commit(index) for index in range(3)])
    steps = {step["name"]: step.get("run", "") for step in yaml.safe_load(_saving(product, "no-cache")["lines"])}
    # The other two steps install ccache and keep its folder, which stays here anyway.
    _shell(product, steps["Compile through ccache"])
    _shell(product, f"rm -r build && {configure}")
    product.load([commit(index, steps["Show ccache statistics"] + "; ccache -z") for index in range(3, 4 + runs)])
    return _saving(product, "no-cache")


def follow_shards(product: Product, tests: int, runs: int) -> Json:
    product.write("conftest.py", _CONFTEST)
    product.write("tests/test_sums.py", _TESTS.format(count=tests))

    def job(index: int, name: str, command: str) -> Json:
        seconds = _shell(product, f"{sys.executable} -m {command} -p pytest_split.plugin --junitxml=junit.xml")[0]
        record = _job(index, name, seconds, {"junit.xml": (product.folder / "junit.xml").read_text()})
        for test in record["measurements"]:
            test["seconds"] *= SCALE
        return record

    product.load([job(index, "test", "pytest") for index in range(runs)])
    lines = yaml.safe_load(_saving(product, "no-shards")["lines"])
    product.write(".test_durations", product.run("durations", REPO).stdout)
    product.load(
        job(index, f"test ({shard})", lines["steps"][0]["run"].replace("${{ matrix.shard }}", str(shard)))
        for index in range(runs, runs + 3)
        for shard in lines["strategy"]["matrix"]["shard"]
    )
    return _saving(product, "no-shards")


def _shell(product: Product, command: str) -> tuple[float, str]:
    """Its CPU seconds and output. One file compiles at a time, so that CPU time stands for wall time."""
    (exported := product.folder / "github.env").touch()
    env = {"PATH": os.environ["PATH"], "RUNNER_TEMP": str(product.folder), "GITHUB_ENV": str(exported)}
    env |= {"CMAKE_BUILD_PARALLEL_LEVEL": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env |= dict(line.split("=", 1) for line in exported.read_text().splitlines())
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.check_output(["bash", "-ec", command], cwd=product.folder, env=env, text=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, output


def _job(index: int, name: str, seconds: float, files: dict[str, str]) -> Json:
    reader = JobReader()
    for path, text in files.items():
        reader.read(io.BytesIO(text.encode()), path)
    where = {"repo": REPO, "sha": f"{index:040}", "run": index + 1, "job": name, "conclusion": "success"}
    when = {"started": (_START + timedelta(hours=index)).isoformat(), "seconds": seconds * SCALE}
    return where | when | reader.results().to_json()


def _saving(product: Product, kind: str) -> Json:
    [saving] = [row for row in json.loads(product.run("savings", REPO, "--json").stdout) if row["kind"] == kind]
    return saving
