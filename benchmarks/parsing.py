"""`parse` of large simulated job logs, and of a small file; or of logs of your own, end to end."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks import job_logs
from benchmarks.harness import COMPILEWATCH, Cost, Ratio, print_rows, process_cost

LOG_BYTES = 200 * 10**6
TESTS = 30_000
BARE_LOOP = "import sys\nfor line in open(sys.argv[1], encoding='utf-8'): pass"
MANAGE = Path(__file__).parents[1] / "manage.py"


def run() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        log, ratios = Path(folder, "job.log"), []
        for tests in (TESTS, 10 * TESTS):
            job_logs.write_long(log, LOG_BYTES, tests)
            ratios += _beside_a_loop(log, f"`parse` of a 200 MB job log with {tests:,} tests", at_most=6)
        job_logs.write_short_ones(log, LOG_BYTES)
        ratios += _beside_a_loop(log, "`parse` of 200 MB of short job logs end to end", at_most=10)
        return [*ratios, _small_file(Path(folder))]


def run_on(logs: Sequence[Path]) -> list[Ratio]:
    once = b"".join(path.read_bytes() for path in logs)
    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "job.log")).write_bytes(once * max(LOG_BYTES // len(once), 1))
        return _beside_a_loop(log, f"`parse` of {len(logs)} logs end to end, repeated to 200 MB", at_most=10)


def _beside_a_loop(log: Path, work: str, at_most: float) -> list[Ratio]:
    ours, theirs = [*COMPILEWATCH, "parse", "--json", str(log)], [sys.executable, "-c", BARE_LOOP, str(log)]
    parse, loop = _side_by_side(ours, theirs, log.parent)
    ratio, detail = parse.seconds / loop.seconds, f"{parse.seconds:.2f} s; the loop {loop.seconds:.2f} s"
    return [
        Ratio(f"{work}, beside a bare loop over its lines", ratio, at_most=at_most, detail=detail),
        Ratio(f"{work}, peak memory", parse.peak_mb, unit="MB", at_most=150),
    ]


def _small_file(folder: Path) -> Ratio:
    report = folder / "junit.xml"
    report.write_text('<testsuite><testcase classname="tests.test_a" name="test_b" time="1.5"/></testsuite>')
    parse, check = _side_by_side([*COMPILEWATCH, "parse", report], [sys.executable, MANAGE, "check"], folder)
    detail = f"{parse.seconds:.2f} s; the check {check.seconds:.2f} s"
    work = "`parse` of a small file, beside `manage.py check`"
    return Ratio(work, parse.seconds / check.seconds, at_most=0.5, detail=detail)


def _side_by_side(ours: Sequence[str | Path], theirs: Sequence[str | Path], folder: Path) -> tuple[Cost, Cost]:
    """The fastest of each, taking turns so that both meet the same load on the machine."""
    env = {"COMPILEWATCH_HOME": str(folder / "home")}
    pairs = [(process_cost(ours, env), process_cost(theirs, env)) for _ in range(3)]
    first, second = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*pairs, strict=True))
    return first, second


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.parsing", description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path, metavar="LOG")
    sys.exit(not print_rows(run_on(parser.parse_args().logs)))
