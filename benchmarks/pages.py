"""Each page's 95th percentile at ten times the measurements, and the Job table at 300,000 tests.

Both histories lie within the default period, so the larger is ten times as dense: no page can pass by ignoring old
runs. A request goes through all of Django but no socket, and pages' own memos are emptied before each.

    python -m benchmarks.pages --measurements 5000000
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile

import numpy as np

from benchmarks.harness import Ratio

MEASUREMENTS = 50_000_000
LEAST_MEASUREMENTS = 2_000_000  # a tenth of less has no pull request and no finding
LARGE_JOB = 300_000
GOAL = 2
ROUNDS = 3


def run(measurements: int = MEASUREMENTS, large_job: int = LARGE_JOB) -> list[Ratio]:
    small, large = _timings("history", measurements // 10, measurements)
    sizes = f"at {measurements / 1e6:g} million measurements", f"at {measurements / 1e7:g} million"
    ratios = [
        Ratio(
            f"{page} page, 95th percentile at ten times the data",
            large[page] / small[page],
            at_most=GOAL,
            detail=f"{large[page]:.0f} ms {sizes[0]}, {small[page]:.0f} ms {sizes[1]}",
        )
        for page in large
    ]
    [table] = _timings("large-job", large_job)
    return ratios + [Ratio(f"Job of {large_job:,} tests: {use}", ms, "ms") for use, ms in table.items()]


def _timings(site: str, *sizes: int) -> list[dict[str, float]]:
    """Milliseconds at each size. The installations take turns, so that all meet the same load on the machine."""
    with tempfile.TemporaryDirectory() as folder:
        homes = [f"{folder}/{size}" for size in sizes]
        for home, size in zip(homes, sizes, strict=True):
            _call(home, f"fill({site!r}, {size})")
        rounds = [[json.loads(_call(home, f"report({site!r})")) for home in homes] for _ in range(ROUNDS)]
    return [
        {page: 1000 * float(np.percentile([times[page] for times in own], 95)) for page in own[0]}
        for own in zip(*rounds, strict=True)
    ]


def _call(home: str, call: str) -> bytes:
    env = os.environ | {"COMPILEWATCH_HOME": home, "DATABASE_URL": "", "REDIS_URL": "", "COMPILEWATCH_URL": ""}
    script = f"from benchmarks import page_sites; page_sites.{call}"
    command = [sys.executable, "-m", "compilewatch", "shell", "--verbosity", "0", "--command", script]
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--measurements", type=int, default=MEASUREMENTS, help="in the larger history")
    parser.add_argument("--large-job", type=int, default=LARGE_JOB, help="tests in the large job")
    options = parser.parse_args()
    if options.measurements < LEAST_MEASUREMENTS:
        parser.error(f"--measurements must be at least {LEAST_MEASUREMENTS}")
    for ratio in run(options.measurements, options.large_job):
        print(f"{ratio.work}: {ratio.value:.2f} {ratio.unit} {ratio.detail}")
