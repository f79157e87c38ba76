"""Hands the run's figures on: from an xdist worker to its controller, and from there to JUnit and the terminal."""

from __future__ import annotations

import os
from typing import Any

import pytest

from pytest_compilewatch import machine
from pytest_compilewatch.block import PREFIX, block_lines
from pytest_compilewatch.recorder import Recorder
from pytest_compilewatch.table import table_lines
from pytest_compilewatch.tally import Tally

CI_VARIABLES = (
    "CI",
    "GITHUB_ACTIONS",
    "BUILD_NUMBER",  # Jenkins and TeamCity
    "TF_BUILD",  # Azure Pipelines
    "__TOX_ENVIRONMENT_VARIABLE_ORIGINAL_CI",  # tox hides CI itself
)


def on_ci() -> bool:
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in CI_VARIABLES)


class WorkerSummary:
    """Only workers load the compiler, so only they know its version and whether it could be measured."""

    def __init__(self, recorder: Recorder, output: dict[str, Any]) -> None:
        self._recorder = recorder
        self._output = output

    def pytest_sessionfinish(self) -> None:
        self._output["compilewatch"] = (self._recorder.environment(), self._recorder.warnings())


class Summary:
    def __init__(self, recorder: Recorder, tally: Tally, output: str, slowest: int) -> None:
        self._recorder = recorder
        self._tally = tally
        self._output = output if output != "auto" else "block" if on_ci() else "table"
        self._slowest = slowest
        self._workers_environment: dict[str, str] = {}
        self._workers_warnings: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        environment, warnings = getattr(node, "workeroutput", {}).get("compilewatch", ({}, []))
        self._workers_environment.update(environment)
        self._workers_warnings += warnings

    # Before the JUnit file is written. The block goes here too: --no-summary cannot hide it, and failures stay last.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        plugins = session.config.pluginmanager
        # pytest's public way to a suite's properties is a fixture, which does nothing under xdist.
        junit: list[Any] = [plugin for plugin in plugins.get_plugins() if type(plugin).__name__ == "LogXML"]
        terminal = plugins.get_plugin("terminalreporter") if self._output == "block" else None
        if not self._tally.rows or not (junit or terminal):
            return
        environment = machine.environment() | self._recorder.environment() | self._workers_environment
        for report in junit:
            for key, value in environment.items():
                report.add_global_property(f"compilewatch.env.{key}", value)
        if terminal:
            lines = block_lines(self._tally.rows, environment, self._warnings(), self._slowest)
            terminal.write("\n" + "\n".join(lines), flush=True)  # pytest ends the last line

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._output == "block":
            return
        if self._output == "table" and (lines := table_lines(self._tally.rows)):
            terminalreporter.write_sep("=", "slowest compiles")
            terminalreporter.write_line("\n".join(lines))
        # Printed, because under `-W error` a Python warning would fail the run.
        for warning in self._warnings():
            terminalreporter.write_line(f"{PREFIX} warning: {warning}", yellow=True)

    def _warnings(self) -> list[str]:
        return list(dict.fromkeys(self._recorder.warnings() + self._workers_warnings))
