"""CTest's `Testing/Temporary/LastTest.log`.

It knows less than CTest's console: a time-out is only a failure, and a test that skipped by its exit status has passed.
A test that never started has passed too, with an empty command.
"""

import re

from ingest.formats.logs.lines import STEP_START, LineReader
from ingest.formats.reading import Rank, quoted
from ingest.schema.results import Measurement

_START = re.compile(r"\d+/\d+ Testing: (.+)")
_TIME = re.compile(r"Test time = +(\d{1,9}[.,]\d+) sec$")
_VERDICTS = {
    **dict.fromkeys(("Test Passed.", "Test Pass Reason:"), "passed"),
    **dict.fromkeys(("Test Failed.", "Test Fail Reason:"), "failed"),
}
_NOT_FOUND = "Unable to find "


class CTestLog(LineReader):
    format_name = "ctest-log"
    rank = Rank.REMARK
    markers = (b" Testing: ", b"Test time = ", STEP_START.encode())

    _test: Measurement | None = None
    _outcome_if_not_run = "skipped"
    _lines_left = 0

    def read(self, line: str) -> bool:
        if (start := _START.match(line)) and not self._test:
            self._test, self._lines_left = Measurement("test", start[1]), 3
            self._outcome_if_not_run = "error" if self.scene.line_before().startswith(_NOT_FOUND) else "skipped"
            self.scene.in_ctest = True
        elif line.startswith(STEP_START):
            self.finish()
        elif self._test:
            self._read_result(self._test, line)
        self._lines_left -= 1
        return self._lines_left > 0

    def finish(self) -> None:
        if self._test and self._test.seconds is None:
            self.reading.warn(f"has no result for {quoted(self._test.name)}, so it was cut short")
        self._test = None

    def _read_result(self, test: Measurement, line: str) -> None:
        if line in ('Command: ""', "Command:"):
            test.outcome = self._outcome_if_not_run
        elif time := _TIME.match(line):
            test.seconds, self._lines_left = float(time[1].replace(",", ".")), 6
        elif test.seconds is None:
            return
        elif line in _VERDICTS:
            test.outcome = test.outcome or _VERDICTS[line]
            self.reading.add(test)
        elif not line.startswith("---"):  # the line after the verdict
            test.outcome = "skipped" if line.startswith("Skip regular expression found") else test.outcome
            self._test, self.scene.in_ctest = None, False
