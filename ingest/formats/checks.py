"""Drops, with a warning, every value that could not be stored."""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from ingest import limits
from ingest.errors import InputError
from ingest.formats.reading import Reading, quoted
from ingest.schema.metrics import COUNT_FIELDS, TIME_FIELDS
from ingest.schema.results import Cache, Measurement, metrics_to_read
from ingest.schema.validation import as_cache, as_count, as_measurement, as_seconds, clean_text

_BATCH = 1_000


def make_storable(reading: Reading) -> None:
    found = reading.results
    found.measurements = [item for batch in _checked_batches(reading) for item in batch]
    found.caches = [checked for cache in found.caches if (checked := _checked_cache(cache, reading))]
    found.environment = {
        clean_text(key): clean_text(value)
        for key, value in found.environment.items()
        if max(len(key), len(value)) <= limits.MAX_NAME_CHARS
    }


def _checked_batches(reading: Reading) -> Iterator[list[Measurement]]:
    """Hundreds of thousands need no repair, which a look at whole columns shows quickly."""
    for start in range(0, len(reading.results.measurements), _BATCH):
        batch = reading.results.measurements[start : start + _BATCH]
        if not (_has_sound_names(batch) and _has_sound_figures(batch)):
            batch = [item for item in batch if _repair(item, reading)]
        for item in [item for item in batch if item.params or item.details or item.rare]:
            _repair_extras(item, reading)
        yield batch


def _has_sound_names(batch: list[Measurement]) -> bool:
    names = [item.name for item in batch]
    fit = all(names) and max(map(len, names)) <= limits.MAX_NAME_CHARS
    return fit and "\ufffd" not in clean_text("".join(names))


def _has_sound_figures(batch: list[Measurement]) -> bool:
    for field in metrics_to_read(batch):
        if values := list(filter(None, map(attrgetter(field), batch))):
            limit = limits.MAX_SECONDS if field in TIME_FIELDS else limits.MAX_COUNT
            if not 0 <= min(values) <= max(values) <= limit or math.isnan(total := sum(values)):
                return False
            if field in COUNT_FIELDS and not isinstance(total, int):
                return False
    return True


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
            if (value := item.figure(field)) is not None:
                try:
                    item.set_figure(field, check(value, field))
                except InputError as error:
                    item.set_figure(field, None)
                    reading.warn(f"left out a figure of {quoted(item.name)}: {error}")
    return True


def _repair_extras(item: Measurement, reading: Reading) -> None:
    extras: dict[str, Any] = {"params": item.params, **(item.details or {}), **(item.rare or {})}
    item.params = item.details = item.rare = None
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
            item.rare = (item.rare or {}) | (checked.rare or {}) or None


def _checked_cache(cache: Cache, reading: Reading) -> Cache | None:
    try:
        return as_cache(cache.to_json())
    except InputError as error:
        reading.warn(f"left out a cache: {error}")
        return None
