"""GoogleTest's console output."""

import re

from ingest.formats.logs.lines import LineReader
from ingest.formats.logs.result_batches import LINE_START, ResultBatch, Shortcut
from ingest.formats.reading import quoted
from ingest.schema.results import Measurement

_LINE = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([^\s.]++\.[^\s,]+)")
_TIME = re.compile(r" \((\d{1,15}) ms\)$")
_PASSED_ON_BY_CTEST = re.compile(r"\d+: \[")
_OUTCOMES = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}


class GoogleTest(LineReader):
    format_name = "gtest"
    markers = (b"[ RUN ", b" OK ]", b"FAILED  ]", b"SKIPPED ]")
    shortcuts = (
        Shortcut(
            rf"\[ RUN      \] (?P<name>[\w/]++\.[\w/]++){LINE_START}"
            r"\[       (?P<word>OK) \] (?P=name) \((?P<time>\d{1,15}) ms\)"
        ),
    )

    _running: str | None = None

    def read(self, line: str) -> None:
        if self.scene.in_ctest or not (found := _LINE.search(line)) or _PASSED_ON_BY_CTEST.match(line):
            return
        word, name = found.groups()
        if word == "RUN":
            self._running = name
            return
        time = _TIME.search(line, max(found.end(), len(line) - 25))
        # The summary names failed and skipped tests again, with no time. So does every line with --gtest_print_time=0.
        if time or name == self._running:
            self.reading.add(Measurement("test", name, _OUTCOMES[word], int(time[1]) / 1000 if time else None))
            self._running = None

    def read_run(self, run: ResultBatch) -> None:
        self._running = None
        self.reading.results.measurements += run.tests(_OUTCOMES, units_per_second=1000)

    def finish(self) -> None:
        if self._running:
            self.reading.warn(f"has no result for {quoted(self._running)}: it crashed, or the log was cut short")
