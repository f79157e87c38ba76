"""`go test`: packages and, with `-v` or `-json`, their tests.

A subtest counts as part of its test. Go leaves those that call `t.Parallel()` out of their parent's time, so they are
added to it. A result follows the test's own output, on the same line if that did not end one.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_TEST = re.compile(r"--- (PASS|FAIL|SKIP): (\S{1,2000}) \((\d{1,9}\.\d+)s\)$")
_PAUSE = "=== PAUSE "
_PACKAGE = re.compile(
    r"(ok|FAIL)(?: *\t| {2,})([\w./~@+-]{1,1000})\s+"
    r"(?:(\d{1,9}\.\d+)s|(\(cached\))|\[(?:build|setup) failed\])(?:\s+coverage: .*| \[no tests to run\])?$"
)
_OUTCOMES = {"ok": "passed", "PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_ROUNDING_SECONDS = 0.01


@dataclass
class _Package:
    tests: list[Measurement] = field(default_factory=list)
    subtests: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # summed over `-count` runs
    paused: set[str] = field(default_factory=set)

    def whole_tests(self) -> list[Measurement]:
        runs: dict[str, list[Measurement]] = defaultdict(list)
        for test in self.tests:
            runs[test.name].append(test)
        own = {name: sum(run.seconds or 0 for run in each) for name, each in runs.items()} | self.subtests
        parts: dict[str, list[str]] = defaultdict(list)
        for name in self.subtests:
            parent = name.rpartition("/")[0]
            while parent and parent not in own:  # a subtest's own name may hold a slash
                parent = parent.rpartition("/")[0]
            parts[parent].append(name)
        left_out: dict[str, float] = defaultdict(float)
        for parent in sorted(parts.keys() - {""}, key=len, reverse=True):
            parallel = self._parallel(parts[parent], own[parent])
            left_out[parent] = sum(own[name] + left_out[name] for name in parallel)
        for test in self.tests:
            test.seconds = round((test.seconds or 0) + left_out[test.name] / len(runs[test.name]), 3)
        return self.tests

    def _parallel(self, names: list[str], parent_seconds: float) -> list[str]:
        """Where the lines that say so were left out, subtests that do not fit in their parent's time show it."""
        fit = sum(self.subtests[name] - _ROUNDING_SECONDS for name in names) <= parent_seconds
        return [name for name in names if name in self.paused] or ([] if fit else names)


class Go(LineReader):
    format_name = "go"
    markers = (
        *(b"ok  ", b"FAIL\t", b"FAIL  ", b"--- PASS: ", b"--- FAIL: ", b"--- SKIP: ", _PAUSE.encode()),
        *(b'"Output":"FAIL\\t', STEP_START.encode()),
    )

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        # A package's line follows its tests. Only with -json, which names the package, do packages interleave.
        self._waiting: dict[str, _Package] = defaultdict(_Package)

    def read(self, line: str) -> None:
        if line.startswith(STEP_START):
            self.finish()
        elif not self.scene.in_ctest:
            self._read_output(*(_from_event(line) if line.startswith('{"') else ("", line)))

    def waiting(self) -> int:
        return sum(len(each.tests) + max(len(each.subtests), len(each.paused)) for each in self._waiting.values())

    def finish(self) -> None:
        """A test binary that is run by hand names no package."""
        for name, package in self._waiting.items():
            self._add_tests(name, package.whole_tests())
        self._waiting.clear()

    def _read_output(self, source: str, line: str) -> None:
        if (test := _TEST.search(line)) and "/" in test[2]:
            self._waiting[source].subtests[test[2]] += float(test[3])
        elif test and not line[: test.start()].isspace():  # a test may log another run's results
            self._waiting[source].tests.append(Measurement("test", test[2], _OUTCOMES[test[1]], float(test[3])))
        elif _PAUSE in line:
            self._waiting[source].paused.add(line.rpartition(_PAUSE)[2])
        elif package := _PACKAGE.match(line):
            word, name, seconds, cached = package.groups()
            tests = self._waiting.pop(source, _Package()).whole_tests()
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
