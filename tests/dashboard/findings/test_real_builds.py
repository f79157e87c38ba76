"""Verdicts on the output of real clang with ccache, and of real torch, on a heavily loaded machine."""

import json

import pytest

from tests.support.builders import REPO, load
from tests.support.paths import ROOT

PULLS = {
    "geo-cpp": {
        1: "inconclusive",  # a heavy include slows every unit, as a slow runner would
        2: "neutral",  # a constant in a shared header rebuilds every unit
        3: "regression",  # one file starts to use std::regex
        4: "regression",  # a flag makes every call uncacheable
        5: "inconclusive",  # preprocessed hits, which are neither cold nor warm
    },
    "ml-log": {
        1: "regression",  # a graph break
        2: "regression",  # recompiles
        3: "regression",  # a custom pass bypasses the cache
        4: "inconclusive",  # an option misses every key, over cached kernels
    },
}


@pytest.mark.parametrize("history", PULLS)
def test_each_pull_request_gets_its_verdict(db, command, history):
    lines = (ROOT / f"tests/fixtures/real_builds/{history}.jsonl").read_text().splitlines()
    repository = load(map(json.loads, lines))
    reports = {number: command("report", repository.name, "--pull", number, "--json") for number in PULLS[history]}
    assert {number: report["verdict"] for number, report in reports.items()} == PULLS[history]
    assert not [found for report in reports.values() for found in report["findings"] if "lost" in found["summary"]]


def test_a_quicker_run_with_less_cache_is_neither_called_slower_nor_credited_to_the_cache(db, visitor, command):
    lines = (ROOT / "tests/fixtures/real_builds/ml-log.jsonl").read_text().splitlines()
    load(json.loads(line) | {"repo": REPO} for line in lines)
    [entry] = visitor.page("pulls/3/").texts("//ol[@class='findings']/li")
    assert entry.startswith("Cache bypassed")
    missed = command("report", REPO, "--pull", 4, "--json")
    assert missed["after"] < missed["before"]
    assert 3 < missed["breakdown"]["cache"] < 4
