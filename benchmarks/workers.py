"""Uploads read, stored and analysed by two workers on PostgreSQL and Redis, beside one worker."""

import os
import signal
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg
import requests

from benchmarks import suites
from benchmarks.harness import Ratio
from tests.support.product import Product, Server, wait_for
from tests.support.servers import Postgres, Redis

TESTS = 5000
STREAMS = ("linux", "macos", "windows", "wheel")
HISTORY_RUNS, WARMING_RUNS, TIMED_RUNS = 20, 2, 15
# Savings are left out: they wait on purpose, for more runs to gather.
PENDING = "SELECT 1 FROM ingest_work WHERE repository_id IS NOT NULL AND kind NOT LIKE '%-savings'"


def run() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, Redis() as redis:
        one, two = (
            _jobs_per_second(workers, Path(folder, str(workers)), postgres.new_database(), f"{redis.url}/{workers}")
            for workers in (1, 2)
        )
    detail = f"{two:.2f} and {one:.2f} jobs a second, of {TESTS:,} tests each, in one repository"
    return [Ratio("Two workers on PostgreSQL and Redis, beside one", two / one, at_least=1.6, detail=detail)]


def _jobs_per_second(count: int, folder: Path, database_url: str, redis_url: str) -> float:
    product = Product(folder, DATABASE_URL=database_url, REDIS_URL=redis_url, COMPILEWATCH_WORKERS="1")
    product.load([suites.job(index, TESTS, job=name) for index in range(HISTORY_RUNS) for name in STREAMS])
    token = product.run("token", suites.REPO).stdout.strip()
    with ExitStack() as running:
        database = running.enter_context(psycopg.connect(database_url, autocommit=True))
        web = running.enter_context(product.serve("--only", "web"))
        workers = [running.enter_context(product.serve("--only", "worker")) for _ in range(count)]
        running.enter_context(product.serve("--only", "beat"))

        def rows(statement: str) -> int:
            return len(database.execute(statement).fetchall())

        def seconds_for(runs: range) -> float:
            """The workers are paused while the uploads arrive, so that the web server's share is not timed."""
            _signal(workers, signal.SIGSTOP)
            for index in runs:
                _upload_run(web, token, index, suites.write_junit(folder / "junit.xml", TESTS, index))
            start = time.perf_counter()
            _signal(workers, signal.SIGCONT)
            wait_for(lambda: not rows(PENDING), 1200)
            return time.perf_counter() - start

        wait_for(lambda: rows("SELECT 1 FROM ingest_worker") == count)
        first, end = HISTORY_RUNS + WARMING_RUNS, HISTORY_RUNS + WARMING_RUNS + TIMED_RUNS
        seconds_for(range(HISTORY_RUNS, first))
        seconds = seconds_for(range(first, end))
        if rows("SELECT 1 FROM ingest_job") != end * len(STREAMS):
            raise RuntimeError("some uploads were not stored")
    return TIMED_RUNS * len(STREAMS) / seconds


def _signal(servers: list[Server], number: int) -> None:
    for server in servers:
        os.killpg(server.process.pid, number)


def _upload_run(web: Server, token: str, index: int, report: Path) -> None:
    for name in STREAMS:
        requests.post(
            f"{web.url}/api/v1/repos/{suites.REPO}/jobs",
            data={"sha": suites.sha(index), "job": name, "run": index + 1},
            files={"files": (report.name, report.read_bytes())},
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
        ).raise_for_status()
