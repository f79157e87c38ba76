"""`load` and the pages beside another version's, by CPU time.

mkdir /tmp/other && git archive REVISION | tar -x -C /tmp/other
python -m benchmarks.other_version /tmp/other --history bitcoin.jsonl.gz
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import suites
from benchmarks.harness import Ratio, print_rows, process_cost
from ingest.schema.include_graph import IncludeGraph
from ingest.schema.results import Json

UNITS, HEADERS, RUNS, ROUNDS = 5000, 2000, 40, 3
# Each version runs this with its own code, so it names only what both have.
TIME_PAGES = """
import json, time
from django.core.cache import cache
from django.test import Client
from dashboard.queries.shared import item_table
from ingest.models import Repository

Repository.objects.update(private=False)
repository = Repository.objects.get()
base, run = repository.get_absolute_url(), repository.runs.filter(pull=None).latest("position")
job = f"{base}jobs/{repository.streams.get().pk}/"
pages = {
    "Repositories": "/", "Repository": base, "Job": job, "Item": f"{job}items/7/", "Run": f"{base}runs/{run.pk}/",
    "Finding": repository.findings.filter(pull=None, type="regression").first().get_absolute_url(),
    "Compare": f"{base}compare/?after={run.sha}", "Pull request": f"{base}pulls/1/",
    **{page.title(): f"{base}{page}/" for page in ("findings", "savings", "runs", "pulls", "caches", "setup")},
}
client, seconds = Client(headers={"Host": "localhost"}), {}
for page, path in list(pages.items()) * 5:
    cache.clear()
    item_table.summarise.cache_clear()
    start = time.process_time()
    assert client.get(path).status_code == 200, path
    seconds[page] = min(time.process_time() - start, seconds.get(page, 60))
print(json.dumps(seconds))
"""


class Installation:
    def __init__(self, checkout: Path, home: Path) -> None:
        self._command = [sys.executable, "-P", "-m", "compilewatch"]
        self._env = {"PYTHONPATH": str(checkout), "COMPILEWATCH_HOME": str(home), "DATABASE_URL": ""}
        self._run("shell", "--command", "pass")  # so that making the tables is not timed

    def load(self, history: Path) -> float:
        return process_cost([*self._command, "load", history], self._env).cpu_seconds

    def time_pages(self) -> dict[str, float]:
        return json.loads(self._run("shell", "--no-imports", "--command", TIME_PAGES))

    def _run(self, *arguments: str) -> bytes:
        return subprocess.check_output([*self._command, *arguments], env=os.environ | self._env)


def _both(other: Path, folder: Path) -> list[Installation]:
    return [Installation(Path(__file__).parent.parent, folder / "this"), Installation(other, folder / "other")]


def loading(other: Path, history: Path, folder: Path) -> list[Ratio]:
    (plain := folder / "history.jsonl").write_bytes(gzip.decompress(history.read_bytes()))
    rounds = [[each.load(plain) for each in _both(other, folder / str(number))] for number in range(ROUNDS)]
    now, then = map(min, zip(*rounds, strict=True))
    detail = f"{now:.1f} s of CPU; {then:.1f} s"
    return [Ratio(f"`load` of {history.name}, speed beside the other version", then / now, at_least=1.5, detail=detail)]


def pages(other: Path, folder: Path) -> list[Ratio]:
    installations, history = _both(other, folder), suites.write_history(folder / "builds.jsonl", _recorded_builds())
    for installation in installations:
        installation.load(history)
    rounds = [[installation.time_pages() for installation in installations] for _ in range(ROUNDS)]
    ratios = []
    for page in rounds[0][0]:
        now, then = (1000 * min(times[page] for times in own) for own in zip(*rounds, strict=True))
        work = f"{page} page with {UNITS:,} recorded units, beside the other version"
        ratios.append(Ratio(work, now / then, at_most=1, detail=f"{now:.0f} ms of CPU; {then:.0f} ms"))
    return ratios


def _recorded_builds() -> Iterator[Json]:
    """Simulated, with what `record` gives. A common header gains an include halfway, and another in a pull request."""
    rng, builds = np.random.default_rng(0), [_build(heavy_includes) for heavy_includes in range(3)]
    usual = rng.lognormal(1, 0.7, UNITS)
    for run in range(RUNS + 1):
        graph, sizes = builds[2 * run // RUNS]
        seconds = usual * sizes / builds[0][1] * rng.normal(1, 0.05) * rng.normal(1, 0.04, UNITS)
        starts = ((np.cumsum(seconds) - seconds) / 32).tolist()
        units = [
            {"kind": "unit", "name": f"{_source(unit)}.o", "seconds": time, "start": start, "cpu_seconds": 0.97 * time}
            | {"included_bytes": size, "peak_memory_bytes": 200 * size, "compiler": "gcc 12.2.0", "flags": "-O2"}
            for unit, (time, start, size) in enumerate(zip(seconds.tolist(), starts, sizes.tolist(), strict=True))
        ]
        where = {"pull": 1, "branch": "topic", "base_sha": suites.sha(run - 1)} if run == RUNS else {}
        facts = {"measurements": units, "include_graph": graph, "seconds": starts[-1] + 60}
        yield suites.job(run, 0, job="build") | where | facts


def _source(unit: int) -> str:
    return f"src/part_{unit // 40}/file_{unit}.cpp"


def _build(heavy_includes: int) -> tuple[str, np.ndarray]:
    """Its include graph, and each unit's included bytes."""
    rng, headers = np.random.default_rng(1), [f"include/header_{number}.h" for number in range(HEADERS)]
    heavy = [f"include/heavy_{number}.h" for number in range(heavy_includes)]
    sizes = dict.fromkeys([*headers, *map(_source, range(UNITS))], 20_000) | dict.fromkeys(heavy, 600_000)
    edges, reads = {headers[0]: {name: line for line, name in enumerate(heavy, 1)}}, {}
    for unit, source in enumerate(map(_source, range(UNITS))):
        included = [headers[number] for number in rng.choice(np.arange(1, HEADERS), 40, replace=False)]
        included += [headers[0]] * (unit % 5 == 0)
        edges[source] = {name: line for line, name in enumerate(included, 1)}
        reads[f"{source}.o"] = [source, *included, *heavy * (unit % 5 == 0)]
    totals = [sum(map(sizes.__getitem__, files)) for files in reads.values()]
    return IncludeGraph.of(sizes, edges, reads).to_json(), np.array(totals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="of the other version, which runs on this Python")
    parser.add_argument("--history", type=Path, help="a gzipped export: time its `load`, and not the pages")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        checkout, scratch = options.checkout.resolve(), Path(name)
        found = loading(checkout, options.history, scratch) if options.history else pages(checkout, scratch)
    sys.exit(not print_rows(found))
