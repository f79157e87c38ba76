"""ccache's statistics: `-s` and `-sv` of versions 3 and 4, and `--print-stats` as text or JSON.

ccache keeps its counters in its folder, so a restored folder brings those of earlier runs. Unless they were zeroed
after the restore, only their growth between two blocks is this job's.
"""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from ingest.formats.files.source import Source
from ingest.formats.logs.compiler_cache import BLOCK_LINES, Counters, bytes_in, calls_of, whole_numbers
from ingest.formats.logs.lines import Scene
from ingest.formats.reading import Reading
from ingest.schema.results import Cache

# `  Hits:   8 / 16 (50.00%)`, `cache miss   0`, `cache_miss<TAB>16`, `"cache_miss": 16,` or the heading `Summary:`.
_ROW = re.compile(r'( *)"?([A-Za-z][\w /\'().+-]{0,60}?)"?(?::$|(?::\s*+|\s{2,}+|[\t,;])"?(\d{1,15}(?![\d.]))?)')
_FIRST_LABELS = {
    *("cacheable calls", "uncacheable calls", "cache hit (direct)"),
    *("autoconf test", "stats updated timestamp"),
}
_HITS = ("cache hit (direct)", "cache hit (preprocessed)", "direct cache hit", "preprocessed cache hit")
# Flat counters that count no call of the compiler. Every other one is a reason for not caching.
_NOT_A_REASON = re.compile(
    r"cache (?:hit|miss|size)|storage|^stats |^max |files in cache|cleanups|config|directory|^total"
)
_REASON_SECTIONS = ("uncacheable calls", "uncacheable")
_REMOTE_FAULT = re.compile(r"(?:remote|secondary) storage[/ ](?:error|timeout)")
_AMOUNT = r"(\d{1,9}(?:[.,]\d+)?)"
_SIZES = re.compile(rf" *Cache size \(([kKMGT]i?B)\): +{_AMOUNT}(?: +/ +{_AMOUNT}(?: +\( *{_AMOUNT} ?%\))?)?")
_OLD_SIZE = re.compile(rf" *(max )?cache size +{_AMOUNT} ([kKMGT]i?B)$")
_ZEROED_AT = re.compile(r" *[Ss]tats zero(?:ed:?| time) +(\w{3} \w{3} [ \d]\d [\d:]{8} \d{4})$")
# A step's script shows these, even where their output goes nowhere. The statistics of a `stats_log` are one job's.
_OWN_COUNTS = re.compile(r"(?<![\w-])ccache(?:\.exe)?\"? (?:\S+ )*?(?:-[a-y]*z[a-y]*|--zero-stats|--\w+-log-stats)\b")
_FOLDER = re.compile(r"(?<!s)ccache", re.IGNORECASE)


def recognises_json(source: Source) -> bool:
    return source.is_json and '"direct_cache_hit"' in source.head


def read_json(source: Source, reading: Reading) -> None:
    counters = {_label(key): count for key, count in whole_numbers(source.document).items()}
    if "cache miss" in counters:
        reading.add_cache(_from_counters(counters))


