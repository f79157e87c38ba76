"""A trace's events, a few megabytes at a time: one trace can be larger than the memory that it may use."""

import json
import re
from collections.abc import Iterator

import msgspec

from ingest import limits
from ingest.formats.files.source import Source, without_colour

_PIECE_BYTES = 4 * limits.MIB
_EVENT_BYTES = 8 * 1024
_BETWEEN_EVENTS = re.compile(rb'\}\s*,\s*(\{)\s*"')
_END = re.compile(r"\]\s*(?:,[^\[\]{}]*)?\}[\s\x1a]*$")


class Arguments(msgspec.Struct, gc=False):
    detail: str = ""


class TraceEvent(msgspec.Struct, gc=False):
    """Times are in microseconds. The fields that are left out are never decoded, which halves the time."""

    name: str = ""
    ph: str = ""
    ts: float = 0
    dur: float | None = None
    args: Arguments | None = None


class _Trace(msgspec.Struct):
    events: list[TraceEvent] = msgspec.field(name="traceEvents")


_decode = msgspec.json.Decoder(_Trace, strict=False).decode


class Events:
    """Iterate once. A damaged piece gives only the events of the `essential` names that can be found in it."""

    def __init__(self, source: Source, essential: tuple[str, ...]) -> None:
        self._source, self._essential = source, essential
        self.is_damaged = self.is_cut_short = False

    def __iter__(self) -> Iterator[list[TraceEvent]]:
        for piece in self._pieces():
            try:
                yield _decode(without_colour(piece.decode()) if b"\x1b" in piece else piece).events
            except (msgspec.DecodeError, RecursionError):
                self.is_damaged = True
                yield [event for name in self._essential if (event := _event_named(name, piece))]

    def _pieces(self) -> Iterator[bytes]:
        """Each is a trace of its own."""
        chunks: list[bytes] = []
        size = 0
        for chunk in self._source.chunks():
            if size >= _PIECE_BYTES and (gap := _BETWEEN_EVENTS.search(chunk)):
                yield b"".join([*chunks, chunk[: gap.start()], b"}]}"])
                chunks, size, chunk = [b'{"traceEvents":['], 0, chunk[gap.start(1) :]
            elif size > limits.MAX_DOCUMENT_BYTES:
                chunks, size, self.is_damaged = [], 0, True
            chunks.append(chunk)
            size += len(chunk)
        last = b"".join(chunks)
        self.is_cut_short = not _END.search(without_colour(last[-1024:].decode(errors="replace")))
        yield last.rstrip(b"\x1a \t\r\n") if b"\x1a" in last[-16:] else last


def _event_named(name: str, piece: bytes) -> TraceEvent | None:
    at = opening = piece.find(f'"{name}"'.encode())
    for _ in range(2 if at >= 0 else 0):  # `args`, with its own brace, may come before the name
        opening = piece.rfind(b"{", 0, max(opening, 0))
        try:
            found, _ = json.JSONDecoder().raw_decode(piece[opening : opening + _EVENT_BYTES].decode(errors="replace"))
            event = msgspec.convert(found, TraceEvent, strict=False)
        except (ValueError, RecursionError, msgspec.ValidationError):
            continue
        if event.name == name:
            return event
    return None
