"""The CMake recipe's own commands, with real GCC, ninja and ccache. The job's log is all that is read."""

import shlex

import pytest
import yaml

from tests.support.builders import REPO, sha
from tests.support.builds import HEAVY, UNITS, shell, small_project
from tests.support.paths import ROOT
from tests.support.product import Product

STEPS = yaml.safe_load((ROOT / "dashboard/recipes/cmake-ninja-ccache.yml").read_text())["jobs"]["build"]["steps"]


def run_recipe(project, log):
    """As a new runner would, with the cache restored."""
    script = "\n".join(step["run"] for step in STEPS if "run" in step and " install " not in step["run"])
    script = script.replace("compilewatch-record", shlex.join([*project.command, "record"]))
    printed = shell(project, f"exec 2>&1; set -e; export GITHUB_ACTIONS=true; rm -rf build\n{script}")
    log.write_text("".join(f"2026-09-01T12:00:00.0000000Z {line}\n" for line in printed.splitlines()))
    return log


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpp")
    project = small_project(Product(folder / "geo"))
    made = {name: run_recipe(project, folder / f"{name}.log") for name in ("cold", "warm")}
    project.write("include/common.h", HEAVY)
    return made | {"heavy": run_recipe(project, folder / "heavy.log")}


def test_the_log_has_each_units_work_and_cache_outcome(product, logs):
    for name, hits in (("cold", 0), ("warm", 1)):
        results = product.json("parse", logs[name])
        units = [row for row in results["measurements"] if row["name"].endswith(".cpp.o")]
        assert [(row["cache_hits"], row["cache_misses"]) for row in units] == [(hits, 1 - hits)] * len(UNITS)
        assert all(("peak_memory_bytes" in row, "cpu_seconds" in row) == (not hits,) * 2 for row in units)
        assert all(row["included_bytes"] > 10_000 for row in units)
        assert results["warnings"] == []


def test_the_report_names_the_header_though_the_base_compiled_nothing(product, logs):
    for name, more in (("cold", ()), ("warm", ()), ("heavy", ("--pull", 7, "--base-sha", sha("warm")))):
        product.run("ingest", logs[name], "--repo", REPO, "--sha", sha(name), "--job", "build", *more)
    comment = product.run("report", REPO, "--pull", 7, "--fail-on", "regression", status=1).stdout

    assert "`include/common.h` now includes `include/util.h` → `<regex>`" in comment
    assert "CMakeFiles" not in comment