class Ccache(Counters):
    format_name = "ccache"
    markers = (
        *(b"acheable calls:", b"Summary:", b"Local storage:", b"hit (direct)", b"autoconf_test", b"stats_updated"),
        *(b"Statistics zeroed", b"Statistics cleared", b"tats zero", b"ccache -"),
    )

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._rows: dict[str, int] = {}  # `section/label` for an indented row
        self._section = ""
        self._margin = self._lines = 0
        self._before_reset: Cache | None = None
        self._sizes: dict[str, int] = {}
        self._restores_seen = 0
        self._is_inherited = False
        self._first_inherited: Cache | None = None

    def read(self, line: str) -> bool:
        self._note_restores()
        self._note_origin(line)
        self._sizes |= _sizes_in(line)
        if not line.strip(" \t,;"):  # some versions leave one between sections
            self._lines += bool(self._lines)
            return 0 < self._lines <= BLOCK_LINES
        row = _ROW.match(line)
        label = _label(row[2]) if row else ""
        if self._lines and not (row and self._goes_on(len(row[1]), label)):
            self._end_block()
        if line in ("Statistics zeroed", "Statistics cleared"):  # sccache's ends with a full stop
            self.reset()
        if row and not self._lines:
            self.reading.recognised |= label == "local storage"  # all that is printed just after a reset
            if label not in _FIRST_LABELS and label != "summary":
                return False
            self._margin = len(row[1])
        if row:
            self._add_row(len(row[1]) - self._margin, label, int(row[3]) if row[3] else None)
        return bool(row)

    def _goes_on(self, indent: int, label: str) -> bool:
        starts_again = indent <= self._margin and (label in self._rows or label == "summary")
        # Version 3 ends with its sizes, and what follows may look like more counters.
        is_over = "files in cache" in self._rows and "cache hit (direct)" in self._rows and "size" not in label
        return self._lines <= BLOCK_LINES and not starts_again and not is_over

    def _add_row(self, indent: int, label: str, count: int | None) -> None:
        self._lines += 1
        if indent <= 0:
            self._section = label
        if count is not None:
            self._rows.setdefault(label if indent <= 0 else f"{self._section}/{label}", count)

    def finish(self) -> None:
        """Figures from before the first reset count where they are all that there is."""
        self._end_block()
        if self._is_inherited and self._latest and not self._take_growth():
            self._latest = Cache("ccache", used_bytes=self._latest.used_bytes, limit_bytes=self._latest.limit_bytes)
            self.reading.warn(
                "left out ccache's hits and misses, as they include those of the runs that filled the restored cache; "
                "run `ccache -z` between the restore and the build"
            )
        super().reset()
        if not (older := self._before_reset):
            return
        if not any(cache.hits or cache.misses or cache.uncacheable for cache in self.reading.results.caches):
            self.reading.add_counts(older)
        elif not self.scene.restored:
            self.reading.warn(
                f"left out the {older.hits:,} hits and {older.misses:,} misses from before ccache's first reset, as "
                "they may be an earlier job's; run `ccache -z` before the build"
            )

    def reset(self) -> None:
        """ccache keeps its counters in its folder, so those from before the first reset may be other jobs'."""
        if not self.began_at_zero and not self._take_growth():
            self._before_reset, self._latest = self._latest, None
        self._is_inherited = False
        super().reset()

    def _note_restores(self) -> None:
        """A restore replaces the counters, even those that were zeroed just before it."""
        restored, self._restores_seen = self.scene.restored[self._restores_seen :], len(self.scene.restored)
        if any(cache.state != "miss" and _FOLDER.search(f"{cache.key} {cache.path}") for cache in restored):
            self._end_block()
            super().reset()
            self._is_inherited, self._first_inherited, self.began_at_zero = True, None, False

    def _note_origin(self, line: str) -> None:
        if not self._is_inherited:
            return
        began = self.scene.first_instant
        if (zeroed := _ZEROED_AT.match(line)) and began:
            with suppress(ValueError):
                at = datetime.strptime(zeroed[1], "%a %b %d %H:%M:%S %Y").replace(tzinfo=UTC)
                self._is_inherited = at < began.replace(microsecond=0)
        elif _OWN_COUNTS.search(line, 0, 500) and not self._first_inherited:
            self._is_inherited = False

    def _take_growth(self) -> bool:
        first, last = self._first_inherited, self._latest
        if not (self._is_inherited and first and last) or calls_of(first) == calls_of(last):
            return False
        hits, misses, uncacheable = (now - then for now, then in zip(calls_of(last), calls_of(first), strict=True))
        cleanups = max(0, last.cleanups - (first.cleanups or 0)) if last.cleanups else last.cleanups
        grown = replace(last, hits=hits, misses=misses, uncacheable=uncacheable, cleanups=cleanups)
        self._latest = replace(grown, uncacheable_reasons=None, read_errors=None)
        return True

    def _end_block(self) -> None:
        rows, self._rows, self._lines = self._rows, {}, 0
        if cache := _from_counters(rows) if "cache miss" in rows and rows.keys() & _HITS else _from_sections(rows):
            cache.used_bytes = self._sizes.get("used", cache.used_bytes)
            cache.limit_bytes = self._sizes.get("limit") or cache.limit_bytes
            self.keep(cache)
            self._is_inherited &= any(calls_of(cache))
            self._first_inherited = self._first_inherited or cache
            if self._is_inherited:  # so that an uploaded copy is not counted either
                self.reading.periods |= {(0, 0), (cache.hits, cache.misses)}
        elif rows.keys() & _FIRST_LABELS:
            self.reading.warn("has ccache statistics that are cut short or garbled")


def _sizes_in(line: str) -> dict[str, int]:
    if old := _OLD_SIZE.match(line):
        return {"limit" if old[1] else "used": bytes_in(old[2], old[3])}
    if not (sizes := _SIZES.match(line)):
        return {}
    unit, used, limit, percent = sizes.groups()
    limit_bytes = bytes_in(limit or "0", unit)
    if percent and limit_bytes:  # it has more digits than the size
        return {"used": round(limit_bytes * float(percent.replace(",", ".")) / 100), "limit": limit_bytes}
    return {"used": bytes_in(used, unit), "limit": limit_bytes}


def _label(text: str) -> str:
    return text.strip().lower().replace("_", " ")


def _from_counters(counters: dict[str, int]) -> Cache:
    reasons = {label: count for label, count in counters.items() if count and not _NOT_A_REASON.search(label)}
    hits = sum(counters.get(label, 0) for label in _HITS)
    cache = _cache(hits, counters["cache miss"], sum(reasons.values()), reasons, counters)
    if "cache size kibibyte" in counters:
        cache.used_bytes = counters["cache size kibibyte"] * 1024
        cache.limit_bytes = counters.get("max cache size kibibyte", 0) * 1024 or None
    return cache


def _from_sections(rows: dict[str, int]) -> Cache | None:
    """From 4.4 on. Hits and misses come again under each storage, where they count other things."""
    uncacheable = rows.get("uncacheable calls", rows.get("summary/uncacheable", 0))
    reasons = {
        label: count
        for key, count in rows.items()
        for section, _, label in [key.partition("/")]
        if count and label and section in _REASON_SECTIONS
    }
    for section in ("cacheable calls", "summary"):
        if {f"{section}/hits", f"{section}/misses"} <= rows.keys():
            return _cache(rows[f"{section}/hits"], rows[f"{section}/misses"], uncacheable, reasons, rows)
    has_only_uncacheable = "uncacheable calls" in rows and not rows.get("cacheable calls")
    return _cache(0, 0, uncacheable, reasons, rows) if has_only_uncacheable else None


def _cache(hits: int, misses: int, uncacheable: int, reasons: dict[str, int], rows: dict[str, int]) -> Cache:
    cache = Cache("ccache", hits=hits, misses=misses, uncacheable=uncacheable, uncacheable_reasons=reasons or None)
    cache.cleanups = next((count for label, count in rows.items() if "cleanups" in label), None)
    cache.read_errors = sum(count for label, count in rows.items() if _REMOTE_FAULT.match(label)) or None
    return cache
