"""Whether the time and memory of `load`, analysis included, grow no faster than the work."""

import tempfile
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import COMPILEWATCH, Cost, Ratio, process_cost

USUAL = {"tests": 1000, "runs": 50, "jobs a run": 2, "repositories": 1}


def run() -> list[Ratio]:
    usual, ratios = _cost(USUAL), []
    for what, count in USUAL.items():
        large = _cost(USUAL | {what: 10 * count})
        memory = f"{large.peak_mb:.0f} MB; {usual.peak_mb:.0f} MB"
        time = f"{large.seconds:.1f} s; {usual.seconds:.1f} s"
        ratios.append(
            Ratio(f"`load` with 10× the {what}, time", large.seconds / usual.seconds, at_most=10, detail=time)
        )
        ratios.append(
            Ratio(f"`load` with 10× the {what}, memory", large.peak_mb / usual.peak_mb, at_most=10, detail=memory)
        )
    return ratios


def _cost(size: dict[str, int]) -> Cost:
    jobs = (
        suites.job(run, size["tests"], repo=f"bench/suite-{repository}", job=f"test (py3.{version})")
        for repository in range(size["repositories"])
        for run in range(size["runs"])
        for version in range(size["jobs a run"])
    )
    with tempfile.TemporaryDirectory() as folder:
        history = suites.write_history(Path(folder) / "history.jsonl", jobs)
        return process_cost([*COMPILEWATCH, "load", history], {"COMPILEWATCH_HOME": folder, "DATABASE_URL": ""})
