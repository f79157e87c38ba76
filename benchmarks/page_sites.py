"""Fills an installation with simulated runs and times its pages, for `benchmarks.pages`. Django must be set up."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import numpy as np
from django.core.cache import cache
from django.test import Client
from django.utils import timezone

from benchmarks.suites import REPO, sha
from dashboard.queries.shared import item_table
from ingest.models import Repository, Role
from ingest.schema.records import JobRecord
from ingest.schema.results import ACTIONS_CACHE, Cache, Measurement, Results
from ingest.store import Origin, store_job
from ingest.work import settle

SPAN = timedelta(days=28)
SHARD_TESTS, UNITS, MODELS = 4500, 1000, 200
PULL_EVERY = NIGHTLY_EVERY = 20
REQUESTS = 20
LARGE_JOB_RUNS = 8


class Suite:
    """The items of one job. Its runs share them, as making millions of objects would take longer than storing them."""

    def __init__(self, job: str, items: list[Measurement], scale: float = 1) -> None:
        self.job, self.items, self.rng = job, items, np.random.default_rng(len(items))
        self.usual = scale * self.rng.lognormal(-1.5, 1.6, len(items))

    def record(self, where: JobRecord, *, slowed: bool, cold: bool) -> JobRecord:
        seconds = self.usual * self.rng.normal(1, 0.05) * self.rng.normal(1, 0.04, len(self.usual)) * (3 if cold else 1)
        seconds[np.argsort(self.usual)[-5:]] *= 1.5 if slowed else 1
        for item, value in zip(self.items, np.round(seconds, 3).tolist(), strict=True):
            item.seconds = value
        restore = Cache(ACTIONS_CACHE, "miss" if cold else "hit", f"ccache-{int(slowed)}")
        results = Results(self.items, [restore], {"torch": "2.9.0"})
        return replace(where, job=self.job, seconds=float(seconds.sum()) + 60, conclusion="success", results=results)


def fill(site: str, size: int) -> None:
    repository = Repository.objects.create(name=REPO, private=False)
    for record in _history(size) if site == "history" else _large_job(size):
        store_job(repository, record, Origin.WHOLE, live=False)
    settle(repository)


def report(site: str) -> None:
    """Prints each page's request times, as JSON."""
    repository = Repository.objects.get()
    print(json.dumps(time_pages(repository) if site == "history" else time_table(repository)))


def time_pages(repository: Repository) -> dict[str, list[float]]:
    return {page: _time(paths, first_look=True) for page, paths in addresses(repository).items()}


def time_table(repository: Repository) -> dict[str, list[float]]:
    job = f"{repository.get_absolute_url()}jobs/{repository.streams.get().pk}/"
    times = {"first look": _time([job], first_look=True, requests=5)}
    uses = {
        "next page": [f"{job}?page={page}" for page in range(2, 2000, 100)],
        "sort": [f"{job}?sort={sort}" for sort in ("name", "-change", "latest")],
        "search": [f"{job}?q=op_{number}" for number in range(REQUESTS)],
    }
    return times | {use: _time(paths, **{"HX-Request": "true"}) for use, paths in uses.items()}


def addresses(repository: Repository) -> dict[str, list[str]]:
    base, tests = repository.get_absolute_url(), repository.streams.get(sharded=True).pk
    runs = list(repository.runs.filter(role=Role.HISTORY, workflow="CI").order_by("?")[:REQUESTS])
    pulls = repository.runs.filter(role=Role.PULL).values_list("pull", flat=True)[:REQUESTS]
    return {
        "Repositories": ["/"],
        "Repository": [base],
        "Job": [f"{base}jobs/{tests}/"],
        "Item": [f"{base}jobs/{tests}/items/{item}/" for item in range(100, 2 * SHARD_TESTS, 450)],
        "Findings": [f"{base}findings/", f"{base}findings/?state=all&place=all"],
        "Finding": [finding.get_absolute_url() for finding in repository.findings.order_by("?")[:REQUESTS]],
        "Runs": [f"{base}runs/"],
        "Run": [f"{base}runs/{run.pk}/" for run in runs],
        "Compare": [f"{base}compare/?after={run.sha}" for run in runs],
        "Pull requests": [f"{base}pulls/"],
        "Pull request": [f"{base}pulls/{pull}/" for pull in pulls],
    } | {page: [f"{base}{page.lower().replace('-', '')}/"] for page in ("Caches", "Shards", "Nightly", "Set-up")}


def _time(paths: list[str], first_look: bool = False, requests: int = REQUESTS, **headers: str) -> list[float]:
    """One more request goes first, and is left out: it pays for imports and for compiling templates."""
    client, times = Client(headers={"Host": "localhost"} | headers), []
    for number in range(requests + 1):
        if first_look:
            cache.clear()
            item_table.summarise.cache_clear()
        start = time.perf_counter()
        response = client.get(paths[number % len(paths)])
        times.append(time.perf_counter() - start)
        if response.status_code != 200:
            raise RuntimeError(f"{paths[number % len(paths)]} answered {response.status_code}")
    return times[1:]


def _tests(numbers: range) -> list[Measurement]:
    names = (f"test/test_ops_{n // 1500}.py::TestOps{n // 300}CPU::test_op_{n}_cpu_float32" for n in numbers)
    return [Measurement("test", name, "passed") for name in names]


def _commit(index: int, commits: int) -> JobRecord:
    started = timezone.now() - SPAN * (1 - index / commits)
    return JobRecord(REPO, sha(index), "", "CI", index + 1, parents=[sha(index - 1)], started=started)


def _history(measurements: int) -> Iterator[JobRecord]:
    """A build and two uneven shards for each commit; now and then a pull request, a nightly run or a lost cache."""
    units = [Measurement("unit", f"src/part_{n // 40}/file_{n}.cpp.o", start=n / 20) for n in range(UNITS)]
    params = [{"suite": "timm", "dtype": dtype} for dtype in ("float32", "bfloat16")]
    models = [Measurement("model", f"model_{n // 2}", "passed", params=params[n % 2]) for n in range(MODELS)]
    nightly = Suite("inductor", models, scale=30)
    suites = [
        *(Suite(f"test ({n}/2)", _tests(range((n - 1) * SHARD_TESTS, n * SHARD_TESTS)), scale=n) for n in (1, 2)),
        Suite("build", units),
    ]
    commits = measurements // (2 * SHARD_TESTS + UNITS)
    for index in range(commits):
        where, state = _commit(index, commits), {"slowed": index > 0.7 * commits, "cold": index % 97 == 40}
        yield from (suite.record(where, **state) for suite in suites)
        if index % PULL_EVERY == PULL_EVERY - 1:
            pull = {"pull": index, "branch": f"topic-{index}", "sha": sha(-index), "base_sha": where.sha}
            where_pull = replace(where, run=1_000_000 + index, parents=None, **pull)
            yield from (suite.record(where_pull, slowed=True, cold=False) for suite in suites)
        if index % NIGHTLY_EVERY == 0:
            yield nightly.record(replace(where, workflow="Nightly", run=2_000_000 + index, event="schedule"), **state)


def _large_job(tests: int) -> Iterator[JobRecord]:
    suite = Suite("test", _tests(range(tests)))
    for index in range(LARGE_JOB_RUNS):
        yield suite.record(_commit(index, LARGE_JOB_RUNS), slowed=False, cold=False)
