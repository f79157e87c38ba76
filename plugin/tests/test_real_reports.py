"""From a pull request's edit, on real torch, to the words of its report."""

import shutil

import pytest

from tests.support.real_compilers import FIXTURES, compilewatch, parse, run_python, run_suite


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """The base branch has filled the cache, and then run warm."""
    folder = tmp_path_factory.mktemp("keys")
    run_suite(folder, "keys")
    (folder / "base.log").write_text(run_suite(folder, "keys"))
    return folder


def report_on(base, change):
    (base / "head.log").write_text(run_suite(base, "keys", CHANGE=change))
    return compilewatch("diff", base / "base.log", base / "head.log")


def test_a_bypass_is_a_regression_with_its_reason(base):
    report = report_on(base, "bypass")

    assert "cause: cache" in report
    assert "The cache is bypassed for 6 graphs in 4 tests: Unsupported post grad custom pass." in report


def test_a_changed_option_is_named(base):
    assert "In Inductor's key, `inductor_config[max_fusion_size]` changed for 4 tests." in report_on(base, "option")


def test_torchs_own_trace_gives_each_functions_figures(tmp_path):
    shutil.copy(FIXTURES / "train.py", tmp_path)
    run_python(tmp_path, "train.py", TORCH_TRACE=str(tmp_path / "traces"))
    functions, _ = parse(tmp_path / "traces")

    assert {name: (each["cache_misses"], each["graph_breaks"]) for name, each in functions.items()} == {
        "project": (4, 0),
        "noisy": (1, 1),
    }
