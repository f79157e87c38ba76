"""Visual Studio's TRX reports, as `dotnet test --logger trx` writes them.

A result names its test, and a definition elsewhere in the file names the class. The rows of a data-driven test may be
listed within it, and are part of its time.
"""

import re

from ingest.formats.files.source import Source
from ingest.formats.numbers import clock_seconds
from ingest.formats.readers.xml_text import XmlReport, read_xml
from ingest.formats.reading import Reading, quoted
from ingest.schema.results import Measurement

_ROOT = re.compile(r"(?:<\?xml[^>]*>|<!--.*?-->|\s)*+<TestRun[\s>]", re.DOTALL)
_OUTCOMES = {
    **dict.fromkeys(("Passed", "PassedButRunAborted", "Completed", "Warning"), "passed"),
    **dict.fromkeys(("NotExecuted", "NotRunnable", "Inconclusive", "Pending"), "skipped"),
    **dict.fromkeys(("Error", "Aborted", "Disconnected"), "error"),
    "Failed": "failed",
    "Timeout": "timeout",
}


def recognises(source: Source) -> bool:
    return bool(_ROOT.match(source.head))


def read(source: Source, reading: Reading) -> None:
    report = _Report(reading)
    read_xml(source, reading, report)
    for test, test_id in zip(reading.results.measurements, report.test_ids, strict=True):
        if owner := report.classes.get(test_id):
            test.name = f"{owner}::{test.name.removeprefix(owner + '.')}"


class _Report(XmlReport):
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.test_ids: list[str] = []
        self.classes: dict[str, str] = {}
        self._defined = ""
        self._open_results = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.go_deeper()
        if tag == "UnitTestResult":
            if not self._open_results:
                self._add(attributes)
            self._open_results += 1
        elif tag == "UnitTest":
            self._defined = attributes.get("id", "")
        elif tag == "TestMethod":  # older versions put the assembly after the class
            self.classes[self._defined] = attributes.get("className", "").partition(",")[0]

    def end(self, tag: str) -> None:
        self.depth -= 1
        self._open_results -= tag == "UnitTestResult"

    def _add(self, attributes: dict[str, str]) -> None:
        name, duration = attributes.get("testName", ""), attributes.get("duration", "")
        outcome = _OUTCOMES.get(attributes.get("outcome", "Error"))  # the default is left out
        test = self._reading.add(Measurement("test", name, outcome, clock_seconds(duration)))
        self.test_ids.append(attributes.get("testId", ""))
        if duration and test.seconds is None:
            self._reading.warn(f"left out the time of {quoted(name)}: {quoted(duration)} is not a duration")
