"""The plain CSV and JSON forms, for timings that no other format covers."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ingest.errors import InputError
from ingest.formats.files.source import Source, without_colour
from ingest.formats.numbers import Figures
from ingest.formats.readers import tables
from ingest.formats.readers.json_lists import members
from ingest.formats.reading import Reading, quoted
from ingest.formats.versions import is_safe_to_keep
from ingest.schema.metrics import COUNT_FIELDS, TIME_FIELDS
from ingest.schema.results import OUTCOMES, Json
from ingest.schema.validation import as_measurement, as_object, as_results, as_seconds

_FIGURES = (*TIME_FIELDS, *COUNT_FIELDS)
_PARAM_PREFIX = "params."
_LIST_START = re.compile(r'\A\s*\[|"measurements"\s*:\s*\[')
_OUTCOME_WORDS = {"pass": "passed", "ok": "passed", "success": "passed", "fail": "failed", "failure": "failed",
                  "skip": "skipped", "xfail": "xfailed", "xpass": "xpassed"}  # fmt: skip


def _is_header(columns: set[str]) -> bool:
    return "name" in columns and bool({"seconds", "compile_seconds"} & columns)


def recognises_csv(source: Source) -> bool:
    return not source.is_json and tables.find_separator(source, _is_header) is not None


def read_csv(source: Source, reading: Reading) -> None:
    figures = Figures(reading)
    for row in tables.rows(source, reading, _is_header):
        cells = {column: cell for column, cell in row.cells.items() if cell}
        params = {key.removeprefix(_PARAM_PREFIX): cell for key, cell in cells.items() if key.startswith(_PARAM_PREFIX)}
        record = {key: cells[key] for key in ("kind", "name", "outcome", "message", *_FIGURES) if key in cells}
        _add(record | {"params": params}, f"line {row.line:,}", reading, figures)
    figures.settle()
    reading.recognised = True


def recognises_json(source: Source) -> bool:
    head = source.head.lower()
    has_records = '"name"' in head and ('"seconds"' in head or '"compile_seconds"' in head)
    return source.is_json and (has_records or '"measurements"' in head)


def read_json(source: Source, reading: Reading) -> None:
    figures = Figures(reading)
    for number, record in enumerate(_records(source, reading), 1):
        _add(record, f"record {number:,}", reading, figures)
        reading.check_size()
    figures.settle()


def _records(source: Source, reading: Reading) -> Iterator[Any]:
    """From a list, from the results that `parse --json` prints, or from JSON Lines."""
    first_line = source.head.partition("\n")[0].rstrip()
    if first_line.startswith("{") and first_line.endswith("}") and '"measurements"' not in first_line:
        yield from _json_lines(source, reading)
    elif (start := _LIST_START.search(text := source.text())) and not _is_whole(source):
        reading.warn("is cut short, or is not valid JSON")
        yield from members(text, start.end(), reading)
    elif isinstance(document := source.document, list):
        yield from document
    elif isinstance(records := document.get("measurements"), list):
        _read_extras(document, reading)
        yield from records
    elif "name" in map(tables.column_name, document):
        yield document


def _is_whole(source: Source) -> bool:
    try:
        return source.document is not None
    except InputError:
        return False


def _json_lines(source: Source, reading: Reading) -> Iterator[Any]:
    for number, line in enumerate(source.lines(), 1):
        try:
            yield from [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError):
            reading.warn(f"left out line {number:,}: it is not valid JSON, or is cut short")


def _read_extras(document: Json, reading: Reading) -> None:
    extras = as_results({key: document.get(key) for key in ("caches", "environment")})
    reading.results.caches = extras.caches
    reading.results.environment = {key: text for key, text in extras.environment.items() if is_safe_to_keep(key, text)}
    if document.get("seconds") is not None:
        reading.results.seconds = as_seconds(document["seconds"], "seconds")
    reading.recognised = True


def _add(record: Any, place: str, reading: Reading, figures: Figures) -> None:
    """A bad figure or outcome costs only itself; any other bad field costs the record."""
    try:
        fields = {tables.column_name(key): _tidy(value) for key, value in as_object(record, "record").items()}
        given = {field: value for field in _FIGURES if (value := fields.pop(field, None)) is not None}
        kind, outcome = (str(fields.pop(key, None) or "").lower() for key in ("kind", "outcome"))
        item = reading.add(as_measurement(fields | {"kind": kind or None}))
    except InputError as error:
        reading.warn(f"left out {place}: {error}")
        return
    if (outcome := _OUTCOME_WORDS.get(outcome, outcome)) in OUTCOMES:
        item.outcome = outcome
    elif outcome:
        reading.warn(f"left out the outcome in {place}: {quoted(outcome)} is not one of {', '.join(OUTCOMES)}")
    for field, value in given.items():
        if type(value) in (int, float):
            item.set_figure(field, value)
        else:
            figures.set(item, field, value if isinstance(value, str) else type(value).__name__)


def _tidy(value: Any) -> Any:
    return without_colour(value).strip() if isinstance(value, str) else value
