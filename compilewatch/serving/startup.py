"""What must be in place before the processes start."""

import fcntl
import shutil
import socket
from typing import TextIO

from django.conf import settings
from django.contrib.auth.models import User

from ingest.errors import InputError, ServiceError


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
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise ServiceError(f"cannot listen on {host}:{port}: {error}. Choose another with --host or --port.") from None


def local_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    return f"http://{shown}:{port}"


def login_advice(program: str) -> str:
    if User.objects.filter(is_superuser=True).exists():
        return ""
    return f"Private repositories and the admin need a login. Make the first with: {program} createsuperuser"
