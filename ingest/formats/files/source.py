"""One file's text as a stream of UTF-8, however it was saved."""

import codecs
import itertools
import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Protocol

from ingest import limits
from ingest.errors import InputError, LimitError

CHUNK_BYTES = 256 * 1024
HEAD_BYTES = 64 * 1024
TIMESTAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z"
JOB_LOG_LINE = re.compile(rf"^(?:[^\t\n]*\t[^\t\n]*\t)?\ufeff?{TIMESTAMP}(?:[ \xa0]|\r?$)", re.MULTILINE)

_COLOUR = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B|_bk;t=\d+\x07)")  # the last is Buildkite's hidden timestamp
_JSON_START = re.compile(r'\{\s*"|\[\s*\{\s*"')
_LONE_RETURN = re.compile(rb"\r(?=[^\n])")


class DamageError(Exception):
    """A damaged or cut archive can give no more of a file."""


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def mebibytes(size_bytes: int) -> str:
    return f"{size_bytes // limits.GIB} GiB" if size_bytes % limits.GIB == 0 else f"{size_bytes // limits.MIB:,} MiB"


class Source:
    """Any format may look at `head` or `document`; only the one that reads the file may iterate, once."""

    def __init__(self, stream: Readable, name: str, path: str) -> None:
        self.name = name  # for messages
        self.path = path  # inside its folder or archive
        self.faults: list[str] = []
        self.ends_mid_line = False
        self._rest = self._as_utf8(self._read_until_damage(stream))
        self._start = next(self._rest, b"")
        self._whole: bytes | None = None
        self.head = without_colour(self._start[:HEAD_BYTES].decode(errors="replace")).lstrip("\ufeff \t\r\n")

    def _read_until_damage(self, stream: Readable) -> Iterator[bytes]:
        # Small reads, because a decompressor that fails keeps nothing of the read that failed.
        pieces: list[bytes] = []
        size = 0
        try:
            while piece := stream.read(HEAD_BYTES):
                pieces.append(piece)
                if (size := size + len(piece)) >= CHUNK_BYTES:
                    yield b"".join(pieces)
                    pieces, size = [], 0
        except DamageError as error:
            self.faults.append(f"is damaged or cut short ({error})")
        yield b"".join(pieces)

    @staticmethod
    def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
        first = next(chunks)
        encoding = json.detect_encoding(first)
        if encoding.startswith("utf-8"):
            yield first.removeprefix(codecs.BOM_UTF8)
            yield from chunks
        else:
            yield from map(str.encode, codecs.iterdecode(itertools.chain([first], chunks), encoding, "replace"))

    @property
    def is_binary(self) -> bool:
        """Logs hold the odd NUL, so one is not enough."""
        start = self.head[:1024]
        return start.count("\0") + start.count("\ufffd") > max(2, len(start) // 5)

    @property
    def is_json(self) -> bool:
        return bool(_JSON_START.match(self.head))

    def chunks(self) -> Iterator[bytes]:
        return itertools.chain([self._start], self._rest)

    def whole(self) -> bytes:
        if self._whole is None:
            data = bytearray()
            for chunk in self.chunks():
                data += chunk
                if len(data) > limits.MAX_DOCUMENT_BYTES:
                    raise LimitError(f"is larger than the limit of {mebibytes(limits.MAX_DOCUMENT_BYTES)} for its kind")
            self._whole = self._start = bytes(data)
        return self._whole

    def text(self) -> str:
        return without_colour(self.whole().decode(errors="replace")).strip("\ufeff\x1a \t\r\n")

    @cached_property
    def document(self) -> Any:
        """The file as JSON."""
        try:
            return json.loads(self.text())
        except (ValueError, RecursionError) as error:
            raise InputError(f"is not valid JSON, or is cut short ({error})") from None

    def blocks(self) -> Iterator[bytes]:
        """Runs of whole lines, each ending in LF or CRLF. A line past the limit is left out."""
        partial, too_long = b"", False
        for chunk in self.chunks():
            if b"\r" in chunk:  # progress bars redraw with a lone CR, and old Macs end lines with it
                chunk = _LONE_RETURN.sub(b"\n", chunk)
            if b"\xa0" in chunk:  # a log copied from a web page
                chunk = chunk.replace("\N{NO-BREAK SPACE}".encode(), b" ")
            if partial.endswith(b"\r") and not chunk.startswith(b"\n"):
                partial, chunk = partial[:-1], b"\n" + chunk
            end = chunk.rfind(b"\n") + 1
            if not too_long and len(partial) + (chunk.find(b"\n") if end else len(chunk)) > limits.MAX_LINE_BYTES:
                partial, too_long = b"", True
                self._note_long_line()
            if end:
                yield chunk[chunk.find(b"\n") + 1 : end] if too_long else partial + chunk[:end]
                partial, too_long = chunk[end:], False
            elif not too_long:
                partial += chunk
        if partial := partial.rstrip(b"\x1a"):
            self.ends_mid_line = not partial.endswith(b"\r")
            yield partial + b"\n"

    def _note_long_line(self) -> None:
        fault = f"has a line longer than the limit of {mebibytes(limits.MAX_LINE_BYTES)}, which was left out"
        if fault not in self.faults:
            self.faults.append(fault)

    def lines(self) -> Iterator[str]:
        for block in self.blocks():
            text = without_colour(block.decode(errors="replace")).replace("\ufeff", "").replace("\r\n", "\n")
            yield from text.split("\n")[:-1]
