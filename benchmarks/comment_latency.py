"""From a finished run's webhook to the edited comment, through a real `serve` and the tests' stand-in for GitHub."""

import statistics
import tempfile
import time
from pathlib import Path

import requests

from benchmarks import suites
from benchmarks.harness import Ratio
from tests.support.github import GitHub
from tests.support.github.runs import Run
from tests.support.github.writing import written
from tests.support.product import Product, Server

TESTS = 5_000
BASE_RUNS = 150  # as many as a comparison reads
PUSHES = 5
LATENCY_SECONDS = 0.1  # of every answer from GitHub
SECRET = "benchmark"


def run() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name, GitHub() as github:
        folder = Path(name)
        product = Product(folder, **github.env, GITHUB_WEBHOOK_SECRET=SECRET)
        history = (suites.job(index, TESTS, workflow="CI") for index in range(BASE_RUNS))
        product.run("load", suites.write_history(folder / "history.jsonl", history))
        repo = github.add_repo(suites.REPO)
        repo.add_commit(suites.sha(BASE_RUNS - 1))
        pull = repo.add_pull(1, suites.sha(BASE_RUNS))
        _add_job(pull.add_run(), folder, BASE_RUNS)
        product.run("sync", suites.REPO, "--comment")
        github.latency_seconds, times = LATENCY_SECONDS, []
        with product.serve() as server:
            for index in range(BASE_RUNS + 1, BASE_RUNS + 1 + PUSHES):
                time.sleep(3)  # so that the last push's work is over, and the worker has started
                with github.lock:
                    pull.push(suites.sha(index))
                    _add_job(finished := pull.add_run(), folder, index)
                times.append(_seconds_to_comment(github, server, finished))
    detail = f"median of {PUSHES}, at most {max(times):.1f} s; {LATENCY_SECONDS * 1000:.0f} ms a GitHub request"
    return [Ratio(f"Webhook to edited comment, {TESTS:,} tests", statistics.median(times), "s", 5, detail=detail)]


def _add_job(finished: Run, folder: Path, index: int) -> None:
    report = suites.write_junit(folder / "junit.xml", TESTS, index).read_text()
    finished.add_job("test").upload("junit", {"junit.xml": report})


def _seconds_to_comment(github: GitHub, server: Server, finished: Run) -> float:
    [comment] = written(finished.repo).comments
    headers, body = finished.delivery(SECRET, github)
    start = time.perf_counter()
    requests.post(f"{server.url}/webhooks/github/", body, headers=headers, timeout=30).raise_for_status()
    while f"Head [`{finished.sha[:7]}`]" not in comment.body:
        if time.perf_counter() - start > 120:
            raise RuntimeError(f"The comment was never edited.\n{server.log.read_text()[-2000:]}")
        time.sleep(0.01)
    return time.perf_counter() - start
