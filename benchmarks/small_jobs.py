"""`load` of many small jobs and many pull requests, which is what most repositories have."""

import argparse
import gzip
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import COMPILEWATCH, Ratio, print_rows, process_cost, set_up_django
from ingest.schema.results import Json

JOBS, RUNS, PULLS_PER_PUSH = 20, 200, 7
STEPS = ("Configure", "Build", "Test", "Other steps")


def run(outside: Path | None = None) -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        history = Path(folder, "history.jsonl")
        if outside:
            history.write_bytes(
                gzip.decompress(outside.read_bytes()) if outside.suffix == ".gz" else outside.read_bytes()
            )
        else:
            suites.write_history(history, _simulated())
        whole = _load_seconds(history)
        jobs, storing = _store(history, Path(folder))
    what = f"{jobs:,} small jobs ({outside.name if outside else 'simulated'})"
    return [
        Ratio(f"Storing and arranging {what}, CPU a job", 1000 * storing / jobs, "ms", detail=f"{storing:.1f} s"),
        Ratio(f"`load` of {what}, with analysis, CPU a job", 1000 * whole / jobs, "ms", detail=f"{whole:.1f} s"),
    ]


def _simulated() -> Iterator[Json]:
    """Each push is followed by pull requests built on it. Jobs know only their steps."""
    rng = random.Random(0)
    usual = [[rng.lognormvariate(4, 1) for _ in STEPS] for _ in range(JOBS)]
    for index in range(RUNS):
        push = index - index % (PULLS_PER_PUSH + 1)
        where: Json = {"parents": [suites.sha(push - PULLS_PER_PUSH - 1)]}
        if index != push:
            where = {"parents": None, "pull": index, "branch": f"topic-{index}", "base_sha": suites.sha(push)}
        for job, times in enumerate(usual):
            speed = rng.gauss(1, 0.1)
            steps = [
                {
                    "kind": "step",
                    "name": name,
                    "outcome": "passed",
                    "seconds": round(seconds * speed * rng.gauss(1, 0.05)),
                }
                for name, seconds in zip(STEPS, times, strict=True)
            ]
            seconds = sum(step["seconds"] for step in steps)
            yield (
                suites.job(index, 0, job=f"build-{chr(97 + job)}") | where | {"seconds": seconds, "measurements": steps}
            )


def _load_seconds(history: Path) -> float:
    with tempfile.TemporaryDirectory() as home:
        return process_cost(
            [*COMPILEWATCH, "load", history], {"COMPILEWATCH_HOME": home, "DATABASE_URL": ""}
        ).cpu_seconds


def _store(history: Path, home: Path) -> tuple[int, float]:
    set_up_django(home)
    from ingest.models import Work
    from ingest.schema.history_file import load_history
    from ingest.work import finish

    start = time.process_time()
    with history.open("rb") as file:
        jobs = sum(load_history(file).values())
    finish(Work.objects.filter(kind="arrange"))
    return jobs, time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.small_jobs", description=__doc__)
    parser.add_argument(
        "history", nargs="?", type=Path, help="as `export` writes it, perhaps gzipped; default: simulated"
    )
    options = parser.parse_args()
    sys.exit(not print_rows(run(options.history)))
