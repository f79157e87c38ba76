"""What making the database adds to a new installation's first command."""

import tempfile
from pathlib import Path

from benchmarks.harness import COMPILEWATCH, Ratio, process_cost


def run() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        homes = [Path(folder, str(attempt)) for attempt in range(5)]
        first = min(map(_cpu_seconds, homes))
        later = min(map(_cpu_seconds, homes))
    work = "A new installation's first command, beside a later one"
    return [Ratio(work, first / later, at_most=2, detail=f"{first:.2f} s of CPU; {later:.2f} s")]


def _cpu_seconds(home: Path) -> float:
    env = {"COMPILEWATCH_HOME": str(home), "DATABASE_URL": ""}
    return process_cost([*COMPILEWATCH, "token", "bench/first"], env).cpu_seconds
