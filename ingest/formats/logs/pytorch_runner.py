"""PyTorch's `test/run_test.py`, which times each file and prints a file's tests only if one failed or ran again."""

import re

from ingest.formats.logs.lines import LineReader, Scene
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_FILE = r"([\w./\\-]{1,500}(?: \d{1,4}/\d{1,4})?)"
_STARTED = re.compile(rf"Running {_FILE} \.\.\. \[")
_FINISHED = re.compile(rf"Finished {_FILE} \.\.\. \[.{{0,80}}\], took (\d{{1,6}}(?:\.\d+)?) ?min")
_KEPT_QUIET = re.compile(rf"{_FILE} was successful, full logs ")
_FAILED = re.compile(rf"{_FILE} failed!(?: Received signal: \w+)?$")


class PytorchRunner(LineReader):
    format_name = "pytorch-runner"
    markers = (b" ... [", b" was successful, ", b" failed!")

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._tests_before: dict[str, int] = {}
        self._quiet: set[str] = set()
        self._failed: set[str] = set()
        self._finished: dict[str, Measurement] = {}

    def read(self, line: str) -> None:
        if started := _STARTED.match(line):
            self._tests_before[started[1]] = self._tests_printed()
            self._quiet.discard(started[1])
            self._failed.discard(started[1])
            self._finished.pop(started[1], None)
        elif quiet := _KEPT_QUIET.match(line):
            self._quiet.add(quiet[1])
        elif finished := _FINISHED.match(line):
            self._record(finished[1], round(float(finished[2]) * 60, 3))
        elif failed := _FAILED.match(line):
            self._failed.add(failed[1])
            if failed[1] in self._finished:
                self._finished[failed[1]].outcome = "failed"

    def waiting(self) -> int:
        return len(self._tests_before) + len(self._quiet) + len(self._failed)

    def _record(self, file: str, seconds: float) -> None:
        name = file.removesuffix(" 1/1").replace("\\", "/")
        self._finished[file] = Measurement("test", name, "failed" if file in self._failed else "passed", seconds)
        is_printed = file not in self._quiet and self._tests_printed() > self._tests_before.get(file, 0)
        self.reading.add_total(self._finished[file], has_timed_parts=is_printed)

    def _tests_printed(self) -> int:
        return self.scene.parts_read() - len(self.reading.results.measurements)
