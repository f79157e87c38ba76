"""sccache's statistics, as text or JSON."""

import json
import re
from contextlib import suppress
from typing import Any

from ingest.formats.files.source import Source
from ingest.formats.logs.compiler_cache import BLOCK_LINES, Counters, bytes_in, whole_numbers
from ingest.formats.logs.lines import Scene
from ingest.formats.logs.remote_cache import Refusals
from ingest.formats.reading import Reading
from ingest.schema.results import Cache

_FIRST_ROW = re.compile(r"\s*Compile requests\s+\d+$")
_BY_LANGUAGE = re.compile(r"Cache (hits|misses) \((.+)\)")
_SIZE = re.compile(r"\s*(?:(Max) c|C)ache size\s+(\d{1,9}(?:\.\d+)?) (bytes|[KMGT]iB)$")
_REFUSAL = r"cache storage failed to|storage write check failed|Cache write error: |Error executing cache write"
_REASONS_HEADING = "Non-cacheable reasons:"


def recognises_json(source: Source) -> bool:
    return source.is_json and '"compile_requests"' in source.head and '"stats"' in source.head


def read_json(source: Source, reading: Reading) -> None:
    if cache := _from_json(source.document):
        reading.add_cache(cache)


class Sccache(Counters):
    format_name = "sccache"
    markers = (
        b"Compile requests ",
        b'"compile_requests"',
        b"Statistics zeroed.",
        b"Stopping sccache",
        b"Starting the server",
        b"ache size  ",
        *(b"storage failed to", b"write check failed", b"ache write"),
    )

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._totals: dict[str, int] = {}
        self._reasons: dict[str, int] = {}
        self._rows = self._totals
        self._lines_left = 0
        self._is_stopping = False  # the server prints its figures once more, and then forgets them
        self._refusals = Refusals(reading, "sccache", _REFUSAL)

    def read(self, line: str) -> bool:
        if _FIRST_ROW.match(line):
            self._end_block()
            self._rows, self._lines_left = self._totals, BLOCK_LINES
        elif line.startswith('{"'):
            self._end_block()
            with suppress(ValueError, RecursionError):
                if cache := _from_json(json.loads(line)):
                    self.keep(cache)
        elif line.endswith(("Statistics zeroed.", "sccache: Starting the server...")):
            self.finish()
        elif line.startswith("Stopping sccache server"):
            self._end_block()
            self._is_stopping = True
        elif (size := _SIZE.match(line)) and (self._latest or self._ended):
            size_bytes = bytes_in(size[2], size[3])
            known = Cache("sccache", limit_bytes=size_bytes) if size[1] else Cache("sccache", used_bytes=size_bytes)
            self.reading.add_counts(known)
        if self._lines_left:
            self._read_row(line.strip())
        return self._refusals.read(line) or self._lines_left > 0

    def _read_row(self, line: str) -> None:
        self._lines_left -= 1
        label, _, count = line.replace("\t", " ").rpartition(" ")
        if line.startswith(("Cache location", "##[")) or (not line and self._reasons):
            self._end_block()
        elif line == _REASONS_HEADING:
            self._rows = self._reasons
        elif label and count.isdecimal() and len(count) <= 15:
            self._rows.setdefault(label.strip(), int(count))

    def finish(self) -> None:
        self._end_block()
        self.reset()
        self._is_stopping = False

    def _end_block(self) -> None:
        totals, reasons = self._totals, self._reasons
        self._totals, self._reasons, self._lines_left = {}, {}, 0
        if "Cache hits" in totals and "Cache misses" in totals:
            self.keep(_from_rows(totals, reasons))
            if self._is_stopping:
                self.reset()
                self._is_stopping = False
        elif totals:
            self.reading.warn("has sccache statistics that are cut short")


def _from_rows(totals: dict[str, int], reasons: dict[str, int]) -> Cache:
    by_language: dict[str, dict[str, int]] = {"hits": {}, "misses": {}}
    for label, count in totals.items():
        if row := _BY_LANGUAGE.fullmatch(label):
            by_language[row[1]][row[2]] = count
    return Cache(
        "sccache",
        hits=totals["Cache hits"],
        misses=totals["Cache misses"],
        uncacheable=totals.get("Non-cacheable calls"),
        uncacheable_reasons=reasons or None,
        languages=_languages(**by_language),
        read_errors=totals.get("Cache read errors", 0) + totals.get("Cache timeouts", 0) or None,
        write_errors=totals.get("Cache write errors") or None,
    )


def _from_json(document: Any) -> Cache | None:
    stats = document.get("stats") if isinstance(document, dict) else None
    if not isinstance(stats, dict) or not {"cache_hits", "cache_misses"} <= stats.keys():
        return None
    hits, misses = _counts(stats["cache_hits"]), _counts(stats["cache_misses"])
    totals, sizes = whole_numbers(stats), whole_numbers(document)
    return Cache(
        "sccache",
        hits=sum(hits.values()),
        misses=sum(misses.values()),
        uncacheable=totals.get("requests_not_cacheable"),
        uncacheable_reasons=whole_numbers(stats.get("not_cached")) or None,
        languages=_languages(hits, misses),
        read_errors=totals.get("cache_read_errors", 0) + totals.get("cache_timeouts", 0) or None,
        write_errors=totals.get("cache_write_errors") or None,
        used_bytes=sizes.get("cache_size"),
        limit_bytes=sizes.get("max_cache_size"),
    )


def _counts(figure: Any) -> dict[str, int]:
    """`adv_counts`, beside `counts`, holds the same calls again by compiler."""
    return whole_numbers(figure.get("counts") if isinstance(figure, dict) else {"all": figure})


def _languages(hits: dict[str, int], misses: dict[str, int]) -> dict[str, dict[str, int]] | None:
    return {name: {"hits": hits.get(name, 0), "misses": misses.get(name, 0)} for name in hits | misses} or None
