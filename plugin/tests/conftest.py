import io
import os
import shutil
import sys
from pathlib import Path

import pytest

from ingest.formats import JobReader

HERE = Path(__file__).parent
# Name another Python, with pytest and pytest-xdist, to try the plugin on older versions.
PYTHON = os.environ.get("TEST_PLUGIN_PYTHON", sys.executable)


class Run:
    """A pytest run in a process of its own, and what the dashboard reads from it."""

    def __init__(self, result, junit_path):
        self.status = result.ret
        self.output = result.stdout.str()
        self.block = [line for line in result.outlines if line.startswith("compilewatch:")]
        self.from_log = self.read(self.output.encode())
        self.from_junit = self.read(junit_path.read_bytes())
        self.tests = {test.name.partition("::")[2]: test for test in self.from_log.measurements}

    @staticmethod
    def read(*files):
        reader = JobReader()
        for content in files:
            reader.read(io.BytesIO(content), "file")
        return reader.results()


@pytest.fixture
def run(pytester, monkeypatch, tmp_path_factory):
    """Runs a test file on a pretended CI, beside a stand-in for torch."""
    shutil.copytree(HERE / "fixtures/stand_in/torch", pytester.path / "torch")
    monkeypatch.setenv("PYTHONPATH", str(HERE.parent / "src"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # Without bytecode, most of each run would go on compiling pytest.
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for name in ("GITHUB_ACTIONS", "BUILD_NUMBER", "TF_BUILD", "__TOX_ENVIRONMENT_VARIABLE_ORIGINAL_CI"):
        monkeypatch.delenv(name, raising=False)

    def run(source, *options, ci="true"):
        monkeypatch.setenv("CI", ci)
        pytester.makepyfile(test_it=source)
        plugins = ["-p", "pytest_compilewatch.plugin", *(["-p", "xdist.plugin"] if "-n2" in options else [])]
        result = pytester.run(PYTHON, "-m", "pytest", *plugins, "--junitxml=junit.xml", *options)
        return Run(result, pytester.path / "junit.xml")

    return run
