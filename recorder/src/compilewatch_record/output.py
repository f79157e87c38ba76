"""What is printed after the build: a block for CI's log, and a summary for a person."""

from __future__ import annotations

import base64
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from compilewatch_record import BLOCK_PREFIX, MARK, VERSION
from compilewatch_record.graph import IncludeGraph, is_own, members

_LINE_CHARS = 4_000  # a pipe takes 4,096 bytes in one piece, so two builds' lines never mix
_LISTED = 5


def block_lines(record: dict[str, Any]) -> Iterator[str]:
    """Two records, the units and the graph, so that damage to one spares the other. A line is `SUM N/COUNT BASE64`.

    It is not plain JSON, because GitHub masks every brace in the log of a job that has a secret in JSON.
    """
    for keys in (("environment", "warnings", "measurements"), ("include_graph",)):
        if part := {key: record[key] for key in keys if record[key]}:
            packed = zlib.compress(json.dumps({MARK: VERSION, **part}, separators=(",", ":")).encode())
            text, checksum = base64.b64encode(packed).decode(), zlib.crc32(packed)
            starts = range(0, len(text), _LINE_CHARS)
            for number, start in enumerate(starts, 1):
                yield f"{BLOCK_PREFIX} {checksum:08x} {number}/{len(starts)} {text[start : start + _LINE_CHARS]}"


def closing_lines(record: dict[str, Any], output: str, *, at_a_terminal: bool) -> Iterator[str]:
    yield from (f"compilewatch: {warning}" for warning in record["warnings"])
    if at_a_terminal:
        yield from ("", *_summary(record), f"Recorded in {output}.")


def _summary(record: dict[str, Any]) -> Iterator[str]:
    units = record["measurements"]
    compiled = sorted((unit for unit in units if "cpu_seconds" in unit), key=lambda unit: -unit["cpu_seconds"])
    hits = sum(unit.get("cache_hits", 0) for unit in units)
    cpu_seconds = sum(unit["cpu_seconds"] for unit in compiled)
    yield f"Compiles and links: {len(units):,}. From the cache: {hits:,}. CPU time: {cpu_seconds:,.1f} s."
    if compiled:
        yield "Slowest files, with CPU time and peak memory:"
    for unit in compiled[:_LISTED]:
        yield f"{unit['cpu_seconds']:8.1f} s {(unit['peak_memory_bytes'] or 0) / 1e6:7,.0f} MB  {unit['name']}"
    if record["include_graph"]:
        yield "Heaviest headers, with all that they include, over the units that read them:"
        for name, size, count in _heaviest(IncludeGraph(base64.b64decode(record["include_graph"]))):
            yield f"{size / 1e6:7,.1f} MB {count:7,} ×   {name}"


def _heaviest(graph: IncludeGraph) -> list[tuple[str, int, int]]:
    """Of the headers that the project's own files name."""
    readers = Counter(file for read in graph.reads.values() for file in members(read))
    named = {file for name, included in zip(graph.files, graph.edges) if is_own(name) for file in included}
    weighed = []
    for header in sorted(named, key=lambda file: (-readers[file], file))[:500]:
        reached, fresh = {header}, {header}
        while fresh := {file for each in fresh for file in graph.edges[each]} - reached:
            reached |= fresh
        size = sum(graph.sizes[file] * min(readers[file], readers[header]) for file in reached)
        weighed.append((graph.files[header], size, readers[header]))
    return sorted(weighed, key=lambda row: -row[1])[:_LISTED]
