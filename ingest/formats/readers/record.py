"""The file that `compilewatch record` writes: results in JSON, with an include graph and clang's traces."""

import base64
import io
import zlib

from compilewatch_record import MARK, VERSION
from compilewatch_record.graph import inflate
from ingest import limits
from ingest.errors import InputError
from ingest.formats.files.source import Source
from ingest.formats.readers import time_trace
from ingest.formats.reading import MESSAGE_CHARS, Rank, Reading, quoted
from ingest.schema.include_graph import as_graph, joined
from ingest.schema.results import Json
from ingest.schema.validation import as_object, as_results, as_text, list_of


def recognises(source: Source) -> bool:
    return source.is_json and f'"{MARK}"' in source.head


def read(source: Source, reading: Reading) -> None:
    record = as_object(source.document, "record")
    add_record(record, reading)
    room = limits.UNPACKED_ALLOWANCE_BYTES * 2
    for trace in list_of(record.get("traces"), "traces", as_object):
        try:
            text = inflate(base64.b64decode(trace["trace"]), max(min(room, limits.MAX_DOCUMENT_BYTES), 1))
            room -= len(text)
            reading.enclosed.append(_trace(text, trace, source.name))
        except (InputError, KeyError, TypeError, ValueError, zlib.error) as error:
            reading.warn(f"left out the time trace of {quoted(trace.get('unit'))}: {error}")
            room -= limits.MAX_DOCUMENT_BYTES


def add_record(record: Json, reading: Reading) -> None:
    """A job may print the block and upload the file too."""
    if record.get(MARK) != VERSION:
        raise InputError(f"is a record of version {quoted(record.get(MARK))}; upgrade compilewatch")
    found, results = as_results(record | {"include_graph": None}), reading.results
    results.measurements += found.measurements
    results.environment |= found.environment
    for warning in found.warnings:
        reading.warn(warning[:MESSAGE_CHARS])
    try:
        results.include_graph = joined([results.include_graph, as_graph(record.get("include_graph"))])
    except InputError as error:
        reading.warn(str(error))
    reading.recognised = reading.may_be_copy = True


def _trace(text: bytes, trace: Json, file: str) -> Reading:
    reading = Reading(file, "time-trace", Rank.DETAIL)
    time_trace.read(Source(io.BytesIO(text), file, ""), reading)
    reading.results.measurements[0].name = as_text(trace["unit"], "unit")
    if reading.costs:
        reading.costs.checkout = as_text(trace["checkout"], "checkout") + "/"
    return reading
