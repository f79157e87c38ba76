"""Measures, in the process that runs the tests. The figures travel as properties of each test's last report."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_compilewatch.compilers import COMPILERS
from pytest_compilewatch.figures import Figures, Properties
from pytest_compilewatch.keys import KEY_PROPERTY, SETTINGS_PROPERTY, KeyWriter


class Recorder:
    def __init__(self, root: Path) -> None:
        self._compilers = [make(root) for make in COMPILERS]
        self._keys = KeyWriter()
        self._last_item: pytest.Item | None = None
        self._last_properties: Properties = []

    def start(self) -> None:
        for compiler in self._compilers:
            compiler.start()

    def stop(self) -> None:
        for compiler in self._compilers:
            compiler.stop()

    def environment(self) -> dict[str, str]:
        return {key: value for compiler in self._compilers for key, value in compiler.environment().items()}

    def warnings(self) -> list[str]:
        return [compiler.warning for compiler in self._compilers if compiler.warning]

    def pytest_collection_finish(self) -> None:
        self._take()  # what was compiled while modules were imported belongs to no test

    # Not a wrapper, which would cost several times as much. Returning None leaves the report to pytest.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if call.when == "teardown" and (figures := self._take()):
            self._attach(item, figures)

    def _take(self) -> Figures | None:
        total = None
        for compiler in self._compilers:
            figures = compiler.take()
            if total and figures:
                total.add(figures)
            total = total or figures
        return total

    def _attach(self, item: pytest.Item, figures: Figures) -> None:
        if item is self._last_item:  # a rerun: the last try counts
            ours = {id(entry) for entry in self._last_properties}
            item.user_properties[:] = [entry for entry in item.user_properties if id(entry) not in ours]
        recorded_by_test = [entry[0] for entry in item.user_properties]
        properties = [entry for entry in figures.to_properties() if entry[0] not in recorded_by_test]
        if figures.key_parts:
            key, settings = self._keys.write(figures.key_parts)
            properties.append((KEY_PROPERTY, key))
            if settings:  # later tests refer to these, so they outlast a rerun
                item.user_properties.append((SETTINGS_PROPERTY, settings))
        item.user_properties.extend(properties)
        self._last_item, self._last_properties = item, properties
