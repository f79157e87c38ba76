"""JUnit turns a test's path into dots, from which `tests/v1.2/test_v.py` cannot be told. So the id goes beside it."""

from __future__ import annotations

import pytest


class NodeIds:
    # JUnit takes a test's properties from its last report, so this must see it first.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            report.user_properties.append(("node_id", report.nodeid))
