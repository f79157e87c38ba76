"""A backfill from a local stand-in that adds 100 ms to each request, beside a serial PyGithub loop.

Ours is the whole `sync` command, from an empty database to analysed data, and lasts over a minute so that pacing
counts. The loop only fetches, has PyGithub's pauses turned off, and is timed on a sample of the runs.
"""

import re
import tempfile
import time
from bisect import bisect_left
from collections import defaultdict
from typing import Any

import requests
from github import Auth, Github

from benchmarks.harness import COMPILEWATCH, Ratio, process_cost
from tests.support.github import GitHub

REPO = "acme/app"
RUNS, JOBS_PER_RUN, TESTS_PER_JOB = 500, 2, 100
SAMPLED_RUNS = 20
LATENCY_SECONDS = 0.1


def run() -> list[Ratio]:
    with GitHub() as github, tempfile.TemporaryDirectory() as home:
        _add_history(github)
        github.latency_seconds = LATENCY_SECONDS
        serial_seconds = _serial_loop_seconds(github) * RUNS / SAMPLED_RUNS
        github.requests.clear()
        unset = dict.fromkeys(("DATABASE_URL", "REDIS_URL", "GITHUB_APP_ID", "GITHUB_APP_PRIVATE_KEY"), "")
        cost = process_cost([*COMPILEWATCH, "sync", REPO], github.env | unset | {"COMPILEWATCH_HOME": home})
    calls = [request for request in github.requests if not request.path.startswith("/blob/")]
    assert len(github.requests) - len(calls) >= 2 * RUNS * JOBS_PER_RUN, "a log or an artifact was not fetched"
    by_endpoint = defaultdict(list)
    for request in calls:
        by_endpoint[re.sub(r"\d+", "", request.path)].append(request.at)
    busiest = max(_most_within(times, 60) for times in by_endpoint.values())
    at_once = _most_within([request.at for request in calls], LATENCY_SECONDS)
    detail = f"{RUNS * JOBS_PER_RUN:,} jobs in {cost.seconds:.0f} s; the loop would take {serial_seconds:.0f} s"
    return [
        Ratio("Backfill, beside a serial PyGithub loop", serial_seconds / cost.seconds, at_least=5, detail=detail),
        Ratio("Backfill: most requests to one endpoint in a minute", busiest, unit="requests", at_most=900),
        Ratio("Backfill: most requests at once", at_once, unit="requests", at_most=100),
    ]


def _add_history(github: GitHub) -> None:
    repo = github.add_repo(REPO)
    for index in range(RUNS):
        run = repo.add_run(f"{index + 1:040x}")
        for part in range(JOBS_PER_RUN):
            cases = "".join(
                f'<testcase classname="part{part}" name="test_{test}" time="{1 + test + index * test % 7 / 100}"/>'
                for test in range(TESTS_PER_JOB)
            )
            job = run.add_job(f"test {'abcdefgh'[part]}", log="Cache restored from key: deps\n" + "compiling\n" * 500)
            job.upload(f"junit-{part}", {"report.xml": f"<testsuite>{cases}</testsuite>"})


def _serial_loop_seconds(github: GitHub) -> float:
    client = Github(auth=Auth.Token(github.token), base_url=github.url, seconds_between_requests=None)

    def get(path: str) -> tuple[dict[str, Any], Any]:
        return client.requester.requestJsonAndCheck("GET", f"/repos/{REPO}/actions/{path}")

    runs = get("runs")[1]["workflow_runs"][:SAMPLED_RUNS]
    start = time.perf_counter()
    with requests.Session() as session:
        for run in runs:
            paths = [f"jobs/{job['id']}/logs" for job in get(f"runs/{run['id']}/jobs")[1]["jobs"]]
            paths += [f"artifacts/{item['id']}/zip" for item in get(f"runs/{run['id']}/artifacts")[1]["artifacts"]]
            for path in paths:
                session.get(get(path)[0]["location"]).raise_for_status()
    return time.perf_counter() - start


def _most_within(times: list[float], seconds: float) -> int:
    return max(bisect_left(times, at + seconds) - index for index, at in enumerate(times))


if __name__ == "__main__":
    print(*run(), sep="\n")
