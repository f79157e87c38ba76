"""The real command and the real workers."""

import subprocess

import requests

from tests.ingest.github.helpers import report, seconds_of
from tests.support.builders import REPO, sha
from tests.support.product import wait_for


def test_a_killed_sync_resumes_and_shows_its_progress(github, product):
    repo = github.add_repo(REPO)
    for index in range(30):
        repo.add_run(sha(index)).add_job().upload("junit", report(index))
    github.latency_seconds = 0.05
    with subprocess.Popen([*product.command, "sync", REPO], env=product.env, stderr=subprocess.DEVNULL) as sync:
        wait_for(lambda: sum("/blob/" in request.path for request in list(github.requests)) > 15)
        sync.kill()
    assert sync.returncode == -9
    github.latency_seconds = 0
    done = product.run("sync", REPO)
    assert "30/30 runs (100%)" in done.stderr
    assert (done.stdout, github.token in done.stderr) == ("", False)
    assert [seconds_of(job) for job in product.export(REPO)] == [[index] for index in range(30)]


def test_serve_backfills_and_then_follows_webhooks(github, product):
    def read(run):
        return any(request.path.startswith(f"/blob/logs/{run.jobs[0].id}") for request in list(github.requests))

    repo = github.add_repo(REPO)
    repo.add_run(sha(1)).add_job()
    product.env |= {"GITHUB_WEBHOOK_SECRET": "secret", "COMPILEWATCH_POLL_SECONDS": "3600"}
    with product.serve(REPO) as server:
        wait_for(lambda: read(repo.runs[0]))
        with github.lock:
            (run := repo.add_run(sha(2))).add_job()
        headers, body = run.delivery("secret", github)
        assert requests.post(f"{server.url}/webhooks/github/", body, headers=headers, timeout=30).status_code == 202
        wait_for(lambda: read(run) and len(product.export(REPO)) == 2)
