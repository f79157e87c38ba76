"""One file's text as a stream of UTF-8 with line feeds, however it was saved."""

import io
import itertools
import json
import re
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, Protocol

from ingest import limits
from ingest.errors import InputError, LimitError
from ingest.text import open_text

CHUNK_BYTES = 256 * 1024
HEAD_BYTES = 64 * 1024
TIMESTAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z"
JOB_LOG_LINE = re.compile(rf"^(?:[^\t\n]*\t[^\t\n]*\t)?\ufeff?{TIMESTAMP}(?:[ \xa0]|$)", re.MULTILINE)

# Colours and cursor moves, links and titles, and last Buildkite's hidden timestamp.
_COLOUR = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B|\]\d+;[^\x07\x1b\n]*+(?:\x07|\x1b\\)|_bk;t=\d+\x07)")
# gh spells out the escape character. This is stricter, since a regular expression in a test's name may start alike.
_SPELT_COLOUR = re.compile(r"\^\[(?:\[[\d;?]*+[mAFGJKhl]|\(B|\]\d+;[^^\n]*+\^(?:G|\[\\))")
_JSON_START = re.compile(r'\{\s*"|\[\s*\{\s*"')


class DamageError(Exception):
    """A damaged or cut archive can give no more of a file."""


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def without_colour(text: str) -> str:
    if "^" in text:
        text = _SPELT_COLOUR.sub("", text)
    return _COLOUR.sub("", text) if "\x1b" in text else text


def mebibytes(size_bytes: int) -> str:
    return f"{size_bytes // limits.GIB} GiB" if size_bytes % limits.GIB == 0 else f"{size_bytes // limits.MIB:,} MiB"


class _UntilDamage(io.RawIOBase):
    """Ends where an archive can give no more, so that what came before is still read."""

    def __init__(self, stream: Readable, faults: list[str]) -> None:
        self._stream: Readable = stream
        self._faults = faults

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:  # small reads, because a decompressor that fails keeps nothing of the read that failed
            data = self._stream.read(min(len(buffer), HEAD_BYTES))
        except DamageError as error:
            self._faults.append(f"is damaged or cut short ({error})")
            self._stream, data = io.BytesIO(), b""
        buffer[: len(data)] = data
        return len(data)


def _next_chunk(text: io.TextIOWrapper) -> bytes:
    """In pieces, since one wide character slows all the text around it. Most end with a line, which saves a copy."""
    pieces = [text.read(CHUNK_BYTES // 8) for _ in range(8)]
    return b"".join(map(str.encode, [*pieces, text.readline(HEAD_BYTES)]))


class Source:
    """Any format may look at `head` or `document`; only the one that reads the file may iterate, once."""

    def __init__(self, stream: Readable, name: str, path: str) -> None:
        self.name = name  # for messages
        self.path = path  # inside its folder or archive
        self.faults: list[str] = []
        self.ends_mid_line = False
        text = open_text(_UntilDamage(stream, self.faults), errors="replace")
        self._rest = iter(partial(_next_chunk, text), b"")
        self._start = next(self._rest, b"")
        self._whole: bytes | None = None
        self.head = without_colour(self._start[:HEAD_BYTES].decode(errors="replace")).lstrip("\ufeff \t\r\n")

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
        return without_colour(self.whole().decode()).strip("\ufeff\x1a \t\r\n")

    @cached_property
    def document(self) -> Any:
        """The file as JSON."""
        try:
            return json.loads(self.text())
        except (ValueError, RecursionError) as error:
            raise InputError(f"is not valid JSON, or is cut short ({error})") from None

    def blocks(self) -> Iterator[bytes]:
        """Runs of whole lines. A line past the limit is left out."""
        begun, too_long = b"", False
        for chunk in self.chunks():
            if b"\xa0" in chunk:  # a log copied from a web page
                chunk = chunk.replace("\N{NO-BREAK SPACE}".encode(), b" ")
            end = chunk.rfind(b"\n") + 1
            if not too_long and len(begun) + (chunk.find(b"\n") if end else len(chunk)) > limits.MAX_LINE_BYTES:
                begun, too_long = b"", True
                self._note_long_line()
            if end:
                yield chunk[chunk.find(b"\n") + 1 : end] if too_long else begun + chunk[:end]
                begun, too_long = chunk[end:], False
            elif not too_long:
                begun += chunk
        if begun := begun.rstrip(b"\x1a"):
            self.ends_mid_line = True
            yield begun + b"\n"

    def _note_long_line(self) -> None:
        fault = f"has a line longer than the limit of {mebibytes(limits.MAX_LINE_BYTES)}, which was left out"
        if fault not in self.faults:
            self.faults.append(fault)

    def lines(self) -> Iterator[str]:
        for block in self.blocks():
            yield from without_colour(block.decode()).replace("\ufeff", "").split("\n")[:-1]
