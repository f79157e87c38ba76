"""ccache's `stats_log`: for each call, `# SOURCE` and then the counters that it raised, one a line."""

import re

from ingest.formats.files.source import Source
from ingest.formats.reading import Reading, check_counts, quoted
from ingest.schema.results import Measurement

_COUNTER = re.compile(r"[a-z]+(?:_[a-z]+)*")
_START = re.compile(r"(?:#[^\n]*\n+(?:[a-z_]+[ \t]*\n+){1,40}){1,3}")
_KNOWN = re.compile(r"^(?:\w+_cache_hit|cache_miss|unsupported_\w+|could_not_use_\w+|called_for_\w+)\s", re.MULTILINE)
_CMAKE_CHECK = re.compile(r"CMakeScratch|CMakeTmp|CompilerABI")
_HITS = ("direct_cache_hit", "preprocessed_cache_hit")
_NO_COMPILE = ("called_for_link", "called_for_preprocessing", "no_input_file", "autoconf_test")


def recognises(source: Source) -> bool:
    start = _START.match(f"{source.head}\n")
    return bool(start and _KNOWN.search(start[0]))


def read(source: Source, reading: Reading) -> None:
    """A call that could not be cached is neither a hit nor a miss."""
    calls: list[Measurement] = []
    for number, line in enumerate(map(str.strip, source.lines()), 1):
        if line.startswith("#"):
            calls.append(Measurement("unit", line[1:].strip(), cache_hits=0, cache_misses=0))
        elif line in _HITS:
            calls[-1].cache_hits = 1
        elif line == "cache_miss":
            calls[-1].cache_misses = 1
        elif line in _NO_COMPILE:
            calls[-1].name = ""
        elif line and not _COUNTER.fullmatch(line):
            reading.warn(f"line {number:,} is damaged: {quoted(line)}")
        check_counts(len(calls), 0)
    reading.results.measurements += [call for call in calls if call.name and not _CMAKE_CHECK.search(call.name)]
    reading.recognised = reading.may_be_copy = True
