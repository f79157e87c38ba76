"""`meson test`: its console, `testlog.txt` and `testlog.json`.

Failures are listed again at the end, under the same numbers. A newer `testlog.txt` has a block for each test
with only its exit status, so one that failed and is not in that list was expected to.
"""

import json
import re

from ingest.formats.files.source import Source
from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.reading import Rank, Reading, quoted
from ingest.schema.results import Measurement

_OUTCOMES = {
    "OK": "passed",
    "FAIL": "failed",
    "SKIP": "skipped",
    "IGNORED": "skipped",
    "TIMEOUT": "timeout",
    "ERROR": "error",
    "INTERRUPT": "error",
    "EXPECTEDFAIL": "xfailed",
    "UNEXPECTEDPASS": "xpassed",
}
_RESULT = re.compile(rf" *\d+/\d+ (\S.{{0,4000}}?)(?<! ) ++({'|'.join(_OUTCOMES)}) ++(\d{{1,9}}\.\d+) ?s(?: |$)")
_FIELD = re.compile(r"(test|start time|duration|result): +(.+)")
_SECONDS = re.compile(r"(\d{1,9}\.\d+)s$")
_BY_STATUS = {"exit status 0": "passed", "exit status 77": "skipped"}
_LOG_START, _RUN_END = "Log of Meson test suite run", "Full log written to "


def recognises_json(source: Source) -> bool:
    """A test's output comes between its name and its result, and may be longer than the file's head."""
    start = re.match(r'\{\s*"name":\s*"(?:[^"\\]|\\.)*+",\s*"stdout":', source.head)
    return source.is_json and bool(start or all(f'"{key}":' in source.head for key in ("duration", "returncode")))


def read_json(source: Source, reading: Reading) -> None:
    text, decoder, at = source.text(), json.JSONDecoder(), 0
    while (at := text.find("{", at)) >= 0:
        try:
            row, at = decoder.raw_decode(text, at)
            seconds = float(row["duration"])
            test = reading.add(Measurement("test", str(row["name"]), _OUTCOMES.get(row["result"]), seconds))
            if not test.outcome:
                reading.warn(f"left out the unknown result {quoted(row['result'])}")
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            reading.warn(f"is cut short, or is not Meson's test log, from line {text.count(chr(10), 0, at) + 1:,}")
            return
        reading.check_size()


class Meson(LineReader):
    format_name = "meson"
    markers = (
        *(b"OK  ", b"FAIL  ", b"SKIP  ", b"ERROR     ", b"TIMEOUT", b"EXPECTED", b"INTERRUPT", b"IGNORED  "),
        *(b"Log of Meson", _RUN_END.encode(), STEP_START.encode()),
    )
    common_markers = (b"start time:   ", b"Ok:   ")

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._listed: set[str] = set()
        self._unlisted: dict[str, Measurement] = {}  # from blocks
        self._block: Measurement | None = None
        self._is_copy = False  # the job printed the log of a run that its console has shown

    def read(self, line: str) -> bool:
        if line.startswith((_LOG_START, _RUN_END, STEP_START)):
            self._begin_run(is_log=line.startswith(_LOG_START))
        elif self._is_copy:
            return False
        elif result := _RESULT.match(line):
            self._record(result)
        elif self.listening and (field := _FIELD.match(line)):
            self._read_field(*field.groups())
        elif line.startswith("Ok:  "):
            for test in self._unlisted.values():
                test.outcome = "xfailed" if test.outcome == "failed" else test.outcome
        else:
            self._block = None
        return bool(self._block)

    def _begin_run(self, *, is_log: bool) -> None:
        if self._listed or self.listening or is_log:
            self.scene.in_ctest = is_log
        if is_log and not self.reading.results.measurements:
            self.reading.rank = Rank.REMARK
        self._is_copy = is_log and self.reading.rank != Rank.REMARK
        self._listed, self._unlisted, self.listening = set(), {}, is_log

    def _record(self, result: re.Match[str]) -> None:
        name, word, seconds = result.groups()
        numbered = result.string[: result.end(1)].strip()
        if numbered not in self._listed:
            test = self._unlisted.pop(name, None) or self.reading.add(Measurement("test", name))
            test.outcome, test.seconds = _OUTCOMES[word], float(seconds)
        self._listed.add(numbered)
        self.scene.in_ctest = True

    def _read_field(self, label: str, text: str) -> None:
        if label == "start time" and (named := _FIELD.match(self.scene.line_before())) and named[1] == "test":
            self._block = Measurement("test", named[2])
        elif self._block and label == "duration" and (seconds := _SECONDS.match(text)):
            self._block.seconds = float(seconds[1])
        elif self._block and label == "result":
            self._block.outcome = _BY_STATUS.get(text, "failed")
            self._unlisted[self._block.name], self._block = self.reading.add(self._block), None
