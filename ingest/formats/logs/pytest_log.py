"""pytest's console output: `-v`, xdist, `--durations`, the short summary and PyTorch's timed lines."""

import re
from collections import defaultdict
from itertools import islice

from ingest import limits
from ingest.formats.logs.lines import LineReader, Scene
from ingest.formats.logs.result_batches import LINE_START, ResultBatch, Shortcut
from ingest.formats.numbers import seconds_in
from ingest.formats.reading import MESSAGE_CHARS, Reading
from ingest.schema.results import Measurement

_OUTCOMES = {
    "PASSED": "passed",
    "FAILED": "failed",
    "ERROR": "error",
    "SKIPPED": "skipped",
    "XFAIL": "xfailed",
    "XPASS": "xpassed",
}
_WORD = r"(?P<word>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN|\('RERUN', \{[^}]*\}\))"
_SECONDS = r"(?: \[(?P<seconds>\d+\.\d+)s\])?"
_PROGRESS = r"\[ *\d+(?:%| ?/ ?\d+)\]"
_CLOCK = r"(?P<clock>\d+\.\d+[um]?s|\d+m \d+s|\d+h \d+m)"  # console_output_style = times

_NODE_ID = re.compile(r"\S+?\.\w+::[^\s\[]+")
_BRACKET_END = re.compile(r"\](?= |$)")
# Standard error may land on the line, after its end.
_RESULT = re.compile(
    rf"(?<!SUB){_WORD}{_SECONDS}(?: \(.{{0,600}}?\)?)?(?: *(?P<progress>{_PROGRESS}).*| +{_CLOCK}(?:/.*)?)?$"
)
_STAMP = re.compile(r"\[[\d-]{10} [\d:.]{8,15}\] ")  # from pytest-timestamper
_INHERITED_FROM = re.compile(r" <- \S+")
_WORKER_RESULT = re.compile(rf"\[gw\d+\] *(?:{_PROGRESS}|{_CLOCK})? *{_WORD}{_SECONDS} $")
_SUMMARY_RESULT = re.compile(rf"{_WORD}{_SECONDS} $")
_DURATION = re.compile(r"(?:^| )(\d{1,9}[.,]\d+)s (?:setup|call|teardown) +$")
_HEADING = re.compile(
    r"=+ (?:(?P<start>test session starts)|(?P<durations>slowest .{0,20}durations)|(?P<end>.* in [\d.]+ ?s.*)"
    r"|FAILURES|ERRORS|PASSES|RERUNS|XFAILURES|XPASSES|warnings summary|short test summary info) =+$"
)
_PLAIN_ID = r"[!-9;-~]{1,600}+(?<=\.py)::[!-~]{1,3400}+"
_PLAIN_RESULT = r"(?P<word>PASSED|SKIPPED|XFAIL)(?: \[(?P<time>\d++\.\d++)s\])?"
_LINE_CHARS = 2 * limits.MAX_NAME_CHARS
_TAIL_CHARS = 600
_BRACKETS_TRIED = 50


