"""Logs and artifacts. GitHub redirects to a short-lived link on another host, which must never see our credentials."""

from collections.abc import Callable
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

import requests
from requests.adapters import HTTPAdapter

from ingest import limits
from ingest.errors import LimitError
from ingest.formats.files.source import mebibytes
from ingest.github.api.client import Client
from ingest.github.api.errors import NotFoundError
from ingest.github.api.transport import SLOW_SECONDS, TIMEOUT_SECONDS, network_fault, with_quick_retries
from ingest.work import PassingError, time_limit

_IN_MEMORY_BYTES = 512 * 1024
_CHUNK_BYTES = 256 * 1024
_CONNECTIONS = 64


def _anonymous_session() -> requests.Session:
    session = requests.Session()
    # With no auth of its own, requests would add a password from ~/.netrc.
    session.auth = cast(Callable[[requests.PreparedRequest], requests.PreparedRequest], lambda request: request)
    for scheme in ("https://", "http://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=_CONNECTIONS))
    return session


_session = _anonymous_session()


def download(github: Client, path: str) -> BinaryIO:
    """A temporary file, which the caller closes. Each try asks for a fresh link."""
    return with_quick_retries(lambda: _fetch(_link(github, path)))


def _link(github: Client, path: str) -> str:
    if link := github.send("GET", path).headers.get("location"):
        return link
    raise PassingError("GitHub gave no link to download it from.")


def _fetch(link: str) -> BinaryIO:
    file = cast(BinaryIO, SpooledTemporaryFile(_IN_MEMORY_BYTES))  # noqa: SIM115
    try:
        with (
            time_limit(SLOW_SECONDS, "GitHub's download host sent it too slowly.") as restart_clock,
            _session.get(link, stream=True, timeout=TIMEOUT_SECONDS) as response,
        ):
            _copy(response, file, restart_clock)
    except BaseException as error:
        file.close()
        if isinstance(error, requests.RequestException):
            raise PassingError(f"GitHub's download host {network_fault(error)}.") from None
        raise
    return file


def _copy(response: requests.Response, file: BinaryIO, on_chunk: Callable[[], None]) -> None:
    if response.status_code in (404, 410):
        raise NotFoundError("The download host no longer has it.")
    if response.status_code != 200:
        raise PassingError(f"GitHub's download host answered {response.status_code}.")
    declared = response.headers.get("Content-Length", "")
    check_size(int(declared) if declared.isdecimal() else 0)
    for chunk in response.iter_content(_CHUNK_BYTES):
        file.write(chunk)
        check_size(file.tell())
        on_chunk()


def check_size(size_bytes: int) -> None:
    if size_bytes > limits.MAX_DOWNLOAD_BYTES:
        raise LimitError(f"is larger than the download limit of {mebibytes(limits.MAX_DOWNLOAD_BYTES)}")
