"""clang's `-ftime-trace`: one unit a file. Traces run to hundreds of megabytes, so only two events are decoded."""

import json
import re
from typing import Any

from ingest.errors import InputError
from ingest.formats.files.source import Source, without_colour
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_EVENT_BYTES = 8 * 1024
_END = re.compile(r"\]\s*(?:,[^\[\]{}]*)?\}[\s\x1a]*$")
_OBJECT_FOLDER = re.compile(r"(?:^|/)(CMakeFiles/.+)")


def recognises(source: Source) -> bool:
    return source.is_json and '"traceEvents"' in source.head[:1024]


def read(source: Source, reading: Reading) -> None:
    events, is_complete = _events(source)
    if "ExecuteCompiler" not in events:
        cause = "skipped: it is a trace, but not one of clang's" if is_complete else "is a trace that is cut short"
        raise InputError(f"{cause}: it has no ExecuteCompiler event")
    try:
        microseconds = float(events["ExecuteCompiler"]["dur"])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError('has no number for "dur" in its ExecuteCompiler event') from None
    if not is_complete:
        reading.warn("is cut short")
    reading.add(Measurement("unit", _unit_name(source.path, events.get("OptModule", {})), seconds=microseconds / 10**6))
    reading.may_be_copy = True


def _events(source: Source) -> tuple[dict[str, Any], bool]:
    """The first event of each wanted name, and whether the file ends as a trace does."""
    events: dict[str, Any] = {}
    window = b""
    for chunk in source.chunks():
        window = window[-_EVENT_BYTES:] + chunk
        for name in ("ExecuteCompiler", "OptModule"):
            if name not in events and (event := _event_named(name, window)):
                events[name] = event
    return events, bool(_END.search(without_colour(window[-1024:].decode(errors="replace"))))


def _event_named(name: str, window: bytes) -> dict[str, Any] | None:
    at = opening = window.find(f'"{name}"'.encode())
    for _ in range(2 if at >= 0 else 0):  # `args`, with its own brace, may come before the name
        opening = window.rfind(b"{", 0, max(opening, 0))
        try:
            event, _ = json.JSONDecoder().raw_decode(window[opening : at + _EVENT_BYTES // 2].decode(errors="replace"))
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict) and event.get("name") == name:
            return event
    return None


def _unit_name(path: str, module: dict[str, Any]) -> str:
    """Under CMake the trace's own path tells targets apart. Elsewhere the source file says more."""
    path = path.removesuffix(".json")
    if in_build := _OBJECT_FOLDER.search(path):
        return in_build[1]
    arguments = module.get("args")
    detail = arguments.get("detail") if isinstance(arguments, dict) else None
    return detail if detail and isinstance(detail, str) else path.rpartition("/")[2]
