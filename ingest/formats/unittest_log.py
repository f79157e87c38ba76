"""unittest's verbose lines, with the time that some runners add: `test_x (__main__.TestJit) ... ok (0.131s)`."""

import re

from ingest.formats.logs import LineReader
from ingest.formats.shortcuts import Run, Shortcut
from ingest.results import Measurement

_NAME = re.compile(r"\s{0,8}(\w+ \(\w+(?:\.\w+)+\))")
_RESULT = re.compile(
    r"(?:^|\.\.\. )(ok|OK|FAIL|ERROR|skip|SKIP|expected failure|unexpected success)"
    r"(?:(?<=skip|SKIP)(?:ped)?(?:[: ].*?)??)?(?: \((\d+[.,]\d+)(?:s\)|\)s| secs\)))?$"
)
_OUTCOMES = {
    "ok": "passed",
    "fail": "failed",
    "error": "error",
    "skip": "skipped",
    "expected failure": "xfailed",
    "unexpected success": "xpassed",
}
_OUTPUT_LINES = 2_000
_RESULT_CHARS = 2_000


class Unittest(LineReader):
    format_name = "unittest"
    markers = (b" ... ",)
    shortcuts = (
        Shortcut(r" {0,8}+(?P<name>\w++ \(\w++\.[\w.]++\)) \.\.\. (?P<word>ok|skip)(?: \((?P<time>\d+\.\d+)s\))?"),
    )

    _running: str | None = None  # named, but its output has come between the name and the outcome
    _lines_left = 0

    def read(self, line: str) -> bool:
        before, dots, after = line.partition(" ...")
        if self.scene.in_ctest:
            return False
        if dots and (name := self._name(before)):
            self._running, self._lines_left, line = name, _OUTPUT_LINES, after[1:]
        if self._running and (result := _RESULT.search(line, 0, _RESULT_CHARS)):
            seconds = float(result[2].replace(",", ".")) if result[2] else None
            self.reading.add(Measurement("test", self._running, _OUTCOMES[result[1].lower()], seconds))
            self._running = None
        self._lines_left -= 1
        if self._lines_left <= 0 or line.startswith("Ran "):
            self._running = None
        return self._running is not None

    def read_run(self, run: Run) -> None:
        self._running = None
        self.reading.results.measurements += run.tests(_OUTCOMES)

    def _name(self, before: str) -> str | None:
        """A test with a docstring has its name on the line above."""
        named = _NAME.fullmatch(before) or _NAME.fullmatch(self.scene.line_before())
        return named[1] if named else None
