"""Scans a log for the few lines that its readers want, without running Python for the rest."""

from collections.abc import Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from ingest import limits
from ingest.formats.files.source import JOB_LOG_LINE, Source, without_colour
from ingest.formats.logs.jobs import blocks_by_job
from ingest.formats.logs.lines import STEP_START, LineReader, Scene, instant_of, text_of
from ingest.formats.logs.result_batches import Shortcut
from ingest.formats.reading import Rank, Reading, check_counts
from ingest.schema.validation import clean_text

_DENSE_RESULTS = 10  # in the sample from a block's middle
_DENSE_MARKERS = 300  # in a block
_SAMPLE_BYTES = 8_192
_HEADER_BYTES = 64 * 1024
_LAST_LINES = 200  # the later lines of a message have no time of their own

ReaderTypes = tuple[type[LineReader], ...]


def read_log(source: Source, reader_types: ReaderTypes) -> list[Reading]:
    scanners: dict[str, _Scanner] = {}
    for job, block in blocks_by_job(source.head, _with_whole_headers(source.blocks())):
        if job not in scanners:
            scanners[job] = _Scanner(source.name, job, reader_types)
        scanners[job].scan(block)
        check_counts(sum(scanner.measured for scanner in scanners.values()), 0)
    log = Reading(source.name, "job-log", Rank.CONSOLE)
    log.recognised = bool(JOB_LOG_LINE.search(source.head))
    return [log, *(reading for scanner in scanners.values() for reading in scanner.finish())]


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


@cache
def _matcher(*lists: tuple[bytes, ...]) -> tuple[BytesAhoCorasick, list[int]]:
    """The search for all markers at once, and for each marker a bit for each list that has it."""
    markers = sorted({marker for own in lists for marker in own})
    wanted_by = [sum(1 << bit for bit, own in enumerate(lists) if marker in own) for marker in markers]
    return BytesAhoCorasick(markers, implementation=Implementation.DFA), wanted_by


class _Scanner:
    """Reads one job."""

    def __init__(self, file: str, job: str, reader_types: ReaderTypes) -> None:
        self.measured = 0
        self._job = clean_text(job[: limits.MAX_TITLE_CHARS])
        self._scene = scene = Scene(self._raw_line, self._line_before, self._rest_of_group, self._parts_read)
        self._readers = [kind(Reading(file, kind.format_name, kind.rank), scene) for kind in reader_types]
        self._parts = [reader.reading.results.measurements for reader in self._readers if reader.finds_parts]
        self._matcher, self._wanted_by = _matcher(
            *(kind.markers for kind in reader_types), *(kind.common_markers for kind in reader_types)
        )
        self._following = 0  # a bit for each reader that asked for the next line
        self._listening = 0  # and for each that wants its common markers
        self._block = self._earlier_block = b""
        self._start = self._end = 0
        self._shortcut: tuple[LineReader, Shortcut] | None = None  # while it pays

    def scan(self, block: bytes) -> None:
        if not self._scene.last_instant:
            self._scene.first_instant = instant_of(without_colour(block.lstrip().partition(b"\n")[0].decode()))
        self._read_block(block)
        self._note_last_instant(block)
        self.measured = sum(len(reader.reading.results.measurements) for reader in self._readers)

    def finish(self) -> list[Reading]:
        for reader in self._readers:
            reader.finish()
            reader.reading.may_be_copy, reader.reading.job = True, self._job
        return [reader.reading for reader in self._readers]

    def _raw_line(self) -> str:
        return without_colour(self._block[self._start : self._end].decode())

    def _line_before(self) -> str:
        block, end = (self._block, self._start) if self._start else (self._earlier_block, len(self._earlier_block))
        return text_of(block[block.rfind(b"\n", 0, end - 1) + 1 : end])

    def _rest_of_group(self) -> str:
        limit = self._end + _HEADER_BYTES
        command = self._block.find(b"##[", self._end, limit)
        end = self._block.rfind(b"\n", self._end, command if command >= 0 else limit)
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

    def _find_markers(self, block: bytes) -> list[tuple[int, int, int]]:
        return self._matcher.find_matches_as_indexes(block, overlapping=True)

    def _read_block(self, block: bytes) -> None:
        if not self._shortcut:
            matches = self._find_markers(block)
            if len(matches) >= _DENSE_MARKERS:
                self._shortcut = self._best_shortcut(block, matches[len(matches) // 2][1])
            if not self._shortcut:
                self._scan_lines(block, matches)
                return
        if self._take_shortcut(block, *self._shortcut) < _DENSE_MARKERS:
            self._shortcut = None

    def _best_shortcut(self, block: bytes, middle: int) -> tuple[LineReader, Shortcut] | None:
        sample = without_colour(block[middle : middle + _SAMPLE_BYTES].decode(errors="replace"))
        counts = {(reader, way): way.count_in(sample) for reader in self._readers for way in reader.shortcuts}
        best = max(counts, key=counts.__getitem__)
        return best if counts[best] >= _DENSE_RESULTS else None

    def _take_shortcut(self, block: bytes, reader: LineReader, shortcut: Shortcut) -> int:
        """Returns how many results it found."""
        results = 0
        for part in shortcut.split(without_colour(block.decode())):
            if isinstance(part, str):
                lines = part.encode()
                self._scan_lines(lines, self._find_markers(lines))
            elif not reader.scene.in_ctest:
                reader.read_run(part)
                results += len(part.names)
        return results

    def _scan_lines(self, block: bytes, matches: list[tuple[int, int, int]]) -> None:
        self._earlier_block, self._block = self._block, block
        done, count = 0, len(self._readers)
        own_markers = (1 << count) - 1
        for start, end, marked in self._marked_lines(block, matches) if matches else ():
            if self._following:
                self._follow(done, start)
            if wanted_by := marked & own_markers | marked >> count & self._listening | self._following:
                self._give(start, end, wanted_by)
            done = end + 1
        if self._following:
            self._follow(done, len(block))

    def _marked_lines(self, block: bytes, matches: list[tuple[int, int, int]]) -> list[list[int]]:
        lines: list[list[int]] = []
        wanted_by, end = self._wanted_by, -1
        for marker, at, _ in matches:
            if at < end:
                lines[-1][2] |= wanted_by[marker]
            else:
                end = block.find(b"\n", at)
                lines.append([block.rfind(b"\n", 0, at) + 1, end, wanted_by[marker]])
        return lines

    def _follow(self, start: int, stop: int) -> None:
        while self._following and start < stop:
            end = self._block.find(b"\n", start)
            self._give(start, end, self._following)
            start = end + 1

    def _give(self, start: int, end: int, wanted_by: int) -> None:
        line = text_of(self._block[start:end])
        self._start, self._end, self._following = start, end, 0
        while wanted_by:
            bit = wanted_by & -wanted_by
            reader = self._readers[bit.bit_length() - 1]
            if reader.read(line):
                self._following |= bit
            if reader.common_markers:
                self._listening = self._listening | bit if reader.listening else self._listening & ~bit
            wanted_by ^= bit
