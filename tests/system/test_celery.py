"""A worker that an operator starts and watches with Celery's own command."""

import json
import os
import signal
import subprocess
import sys

import pytest
import requests

from tests.support.builders import REPO, TESTS, junit, sha
from tests.support.product import Product, wait_for

CELERY = [sys.executable, "-m", "celery", "--app", "compilewatch.celery"]


@pytest.mark.parametrize("options", [[], ["--queues", "compilewatch"]])
def test_a_plain_worker_does_all_work_at_a_sweep(tmp_path, redis_server, options):
    product = Product(tmp_path, REDIS_URL=f"{redis_server.url}/7")

    def celery(*arguments):
        return subprocess.run([*CELERY, *arguments], env=product.env, capture_output=True, text=True, check=True).stdout

    token = {"Authorization": f"Bearer {product.run('token', REPO).stdout.strip()}"}
    with product.serve("--only", "web") as web:
        url, fields = f"{web.url}/api/v1/repos/{REPO}/jobs", {"sha": sha(0), "job": "test"}
        assert requests.post(url, fields, files={"files": ("r.xml", junit(TESTS))}, headers=token).status_code == 202
    redis_server.flush()
    celery("call", "compilewatch.sweep", "--queue", "compilewatch")

    command = [*CELERY, "worker", "--concurrency", "1", "--without-mingle", *options]
    with subprocess.Popen(command, env=product.env, start_new_session=True) as worker:
        try:
            wait_for(lambda: product.export(REPO))

            def tasks_done():
                [stats] = json.loads(celery("inspect", "stats", "--json", "--timeout", "5", "-d", node)).values()
                return stats["total"].keys()

            node = f"celery@{os.uname().nodename}"
            wait_for(lambda: tasks_done() >= {"compilewatch.upload", "compilewatch.arrange", "compilewatch.analyse"})
        finally:
            os.killpg(worker.pid, signal.SIGKILL)
