"""Gathers each test's outcome, time and figures from its reports, in the process that prints the summary."""

from __future__ import annotations

from dataclasses import dataclass, field

import pytest

from pytest_compilewatch.figures import Figures

FAILING = ("failed", "error")


@dataclass
class Row:
    name: str
    outcome: str = "passed"
    reruns: int = 0
    phase_seconds: dict[str, float] = field(default_factory=dict)
    figures: Figures | None = None

    @property
    def seconds(self) -> float:
        return max(0.0, sum(self.phase_seconds.values()))

    @property
    def compiled(self) -> bool:
        return self.figures is not None and self.figures.compiled

    @property
    def compile_seconds(self) -> float:
        return self.figures.numbers.get("compile_seconds", 0) if self.figures else 0


class Tally:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._running: dict[tuple[str, object], Row] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        name, phase = report.nodeid, report.when
        key = (name, getattr(report, "node", None))  # xdist can run one test on several workers at once
        row = self._running.get(key) or self._running.setdefault(key, Row(name))
        # Subtests report as calls before their test does, whose time includes theirs.
        row.phase_seconds[phase] = report.duration
        if phase == "call" or report.outcome != "passed":
            _judge(row, report)
        if phase not in ("setup", "call"):  # the teardown, or the report of a crashed worker
            if report.user_properties:
                row.figures = Figures.from_properties(report.user_properties)
            self.rows.append(self._running.pop(key))


def _judge(row: Row, report: pytest.TestReport) -> None:
    if str(report.outcome) == "rerun":  # from pytest-rerunfailures
        row.reruns += 1
        row.outcome = "passed"
    elif row.outcome not in FAILING:
        row.outcome = _outcome(report)


def _outcome(report: pytest.TestReport) -> str:
    if report.failed:
        return "error" if report.when in ("setup", "teardown") else "failed"
    if hasattr(report, "wasxfail"):
        return "xfailed" if report.skipped else "xpassed"
    return "skipped" if report.skipped else "passed"
