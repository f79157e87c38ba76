"""The logs are of a real cold and a real warm run on torch 2.13.0."""

from pathlib import Path

import pytest

from ingest.models import Run
from tests.support.builders import REPO, sha
from tests.support.visitor import Visitor

LOGS = Path(__file__).parents[1] / "fixtures/plugin"
TEST = "tests/test_models.py::test_backward"


@pytest.fixture
def visitor(command, admin_client):
    for number, name in enumerate(("cold", "warm"), 1):
        command("ingest", LOGS / f"{name}.log", "--repo", REPO, "--job", "test", "--sha", sha(name), "--run", number)
    return Visitor(admin_client)


def run_page(visitor, name):
    return visitor.page(f"runs/{Run.objects.get(sha=sha(name)).pk}/")


def test_a_run_shows_its_hit_rate_and_each_tests_compile_time(visitor):
    cold, warm = run_page(visitor, "cold"), run_page(visitor, "warm")

    assert (cold.stat("Cache hit rate"), warm.stat("Cache hit rate")) == ("8%", "100%")
    assert [TEST, "90 ms", "83 ms"] in [row[:3] for row in warm.rows("Slowest")]


def test_a_test_shows_its_cold_and_warm_compiles(visitor):
    page = visitor.page(run_page(visitor, "warm").link(TEST))
    warm, cold = page.rows("Runs")

    assert {"Cold", "2.9 s"} <= set(cold)
    assert "83 ms" in warm
    assert "Cold" not in warm
    assert (cold[-2:], warm[-2:]) == (["0", "2"], ["2", "0"])
    runs = visitor.csv(page.link("CSV"))
    assert [(float(run["cache_hits"]), float(run["cache_misses"])) for run in runs] == [(0, 2), (2, 0)]
