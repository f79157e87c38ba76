"""A job's steps and wall time, from the times that the Actions runner puts before its lines."""

import re
from datetime import datetime

from ingest.formats.logs.lines import JOB_START, OF_THE_RUNNER, STEP_START, LineReader, instant_in, instant_of, title_of
from ingest.formats.reading import Span
from ingest.schema.results import STEPS_FORMAT, Measurement

_JOB_END = "Cleaning up orphan processes"
_POST_STEP = "Post job cleanup"
_ERROR = "##[error]"
_NOTICE = re.compile(r"Node \d+ is being deprecated")  # the runner prints it before an action starts
_ACTION = re.compile(r"##\[group\]Run ([\w.-]+/[\w./-]+)@\S+$")
_ENDINGS = {
    "##[error]Process completed with exit code": "failed",
    "##[error]The operation was canceled": None,
}


class Steps(LineReader):
    """A step lasts until the next one starts, so they never overlap."""

    format_name = STEPS_FORMAT
    finds_parts = False
    markers = (
        *(text.encode() for text in (STEP_START, _POST_STEP, JOB_START, _JOB_END, _ERROR)),
        *(b"##[start-action ", b"##[end-action "),
    )

    _step: Measurement | None = None
    _began: datetime | None = None
    _depth = 0  # of composite actions, whose own steps count as part of theirs
    _jobs = 0
    _is_cut = False
    _ends_in_error = False  # as an action that fails does. Other errors may come from a step that passes

    def read(self, line: str) -> bool:
        if line.startswith(STEP_START):
            if not self._depth:
                action = _ACTION.match(line)
                self._begin(title_of(line[: action.end(1) if action else None].removeprefix("##[group]")))
        elif line.startswith(_POST_STEP):
            self._depth = 0
            self._begin(_POST_STEP)
        elif line.startswith(("##[start-action ", "##[end-action ")):
            self._depth = max(0, self._depth + (1 if line.startswith("##[start") else -1))
        elif line.startswith(JOB_START):
            self._step, self._depth, self._jobs, self._is_cut = None, 0, self._jobs + 1, True
            self.scene.first_instant = None  # older logs begin with the wait for a runner
            self._begin("Set up job")
        elif line.startswith(_JOB_END):
            self._end(instant_of(self.scene.raw_line()))
            self._is_cut = False
        elif self._step and self._step.outcome == "passed":
            self._step.outcome = next((end for text, end in _ENDINGS.items() if line.startswith(text)), "passed")
        goes_on = self._ends_in_error and (_NOTICE.match(line) or not instant_of(self.scene.raw_line()))
        self._ends_in_error = line.startswith(_ERROR) or bool(goes_on)
        return self._ends_in_error

    def finish(self) -> None:
        last_step, first, last = self._step, self.scene.first_instant, self.scene.last_instant
        self._end(last)
        if last_step and last_step.outcome == "passed":
            last_step.outcome = None
        if self._jobs > 1:
            self.reading.doubts.append(f"holds the logs of {self._jobs:,} jobs end to end, which were read as one")
        elif first and last and first <= last and self.reading.results.measurements:
            self.reading.span = Span(first, last)
        if self._is_cut and last_step:
            self.reading.doubts.append("ends before the job's last line, so its last step and wall time are cut short")

    def _begin(self, name: str) -> None:
        prefix = OF_THE_RUNNER.match(self.scene.raw_line())
        if not prefix or not (now := instant_in(prefix)):
            return
        if prefix["step"] and prefix["step"] != "UNKNOWN STEP":  # gh knows the name that the workflow gave it
            name = prefix["step"]
            if self._step and self._step.name == name:
                return
        self._end(now)
        self.scene.first_instant = self.scene.first_instant or now
        self._step, self._began = self.reading.add(Measurement("step", name, "passed")), now

    def _end(self, now: datetime | None) -> None:
        """A step that was cancelled did not do its work, so it has no time."""
        if self._step and self._step.outcome == "passed" and self._ends_in_error:
            self._step.outcome = "failed"
        self._ends_in_error = False
        if self._step and self._step.outcome and now and self._began:
            self._step.seconds = round(max((now - self._began).total_seconds(), 0), 3)
        self._step = None
