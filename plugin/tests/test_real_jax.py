import re

import pytest

from tests.support.paths import ROOT
from tests.support.real_compilers import parse, run_suite

RECIPE = (ROOT / "dashboard/recipes/pytest-jax.yml").read_text()
SETTINGS = dict(re.findall(r'(JAX_PERSISTENT_\w+): "?(\w+)', RECIPE))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """With the recipe's settings, and the cache restored to another path for the warm run."""
    folder = tmp_path_factory.mktemp("jax")
    (folder / "cold.log").write_text(run_suite(folder, "jax", JAX_COMPILATION_CACHE_DIR=str(folder / "a"), **SETTINGS))
    (folder / "a").rename(folder / "b")
    run_suite(folder, "jax", "--junitxml=warm.xml", JAX_COMPILATION_CACHE_DIR=str(folder / "b"), **SETTINGS)
    return parse(folder / "cold.log"), parse(folder / "warm.xml")


def test_a_cold_run_misses_and_a_warm_one_hits(runs):
    (cold, environment), (warm, _) = runs

    for name in ("test_jit", "test_compile_while_tracing"):
        assert cold[name]["cache_misses"] == warm[name]["cache_hits"] > 0
        assert cold[name]["cache_hits"] == warm[name]["cache_misses"] == warm[name]["cache_bypasses"] == 0
    assert environment["jax"] == environment["jaxlib"] == "0.10.2"


def test_phases_add_up_and_a_compile_inside_a_trace_counts_once(runs):
    tests = dict(runs[0][0])

    assert tests.pop("test_no_compile")["compile_seconds"] == 0
    for test in tests.values():
        phases = test["tracing_seconds"] + test["lowering_seconds"] + test["xla_seconds"]
        assert phases == pytest.approx(test["compile_seconds"], abs=0.002)
        assert 0 < test["compile_seconds"] <= test["seconds"]


def test_a_graph_has_its_size_on_a_hit_too(runs):
    for tests, _ in runs:
        assert tests["test_jit"]["graph_nodes"] == 6  # the inner call, its product and the sum; the rest compares
        assert tests["test_jit"]["cpu_seconds"] > 0
        assert not {"graph_nodes", "cpu_seconds"} & tests["test_no_compile"].keys()


def test_a_compile_that_jax_never_keeps_is_a_bypass(runs):
    for tests, _ in runs:
        test = tests["test_host_callback"]
        assert (test["cache_hits"], test["cache_misses"], test["cache_bypasses"]) == (0, 0, 1)
        assert "host callbacks" in test["bypass_reasons"][0]


def test_without_a_cache_folder_it_says_so(tmp_path):
    (tmp_path / "log").write_text(run_suite(tmp_path, "jax", "-k", "test_jit"))

    assert parse(tmp_path / "log")[0]["test_jit"]["bypass_reasons"] == ["JAX's persistent cache has no folder"]
