"""`.ninja_log`, versions 4 to 7. Builds are appended with no separator, and only the last is read.

A later `ninja install` or `ninja test` that compiles nothing is passed over.
"""

import math
import re
from collections import deque
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from ingest.errors import InputError
from ingest.formats.files.source import Source
from ingest.formats.reading import Reading, check_counts, quoted
from ingest.schema.results import Measurement

VERSIONS = range(4, 8)

_HEADER = re.compile(r"# ninja log v(\d{1,4})")
# The last field is a hash of the command, or in version 4 the command.
_ENTRY = re.compile(r"(\d{1,12})\t(\d{1,12})\t(-?\d{1,20})\t([^\t]+)\t(.+)")
_ENTRY_WITHOUT_TABS = re.compile(r"(\d{1,12}) +(\d{1,12}) +(-?\d{1,20}) +(\S.{0,4096}?) {1,8}([0-9a-f]{1,16})")
_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:")
_CHORE = re.compile(
    r"(?:^|/)(?:CMakeFiles/(?:install|test|package)[\w/]*\.util|meson-(?:internal__)?(?:install|test))$"
)
_CLOCK_SLACK_MS = 2_000
_HANDOVER_MS = 2
_FIRST_TO_LOG_STARTS, _START_SLACK_MS = 6, 250
# How far out of order a line may be, at most and as a share of the build so far.
_LATE_MS, _LATE_SHARE = 10_000, 0.05


class _Edge(NamedTuple):
    start_ms: int
    end_ms: int
    mtime_ms: float  # 0 when unknown
    command: str
    outputs: list[str]


def recognises(source: Source) -> bool:
    return bool(_HEADER.match(source.head))


def read(source: Source, reading: Reading) -> None:
    edges = _last_build(_edges(source, reading))
    header = _HEADER.match(source.head)
    logs_starts = header and int(header[1]) >= _FIRST_TO_LOG_STARTS
    for edge in edges[(_first_by_starts if logs_starts else _first_of_own_build)(edges) :]:
        # CMake lists each generated file twice, by its relative and its absolute path.
        name = next((output for output in edge.outputs if not _ABSOLUTE.match(output)), edge.outputs[0])
        seconds = (edge.end_ms - edge.start_ms) / 1000
        reading.add(Measurement("unit", name, seconds=seconds, start=edge.start_ms / 1000))
    reading.recognised = reading.may_be_copy = True


def _edges(source: Source, reading: Reading) -> Iterator[_Edge]:
    """Lines that share start, end and command are the outputs of one edge."""
    edge: _Edge | None = None
    for number, line in enumerate(map(str.strip, source.lines()), 1):
        if entry := _ENTRY.fullmatch(line) or _ENTRY_WITHOUT_TABS.fullmatch(line):
            start_ms, end_ms, command = int(entry[1]), int(entry[2]), entry[5]
            if not edge or (edge.start_ms, edge.end_ms, edge.command) != (start_ms, end_ms, command):
                yield from [edge] if edge else []
                edge = _Edge(start_ms, end_ms, _milliseconds(int(entry[3])), command, [])
            edge.outputs.append(entry[4])
            check_counts(len(edge.outputs), 0)
        elif (header := _HEADER.match(line)) and int(header[1]) not in VERSIONS:
            raise InputError(f"is a ninja log of version {header[1]}; only {VERSIONS[0]} to {VERSIONS[-1]} are read")
        elif line and not line.startswith("#"):
            reading.warn(f"line {number:,} is cut short or damaged: {quoted(line)}")
    yield from [edge] if edge else []


def _milliseconds(mtime: int) -> float:
    """Nanoseconds on Unix, tenths of a microsecond on Windows, and seconds before ninja 1.9."""
    if mtime > 10**17:
        return mtime / 10**6
    return mtime / 10**4 if mtime > 10**13 else max(mtime, 0) * 1000