class Pytest(LineReader):
    format_name = "pytest"
    markers = (b".py::", b"PASSED", b"FAILED", b"SKIPPED", b"XFAIL", b"XPASS", b"ERROR", b"RERUN", b"=== ", b" passed")
    shortcuts = (
        Shortcut(rf"(?P<name>{_PLAIN_ID}) {_PLAIN_RESULT}(?: \([^\n]{{0,500}}\))? *+(?:\[[ \d]++%\])?"),
        # xdist names each test once as it starts.
        Shortcut(
            rf"(?:{_PLAIN_ID} ?{LINE_START}){{0,8}}+"
            rf"\[gw\d++\] \[[ \d]++%\] {_PLAIN_RESULT} (?P<name>{_PLAIN_ID}) ?"
        ),
    )

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._measurements = reading.results.measurements
        self._begin_session()

    def _begin_session(self) -> None:
        self._index: dict[str, Measurement] = {}
        self._first = self._indexed = len(self._measurements)
        self._by_file_name: dict[str, list[Measurement]] | None = None
        self._timed_by_phase: set[str] = set()
        self._reruns: dict[str, int] = {}
        self.scene.running_test = None
        self._summing_up = self._saw_durations = self._open = False

    @property
    def _tests(self) -> dict[str, Measurement]:
        """This session's tests by name. Most sessions never need it, so it is brought up to date on use."""
        self._index.update({test.name: test for test in self._measurements[self._indexed :]})
        self._indexed = len(self._measurements)
        return self._index

    def read(self, line: str) -> None:
        if self.scene.in_ctest:
            return
        if line.startswith("=") and (heading := _HEADING.match(line, 0, _TAIL_CHARS)):
            self._section(heading.lastgroup)
        elif not self._read_named(line) and self.scene.running_test and (result := _result_ending(line)):
            self._record_result(self.scene.running_test, result)

    def read_run(self, run: ResultBatch) -> None:
        self.scene.running_test = None
        self._measurements += run.tests(_OUTCOMES)
        for name in self._reruns.keys() & run.names if self._reruns else ():
            self._tests[name].details = {"reruns": self._reruns.pop(name)}

    def finish(self) -> None:
        if self._open and len(self._measurements) > self._first:
            self.reading.warn("ends before pytest's last line, so the run or the log was cut short")

    def _section(self, kind: str | None) -> None:
        # With -q, only a second list of durations shows that pytest ran again.
        if kind in ("start", "end") or (kind == "durations" and self._saw_durations):
            self._begin_session()
            self.reading.recognised = True
        self._open |= kind == "start"
        self._summing_up = kind not in ("start", "end")
        self._saw_durations |= kind == "durations"
        self.scene.running_test = None

    def _read_named(self, line: str) -> bool:
        """Returns whether the line was one of pytest's about a test that it names."""
        if not (parts := _split_at_node_id(line)):
            return False
        lead, name, rest = parts
        lead = _STAMP.sub("", lead)
        if result := _WORKER_RESULT.search(lead):
            self._record_result(name, result)
        elif duration := _DURATION.search(lead):
            self._add_phase(name, float(duration[1].replace(",", ".")))
        elif result := _SUMMARY_RESULT.match(lead):
            self._summarise(name, result["word"], rest.removeprefix(" - "))
        elif result := _RESULT.match(rest, 1, _TAIL_CHARS) or (None if lead else _result_ending(rest)):
            self._record_result(name, result)
        elif lead or self._summing_up:
            return False
        else:
            self.scene.running_test = name
        return True

    def _record_result(self, name: str, result: re.Match[str]) -> None:
        seconds = float(result["seconds"]) if result["seconds"] else None
        if result["clock"]:
            seconds = seconds_in(result["clock"])
        self._record(name, result["word"], seconds)

    def _record(self, name: str, word: str, seconds: float | None) -> None:
        self.scene.running_test = None
        outcome = _OUTCOMES.get(word)
        if outcome is None:
            self._reruns[name] = self._reruns.get(name, 0) + 1
        elif outcome == "error" and (known := self._tests.get(name)):  # its teardown failed
            known.outcome = "failed" if known.outcome == "failed" else "error"
        else:
            self._measurements.append(test := Measurement("test", name, outcome, seconds))
            if self._reruns and name in self._reruns:
                test.details = {"reruns": self._reruns.pop(name)}

    def _add_phase(self, name: str, seconds: float) -> None:
        test = self._listed(name)
        if test.seconds is None or test.name in self._timed_by_phase:
            test.seconds = round((test.seconds or 0) + seconds, 6)
            self._timed_by_phase.add(test.name)

    def _summarise(self, name: str, word: str, message: str) -> None:
        if word not in _OUTCOMES:
            return
        test = self._listed(name)
        if not test.outcome or word == "FAILED" or (word == "ERROR" and test.outcome != "failed"):
            test.outcome = _OUTCOMES[word]
        if message and word in ("FAILED", "ERROR"):
            test.details = {"message": message.strip()[:MESSAGE_CHARS]} | (test.details or {})

    def _listed(self, name: str) -> Measurement:
        """`-v` gives paths from the working folder and `--durations` from the root folder."""
        if name not in (tests := self._tests):
            if self._by_file_name is None:
                self._by_file_name = defaultdict(list)
                for known in tests.values():
                    self._by_file_name[_from_file_name(known.name)].append(known)
            namesakes = self._by_file_name.get(_from_file_name(name), [])[:50]
            same = next((test for test in namesakes if _same_path(test.name, name)), None)
            tests[name] = same or self.reading.add(Measurement("test", name))
        return tests[name]


def _split_at_node_id(line: str) -> tuple[str, str, str] | None:
    """The text before a node id, the id, and the text after it. Parameters may hold spaces and brackets."""
    at = line.find("::", 0, _TAIL_CHARS)
    start = line.rfind(" ", 0, max(at, 0)) + 1
    if at < 0 or not (found := _NODE_ID.match(line, start, _LINE_CHARS)):
        return None
    end = _end_of_parameters(line, start, found.end()) if line.startswith("[", found.end()) else found.end()
    inherited = _INHERITED_FROM.match(line, end)
    return line[:start], line[start:end], line[inherited.end() if inherited else end :]


def _end_of_parameters(line: str, start: int, opening: int) -> int:
    """The first closing bracket that what follows confirms, or else the first that balances."""
    ends = [closing.end() for closing in islice(_BRACKET_END.finditer(line, opening, _LINE_CHARS), _BRACKETS_TRIED)]
    for end in ends:
        if start and (end == len(line) or line.startswith(" - ", end)):  # the outcome or the time came first
            return end
        if _RESULT.match(line, end + 1, end + _TAIL_CHARS):
            return end
    balanced = (end for end in ends if line.count("[", opening, end) <= line.count("]", opening, end))
    return next(balanced, ends[0] if ends else opening)


def _result_ending(text: str) -> re.Match[str] | None:
    """With `-s` the outcome follows the test's output. That may itself end in FAILED or ERROR, so those need more."""
    result = _RESULT.search(text[-_TAIL_CHARS:])
    if result and result["word"] in ("FAILED", "ERROR") and not (result["progress"] or result["seconds"]):
        is_glued_on = result.end("word") == len(result.string) and result.string[: result.start()][-1:] != " "
        return result if is_glued_on else None
    return result


def _from_file_name(node_id: str) -> str:
    path, _, rest = node_id.partition("::")
    return path.replace("\\", "/").rpartition("/")[2] + rest


def _same_path(first: str, second: str) -> bool:
    first, second = ("/" + name.replace("\\", "/").lstrip("./") for name in (first, second))
    return first.endswith(second) or second.endswith(first)
