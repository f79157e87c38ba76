"""The few calls to a server's API that an upload makes."""

import shutil
import tempfile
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
# A second upload of a job replaces the first, so even a POST may be repeated.
_RETRY = Retry(
    5, backoff_factor=0.5, status_forcelist=(429, 502, 503, 504), allowed_methods=None, raise_on_status=False
)


class Server:
    def __init__(self, url: str, repo: str, token: str) -> None:
        self._url, self._base, self._token = url, f"{url}/api/v1/repos/{repo}", token
        self._session = requests.Session()
        self._session.mount(url, HTTPAdapter(max_retries=_RETRY))

    def upload(self, fields: Mapping[str, object], paths: Sequence[Path]) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            try:
                files = [_as_file(path, Path(folder, str(at))) for at, path in enumerate(paths)]
                if sum(file.stat().st_size for file in files) > limits.MAX_UPLOAD_BYTES:
                    raise LimitError(f"the files are past an upload's limit of {limits.MAX_UPLOAD_BYTES >> 20} MiB.")
                parts = [("files", (file.name, file.read_bytes())) for file in files]
            except OSError as error:
                raise InputError(f"cannot read {error.filename}: {error.strerror}.") from None
        return _json(self._request("POST", "jobs", data=fields, files=parts))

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
        if not answer.ok:
            fault = InputError if answer.status_code in _OUR_FAULT else ServiceError
            raise fault(f"the server answered {answer.status_code}: {_json(answer).get('detail')}")
        return answer

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Not a plain header, which an entry in .netrc would replace."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _as_file(path: Path, scratch: Path) -> Path:
    """A folder goes as an archive, which keeps the names below it."""
    if not path.is_dir():
        return path
    return Path(shutil.make_archive(str(scratch / path.resolve().name), "gztar", path))


def _json(answer: requests.Response) -> Json:
    try:
        return dict(answer.json())
    except (ValueError, TypeError):
        raise ServiceError(f"{answer.url} answered {answer.status_code}, and not as compilewatch does.") from None
