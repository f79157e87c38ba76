import io
import re

import pytest

from compilewatch.standalone import diff
from ingest.formats import JobReader
from tests.support.paths import ROOT

COLD, WARM = ((ROOT / f"tests/fixtures/plugin/{name}.log").read_text() for name in ("cold", "warm"))
STAMP = "2026-09-01T12:00:00.1234567Z "


def read(text, encoding="utf-8"):
    reader = JobReader()
    reader.read(io.BytesIO(text.encode(encoding)), "job.log")
    return reader.results()


def block(*lines, version=1):
    return "".join(f"compilewatch: {line}\n" for line in (f"begin version={version}", *lines, "end listed=1 omitted=0"))


def test_a_real_log_gives_each_tests_figures_and_the_environment():
    results = read(COLD)

    assert len(results.measurements) == 10
    assert results.measurements[2].to_json() == {
        "kind": "test",
        "name": "tests/test_models.py::test_graph_break",
        "outcome": "passed",
        "seconds": 2.573,
        "compile_seconds": 2.56,
        "cache_hits": 0,
        "cache_misses": 2,
        "graph_breaks": 1,
        "recompiles": 0,
        "break_reasons": [{"reason": "Failed to trace builtin operator", "file": "tests/test_models.py", "line": 91}],
    }
    assert results.environment == {"python": "3.11.7", "cpu": "AMD EPYC", "vector_isa": "AVX2", "torch": "2.13.0+cpu"}


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        (STAMP + "{}\r\n", "utf-8-sig"),
        (STAMP + "\x1b[0m\x1b[32m{}\x1b[0m\n", "utf-8"),
        ("tests\tRun pytest\t" + STAMP + "{}\n", "utf-8"),
        ("{}\r\n", "utf-16"),
        ("tests-1  | {}\n", "utf-8"),
        ("#12 41.07 {}\n", "utf-8"),
    ],
    ids=["job log", "colour", "gh run view", "PowerShell", "docker compose", "docker build"],
)
def test_the_block_survives_the_way_a_log_is_kept(line, encoding):
    assert read("".join(map(line.format, COLD.splitlines())), encoding).to_json() == read(COLD).to_json()


def test_several_runs_in_one_log_all_count_even_when_interleaved():
    interleaved = "".join(map("{}\n{}\n".format, COLD.splitlines(), WARM.splitlines()))

    for results in (read(COLD + WARM), read(interleaved)):
        assert (len(results.measurements), results.warnings) == (20, [])
        assert sum(test.cache_hits for test in results.measurements) == 13


def test_a_log_cut_anywhere_in_the_block_warns_and_gives_no_wrong_figure():
    def figures(test):
        return test.name, test.seconds, test.compile_seconds, test.cache_hits, test.cache_misses, test.graph_breaks

    whole = set(map(figures, read(COLD).measurements))
    for end in range(COLD.index("compilewatch: env"), COLD.index("compilewatch: end"), 7):
        results = read(COLD[:end])
        assert set(map(figures, results.measurements)) <= whole
        assert any("cut short" in warning for warning in results.warnings)


def test_a_masked_figure_is_left_out_and_the_rest_kept():
    results = read(block('passed seconds=1.*** compile=0.5 test="t.py::test_a"'))

    assert (results.measurements[0].seconds, results.measurements[0].compile_seconds) == (None, 0.5)
    assert "masked" in results.warnings[0]


@pytest.mark.parametrize("figure", ["compile=-1", "compile=nan", "compile=soon", "hits=1.5", "hits=" + "9" * 5000])
def test_an_impossible_figure_is_never_stored(figure):
    results = read(block(f'passed {figure} test="t.py::test_a"'))

    assert all(test.compile_seconds is test.cache_hits is None for test in results.measurements)
    assert results.warnings


def test_a_later_plugin_may_add_fields_and_lines_but_a_new_version_is_refused():
    lines = ('passed seconds=1 kernels=4 test="t.py::test_a"', "totals seconds=1")
    extended, newer = read(block(*lines)), read(block(*lines, version=2))

    assert ([test.seconds for test in extended.measurements], extended.warnings) == ([1], [])
    assert newer.measurements == []
    assert "upgrade compilewatch" in newer.warnings[0]


def test_other_lines_that_name_compilewatch_are_no_block():
    text = STAMP + "compilewatch: error: bad usage\n" + STAMP + 'E   compilewatch: passed seconds=1 test="t.py::a"\n'

    assert read(text).to_json() == read(STAMP + "hello\n").to_json()


def test_the_example_in_the_docs_is_read():
    results = read(re.search(r"```text\n(.*?)```", (ROOT / "docs/plugin.md").read_text(), re.DOTALL)[1])

    assert (len(results.measurements), results.warnings) == (2, [])


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ("option", "In Inductor's key, `inductor_config[max_fusion_size]` changed for 4 tests."),
        ("edits", "In Inductor's key, the input shapes or types and the graph changed for 2 tests."),
        ("bypass", "The cache is bypassed for 6 graphs in 4 tests: Unsupported post grad custom pass."),
    ],
)
def test_diff_names_why_a_real_run_missed_once(capsys, change, told):
    """The logs are of plugin/tests/fixtures/keys_suite.py."""
    diff.main([str(ROOT / f"tests/fixtures/plugin/keys-{name}.log") for name in ("warm", change)])

    assert capsys.readouterr().out.count(told) == 1
