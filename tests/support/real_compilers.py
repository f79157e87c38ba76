"""Runs suites under TEST_TORCH_PYTHON, a Python with torch 2.13.0, JAX and the plugin, as script/torch-env makes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.paths import ROOT
from tests.support.programs import missing

FIXTURES = ROOT / "plugin/tests/fixtures"


def run_python(folder, *arguments, **variables):
    if not (python := os.environ.get("TEST_TORCH_PYTHON")):
        missing("TEST_TORCH_PYTHON is not set; see script/torch-env")
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")} | {
        "CI": "true",
        "PYTHONPATH": str(ROOT / "plugin/src"),
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"),
        # Without vector instructions a kernel compiles several times faster, and none are tried out first.
        "ATEN_CPU_CAPABILITY": "default",
        "TORCHINDUCTOR_VEC_ISA_OK": "1",
        "TMPDIR": str(_shared(folder)),  # Inductor precompiles its own header there
    }
    command = [Path(python).absolute(), *arguments]
    done = subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _shared(folder):
    """Pytest's folder for this whole run, of which each xdist worker has a part."""
    return folder.parents[1 if "PYTEST_XDIST_WORKER" in os.environ else 0]


def run_suite(folder, suite, *options, **variables):
    (folder / "tests").mkdir(exist_ok=True)
    shutil.copy(FIXTURES / f"{suite}_suite.py", folder / f"tests/test_{suite}.py")
    (folder / "pytest.ini").touch()
    return run_python(folder, "-m", "pytest", "-q", "--disable-warnings", *options, **variables)


def compilewatch(*arguments):
    return subprocess.check_output([sys.executable, "-m", "compilewatch", *arguments], text=True)


def parse(path):
    results = json.loads(compilewatch("parse", path, "--json"))
    assert results["warnings"] == []
    return {test["name"].partition("::")[2]: test for test in results["measurements"]}, results["environment"]


def total(tests, field):
    return sum(test[field] for test in tests.values())
