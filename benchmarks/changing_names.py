"""What job names and test ids cost when they keep changing, beside the same history with steady ones."""

import random
import string
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import COMPILEWATCH, Ratio, process_cost, set_up_django
from ingest.schema.results import Json

MATRIX, MATRIX_RUNS, SINGLE_RUNS, TIMED_JOBS = 150, 6, 500, 15
TESTS, TEST_RUNS = 2000, 100

Names = Callable[[int], list[str]]  # a run's jobs


def _matrix(runner: str) -> list[str]:
    return [f"test ({runner}, config-{chr(97 + index // 26)}{chr(97 + index % 26)})" for index in range(MATRIX)]


def _renamed_twice(run: int) -> list[str]:
    return _matrix(("small", "large", "huge")[min(3 * run // MATRIX_RUNS, 2)])


def run() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        set_up_django(Path(folder))
        steady = _seconds_per_job(lambda run: _matrix("small"), MATRIX_RUNS)
        single = _seconds_per_job(lambda run: ["build"], SINGLE_RUNS)
        sides = {
            f"after a matrix of {MATRIX} was renamed twice": (_seconds_per_job(_renamed_twice, MATRIX_RUNS), steady),
            f"whose name holds its commit, after {SINGLE_RUNS}": (
                _seconds_per_job(lambda run: [f"build ({suites.sha(run)[:8]})"], SINGLE_RUNS),
                single,
            ),
            f"with a name never seen before, after {SINGLE_RUNS} such": (
                _seconds_per_job(lambda run: [f"build ({suites.sha(-run - 1)[:8]})"], SINGLE_RUNS),
                single,
            ),
        }
    ratios = [
        Ratio(f"A new job {case}, CPU", ours / usual, at_most=2, detail=f"{1000 * ours:.0f} ms; {1000 * usual:.0f} ms")
        for case, (ours, usual) in sides.items()
    ]
    return [*ratios, *_changing_ids()]


def _seconds_per_job(names: Names, runs: int) -> float:
    """Stored, arranged and analysed, as by a worker."""
    from ingest.models import Repository
    from ingest.schema.records import as_job_record
    from ingest.store import Origin, store_job, store_jobs
    from ingest.work import settle

    repository = Repository.objects.ensure(f"bench/names-{Repository.objects.count()}")
    jobs = (as_job_record(suites.job(run, 20, job=name)) for run in range(runs + TIMED_JOBS) for name in names(run))
    store_jobs(repository, [next(jobs) for _ in range(runs * len(names(0)))], Origin.WHOLE, live=False)
    settle(repository)
    start = time.process_time()
    for _ in range(TIMED_JOBS):
        store_job(repository, next(jobs), Origin.WHOLE)
        settle(repository)
    return (time.process_time() - start) / TIMED_JOBS


def _changing_ids() -> Iterator[Ratio]:
    rng = random.Random(0)
    masked = [
        lambda: f"<Model object at 0x{rng.getrandbits(47):x}>",
        lambda: str(uuid.UUID(int=rng.getrandbits(128))),
        lambda: f"/tmp/tmp{rng.getrandbits(32):08x}/model.pt",
    ]
    cases = {
        "addresses, UUIDs and temporary paths": lambda test: masked[test % len(masked)](),
        "random words, which nothing can mask": lambda test: "".join(rng.choices(string.ascii_letters, k=16)),
    }
    steady = _peak_mb(str)
    for case, parameter in cases.items():
        peak, work = _peak_mb(parameter), f"`load` of {TEST_RUNS} runs of {TESTS:,} test ids with {case}, peak memory"
        yield Ratio(work, peak / steady, at_most=2, detail=f"{peak:.0f} MB; {steady:.0f} MB with steady ids")


def _peak_mb(parameter: Callable[[int], str]) -> float:
    def job(run: int) -> Json:
        record = suites.job(run, TESTS)
        for test, row in enumerate(record["measurements"]):
            row["name"] += f"[{parameter(test)}]"
        return record

    with tempfile.TemporaryDirectory() as folder:
        history = suites.write_history(Path(folder, "history.jsonl"), map(job, range(TEST_RUNS)))
        return process_cost([*COMPILEWATCH, "load", history], {"COMPILEWATCH_HOME": folder, "DATABASE_URL": ""}).peak_mb
