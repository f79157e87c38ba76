"""ccache's statistics: `-s` and `-sv` of versions 3 and 4, and `--print-stats` as text or JSON."""

import re

from ingest.formats.files.source import Source
from ingest.formats.logs.compiler_cache import BLOCK_LINES, Counters, whole_numbers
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
        *(b"Statistics zeroed", b"Statistics cleared"),
    )

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._rows: dict[str, int] = {}  # `section/label` for an indented row
        self._section = ""
        self._margin = self._lines = 0
        self._before_reset: Cache | None = None

    def read(self, line: str) -> bool:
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
        is_over = label == "files in cache" and "cache hit (direct)" in self._rows  # version 3's counters end here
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
        super().reset()
        if not (older := self._before_reset):
            return
        if not any(cache.hits or cache.misses or cache.uncacheable for cache in self.reading.results.caches):
            self.reading.add_counts(older)
        elif not self.scene.has_restored:
            self.reading.warn(
                f"left out the {older.hits:,} hits and {older.misses:,} misses from before ccache's first reset, as "
                "they may be an earlier job's; run `ccache -z` before the build"
            )

    def reset(self) -> None:
        """ccache keeps its counters in its folder, so those from before the first reset may be other jobs'."""
        if not self.began_at_zero:
            self._before_reset, self._latest = self._latest, None
        super().reset()

    def _end_block(self) -> None:
        rows, self._rows, self._lines = self._rows, {}, 0
        if cache := _from_counters(rows) if "cache miss" in rows and rows.keys() & _HITS else _from_sections(rows):
            self.keep(cache)
        elif rows.keys() & _FIRST_LABELS:
            self.reading.warn("has ccache statistics that are cut short or garbled")


def _label(text: str) -> str:
    return text.strip().lower().replace("_", " ")


def _from_counters(counters: dict[str, int]) -> Cache:
    reasons = {label: count for label, count in counters.items() if count and not _NOT_A_REASON.search(label)}
    hits = sum(counters.get(label, 0) for label in _HITS)
    return _cache(hits, counters["cache miss"], sum(reasons.values()), reasons)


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
            return _cache(rows[f"{section}/hits"], rows[f"{section}/misses"], uncacheable, reasons)
    has_only_uncacheable = "uncacheable calls" in rows and not rows.get("cacheable calls")
    return _cache(0, 0, uncacheable, reasons) if has_only_uncacheable else None


def _cache(hits: int, misses: int, uncacheable: int, reasons: dict[str, int]) -> Cache:
    return Cache("ccache", hits=hits, misses=misses, uncacheable=uncacheable, uncacheable_reasons=reasons or None)
