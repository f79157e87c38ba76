"""Looks at, and signals, the processes under one `serve` that a test started."""

import os
from contextlib import suppress

import psutil


def living(server):
    """All of its process group, even those whose parent has died."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getpgid(process.pid) == server.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def child(server, word):
    """The one that `serve` itself started with this word in its command: gunicorn, worker or beat."""
    for process in psutil.Process(server.process.pid).children():
        with suppress(psutil.Error):
            if word in process.cmdline():
                return process
    return None
