"""Reads an upload's body: within the limits, and whole or not at all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation, TooManyFilesSent
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParser, MultiPartParserError
from ninja.errors import HttpError

from ingest import limits

_CUT_SHORT = "The request ended before its body did. Nothing was stored."
_FORGOT_AT = 'Send each file as a part named "files", with a file name: curl -F files=@report.xml'


class _Body:
    """Django would take a chunked body for an empty one, and a cut one for whole."""

    def __init__(self, request: HttpRequest) -> None:
        declared = str(request.META.get("CONTENT_LENGTH", ""))
        self.length = int(declared) if declared.isdecimal() else None
        is_chunked = self.length is None and request.META.get("wsgi.input_terminated")
        self.source = request.META["wsgi.input"] if is_chunked else request
        self._position = 0

    def read(self, size: int) -> bytes:
        try:
            data: bytes = self.source.read(size)
        except (OSError, UnreadablePostError):
            raise HttpError(400, _CUT_SHORT) from None
        self._position += len(data)
        if not data and self._position < (self.length or 0):
            raise HttpError(400, _CUT_SHORT)
        _check_size(self._position)
        return data


def _check_size(size_bytes: int) -> None:
    if size_bytes > limits.MAX_UPLOAD_BYTES:
        allowed = limits.MAX_UPLOAD_BYTES // limits.MIB
        raise HttpError(413, f"The upload is larger than the limit of {allowed} MiB. Compress it, or send fewer files.")


@contextmanager
def read_form(request: HttpRequest) -> Iterator[tuple[dict[str, Any], list["UploadedFile[bytes]"]]]:
    """The text fields, and the files, which are deleted afterwards."""
    fields, files = _parse(request)
    try:
        if not files or "files" in fields:
            raise HttpError(422, _FORGOT_AT)
        yield fields, files
    finally:
        for file in files:
            file.close()


def _parse(request: HttpRequest) -> tuple[dict[str, Any], list["UploadedFile[bytes]"]]:
    if request.content_type != "multipart/form-data":
        raise HttpError(415, f"An upload must be multipart/form-data. {_FORGOT_AT}")
    body = _Body(request)
    _check_size(body.length or 0)
    # The parser uses the length only to choose between memory and temporary files.
    meta = request.META | {"CONTENT_LENGTH": body.length or limits.MAX_UPLOAD_BYTES}
    try:
        fields, files = MultiPartParser(meta, body, request.upload_handlers, "utf-8").parse()  # type: ignore[arg-type]
    except TooManyFilesSent:
        allowed = limits.MAX_FILES_PER_UPLOAD
        raise HttpError(413, f"The upload has more files than the limit of {allowed}. Send one archive.") from None
    except RequestDataTooBig:
        raise HttpError(413, f"The text fields are too large. {_FORGOT_AT}") from None
    except (MultiPartParserError, SuspiciousOperation, LookupError, ValueError) as error:
        raise HttpError(400, f"The multipart body is malformed: {ascii(str(error))[:200]}") from None
    return fields.dict(), [file for _, named_alike in files.lists() for file in named_alike]


def hears_the_client_out(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Discards the rest of a refused body once the answer is sent.

    Many clients read nothing until they have written everything, and would see a broken pipe in place of the reason.
    """

    @wraps(view)
    def answer(request: HttpRequest, **arguments: str) -> HttpResponse:
        response = view(request, **arguments)
        close = response.close

        def discard_and_close() -> None:
            source = _Body(request).source
            with suppress(OSError):
                for _ in range(4 * limits.MAX_UPLOAD_BYTES // limits.MIB):
                    if not source.read(limits.MIB):
                        break
            close()

        if response.status_code >= 400:
            response.close = discard_and_close  # type: ignore[method-assign]
        return response

    return answer