def _last_build(edges: Iterator[_Edge]) -> list[_Edge]:
    """Within a build, end times rise and no output is made twice."""
    build: deque[_Edge] = deque()
    earlier, made = build, set[str]()
    for edge in edges:
        if build and _begins_another(edge, build):
            earlier, build, made = earlier if _is_chore(build) else build, deque(), set()
        while not made.isdisjoint(edge.outputs):
            made.difference_update(build.popleft().outputs)
        build.append(edge)
        made.update(edge.outputs)
        check_counts(len(build), 0)
    return sorted(earlier if _is_chore(build) else build, key=lambda edge: edge.end_ms)


def _begins_another(edge: _Edge, build: deque[_Edge]) -> bool:
    if edge.start_ms < build[-1].end_ms and _CHORE.search(edge.outputs[0]):  # it would have waited for all of them
        return True
    return edge.end_ms < build[-1].end_ms and not _is_only_late(edge, build)


def _is_chore(build: deque[_Edge]) -> bool:
    is_last = bool(build and _CHORE.search(build[-1].outputs[0]))
    return is_last and not any(edge.outputs[0].endswith((".o", ".obj")) for edge in build)


def _is_only_late(edge: _Edge, build: deque[_Edge]) -> bool:
    """siso writes from several threads, so a line may follow one that ended after it.

    Another build would have begun after this one's end, which file times show. Where they don't, its first edge would
    have started before any other ended.
    """
    last = build[-1]
    if edge.mtime_ms and last.mtime_ms:
        apart_ms = abs((edge.mtime_ms - edge.end_ms) - (last.mtime_ms - last.end_ms))
        if apart_ms < min(_CLOCK_SLACK_MS, last.end_ms / 2) and last.end_ms - edge.end_ms < _LATE_MS:
            return True
    is_close = last.end_ms - edge.end_ms < min(_LATE_MS, _LATE_SHARE * last.end_ms)
    return is_close and edge.start_ms >= build[0].end_ms


def _first_by_starts(edges: list[_Edge]) -> int:
    """From ninja 1.12 the file time is when the command started, which tells when its build began.

    A `restat` edge has its output's time instead, which is about when it ended.
    """
    if not edges:
        return 0
    beginnings = [edge.mtime_ms - edge.start_ms if edge.mtime_ms else math.inf for edge in edges]
    earliest_from = list(accumulate(reversed(beginnings), min))[::-1]
    soonest_from = list(accumulate((edge.start_ms for edge in reversed(edges)), min))[::-1]
    first, began_ms = 0, beginnings[0]
    for at, (last, edge) in enumerate(pairwise(edges), 1):
        is_later = math.inf > earliest_from[at] >= began_ms + max(last.end_ms, _START_SLACK_MS)
        starts_afresh = soonest_from[at] <= soonest_from[first] + _CLOCK_SLACK_MS
        if is_later and starts_afresh and abs(edge.mtime_ms - edge.end_ms - began_ms) > _START_SLACK_MS:
            first, began_ms = at, beginnings[at]
        began_ms = min(began_ms, beginnings[at])
    return first


def _first_of_own_build(edges: list[_Edge]) -> int:
    """Finds a short build just before the last one, which only the age of its files gives away.

    Copied and unchanged outputs are old too, so the old edges must also look like a build of their own.
    """
    began_ms = max((edge.mtime_ms - edge.end_ms for edge in edges), default=0)
    first = next((at for at, edge in enumerate(edges) if edge.mtime_ms >= began_ms - _CLOCK_SLACK_MS), 0)
    old, new = edges[:first], edges[first:]
    beginnings = [edge.mtime_ms - edge.end_ms for edge in old if edge.mtime_ms]
    if len(beginnings) < 2:
        return 0
    middle = sorted(beginnings)[len(beginnings) // 2]
    agree = sum(abs(beginning - middle) <= _CLOCK_SLACK_MS for beginning in beginnings) > len(old) / 2
    starts_afresh = min(edge.start_ms for edge in new) <= min(edge.start_ms for edge in old) + _CLOCK_SLACK_MS
    takes_over = any(0 <= edge.start_ms - old[-1].end_ms <= _HANDOVER_MS for edge in new)
    return first if agree and starts_afresh and not takes_over else 0
