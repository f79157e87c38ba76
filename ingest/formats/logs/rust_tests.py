"""Rust's tests: libtest's lines under `cargo test`, and nextest's."""

import re
from typing import NamedTuple

from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

# From cargo 1.100, a binary is in `build/PACKAGE/HASH/out` and no longer in `deps`.
_BINARY = re.compile(
    r" *Running .{0,600}?[/\\](?:deps|examples|[0-9a-f]{16}[/\\]out)[/\\](?!build.script)([\w-]{1,200}?)"
    r"(?:-[0-9a-f]{16})?(?:\.exe)?(?:[)` ]|$)"
)
_DOC_TESTS = re.compile(r" *Doc-tests ([\w-]{1,200})$")
_RUNNING = re.compile(r"running \d+ tests?$")
_TEST = re.compile(
    r"test (\S.{0,2000}?)(?: \(line \d+\))?(?: - (?:should panic|compile fail|compile))? \.\.\.(?: (.*))?$"
)
_OUTCOME = re.compile(r"(ok|FAILED|ignored)(?:, .*| \([^)]*\))?(?: <(\d{1,9}\.\d+)s>)?$")
_SUMMARY = re.compile(r"test result: (ok|FAILED)\. (\d{1,9}) passed; (\d{1,9}) failed;(?:.* in (\d{1,9}\.\d+)s)?")
_LIBTEST_OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_OUTPUT_LINES = 2_000


class _Suite(NamedTuple):
    binary: str  # the last that cargo had named
    tests: list[Measurement]
    total: Measurement


class Libtest(LineReader):
    """cargo names each binary on standard error, so in a job log that line may come a little early or late."""

    format_name = "libtest"
    markers = (b"running ", b"     Running", b"Doc-tests", b"test result: ", STEP_START.encode())
    common_markers = (b" ... ",)

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._binaries: list[str] = []
        self._suites: list[_Suite] = []
        self._running: Measurement | None = None  # named, but its output has come before its outcome
        self._lines_left = 0

    def read(self, line: str) -> bool:
        if line.startswith("test ") and self.listening:
            self._read_test(line)
        elif line.startswith(STEP_START):
            self.finish()
        elif _RUNNING.match(line):
            self.listening, self._running = not (self.scene.in_nextest or self.scene.in_ctest), None
            if self.listening:
                self._suites.append(_Suite("".join(self._binaries[-1:]), [], Measurement("test", "")))
        elif binary := _BINARY.match(line) or _DOC_TESTS.match(line):
            self._binaries.append(f"{binary[1]} (doc)" if binary.re is _DOC_TESTS else binary[1])
            self.scene.in_nextest = False
        elif self._running:
            self._read_outcome(self._running, line)
        self._lines_left -= 1
        return bool(self._running) and self._lines_left > 0

    def waiting(self) -> int:
        return len(self._binaries) + len(self._suites)

    def finish(self) -> None:
        """Where each binary ran one suite, their order pairs them."""
        in_step = len(self._binaries) == len(self._suites)
        for at, (binary, tests, total) in enumerate(self._suites):
            binary = self._binaries[at] if in_step else binary
            for test in tests if binary else ():
                test.name = f"{binary}::{test.name}"
            if total.seconds is not None:
                total.name = binary or "cargo test"
                self.reading.add_total(total, has_timed_parts=any(test.seconds is not None for test in tests))
        self._binaries, self._suites, self._running, self.listening = [], [], None, False

    def _read_test(self, line: str) -> None:
        suite = self._suites[-1]
        if summary := _SUMMARY.match(line):
            if summary[4] and int(summary[2]) + int(summary[3]):
                suite.total.outcome, suite.total.seconds = _LIBTEST_OUTCOMES[summary[1]], float(summary[4])
            self._running, self.listening = None, False
        elif (named := _TEST.match(line)) and not (named[2] or "").startswith("bench:"):
            suite.tests.append(test := self.reading.add(Measurement("test", named[1])))
            self._running, self._lines_left = test, _OUTPUT_LINES
            self._read_outcome(test, named[2] or "")

    def _read_outcome(self, test: Measurement, text: str) -> None:
        if result := _OUTCOME.match(text):
            test.outcome, test.seconds = _LIBTEST_OUTCOMES[result[1]], float(result[2]) if result[2] else None
            self._running = None


_STARTING = re.compile(r" *Starting \d+ tests? across \d+ binar")
_STATUS = re.compile(
    r" *(?:TRY (?P<try>\d{1,4}) )?(?P<word>[A-Z][A-Z +-]{1,20}?(?: \d{1,3})?) \[ *(?P<seconds>\d{1,9}\.\d+s)?\] +"
    r"(?:\[[ \d/]+\] +)?(?:\([ \d/─-]+\) +)?(?P<binary>\S+) +(?P<test>\S.*)"
)
# Any other word is a failure, or the signal that ended the test.
_NEXTEST_OUTCOMES = {
    **dict.fromkeys(("PASS", "LEAK", "TIMEOUT-PASS", "TMPASS"), "passed"),
    **dict.fromkeys(("TIMEOUT", "TMT"), "timeout"),
    "SKIP": "skipped",
    **dict.fromkeys(("START", "SLOW", "RETRY", "DELAY", "SETUP", "SETUP PASS", "SETUP FAIL"), None),
}


class Nextest(LineReader):
    """Tests are named as in nextest's JUnit report. The summary repeats some, so reading stops there."""

    format_name = "nextest"
    markers = (b" across ", STEP_START.encode())

    def read(self, line: str) -> bool:
        if _STARTING.match(line):
            self.listening = self.scene.in_nextest = not self.scene.in_ctest
            self._tried: dict[str, Measurement] = {}
        elif line.startswith(STEP_START):
            self.listening = self.scene.in_nextest = False
        elif line.lstrip().startswith("Summary ["):
            self.listening = False
        elif self.listening and (status := _STATUS.match(line)):
            self._record(status)
        return self.listening

    def _record(self, status: re.Match[str]) -> None:
        if not (outcome := _NEXTEST_OUTCOMES.get(status["word"], "failed")):
            return
        name, reruns = f"{status['binary']}::{status['test']}", int(status["try"] or 1) - 1
        test = (reruns > 0 and self._tried.get(name)) or self.reading.add(Measurement("test", name))
        test.outcome, test.seconds = outcome, float(status["seconds"][:-1]) if status["seconds"] else None
        if status["try"]:
            self._tried[name] = test
        if reruns > 0:
            test.details = {"reruns": reruns}
