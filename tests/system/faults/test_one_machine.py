"""A plain `serve`, broken while work is flowing."""

import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil
import pytest
import requests

from tests.support.processes import living
from tests.support.product import wait_for
from tests.system.faults.deployments import WEBHOOK_SECRET, OneMachine
from tests.system.faults.traffic import Traffic


def test_killing_all_of_serve(tmp_path, github):
    with OneMachine(tmp_path, github) as service:
        service.start()
        traffic = Traffic(service, github)
        with traffic.mid_work():
            service.web.kill()
            service.start()
        traffic.assert_nothing_lost_or_doubled()


@pytest.fixture
def full_disk(tmp_path):
    """A real, small disk for the home where mounting is allowed. Elsewhere, a limit on the size of files."""
    (home := tmp_path / "home").mkdir()

    @contextmanager
    def with_ballast(server):
        with suppress(OSError), (home / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(4096))
        yield
        (home / "ballast").unlink()

    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", home], capture_output=True).returncode:
        if not hasattr(psutil, "RLIMIT_FSIZE"):
            pytest.skip("this system can neither mount a disk nor limit another process")
        yield with_size_limit
        return
    yield with_ballast
    subprocess.run(["umount", "--lazy", home], check=True)


@contextmanager
def with_size_limit(server):
    def limit(size_bytes):
        for process in living(server):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(psutil.RLIMIT_FSIZE, (size_bytes, psutil.RLIM_INFINITY))

    limit(256 * 1024)  # the database is past this, and the log is not
    yield
    limit(psutil.RLIM_INFINITY)


def test_a_full_disk(tmp_path, github, full_disk):
    with OneMachine(tmp_path, github) as service:
        service.start()
        traffic = Traffic(service, github)
        with traffic.mid_work() as resume, full_disk(service.web):
            traffic.wait_until(lambda: traffic.refused)
            resume()
            traffic.wait_until(lambda: "will be tried again" in service.web.log.read_text())
        traffic.assert_nothing_lost_or_doubled()
        assert service.query("PRAGMA integrity_check") == [("ok",)]


def test_a_locked_database_is_refused_before_github_hangs_up(tmp_path, github):
    headers, body = github.delivery("public", {"repository": {"id": 1, "full_name": "acme/other"}}, WEBHOOK_SECRET)

    def deliver(_=None):
        return requests.post(f"{service.web.url}/webhooks/github/", body, headers=headers, timeout=10)

    with OneMachine(tmp_path, github) as service, ThreadPoolExecutor(30) as senders:
        service.start()
        with closing(sqlite3.connect(tmp_path / "home" / "compilewatch.sqlite3", 60)) as database:
            database.execute("BEGIN IMMEDIATE")
            deliveries = senders.map(deliver, range(30))
            answers = [requests.get(f"{service.web.url}/healthz", timeout=10), *deliveries]
            assert {(answer.status_code, answer.headers["Content-Type"]) for answer in answers} == {(503, "text/plain")}
            assert service.web.get("/").ok
        wait_for(lambda: deliver().ok and service.web.is_ready())
