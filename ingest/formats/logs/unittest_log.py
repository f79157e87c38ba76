"""unittest's verbose lines, with the time that some runners add: `test_x (__main__.TestJit) ... ok (0.131s)`."""

import re

from ingest.formats.logs.lines import LineReader
from ingest.formats.logs.result_batches import ResultBatch, Shortcut
from ingest.schema.results import Measurement

# A name that starts with `test` may hold parameters, and its class may lack a module.
_ID = r"(\w+ \(\w+(?:\.\w+)+\)|test[_A-Z].{0,1000} \([\w.]+\))"
_NAME = re.compile(rf"\s{{0,8}}{_ID}")
_DURATION = re.compile(rf"(\d{{1,9}}\.\d+)s +{_ID}")
_DURATIONS_HEADING = "Slowest test durations"
_RESULT = re.compile(
    r"(?:^|\.\.\. |(?=(?:ok|FAIL) \(\d+\.\d+s\)$))"  # with a time, it may follow the test's output
    r"(ok|OK|FAIL|ERROR|skip|SKIP|XFAIL|expected failure|unexpected success)"
    r"(?:(?<=skip|SKIP)(?:ped)?(?:[: ].*?)??)?(?: \((\d+[.,]\d+)(?:s\)|\)s| secs\)))?$"
)
_OUTCOMES = {
    "ok": "passed",
    "fail": "failed",
    "error": "error",
    "skip": "skipped",
    "xfail": "xfailed",
    "expected failure": "xfailed",
    "unexpected success": "xpassed",
}
_OUTPUT_LINES = 2_000
_RESULT_CHARS = 2_000


class Unittest(LineReader):
    format_name = "unittest"
    markers = (b" ... ", _DURATIONS_HEADING.encode())
    shortcuts = (
        Shortcut(r" {0,8}+(?P<name>\w++ \(\w++\.[\w.]++\)) \.\.\. (?P<word>ok|skip)(?: \((?P<time>\d+\.\d+)s\))?"),
    )

    _running: str | None = None  # named, but its output has come between the name and the outcome
    _lines_left = _first_of_run = 0
    _untimed: dict[str, Measurement] | None = None  # while `--durations` is being read

    def read(self, line: str) -> bool:
        before, dots, after = line.partition(" ...")
        if self.scene.in_ctest:
            return False
        if line == _DURATIONS_HEADING or self._untimed is not None:
            return self._read_durations(line)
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

    def read_run(self, run: ResultBatch) -> None:
        self._running = None
        self.reading.results.measurements += run.tests(_OUTCOMES)

    def _read_durations(self, line: str) -> bool:
        tests = self.reading.results.measurements
        if self._untimed is None:
            self._untimed = {test.name: test for test in tests[self._first_of_run :]}
        elif row := _DURATION.fullmatch(line):
            test = self._untimed.pop(row[2], None) or self.reading.add(Measurement("test", row[2]))
            test.seconds = float(row[1])
        elif not line.startswith("---"):
            self._untimed, self._first_of_run = None, len(tests)
        return self._untimed is not None

    def _name(self, before: str) -> str | None:
        """A test with a docstring has its name on the line above."""
        named = _NAME.fullmatch(before) or _NAME.fullmatch(self.scene.line_before())
        return named[1] if named else None
