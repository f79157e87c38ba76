"""`ingest` of a very large report, its cost as the history grows, and what measurements take on disk."""

import sys
import tempfile
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import COMPILEWATCH, Cost, Ratio, process_cost

LARGE = 300_000
FULL_WINDOW = 33  # the first of these jobs that is judged with the longest window of its size
TRIES = 3
JUNITPARSER = """
import sys
from junitparser import JUnitXml
[(case.classname, case.name, case.time, case.result) for suite in JUnitXml.fromfile(sys.argv[1]) for case in suite]
"""


def run() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [*_large_report(folder), _more_history(folder, 20), _more_history(folder, 200), _disk(folder)]


def _env(home: Path) -> dict[str, str]:
    return {"COMPILEWATCH_HOME": str(home), "DATABASE_URL": ""}


def _ingest(home: Path, tests: int, run: int, repo: str = suites.REPO) -> Cost:
    report = suites.write_junit(home.parent / "junit.xml", tests, run)
    options = ["--repo", repo, "--job", "test", "--sha", suites.sha(run), "--run", str(run + 1)]
    return process_cost([*COMPILEWATCH, "ingest", report, *options], _env(home))


def _load(home: Path, runs: int, tests: int, *, compiles: bool = False) -> None:
    jobs = (suites.job(run, tests, compiles=compiles) for run in range(runs))
    process_cost([*COMPILEWATCH, "load", suites.write_history(home.parent / "history.jsonl", jobs)], _env(home))


def _large_report(folder: Path) -> list[Ratio]:
    first = [_ingest(folder / f"new-{attempt}", LARGE, 0) for attempt in range(TRIES)]
    peer = min(process_cost([sys.executable, "-c", JUNITPARSER, folder / "junit.xml"]).seconds for _ in range(TRIES))
    later = [_ingest(folder / "new-0", LARGE, run) for run in range(1, FULL_WINDOW + TRIES)][-TRIES:]
    cases = {
        "into a new installation": first,
        "as a repository's first job": [_ingest(folder / "new-1", LARGE, 0, f"bench/other-{n}") for n in range(TRIES)],
        "in a new order, with a full window of history": later,
    }
    ratios = []
    for case, costs in cases.items():
        work, seconds = f"`ingest` of {LARGE:,} tests {case}", min(cost.seconds for cost in costs)
        detail = f"{seconds:.2f} s; junitparser {peer:.2f} s"
        ratios.append(Ratio(f"{work}, beside junitparser reading them", seconds / peer, at_most=1.5, detail=detail))
        ratios.append(Ratio(f"{work}, peak memory", max(cost.peak_mb for cost in costs), "MB", at_most=400))
    return ratios


def _more_history(folder: Path, runs: int, tests: int = 2000) -> Ratio:
    seconds = []
    for count in (runs, 10 * runs):
        _load(home := folder / f"history-{runs}-{count}", count, tests)
        seconds.append(min(_ingest(home, tests, count + more).seconds for more in range(TRIES)))
    work = f"`ingest` of {tests:,} tests after {10 * runs:,} runs, beside after {runs:,}"
    return Ratio(work, seconds[1] / seconds[0], at_most=1.5, detail=f"{seconds[1]:.2f} s; {seconds[0]:.2f} s")


def _disk(folder: Path, runs: int = 100, tests: int = 10_000) -> Ratio:
    _load(home := folder / "disk", runs, tests, compiles=True)
    size = sum(file.stat().st_size for file in home.glob("compilewatch.sqlite3*"))
    work = f"The whole database, per measurement of six figures ({runs} jobs of {tests:,} tests)"
    return Ratio(work, size / (runs * tests), "bytes", at_most=10, detail=f"{size / 10**6:.1f} MB")
