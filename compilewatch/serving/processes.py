"""The processes of `serve`, and a supervisor that keeps them running."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings

from compilewatch.serving.tethered import STOP_SECONDS
from ingest.errors import ServiceError
from ingest.queues import Queue

ROLES = ("web", "worker", "beat")
# A process that dies this often this fast will not be cured by another start.
MAX_QUICK_DEATHS, QUICK_SECONDS = 5, 10

# -P: a stray `ingest/` in the working folder must not shadow ours.
_PYTHON = [sys.executable, "-P", "-m", "compilewatch.serving.tethered"]
_CELERY = [*_PYTHON, "celery", "--quiet", "--app", "compilewatch.celery"]


@dataclass
class Child:
    role: str
    command: list[str]
    inherited: tuple[int, ...] = ()
    quick_deaths: int = 0

    def start(self) -> None:
        # Celery warns at length when it runs as root, which in a container is usual.
        quiet = {"PYTHONWARNINGS": "ignore:You're running the worker with superuser"}
        # Logs go to stderr. Stdout has only Celery's advice on stopping it, which does not hold here.
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=self.inherited,
            env=quiet | os.environ,
        )
        self.started = time.monotonic()


def web(listener: socket.socket) -> Child:
    options = ["--config", "python:compilewatch.serving.gunicorn_settings", "--bind", f"fd://{listener.fileno()}"]
    return Child("web", [*_PYTHON, "gunicorn", *options], (listener.fileno(),))


def worker(queues: Sequence[Queue]) -> Child:
    options = ["--concurrency", str(settings.WORKERS), "--hostname", f"compilewatch-{os.getpid()}@%h"]
    options += ["--queues", ",".join(queue.celery_name for queue in queues), "--without-gossip", "--without-mingle"]
    # Heartbeats are for Celery's monitoring tools, which cannot reach the embedded queue.
    return Child("worker", [*_CELERY, "worker", *options, *([] if settings.REDIS_URL else ["--without-heartbeat"])])


def beat() -> Child:
    return Child("beat", [*_CELERY, "beat"])


def supervise(children: Sequence[Child], report: Callable[[str], None]) -> None:
    """Runs until Ctrl-C or SIGTERM. The children stay in this process group, so killing the group leaves nothing."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda *_: stopping.set())
    for child in children:
        child.start()
    try:
        while not stopping.wait(0.3):
            for child in children:
                if child.process.poll() is not None:
                    _restart(child, report)
    finally:
        _stop(children)


def _restart(child: Child, report: Callable[[str], None]) -> None:
    child.quick_deaths = child.quick_deaths + 1 if time.monotonic() - child.started < QUICK_SECONDS else 0
    if child.quick_deaths >= MAX_QUICK_DEATHS:
        raise ServiceError(f"the {child.role} process keeps stopping. Its messages are above.")
    report(f"The {child.role} process stopped with status {child.process.returncode}. Starting it again.")
    child.start()


def _stop(children: Sequence[Child]) -> None:
    for child in children:
        # For Celery's worker SIGQUIT means "now". Whatever it was doing is still pending in the database.
        child.process.send_signal(signal.SIGQUIT if child.role == "worker" else signal.SIGTERM)
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))
        child.process.kill()
        child.process.wait()
