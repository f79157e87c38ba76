"""The ids in `.test_durations`, held against those that pytest-split writes and reads."""

import json
import os
import re
import subprocess
import sys

import pytest

from ingest.schema.node_ids import doubts, node_id
from tests.ingest.formats.inputs import read
from tests.support.paths import ROOT

CLASSES = """
import unittest, pytest
@pytest.mark.parametrize("text", ["a::b", "x/y-1.5"])
def test_params(text): pass
class TestOuter:
    class TestInner:
        def test_nested(self): pass
class legacy_case(unittest.TestCase):
    def test_old(self): pass
"""
GUESSABLE = {"tests/GPU/test_a.py": CLASSES, "tests/v1.2/test_v.py": CLASSES, "tests/Model_test.py": CLASSES}
BEYOND_GUESSING = {"tests/en.US/test_dotted.py": CLASSES}


def run_pytest(folder, *arguments):
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTHONPATH": str(ROOT / "plugin" / "src")}
    command = [sys.executable, "-m", "pytest", "-p", "pytest_split.plugin", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("files", "options", "with_log"),
    [
        (GUESSABLE, [], False),
        (GUESSABLE | BEYOND_GUESSING, ["-v"], True),
        (GUESSABLE | BEYOND_GUESSING, ["-p", "pytest_compilewatch.plugin"], False),
    ],
    ids=["a report alone", "with its log", "with the plugin"],
)
def test_pytest_split_knows_every_id(tmp_path, files, options, with_log):
    for name, source in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    log = run_pytest(tmp_path, "--store-durations", "--junitxml=junit.xml", *options)
    names = [test.name for test in read((tmp_path / "junit.xml").read_bytes(), *[log] * with_log).measurements]
    assert sorted(map(node_id, names)) == sorted(json.loads((tmp_path / ".test_durations").read_text()))
    assert bool(doubts(names)) == ("pytest_compilewatch.plugin" not in options)

    # For a test that it does not find, pytest-split assumes the mean, which would change this sum.
    durations = {node_id(name): 2**at for at, name in enumerate(names)}
    (tmp_path / ".test_durations").write_text(json.dumps(durations))
    said = run_pytest(tmp_path, "--splits=1", "--group=1", "--collect-only")
    assert float(re.search(r"estimated duration: ([\d.]+)s", said)[1]) == sum(durations.values())
