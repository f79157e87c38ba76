"""What must be in place before the processes start."""

import errno
import fcntl
import shlex
import shutil
import socket
import sys
import time
from pathlib import Path
from typing import TextIO

from django.conf import settings
from django.contrib.auth.models import User

from ingest.errors import InputError, ServiceError

_PORT_WAIT_SECONDS = 2  # for the web server of a `serve` that was just killed to let go


def claim_embedded_queue() -> TextIO:
    """Takes the home for this `serve`, for as long as the returned file is open, and drops stale messages."""
    lock: TextIO = (settings.HOME / "serve.lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"another `serve` is using {settings.HOME}. Stop it, or set COMPILEWATCH_HOME to another folder."
        ) from None
    shutil.rmtree(settings.HOME / "queue", ignore_errors=True)
    return lock


def listen(host: str, port: int) -> socket.socket:
    """Bound here, so that a port in use gets a plain message, and requests wait while the web server starts."""
    deadline = time.monotonic() + _PORT_WAIT_SECONDS
    while True:
        try:
            return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE or time.monotonic() > deadline:
                advice = "Choose another with --host or --port."
                raise ServiceError(f"cannot listen on {host}:{port}: {error}. {advice}") from None
        time.sleep(0.1)


def local_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    return f"http://{shown}:{port}"


def login_advice() -> str:
    if User.objects.filter(is_superuser=True).exists():
        return ""
    as_typed = {"manage.py": "python manage.py", "__main__.py": "python -m compilewatch"}
    program = as_typed.get(Path(sys.argv[0]).name, shlex.quote(sys.argv[0]))  # `script/serve` puts nothing on PATH
    return f"Private repositories and the admin need a login. Make the first with: {program} createsuperuser"
