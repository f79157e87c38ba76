"""The few calls to a server's API that an upload makes."""

import gzip
import hashlib
import io
import json
import tarfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from ingest import limits
from ingest.errors import InputError, LimitError, ServiceError
from ingest.schema.results import Json

ANSWER_SECONDS = 120
POLL_SECONDS = 0.5
_OUR_FAULT = (400, 413, 415, 422)
# Sending the same files again changes nothing, so even a POST may be repeated.
_RETRY = Retry(
    5, backoff_factor=0.5, status_forcelist=(429, 502, 503, 504), allowed_methods=None, raise_on_status=False
)


class JobConflictError(InputError):
    """The server has other files under this job's name."""


class Server:
    def __init__(self, url: str, repo: str, token: str) -> None:
        self._url, self._base, self._token = url, f"{url}/api/v1/repos/{repo}", token
        self._session = requests.Session()
        self._session.mount(url, HTTPAdapter(max_retries=_RETRY))

    def upload(self, fields: Mapping[str, object], files: Mapping[str, bytes], *, may_replace: bool) -> Json:
        data = {**fields, "paths": json.dumps(list(files))}
        if not may_replace:
            digests = sorted(hashlib.sha256(content).digest() for content in files.values())
            data["fingerprint"] = hashlib.sha256(b"".join(digests)).hexdigest()
        parts = [("files", (Path(path).resolve().name, content)) for path, content in files.items()]
        return _json(self._request("POST", "jobs", data=data, files=parts))

    def text(self, path: str) -> str:
        return self._request("GET", path).text

    def wait(self, path: str, is_ready: Callable[[Json], bool], deadline: float) -> Json:
        """`deadline` is by `time.monotonic`."""
        while not is_ready(answer := _json(self._request("GET", path))):
            if time.monotonic() > deadline:
                raise ServiceError(f"the upload is safe, but was not judged in time. See {self._url}/status/.")
            time.sleep(POLL_SECONDS)
        return answer

    def _request(self, method: str, path: str, **body: Any) -> requests.Response:
        options: dict[str, Any] = {"auth": self._sign, "timeout": ANSWER_SECONDS, "allow_redirects": False}
        try:
            answer = self._session.request(method, f"{self._base}/{path}", **options | body)
        except requests.RequestException as error:
            raise ServiceError(f"{self._url} could not be reached: {error}") from None
        if answer.is_redirect:
            raise ServiceError(f"{self._url} redirects to {answer.headers['Location']}. Give the final address.")
        if answer.status_code == 409:
            raise JobConflictError(_json(answer).get("detail"))
        if not answer.ok:
            fault = InputError if answer.status_code in _OUR_FAULT else ServiceError
            raise fault(f"the server answered {answer.status_code}: {_json(answer).get('detail')}")
        return answer

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Not a plain header, which an entry in .netrc would replace."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def read_files(paths: Sequence[Path]) -> dict[str, bytes]:
    """By path. A folder goes as an archive, which keeps the names below it. No disk space is needed."""
    files, room = {}, limits.MAX_UPLOAD_BYTES
    for path in dict.fromkeys(paths):
        try:
            content = _packed(path, room) if path.is_dir() else _read(path, room)
        except OSError as error:
            raise InputError(f"cannot read {error.filename or path}: {error.strerror or error}.") from None
        if (room := room - len(content)) < 0:
            raise LimitError(f"the files are past an upload's limit of {limits.MAX_UPLOAD_BYTES >> 20} MiB.")
        files[path.as_posix()] = content
    return files


def _read(file: Path, room: int) -> bytes:
    with file.open("rb") as stream:
        return stream.read(room + 1)


def _packed(folder: Path, room: int) -> bytes:
    """It stops adding files once it is past `room`, and holds no time of packing, so that a repeat is the same."""
    packed = io.BytesIO()

    def wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if packed.tell() > room or Path(member.name).name == ".git" else member

    with gzip.GzipFile(fileobj=packed, mode="wb", mtime=0) as stream, tarfile.open(fileobj=stream, mode="w") as archive:
        archive.add(folder.resolve(), ".", filter=wanted)
    return packed.getvalue()


def _json(answer: requests.Response) -> Json:
    try:
        return dict(answer.json())
    except (ValueError, TypeError):
        raise ServiceError(f"{answer.url} answered {answer.status_code}, and not as compilewatch does.") from None
