"""The quick way through a log that is little but test results: whole runs of them are read a column at a time."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import compress, repeat
from typing import NamedTuple

from ingest.schema.results import Measurement

# A line break, then the job and step of `gh run view --log`, then the runner's time.
LINE_START = r"\n(?:\d.{26}Z |[^\t\n]{1,300}+\t[^\t\n]{1,300}+\t\d.{26}Z |)"
LINE_END = r"(?=\n)"


class ResultBatch(NamedTuple):
    """Results that follow each other with nothing between them, as columns."""

    names: list[str]
    words: list[str]
    times: list[str | None]

    def tests(self, outcomes: Mapping[str, str], units_per_second: int = 1) -> list[Measurement]:
        seconds = [float(time) / units_per_second if time else None for time in self.times]
        return list(map(Measurement, repeat("test"), self.names, map(outcomes.get, self.words), seconds))


class Shortcut:
    """A tool's commonest line, after `LINE_START`, as a pattern with the groups `name`, `word` and `time`."""

    def __init__(self, line: str) -> None:
        self._line = line

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """A small log never needs it."""
        return re.compile(LINE_START + self._line + LINE_END, re.ASCII)

    def count_in(self, text: str) -> int:
        return len(self._pattern.findall(text))

    def split(self, text: str) -> Iterator[str | ResultBatch]:
        """Whole lines as runs, and the lines between those, in order."""
        pattern = self._pattern
        pieces = pattern.split("\n" + text)
        columns = [pieces[pattern.groupindex[group] :: 4] for group in ("name", "word", "time")]
        # Each match takes the line break before it, so the text between two starts with one and lacks its last.
        between, start = pieces[::4], 0
        for end in compress(range(len(between)), between):
            if start < end:
                yield ResultBatch(*(column[start:end] for column in columns))
            if lines := between[end][1:] + ("\n" if end < len(between) - 1 else ""):
                yield lines
            start = end
