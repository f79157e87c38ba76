"""Scans a log for the few lines that its readers want, without running Python for the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from ingest.formats.files.source import JOB_LOG_LINE, Source, without_colour
from ingest.formats.logs.prefixes import text_of
from ingest.formats.logs.result_batches import ResultBatch, Shortcut
from ingest.formats.reading import Rank, Reading

_DENSE_RESULTS = 10  # in the sample from a block's middle
_DENSE_MARKERS = 300  # in a block
_SAMPLE_BYTES = 8_192


@dataclass
class Scene:
    """What one reader knows and another needs."""

    in_ctest: bool = False  # the test output that CTest passes on belongs to tests that it lists itself
    line_before: Callable[[], str] = str  # the line before the one being read


class LineReader:
    """Reads one tool's lines in a log. To add one, subclass this and list it in `registry.LINE_READERS`.

    `read` gets each line that holds one of `markers`, with no timestamp, colour or trailing space. Markers are found
    before colour is removed, so none may span a change of colour; each should be rare and four bytes or more.
    """

    format_name: ClassVar[str]
    markers: ClassVar[tuple[bytes, ...]]
    rank: ClassVar[Rank] = Rank.CONSOLE
    # The lines that these match may go to `read_run`, in place of going to any reader's `read`.
    shortcuts: ClassVar[tuple[Shortcut, ...]] = ()

    def __init__(self, reading: Reading, scene: Scene) -> None:
        self.reading = reading
        self.scene = scene

    def read(self, line: str) -> bool | None:
        """Return True to be given the next line too, whether or not it holds a marker."""
        raise NotImplementedError

    def read_run(self, run: ResultBatch) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called after the last line."""


def read_log(source: Source, reader_types: tuple[type[LineReader], ...]) -> list[Reading]:
    scene = Scene()
    readers = [kind(Reading(source.name, kind.format_name, kind.rank), scene) for kind in reader_types]
    scanner = _Scanner(readers)
    scene.line_before = scanner.line_before
    for block in source.blocks():
        scanner.scan(block)
        for reader in readers:
            reader.reading.check_size()
    for reader in readers:
        reader.finish()
        reader.reading.may_be_copy = True
    log = Reading(source.name, "job-log", Rank.CONSOLE)
    log.recognised = bool(JOB_LOG_LINE.search(source.head))
    return [log, *(reader.reading for reader in readers)]


@cache
def _matcher(markers_by_reader: tuple[tuple[bytes, ...], ...]) -> tuple[BytesAhoCorasick, list[int]]:
    """The search for all markers at once, and for each marker a bit for each reader that wants it.

    Leftmost matching is the kind that uses vector instructions, for up to about 64 markers. It reports no overlaps,
    so a marker also stands for the shorter ones inside it.
    """
    markers = sorted({marker for own in markers_by_reader for marker in own})
    wanted_by = [
        sum(1 << bit for bit, own in enumerate(markers_by_reader) if any(part in marker for part in own))
        for marker in markers
    ]
    return BytesAhoCorasick(markers, MatchKind.LeftmostLongest, Implementation.DFA), wanted_by


class _Scanner:
    def __init__(self, readers: Sequence[LineReader]) -> None:
        self._readers = readers
        self._matcher, self._wanted_by = _matcher(tuple(reader.markers for reader in readers))
        self._following = 0  # a bit for each reader that asked for the next line
        self._block = self._earlier_block = b""
        self._start = 0
        self._shortcut: tuple[LineReader, Shortcut] | None = None  # while it pays

    def line_before(self) -> str:
        block, end = (self._block, self._start) if self._start else (self._earlier_block, len(self._earlier_block))
        return text_of(block[block.rfind(b"\n", 0, end - 1) + 1 : end])

    def scan(self, block: bytes) -> None:
        if not self._shortcut:
            matches = self._matcher.find_matches_as_indexes(block)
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
        for part in shortcut.split(without_colour(block.decode(errors="replace"))):
            if isinstance(part, str):
                lines = part.encode()
                self._scan_lines(lines, self._matcher.find_matches_as_indexes(lines))
            elif not reader.scene.in_ctest:
                reader.read_run(part)
                results += len(part.names)
        return results

    def _scan_lines(self, block: bytes, matches: list[tuple[int, int, int]]) -> None:
        self._earlier_block, self._block = self._block, block
        done = 0
        for start, end, wanted_by in self._marked_lines(block, matches) if matches else ():
            if self._following:
                self._follow(done, start)
            self._give(start, end, wanted_by | self._following)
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
        self._start, self._following = start, 0
        while wanted_by:
            bit = wanted_by & -wanted_by
            if self._readers[bit.bit_length() - 1].read(line):
                self._following |= bit
            wanted_by ^= bit
