"""MSBuild, `dotnet build` and `dotnet test`, with VSTest, xUnit's console or the Microsoft Testing Platform.

By default only failed tests are listed, and each assembly's time then stands for its tests. VSTest cuts a time of over
a second to whole seconds. Only the terminal logger times each project. Numbers follow the machine's locale.
"""

import re

from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.numbers import clock_seconds, seconds_in
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_TIME = r"(?P<time>(?:< ?)?(?:\d{1,9}(?:[.,]\d{1,9})? ?(?:ms|s|m|h) ?){1,4})"
_ELAPSED = re.compile(r" *(?:\d+>)?Time Elapsed (\d[\d:.,]{7,20})$")
_VERDICT = r"(?P<word>succeeded|failed)(?: with \d[\w() ]{1,60}?)?"
_TENTHS = r"(?P<time>\d{1,9}[.,]\ds)"
_BUILD = re.compile(rf"Build {_VERDICT} in {_TENTHS}$")
_PROJECT = re.compile(
    r"  (?=.* (?:→|net\w|test ))(?P<name>[\w.-]+(?: test)?(?: net[\w.-]+)?(?: [\w-]+)?) "
    rf"{_VERDICT} \({_TENTHS}\)(?: → .*)?$"
)
_TESTS = (
    re.compile(rf" *(?P<word>Passed|Failed|Skipped|√|X|!) (?P<name>\S.{{0,4000}}) \[{_TIME}\]$"),
    re.compile(rf"(?P<word>passed|failed|skipped) (?P<name>[\w.+`<>]+(?: ?\(.{{0,4000}}\))?) \({_TIME}\)$"),
)
_SKIPPED = re.compile(r"  Skipped (\S.*)")
_ASSEMBLY = r"(?P<name>[^\s/\\]+\.(?:dll|exe)(?: \([\w.-]+)?)"
_ASSEMBLIES = (
    re.compile(rf"(?P<word>Passed|Failed|Skipped)! +- Failed: .*, Duration: {_TIME}(?:- (?:.*[/\\])?{_ASSEMBLY})?"),
    re.compile(rf"(?:^| |[/\\]){_ASSEMBLY}\|\w+\) (?P<word>passed|failed)(?: with .*?)? \({_TIME}\)$"),
)
_RUN = re.compile(r"Test [Rr]un (?:summary: )?(Successful|Passed|Failed|Aborted)[.!]")
_RUN_TIME = re.compile(
    rf" *(?:(?:Total|Test execution) time: (?P<amount>\d{{1,9}}[.,]\d+) (?P<unit>Sec|Min|Hour)|duration: {_TIME}$)"
)
_XUNIT = re.compile(rf" *(\S+) +Total: +\d+, Errors: +(\d+), Failed: +(\d+), .*Time: +{_TIME}$")
_OUTCOMES = {
    **dict.fromkeys(("passed", "succeeded", "successful", "√"), "passed"),
    **dict.fromkeys(("skipped", "!"), "skipped"),
}
_LINE_CHARS = 5_000


class Dotnet(LineReader):
    format_name = "dotnet"
    markers = (
        *(b"Time Elapsed ", b"Build FAILED", b"succeeded", b"(s) in ", b"(s) (", b"[m in ", b"ms]", b" s]", b" m]"),
        *(b"ms)", b", Duration: ", b"Test run ", b"Test Run ", b"Total time: ", b", Time: ", STEP_START.encode()),
    )
    common_markers = (b"Skipped ", b"duration: ", b"execution time")

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._tests: list[Measurement] = []
        self._assemblies: dict[tuple[str, float | None], Measurement] = {}  # the summary names them again
        self._runs: list[Measurement] = []
        self._build_outcome, self._run_outcome = "passed", ""

    def read(self, line: str) -> None:
        line = line[:_LINE_CHARS]
        if line.startswith(STEP_START):
            self.finish()
        elif not self.scene.in_ctest and not self._read_build(line):
            self._read_tests(line)

    def waiting(self) -> int:
        return len(self._assemblies) + len(self._runs)

    def finish(self) -> None:
        are_listed = any(test.outcome == "passed" for test in self._tests)
        totals = list(self._assemblies.values()) or self._runs
        for total in totals:
            self.reading.add_total(total, has_timed_parts=are_listed)
        for test in self._tests if totals and not are_listed else ():
            test.seconds = None
        self._tests, self._assemblies, self._runs, self._run_outcome, self.listening = [], {}, [], "", False

    def _read_build(self, line: str) -> bool:
        if line.strip() == "Build FAILED.":
            self._build_outcome = "failed"
        elif elapsed := _ELAPSED.match(line):
            self.reading.add_total(Measurement("step", "MSBuild", self._build_outcome, clock_seconds(elapsed[1])))
            self._build_outcome = "passed"
        elif build := _BUILD.match(line):
            self.reading.add_total(_item("step", "MSBuild", build))
        elif (project := _PROJECT.match(line)) and "test" in project["name"].split():
            self._note_assembly(_item("test", project["name"], project))
        elif project:
            self.reading.add_total(_item("unit", project["name"], project))
        else:
            return False
        return True

    def _read_tests(self, line: str) -> None:
        if test := _TESTS[0].match(line) or _TESTS[1].match(line):
            self._tests.append(self.reading.add(_item("test", test["name"], test)))
            self.listening = True
        elif assembly := _ASSEMBLIES[0].search(line) or ("|" in line and _ASSEMBLIES[1].search(line)):
            name = assembly["name"] or "dotnet test"
            self._note_assembly(_item("test", f"{name})" if "(" in name else name, assembly))
        elif xunit := _XUNIT.match(line):
            outcome = "passed" if xunit[2] == xunit[3] == "0" else "failed"
            self._note_assembly(Measurement("test", xunit[1], outcome, _seconds(xunit["time"])))
        elif run := _RUN.match(line):
            self._run_outcome, self.listening = _OUTCOMES.get(run[1].lower(), "failed"), True
        elif self._run_outcome and (time := _RUN_TIME.match(line)):
            seconds = _seconds(time["time"] or time["amount"] + time["unit"][0].lower())
            self._runs.append(Measurement("test", "dotnet test", self._run_outcome, seconds))
        elif line.startswith("Test run for "):
            self.listening = True
        elif self.listening and (skipped := _SKIPPED.match(line)):
            self.reading.add(Measurement("test", skipped[1], "skipped"))

    def _note_assembly(self, total: Measurement) -> None:
        self._assemblies[total.name, total.seconds] = total


def _item(kind: str, name: str, found: re.Match[str]) -> Measurement:
    return Measurement(kind, name, _OUTCOMES.get(found["word"].lower(), "failed"), _seconds(found["time"]))


def _seconds(time: str) -> float:
    return 0 if time.startswith("<") else seconds_in(time.replace(" ", "").replace(",", "."))
