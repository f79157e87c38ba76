"""What pytest-compilewatch adds to a test run: a fixed cost for each test, whatever the test does."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Ratio

PLUGIN = Path(__file__).parent.parent / "plugin"
EMPTY_TESTS = 3_000
SHORT_TEST_SECONDS = 0.01
REPEATS = 5
# With torch imported, every test gets all five figures, and that is the dearer case.
SUITE = f"""
import pytest, torch._dynamo.utils

@pytest.mark.parametrize("n", range({EMPTY_TESTS}))
def test_empty(n):
    pass
"""


def run() -> list[Ratio]:
    """Empty tests make the cost large enough to measure. Its share of a longer test follows from that."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_empty.py").write_text(SUITE)
        pairs = [
            (_cpu_seconds(folder), _cpu_seconds(folder, "-p", "pytest_compilewatch.plugin")) for _ in range(REPEATS)
        ]
    without, watched = (min(side) / EMPTY_TESTS for side in zip(*pairs, strict=True))
    added = max(0.0, watched - without)
    detail = f"{added * 1e6:.0f} µs a test, beside pytest's own {without * 1e6:.0f} µs"
    return [
        Ratio("Plugin overhead on 10 ms tests", 100 * added / (without + SHORT_TEST_SECONDS), "%", 2, detail=detail),
        Ratio("Plugin overhead on empty tests", 100 * added / without, "%", detail=detail),
    ]


def _cpu_seconds(folder: str, *options: str) -> float:
    """Of a whole run on CI that also writes JUnit."""
    environment = os.environ | {
        "CI": "true",
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(Path(folder, "bytecode")),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join(str(PLUGIN / path) for path in ("src", "tests/fixtures/stand_in")),
    }
    command = [sys.executable, "-m", "pytest", "-q", "--junitxml=junit.xml", *options]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
