"""`go test`: packages and, with `-v` or `-json`, their tests. A subtest counts as part of its test."""

import json
import re
from collections import defaultdict

from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_TEST = re.compile(r"--- (PASS|FAIL|SKIP): ([^\s/]{1,2000}) \((\d{1,9}\.\d+)s\)$")
_PACKAGE = re.compile(
    r"(ok|FAIL)(?: *\t| {2,})([\w./~@+-]{1,1000})\s+"
    r"(?:(\d{1,9}\.\d+)s|(\(cached\))|\[(?:build|setup) failed\])(?:\s+coverage: .*| \[no tests to run\])?$"
)
_OUTCOMES = {"ok": "passed", "PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


class Go(LineReader):
    format_name = "go"
    markers = (
        *(b"ok  ", b"FAIL\t", b"FAIL  ", b"--- PASS: ", b"--- FAIL: ", b"--- SKIP: "),
        *(b'"Output":"FAIL\\t', STEP_START.encode()),
    )

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        # A package's line follows its tests. Only with -json, which names the package, do packages interleave.
        self._waiting: dict[str, list[Measurement]] = defaultdict(list)

    def read(self, line: str) -> None:
        if line.startswith(STEP_START):
            self.finish()
        elif not self.scene.in_ctest:
            self._read_output(*(_from_event(line) if line.startswith('{"') else ("", line)))

    def waiting(self) -> int:
        return sum(map(len, self._waiting.values()))

    def finish(self) -> None:
        """A test binary that is run by hand names no package."""
        for package, tests in self._waiting.items():
            self._add_tests(package, tests)
        self._waiting.clear()

    def _read_output(self, source: str, line: str) -> None:
        if test := _TEST.match(line):
            self._waiting[source].append(Measurement("test", test[2], _OUTCOMES[test[1]], float(test[3])))
        elif package := _PACKAGE.match(line):
            word, name, seconds, cached = package.groups()
            tests = self._waiting.pop(source, [])
            # Without -v only failures are listed. A cached result is shown with the times that it once took.
            are_timed = not cached and any(test.outcome != "failed" for test in tests)
            for untimed in () if are_timed else tests:
                untimed.seconds = None
            self._add_tests(name, tests)
            total = Measurement("test", name, _OUTCOMES[word], float(seconds) if seconds else None)
            self.reading.add_total(total, has_timed_parts=any(test.outcome != "failed" for test in tests))

    def _add_tests(self, package: str, tests: list[Measurement]) -> None:
        for test in tests:
            test.name = f"{package}::{test.name}" if package else test.name
            self.reading.add(test)


def _from_event(line: str) -> tuple[str, str]:
    """The package, and the line of its output."""
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return "", ""
    return str(event.get("Package", "")), str(event.get("Output", "")).rstrip()
