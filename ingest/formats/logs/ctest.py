"""CTest's console output."""

import re

from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.reading import Reading
from ingest.schema.results import FAILING_OUTCOMES, Measurement

_RESULT = re.compile(
    r"(?>.{0,200}?(?:(\d{1,9})/(\d{1,9}) | )Test ++#(\d++): )(.{1,4200}?) \.++(?: *+Passed|[\w ]{0,40}+\*\*\*(.*))"
)
_TIME = re.compile(r" (\d{1,9}[.,]\d+) sec$")
_END = re.compile(r"\d+% tests passed|##\[group\]Run ")
_OUTCOMES = {"Timeout": "timeout", "Skipped": "skipped", "Not Run (Disabled)": "skipped", "Not Run": "error"}
_REASON_LINES = 10


class CTest(LineReader):
    format_name = "ctest"
    markers = (b"Test #", b"Test  ", b"Test project ", b"% tests passed", STEP_START.encode())

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._by_number: dict[str, Measurement] = {}
        self._latest: Measurement | None = None
        self._lines_left = self._tests_left = 0

    def read(self, line: str) -> bool:
        if "Test " in line and (result := _RESULT.match(line)):
            self._record(*result.groups())
        elif line.startswith("Test project "):
            self.scene.in_ctest, self._by_number = True, {}
        elif _END.match(line):
            self.scene.in_ctest, self._by_number, self._tests_left = False, {}, 0
        return self._look_for_time(line)

    def finish(self) -> None:
        if self._tests_left > 0:
            self.reading.warn(f"ends with {self._tests_left:,} of CTest's tests unreported, so it was cut short")

    def _record(self, done: str | None, total: str | None, number: str, name: str, fault: str | None) -> None:
        outcome = "passed" if fault is None else _outcome(fault)
        earlier = self._by_number.get(number)
        if earlier and earlier.name == name and earlier.outcome in FAILING_OUTCOMES:  # --repeat until-pass
            earlier.outcome, earlier.details = outcome, {"reruns": (earlier.details or {}).get("reruns", 0) + 1}
        else:
            self._by_number[number] = self.reading.add(Measurement("test", name, outcome))
        self._latest, self._lines_left = self._by_number[number], _REASON_LINES
        self.scene.in_ctest = True
        if done and total:
            self._tests_left = int(total) - int(done)

    def _look_for_time(self, line: str) -> bool:
        """A failure's reason may run over several lines, and the time comes after it."""
        if not self._latest or not self._lines_left:
            return False
        self._lines_left -= 1
        if time := _TIME.search(line[-30:]):
            self._latest.seconds, self._lines_left = float(time[1].replace(",", ".")), 0
        return self._lines_left > 0


def _outcome(fault: str) -> str:
    return next((outcome for words, outcome in _OUTCOMES.items() if fault.startswith(words)), "failed")
