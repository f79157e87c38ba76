"""Turns untrusted JSON into results, or says which value is wrong."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from ingest import limits
from ingest.errors import InputError, LimitError
from ingest.schema.cache_keys import KEY, TABLE
from ingest.schema.include_graph import as_graph
from ingest.schema.kinds import KINDS
from ingest.schema.metrics import COUNT_FIELDS, METRICS, TIME_FIELDS
from ingest.schema.outlines import CHAIN, INCLUDES, TEMPLATES
from ingest.schema.results import CACHE_STATES, COMMON_METRICS, OUTCOMES, Cache, Json, Measurement, Results

T = TypeVar("T")

_RARE_METRICS = [name for name in METRICS if name not in COMMON_METRICS]
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def clean_text(text: str) -> str:
    """Replaces NUL and lone surrogates, which PostgreSQL and UTF-8 cannot hold."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def clean_json(value: Any) -> Any:
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, dict):
        return {clean_text(key): clean_json(inner) for key, inner in value.items()}
    return [clean_json(inner) for inner in value] if isinstance(value, list) else value


def _wrong(field: str, wanted: str, value: object) -> InputError:
    return InputError(f'"{field}" must be {wanted}, not {ascii(value)[:80]}')


def as_text(value: object, field: str, limit: int = limits.MAX_NAME_CHARS) -> str:
    if not isinstance(value, str):
        raise _wrong(field, "text", value)
    if len(value) > limit:
        raise LimitError(f'"{field}" is longer than the limit of {limit:,} characters')
    return clean_text(value)


def as_seconds(value: object, field: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= limits.MAX_SECONDS:
        raise _wrong(field, f"a number of seconds from 0 to {limits.MAX_SECONDS:,}", value)
    return value


def as_count(value: object, field: str, limit: int = limits.MAX_COUNT) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= limit or value % 1:
        raise _wrong(field, f"a whole number from 0 to {limit:,}", value)
    return int(value)


def as_flag(value: object, field: str) -> bool:
    if not isinstance(value, bool):
        raise _wrong(field, "true or false", value)
    return value


def as_choice(value: object, field: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise _wrong(field, f"one of {', '.join(choices)}", value)
    return value


def as_object(value: object, field: str) -> Json:
    if not isinstance(value, dict):
        raise _wrong(field, "an object", value)
    return value


def list_of(value: object, field: str, read: Callable[[Any, str], T]) -> list[T]:
    if value is not None and not isinstance(value, list):
        raise _wrong(field, "a list", value)
    return [read(inner, field) for inner in value or []]


def dict_of(value: object, field: str, read: Callable[[Any, str], T]) -> dict[str, T]:
    pairs = {} if value is None else as_object(value, field)
    return {as_text(key, field): read(inner, f"{field}.{key}") for key, inner in pairs.items() if inner is not None}


def _as_word(value: object, field: str) -> str:
    """Versions and parameters are text, but JSON written by hand often has `"GCC_VERSION": 13`."""
    return str(value) if isinstance(value, int | float) else as_text(value, field)


def _as_break(value: object, field: str) -> Json:
    readers: dict[str, Callable[[Any, str], Any]] = {"reason": as_text, "file": as_text, "line": as_count}
    return _known_fields(as_object(value, field), readers)


def _known_fields(record: Json, readers: dict[str, Callable[[Any, str], Any]]) -> Json:
    return {key: readers[key](value, key) for key, value in record.items() if value is not None and key in readers}


# What a measurement may have beside its metrics.
DETAILS: dict[str, Callable[[Any, str], Any]] = {
    "break_reasons": lambda value, field: list_of(value, field, _as_break),
    "recompile_reasons": lambda value, field: list_of(value, field, as_text),
    "crates": lambda value, field: list_of(value, field, as_text),  # those that a build compiled
    "total": as_flag,  # a tool's total, which stands in for parts that nothing timed
    "bypass_reasons": lambda value, field: list_of(value, field, as_text),
    **dict.fromkeys((KEY, TABLE), lambda value, field: dict_of(value, field, as_text)),
    "startup": as_flag,  # it paid the compiler's start-up
    "reruns": as_count,  # failed tries before this outcome
    "message": as_text,  # why it failed
    "compiler": as_text,  # with its version
    "flags": as_text,  # those that change a compile's work
    **dict.fromkeys((INCLUDES, TEMPLATES), as_text),
    CHAIN: lambda value, field: list_of(value, field, as_text),
}

_MEASUREMENT_READERS: dict[str, Callable[[Any, str], Any]] = {
    "kind": lambda value, field: as_choice(value, field, KINDS),
    "name": as_text,
    "outcome": lambda value, field: as_choice(value, field, OUTCOMES),
    **dict.fromkeys(TIME_FIELDS, as_seconds),
    **dict.fromkeys(COUNT_FIELDS, as_count),
    "params": lambda value, field: dict_of(value, field, _as_word) or None,
    **DETAILS,
}

_CACHE_READERS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(("tool", "key", "restored_key", "action", "path", "error", "save_error", "job"), as_text),
    **dict.fromkeys(("bytes", "saved_bytes", "hits", "misses", "uncacheable", "read_errors", "write_errors"), as_count),
    "state": lambda value, field: as_choice(value, field, CACHE_STATES),
    **dict.fromkeys(("used_bytes", "limit_bytes", "cleanups", "oversize_bytes"), as_count),
    "remote_error": as_text,
    "restore_keys": lambda value, field: list_of(value, field, as_text),
    "saved": as_flag,
    "uncacheable_reasons": lambda value, field: dict_of(value, field, as_count),
    "languages": lambda value, field: dict_of(value, field, lambda inner, name: dict_of(inner, name, as_count)),
}


def as_measurement(value: object, field: str = "measurements") -> Measurement:
    """`kind` defaults to test. Unknown fields are ignored, so that later versions can add some."""
    known = _known_fields(as_object(value, field), _MEASUREMENT_READERS)
    if not known.get("name"):
        raise InputError('a measurement has no "name"')
    details = {key: known.pop(key) for key in DETAILS if key in known}
    rare = {key: known.pop(key) for key in _RARE_METRICS if key in known}
    return Measurement(known.pop("kind", "test"), **known, details=details or None, rare=rare or None)


def as_cache(value: object, field: str = "caches") -> Cache:
    known = _known_fields(as_object(value, field), _CACHE_READERS)
    if not known.get("tool"):
        raise InputError('a cache has no "tool"')
    return Cache(**known)


def as_results(record: Json) -> Results:
    measurements = list_of(record.get("measurements"), "measurements", as_measurement)
    if len(measurements) > limits.MAX_ITEMS_PER_JOB:
        raise LimitError(f"more measurements than the limit of {limits.MAX_ITEMS_PER_JOB:,} a job")
    return Results(
        measurements=measurements,
        caches=list_of(record.get("caches"), "caches", as_cache),
        environment=dict_of(record.get("environment"), "environment", _as_word),
        warnings=list_of(record.get("warnings"), "warnings", lambda value, _: clean_text(str(value))),
        formats=set(list_of(record.get("formats"), "formats", as_text)),
        include_graph=as_graph(record.get("include_graph")),
    )
