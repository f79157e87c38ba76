"""xcodebuild and SwiftPM: their builds, and the tests of XCTest and Swift Testing, also through xcbeautify or xcpretty.

XCTest names a test `-[Module.Class test]` on a Mac, `Class.test` on Linux and `Class.test()` in a parallel run.
Swift Testing names no suite, and starts all its tests at once, so a test's time includes its wait for a thread.
xcodebuild times a build only with `-showBuildTimingSummary`, whose rows add up the tasks of each kind.
"""

import re

from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_SECONDS = r"(?P<seconds>\d{1,9}(?:[.,]\d+)?)"
_CASE = re.compile(
    rf"Test [Cc]ase '(?P<name>.{{1,1000}}?)' (?P<word>passed|failed|skipped)(?: on '.*')? \({_SECONDS} seconds\)"
)
_OBJECTIVE_C = re.compile(r"-\[(\S+) (.+)\]")
# A symbol comes first, which differs from one system to the next.
_SWIFT_TEST = re.compile(
    r'(?:^|\W )Test (?P<name>"(?:.{1,1000}?)"|`[^`]+`\S*|[^\s(]+\(\S*\))(?: \(aka .*?\))?(?: with \d+ test cases?)? '
    rf"(?:(?P<word>passed|failed) after {_SECONDS} seconds|skipped(?:[.:]|$))"
)
_PRETTY = re.compile(
    r"(?:^|▸) *(?P<mark>[✔✓✖✗⊘]) (?:\[(?P<suite>[^\]]+)\] )?"
    rf"(?:(?P<name>.{{1,1000}}?)(?: on '.*')? \({_SECONDS} seconds\)|(?P<untimed>test\w+), )"
)
_MARKS = {"✔": "passed", "✓": "passed", "✖": "failed", "✗": "failed", "⊘": "skipped"}
_SUITE = re.compile(r"(?:^|▸ )(?:Test Suite '?([\w.]+)'? started.*|([A-Z_a-z]\w*))$")
_ALL_TESTS = re.compile(
    rf"(?:Executed [1-9]\d* tests?, with .*?(?P<failures>\d+) failures? .* \({_SECONDS}\) seconds"
    r"|Test run with [1-9].{0,40} (?P<word>passed|failed) after (?P<run>\d{1,9}\.\d+) seconds)"
)
_SWIFT_BUILD = re.compile(rf"(?:^|\] )Build (?:of \w+:? '.+' )?complete! \({_SECONDS} ?s(?:ecs?)?\.?\)")
_ACTION = re.compile(rf"\*\* (?P<action>[A-Z][A-Z ]+) (?P<word>SUCCEEDED|FAILED) \*\*(?: \[{_SECONDS} sec\])?$")
_TASKS = re.compile(rf"(?:^|▸ )(?P<name>[A-Z][\w ]{{0,80}}) \(\d+ tasks?\) \| {_SECONDS} seconds$")
_LINE_CHARS = 3_000


class Swift(LineReader):
    format_name = "swift"
    markers = (b" seconds", b") skipped", b'" skipped', b" complete! (", b"ED **", STEP_START.encode())
    common_markers = ("✖".encode(), "✗".encode())

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._suite = ""
        self._totals: list[Measurement] = []
        self._has_tests = False

    def read(self, line: str) -> None:
        line = line[-_LINE_CHARS:]
        if line.startswith(STEP_START):
            self.finish()
        elif self.scene.in_ctest:
            return
        elif case := _CASE.search(line):
            self._add_test(_case_name(case["name"]), case["word"], case)
        elif test := _SWIFT_TEST.search(line):
            self._add_test(test["name"].strip('"'), test["word"] or "skipped", test)
        elif pretty := _PRETTY.search(line):
            self._read_pretty(pretty)
        elif total := _ALL_TESTS.search(line):
            self._note_total(total)
        elif build := _SWIFT_BUILD.search(line):
            self.reading.add_total(Measurement("unit", "swift build", "passed", _seconds(build)))
        elif tasks := _TASKS.search(line):
            self.reading.add_total(Measurement("unit", f"xcodebuild {tasks['name']}", seconds=_seconds(tasks)))
        elif action := _ACTION.search(line):
            outcome = "passed" if action["word"] == "SUCCEEDED" else "failed"
            name = f"xcodebuild {action['action'].lower()}"
            self.reading.add_total(Measurement("step", name, outcome, _seconds(action)))

    def waiting(self) -> int:
        return len(self._totals)

    def finish(self) -> None:
        for total in () if self._has_tests else self._totals:  # as when xcbeautify is quiet
            self.reading.add_total(total)
        self._suite, self._totals, self._has_tests, self.listening = "", [], False, False

    def _add_test(self, name: str, outcome: str, found: re.Match[str]) -> None:
        self.reading.add(Measurement("test", name, outcome, _seconds(found)))
        self._has_tests |= outcome != "failed" or found["seconds"] is not None

    def _read_pretty(self, found: re.Match[str]) -> None:
        """The suite is named once, above its tests. A failure has no time, and a line for each assertion."""
        if heading := _SUITE.search(self.scene.line_before()[-_LINE_CHARS:]):
            self._suite = heading[1] or heading[2]
        name = found["name"] or found["untimed"]
        suite = found["suite"] or (self._suite if name[-1] not in '")' else "")
        name = f"{suite}::{name}" if suite else name.strip('"')
        if found["seconds"] or name not in (test.name for test in self.reading.results.measurements[-1:]):
            self._add_test(name, _MARKS[found["mark"]], found)
        self.listening = True

    def _note_total(self, found: re.Match[str]) -> None:
        """XCTest sums up each class, then each bundle, then all of them, so its last line stands."""
        if found["run"]:
            self._totals.append(Measurement("test", "Swift Testing", found["word"], float(found["run"])))
        else:
            total = Measurement("test", "XCTest", "passed" if found["failures"] == "0" else "failed", _seconds(found))
            self._totals = [*(other for other in self._totals if other.name != total.name), total]


def _case_name(name: str) -> str:
    """As in the JUnit reports that SwiftPM and xcbeautify write."""
    if method := _OBJECTIVE_C.fullmatch(name):
        return f"{method[1]}::{method[2]}"
    if "/" in name:
        return name.replace("/", "::")
    return "::".join(name.removesuffix("()").rsplit(".", 1))


def _seconds(found: re.Match[str]) -> float | None:
    return float(found["seconds"].replace(",", ".")) if found["seconds"] else None
