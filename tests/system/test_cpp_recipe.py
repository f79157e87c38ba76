"""The CMake recipe's own commands, with real clang, ninja and ccache."""

import os
import shutil
import subprocess

import pytest
import yaml

from tests.support.builders import REPO, sha
from tests.support.paths import ROOT
from tests.support.product import Product
from tests.support.programs import missing

STEPS = yaml.safe_load((ROOT / "dashboard/recipes/cmake-ninja-ccache.yml").read_text())["jobs"]["build"]["steps"]
UNITS = ("area", "io", "mesh")
PROJECT = {
    "CMakeLists.txt": f"""
        cmake_minimum_required(VERSION 3.16)
        project(geo CXX)
        add_library(geo {" ".join(f"src/{unit}.cpp" for unit in UNITS)})
        target_include_directories(geo PRIVATE include)
    """,
    "include/common.h": "#pragma once\n#include <cstddef>\n#include <utility>\n",
    "include/util.h": "#pragma once\n#include <regex>\n#include <future>\n",
    **{f"src/{unit}.cpp": f'#include "common.h"\nint {unit}() {{ return 1; }}\n' for unit in UNITS},
}


def run_recipe(checkout, temporary, artifact):
    """As a new runner would, with the cache restored. Returns the folder of the job's log and uploaded files."""
    shutil.rmtree(checkout / "build", ignore_errors=True)
    env = os.environ | {"RUNNER_TEMP": str(temporary), "CCACHE_DIR": str(temporary / "ccache")}
    scripts = [step["run"] for step in STEPS if "run" in step and "apt-get" not in step["run"]]
    done = subprocess.run(["bash", "-ec", "\n".join(scripts)], cwd=checkout, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for pattern in STEPS[-1]["with"]["path"].split():
        for file in checkout.glob(pattern):
            (copy := artifact / file.relative_to(checkout / "build")).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    (artifact / "job.log").write_text(done.stdout)
    return artifact


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    for program in ("clang++", "cmake", "ninja", "ccache"):
        if not shutil.which(program):
            missing(f"{program} is not on PATH")
    folder = tmp_path_factory.mktemp("cpp")
    project = Product(folder / "geo")
    for name, text in PROJECT.items():
        project.write(name, text)
    made = {name: run_recipe(project.folder, folder, folder / name) for name in ("cold", "warm")}
    project.write("include/common.h", PROJECT["include/common.h"] + '#include "util.h"\n')
    return made | {"heavy": run_recipe(project.folder, folder, folder / "heavy")}


def test_tracing_leaves_ccache_on(product, builds):
    for name, hits in (("cold", 0), ("warm", 1)):
        results = product.json("parse", builds[name])
        units = [row for row in results["measurements"] if row["name"].endswith(".cpp.o")]
        assert [row["cache_hits"] for row in units] == [hits] * len(UNITS)
        assert all(("peak_memory_bytes" in row, "frontend_seconds" in row) == (not hits,) * 2 for row in units)
        assert results["warnings"] == []


def test_the_report_names_the_header_though_the_base_compiled_nothing(product, builds):
    for name, more in (("cold", ()), ("warm", ()), ("heavy", ("--pull", 7, "--base-sha", sha("warm")))):
        product.run("ingest", builds[name], "--repo", REPO, "--sha", sha(name), "--job", "build", *more)
    comment = product.run("report", REPO, "--pull", 7, "--fail-on", "regression", status=1).stdout

    assert "`include/common.h` now includes `include/util.h` → `<regex>`" in comment
    assert "in 3 units" in comment
    assert "CMakeFiles" not in comment


def test_so_does_a_diff_of_two_builds(product, builds):
    report = product.json("diff", builds["cold"], builds["heavy"])

    (slower,) = [finding for finding in report["findings"] if finding["type"] == "regression"]
    assert (report["verdict"], slower["cause"]) == ("regression", "code")
    assert "include/common.h now includes include/util.h → <regex>" in slower["summary"]
    assert "CMakeFiles/geo.dir/src/io.cpp.o" in slower["names"]
