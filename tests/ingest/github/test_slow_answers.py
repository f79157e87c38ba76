"""A host that sends a little now and then never trips a socket's timeout."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest

from ingest.github.api import downloads, transport
from ingest.github.api.client import connect
from ingest.github.runs.workflow_run import TRIES_FOR_WHOLE_JOBS
from ingest.models import Repository, Work
from ingest.queues import LIMIT_SECONDS, Queue
from ingest.work import Kind, OutOfTimeError, Priority, enqueue, work_off
from ingest.work.kinds import KINDS
from tests.support.builders import REPO, sha

HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: 2097152\r\n"
TRICKLES = {"headers": HEAD + b"X-Slow: ", "body": HEAD + b"\r\n"}


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    for module in (downloads, transport):
        monkeypatch.setattr(module, "SLOW_SECONDS", 0.5)


@contextmanager
def host(start, drop=b"x"):
    def answer():
        with suppress(OSError), listener.accept()[0] as client:
            threading.Thread(target=answer, daemon=True).start()
            client.recv(65_536)
            client.sendall(start)
            for _ in range(200):
                time.sleep(0.1)
                client.sendall(drop)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def download(link):
    github = SimpleNamespace(send=lambda *_: SimpleNamespace(headers={"location": link}))
    return downloads.download(github, "actions/jobs/1/logs")


@pytest.mark.parametrize("part", TRICKLES)
def test_a_download_that_trickles_is_given_up(part):
    with host(TRICKLES[part]) as link, pytest.raises(OutOfTimeError, match="too slowly"):
        download(link)


def test_a_long_download_that_keeps_coming_is_not():
    with host(TRICKLES["body"], bytes(2**18)) as link, download(link) as file:
        assert file.tell() == 2**21


def test_an_answer_that_trickles_is_given_up(db, settings):
    with host(TRICKLES["body"]) as settings.GITHUB_API_URL, pytest.raises(OutOfTimeError, match="too slowly"):  # noqa: SIM117
        with connect(Repository.objects.ensure(REPO)) as github:
            github.get("")


@pytest.mark.django_db(transaction=True)
def test_work_in_a_thread_is_stopped_at_its_own_limit_and_tried_again(monkeypatch):
    monkeypatch.setattr("ingest.work.attempts.MAX_PASSING_FAULTS", 2)
    monkeypatch.setitem(LIMIT_SECONDS, Queue.GITHUB, 0.2)
    monkeypatch.setitem(KINDS, "fetch", Kind("fetch", f"{__name__}.fetch", Queue.GITHUB))
    with host(TRICKLES["body"]) as link:
        enqueue("fetch", link, None, Priority.PUBLISH)
        work_off(["fetch"])
    assert "time limit" in Work.objects.get(kind="fetch", faults=2, failed=True).error


def fetch(work):
    download(work.key)


def test_sync_stores_the_job_without_it_and_says_why(github, repo, sync, monkeypatch):
    monkeypatch.setattr("ingest.github.foreground.MAX_FAULTS", TRIES_FOR_WHOLE_JOBS + 1)
    repo.add_run(sha(0)).add_job()
    with host(TRICKLES["body"]) as github.blob_url:
        [job] = sync()
    assert "sent it too slowly" in job["warnings"][0]
