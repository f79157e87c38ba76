"""Drops, with a warning, every value that could not be stored."""

from typing import Any

from ingest import limits
from ingest.errors import InputError
from ingest.formats.reading import Reading, quoted
from ingest.results import COUNT_FIELDS, TIME_FIELDS, Cache, Measurement
from ingest.validation import as_cache, as_count, as_measurement, as_seconds, clean_text


def make_storable(reading: Reading) -> None:
    found = reading.results
    found.measurements = [item for item in found.measurements if _is_plain(item) or _repair(item, reading)]
    found.caches = [checked for cache in found.caches if (checked := _checked_cache(cache, reading))]
    found.environment = {
        clean_text(key): clean_text(value)
        for key, value in found.environment.items()
        if max(len(key), len(value)) <= limits.MAX_NAME_CHARS
    }


def is_bare(item: Measurement) -> bool:
    """Whether it has only a name, an outcome and a time, as most have."""
    return (
        item.compile_seconds is item.start is None
        and item.params is item.details is None
        and item.cache_hits is item.cache_misses is item.graph_breaks is item.recompiles is None
    )


def _is_plain(item: Measurement) -> bool:
    """The quick way through, for the hundreds of thousands that need no repair."""
    name, seconds = item.name, item.seconds
    return (
        (seconds is None or 0 <= seconds <= limits.MAX_SECONDS)
        and name.isascii()
        and 0 < len(name) <= limits.MAX_NAME_CHARS
        and "\0" not in name
        and is_bare(item)
    )


def _repair(item: Measurement, reading: Reading) -> bool:
    """Returns whether the measurement is worth keeping."""
    if not 0 < len(item.name) <= limits.MAX_NAME_CHARS:
        limit = f"a name longer than the limit of {limits.MAX_NAME_CHARS:,} characters"
        reading.warn(f"left out a {item.kind} with {f'{limit}: {quoted(item.name)}' if item.name else 'no name'}")
        return False
    item.name = clean_text(item.name)
    if "\ufffd" in item.name:
        reading.warn(f"the name {quoted(item.name)} is not valid UTF-8; save the file as UTF-8")
    for fields, check in ((TIME_FIELDS, as_seconds), (COUNT_FIELDS, as_count)):
        for field in fields:
            if (value := getattr(item, field)) is not None:
                try:
                    setattr(item, field, check(value, field))
                except InputError as error:
                    setattr(item, field, None)
                    reading.warn(f"left out a figure of {quoted(item.name)}: {error}")
    if item.params or item.details:
        _repair_extras(item, reading)
    return True


def _repair_extras(item: Measurement, reading: Reading) -> None:
    extras: dict[str, Any] = {"params": item.params, **(item.details or {})}
    item.params = item.details = None
    for key, value in extras.items():
        if value is None:
            continue
        try:
            checked = as_measurement({"name": item.name, key: value})
        except InputError as error:
            reading.warn(f"left out a detail of {quoted(item.name)}: {error}")
        else:
            item.params = checked.params or item.params
            item.details = (item.details or {}) | (checked.details or {}) or None


def _checked_cache(cache: Cache, reading: Reading) -> Cache | None:
    try:
        return as_cache(cache.to_json())
    except InputError as error:
        reading.warn(f"left out a cache: {error}")
        return None
