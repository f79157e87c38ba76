"""Bazel's console output: each build's time and critical path, its actions from a cache, and its test targets."""

import re

from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.logs.remote_cache import Refusals
from ingest.formats.reading import Reading
from ingest.schema.results import Cache, Measurement

_SECONDS = r"\d{1,9}[.,]\d+"
_INFO = r"(?:\([\d: .-]{8,30}\) )?INFO: "  # --show_timestamps
_ELAPSED = re.compile(rf"{_INFO}Elapsed time: ({_SECONDS})s(?:, Critical Path: ({_SECONDS})s)?")
_PROCESSES = re.compile(rf"{_INFO}[\d,]+ process(?:es)?: (.+)\.")
_ACTIONS = re.compile(r"(\d[\d,]{0,12}) ([^,]+)")
_LABEL = r"(?:@@?[\w.~+-]*)?//\S+"
_OUTPUT = re.compile(rf"=+ Test output for ({_LABEL}?)(?::| \(.*\):)$")
_TARGET = re.compile(
    rf"(?P<label>{_LABEL}) +(?P<cached>\((?:\d+/\d+ )?cached\) )?(?P<word>PASSED|FAILED|TIMEOUT|FLAKY)"
    rf"(?:, failed in (?P<reruns>\d{{1,6}}) out of \d+| in \d+ out of \d+)? in (?P<seconds>{_SECONDS})s"
)
_REFUSAL = r"WARNING: (?:Reading from |Writing to )?Remote Cache:|ERROR: Failed to query remote execution capabilities"
_OUTCOMES = {"PASSED": "passed", "FLAKY": "passed", "FAILED": "failed", "TIMEOUT": "timeout"}
_NOT_SPAWNED = ("internal", "action cache hit")  # bookkeeping, and what was already up to date


class Bazel(LineReader):
    format_name = "bazel"
    markers = (
        *(b"Elapsed time: ", b" processes: ", b" process: ", b"did NOT complete", b"Test output for "),
        *(b"PASSED in ", b"FAILED in ", b"TIMEOUT in ", b", failed in ", b"[0m in ", STEP_START.encode()),
        *(b"Remote Cache:", b"query remote execution"),
    )

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._build: Measurement | None = None
        self._printed: set[str] = set()
        self._tests_before = 0
        self._refusals = Refusals(reading, "bazel", _REFUSAL)

    def read(self, line: str) -> bool:
        if line.startswith(STEP_START):
            self._printed, self._tests_before = set(), self._tests_printed()
        elif target := _TARGET.match(line):
            self._record(target)
        elif elapsed := _ELAPSED.match(line):
            self._build = Measurement("step", "Bazel", "passed", _seconds(elapsed[1]))
            self._build.set_figure("critical_path_seconds", _seconds(elapsed[2]) if elapsed[2] else None)
            self.reading.add_total(self._build)
        elif processes := _PROCESSES.match(line):
            self._count({way: int(count.replace(",", "")) for count, way in _ACTIONS.findall(processes[1])})
        elif output := _OUTPUT.match(line):
            self._printed.add(output[1])
        elif self._build and "Build did NOT complete successfully" in line:
            self._build.outcome = "failed"
        return self._refusals.read(line)

    def waiting(self) -> int:
        return len(self._printed)

    def _count(self, actions: dict[str, int]) -> None:
        if spawned := {way: count for way, count in actions.items() if way not in _NOT_SPAWNED}:
            hits = sum(count for way, count in spawned.items() if way.endswith("cache hit"))
            self.reading.add_counts(Cache("bazel", hits=hits, misses=sum(spawned.values()) - hits))

    def _record(self, target: re.Match[str]) -> None:
        """A result from the cache is shown with the time that it once took."""
        seconds = None if target["cached"] == "(cached) " else _seconds(target["seconds"])
        item = Measurement("test", target["label"], _OUTCOMES[target["word"]], seconds)
        if target["reruns"]:
            item.details = {"reruns": int(target["reruns"])}
        may_be_printed = item.name in self._printed or not self._printed  # --test_output=streamed names no target
        self.reading.add_total(item, has_timed_parts=may_be_printed and self._tests_printed() > self._tests_before)

    def _tests_printed(self) -> int:
        return self.scene.parts_read() - len(self.reading.results.measurements)


def _seconds(text: str) -> float:
    return float(text.replace(",", "."))
