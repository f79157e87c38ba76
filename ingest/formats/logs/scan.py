"""Scans a log for the few lines that its readers want, without running Python for the rest."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from ingest import limits
from ingest.formats.files.source import JOB_LOG_LINE, Source, without_colour
from ingest.formats.logs.jobs import blocks_by_job, place_in_archive
from ingest.formats.logs.lines import STEP_START, LineReader, Scene, instant_of, text_of
from ingest.formats.logs.markers import DENSE_BYTES, DENSE_MARKERS, Match, dense_stretches, finder_for, marked_lines
from ingest.formats.logs.result_batches import Shortcut
from ingest.formats.reading import Rank, Reading, check_counts
from ingest.schema.validation import clean_text

_HEADER_BYTES = 64 * 1024
_NEXT_SECTION = re.compile(rb"##\[|env:\n")
_LAST_LINES = 200  # the later lines of a message have no time of their own

ReaderTypes = tuple[type[LineReader], ...]


def read_log(source: Source, reader_types: ReaderTypes) -> list[Reading]:
    scanners: dict[str, _Scanner] = {}
    named_job, is_of_a_step = place_in_archive(source)
    for job, block in blocks_by_job(source.head, _with_whole_headers(source.blocks())):
        if job not in scanners:
            scanners[job] = _Scanner(source.name, job or named_job, reader_types)
        scanners[job].scan(block)
        check_counts(sum(scanner.measured for scanner in scanners.values()), 0)
    log = Reading(source.name, "job-log", Rank.CONSOLE)
    log.recognised = bool(JOB_LOG_LINE.search(source.head))
    readings = [reading for scanner in scanners.values() for reading in scanner.finish()]
    for reading in readings:
        reading.is_of_a_step = is_of_a_step
    return [log, *readings]


def _with_whole_headers(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """No block ends inside the header of a step, so that a reader can take one at once."""
    held = b""
    for block in blocks:
        block, held = held + block, b""
        opening = block.rfind(STEP_START.encode(), max(0, len(block) - _HEADER_BYTES))
        if opening >= 0 and block.find(b"##[", opening + 1) < 0:
            start = block.rfind(b"\n", 0, opening) + 1
            block, held = block[:start], block[start:]
        yield block
    yield held


class _Scanner:
    """Reads one job."""

    def __init__(self, file: str, job: str, reader_types: ReaderTypes) -> None:
        self.measured = 0
        self._job = clean_text(job[: limits.MAX_TITLE_CHARS])
        self._scene = scene = Scene(self._raw_line, self._line_before, self._rest_of_group, self._parts_read)
        self._readers = [kind(Reading(file, kind.format_name, kind.rank), scene) for kind in reader_types]
        self._parts = [reader.reading.results.measurements for reader in self._readers if reader.finds_parts]
        self._finder = finder_for(
            *(kind.markers for kind in reader_types), *(kind.common_markers for kind in reader_types)
        )
        self._has_shortcuts = sum(1 << bit for bit, kind in enumerate(reader_types) if kind.shortcuts)
        self._audiences: dict[int, list[tuple[int, LineReader, bool]]] = {}  # by the readers' bits
        self._following = 0  # a bit for each reader that asked for the next line
        self._listening = 0  # and for each that wants its common markers
        self._block = self._earlier_block = b""
        self._start = self._end = 0
        self._shortcut: tuple[LineReader, Shortcut] | None = None  # while it pays

    def scan(self, block: bytes) -> None:
        if not self._scene.last_instant:
            self._scene.first_instant = instant_of(without_colour(block[:1_000].decode(errors="replace").lstrip()))
        self._read_block(block)
        self._note_last_instant(block)
        self.measured = sum(len(reader.reading.results.measurements) for reader in self._readers)
        check_counts(sum(reader.waiting() for reader in self._readers), 0)

    def finish(self) -> list[Reading]:
        for reader in self._readers:
            reader.finish()
            reader.reading.may_be_copy, reader.reading.job = True, self._job
        readings = [reader.reading for reader in self._readers]
        # The readers refer back to this scanner, and that cycle would keep their measurements in memory.
        self._readers, self._parts, self._audiences, self._shortcut = [], [], {}, None
        return readings

    def _raw_line(self) -> str:
        return without_colour(self._block[self._start : self._end].decode())

    def _line_before(self) -> str:
        block, end = (self._block, self._start) if self._start else (self._earlier_block, len(self._earlier_block))
        return text_of(block[block.rfind(b"\n", 0, end - 1) + 1 : end])

    def _rest_of_group(self) -> str:
        limit = self._end + _HEADER_BYTES
        following = _NEXT_SECTION.search(self._block, self._end, limit)
        end = self._block.rfind(b"\n", self._end, following.start() if following else limit)
        return without_colour(self._block[self._end : end + 1].decode())

    def _parts_read(self) -> int:
        return sum(map(len, self._parts))

    def _note_last_instant(self, block: bytes) -> None:
        end = len(block) - 1
        for _ in range(_LAST_LINES):
            start = block.rfind(b"\n", 0, max(end, 0)) + 1
            instant = instant_of(without_colour(block[start:end].decode()))
            if instant or not start:
                self._scene.last_instant = instant or self._scene.last_instant
                return
            end = start - 1

    def _read_block(self, block: bytes) -> None:
        if self._shortcut:  # the last block was all results, and so this one may be
            if self._take_shortcut(block, *self._shortcut) < len(block) * DENSE_MARKERS // DENSE_BYTES // 2:
                self._shortcut = None
            return
        matches = self._finder.find(block)
        done = 0
        for start, end, wanted_by in dense_stretches(block, matches, self._has_shortcuts):
            if shortcut := self._best_shortcut(block[start:end], wanted_by):
                self._scan_lines(block, matches, done, start)
                self._take_shortcut(block[start:end], *shortcut)
                self._shortcut, done = shortcut if end - start > len(block) * 0.9 else None, end
        self._scan_lines(block, matches, done, len(block))

    def _best_shortcut(self, lines: bytes, wanted_by: int) -> tuple[LineReader, Shortcut] | None:
        sample = without_colour(lines[len(lines) // 2 : (len(lines) + DENSE_BYTES) // 2].decode(errors="replace"))
        audience = self._audience(wanted_by & self._has_shortcuts)
        counts = {(reader, way): way.count_in(sample) for _, reader, _ in audience for way in reader.shortcuts}
        best = max(counts, key=counts.__getitem__)
        return best if counts[best] else None

    def _take_shortcut(self, block: bytes, reader: LineReader, shortcut: Shortcut) -> int:
        """Returns how many results it found."""
        results = 0
        for part in shortcut.split(without_colour(block.decode())):
            if isinstance(part, str):
                lines = part.encode()
                self._scan_lines(lines, self._finder.find(lines), 0, len(lines))
            elif not reader.scene.in_ctest:
                reader.read_run(part)
                results += len(part.names)
        return results

    def _scan_lines(self, block: bytes, matches: list[Match], done: int, stop: int) -> None:
        """Reads the lines from `done` to `stop`."""
        if block is not self._block:
            self._earlier_block, self._block = self._block, block
        count = len(self._readers)
        own_markers = (1 << count) - 1
        for start, end, marked in marked_lines(
            block, matches[bisect_left(matches, (done, 0)) : bisect_left(matches, (stop, 0))]
        ):
            if self._following:
                self._follow(done, start)
            if wanted_by := marked & own_markers | marked >> count & self._listening | self._following:
                self._give(start, end, wanted_by)
            done = end + 1
        if self._following:
            self._follow(done, stop)

    def _follow(self, start: int, stop: int) -> None:
        while self._following and start < stop:
            end = self._block.find(b"\n", start)
            self._give(start, end, self._following)
            start = end + 1

    def _give(self, start: int, end: int, wanted_by: int) -> None:
        line = text_of(self._block[start:end])
        self._start, self._end, self._following = start, end, 0
        for bit, reader, may_listen in self._audiences.get(wanted_by) or self._audience(wanted_by):
            if reader.read(line):
                self._following |= bit
            if may_listen:
                self._listening = self._listening | bit if reader.listening else self._listening & ~bit

    def _audience(self, wanted_by: int) -> list[tuple[int, LineReader, bool]]:
        everyone = ((1 << at, reader, bool(reader.common_markers)) for at, reader in enumerate(self._readers))
        self._audiences[wanted_by] = [member for member in everyone if member[0] & wanted_by]
        return self._audiences[wanted_by]
