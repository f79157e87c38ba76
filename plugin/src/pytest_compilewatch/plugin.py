"""The entry point: options, and which parts run in which process."""

from __future__ import annotations

import pytest

from pytest_compilewatch.node_ids import NodeIds
from pytest_compilewatch.recorder import Recorder
from pytest_compilewatch.summary import Summary, WorkerSummary
from pytest_compilewatch.tally import Tally


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("compilewatch")
    group.addoption(
        "--compilewatch-output",
        choices=("auto", "block", "table", "none"),
        default="auto",
        help="what to print: the block for the dashboard, or a table (default: the block on CI, else the table)",
    )
    group.addoption(
        "--compilewatch-slowest",
        type=int,
        default=200,
        metavar="N",
        help="how many tests that compiled nothing the block lists (default: 200)",
    )


def pytest_configure(config: pytest.Config) -> None:
    recorder = Recorder(config.rootpath)
    recorder.start()
    config.add_cleanup(recorder.stop)
    register = config.pluginmanager.register
    register(recorder, "compilewatch-recorder")
    if hasattr(config, "workeroutput"):
        register(WorkerSummary(recorder, config.workeroutput), "compilewatch-summary")
        return
    tally = Tally()
    output, slowest = config.getoption("compilewatch_output"), max(0, config.getoption("compilewatch_slowest"))
    register(tally, "compilewatch-tally")
    if config.getoption("xmlpath", None):
        register(NodeIds(), "compilewatch-node-ids")
    register(Summary(recorder, tally, output, slowest), "compilewatch-summary")
