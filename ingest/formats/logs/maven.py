"""Maven's console output: the build's time, and the test classes of Surefire and Failsafe."""

import re

from ingest.formats.logs.lines import LineReader, Scene
from ingest.formats.numbers import parse_number
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_CLASS = re.compile(
    r"Tests run: (?P<run>\d{1,9}), Failures: (?P<failures>\d{1,9}), Errors: (?P<errors>\d{1,9}), "
    r"Skipped: (?P<skipped>\d{1,9}), (?:Flakes: \d+, )?Time elapsed: (?P<seconds>\d[\d.,]{0,15}) (?:s|sec)"
    r"(?: <<< \w+!)?(?: --? in (?P<name>.+))?$"
)
_RUNNING = re.compile(r"Running ([\w.$]{1,1000})$")  # before Surefire 2.15, the only line that names the class
_BUILD = re.compile(r"\[INFO\] +Total time: +(?:(\d{1,9}[.,]\d+) ?s|(\d{1,4}):(\d\d(?:\.\d+)?) ?(min|s|h))")
_LINE_CHARS = 5_000


class Maven(LineReader):
    format_name = "maven"
    markers = (b"T E S T S", b"Time elapsed: ", b"Total time: ", b"BUILD FAILURE")
    common_markers = (b"Running ",)

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._running: str | None = None
        self._inner: list[str] = []  # the nested classes that have just ended
        self._has_failed = False

    def read(self, line: str) -> None:
        line = line[:_LINE_CHARS]
        if result := _CLASS.search(line):
            self._record(result)
        elif running := _RUNNING.match(line):
            self._running = running[1]
        elif line.endswith("T E S T S"):
            self.listening = True
        elif line.endswith("] BUILD FAILURE"):
            self._has_failed = True
        elif build := _BUILD.search(line):
            outcome = "failed" if self._has_failed else "passed"
            self.reading.add_total(Measurement("step", "Maven", outcome, _build_seconds(*build.groups())))
            self._has_failed = self.listening = False

    def _record(self, result: re.Match[str]) -> None:
        if not (name := result["name"] or self._running):
            return
        try:  # Surefire writes English numbers, so that `1,234` is over a thousand
            seconds = parse_number(result["seconds"])
        except ValueError:
            seconds = None
        self.reading.add_total(Measurement("test", name, _outcome(result), seconds))
        for inner in self._inner:  # JUnit 5 runs them within their outer class
            if inner.startswith(f"{name}$"):
                self.reading.stand_ins[inner] = "total"
        self._inner = [*self._inner[-100:], name] if "$" in name else []


def _outcome(result: re.Match[str]) -> str:
    run, failures, errors, skipped = map(int, result.group("run", "failures", "errors", "skipped"))
    return "failed" if failures else "error" if errors else "skipped" if 0 < run == skipped else "passed"


def _build_seconds(seconds: str | None, larger: str, smaller: str, unit: str) -> float:
    """`12.345 s`, `01:23 min` or `01:02 h`."""
    if seconds:
        return float(seconds.replace(",", "."))
    return (int(larger) * 60 + float(smaller)) * (60 if unit == "h" else 1)
