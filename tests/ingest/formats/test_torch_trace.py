"""The logs are of plugin/tests/fixtures/train.py on real torch, less their `chromium_event` records."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.schema.cache_keys import KEY, tables_in
from ingest.schema.metrics import PHASES
from tests.ingest.formats.inputs import assert_storable, case, junit, read
from tests.support.paths import ROOT

LOGS = {
    path.name.removesuffix(".log.gz"): gzip.decompress(path.read_bytes()).decode()
    for path in (ROOT / "tests/fixtures/torch_trace").iterdir()
}


def functions(log):
    results = read(LOGS[log])
    assert results.warnings == []
    return {item.name: item.to_json() for item in results.measurements}


def lookups(log):
    return [(each["cache_hits"], each["cache_misses"], each["cache_bypasses"]) for each in functions(log).values()]


@pytest.mark.parametrize("log", ["cold", "cold-2.7.1"])
def test_each_function_has_its_compiles_breaks_and_recompiles(log):
    found = functions(log)
    project, noisy = found["train.py::project"], found["train.py::noisy"]

    assert len(found) == 2
    assert lookups(log) == [(0, 4, 0), (1, 1, 0)]
    assert project["recompile_reasons"] == ["tensor 'x' size mismatch at index 0. expected 2, actual 3"]
    assert noisy["break_reasons"] == [{"reason": "Failed to trace builtin operator", "file": "train.py", "line": 17}]
    assert [(each["recompiles"], each["graph_breaks"]) for each in (project, noisy)] == [(1, 0), (0, 1)]
    for each in (project, noisy):
        assert sum(each.get(phase, 0) for phase in PHASES) == pytest.approx(each["compile_seconds"])


def test_times_are_those_of_torchs_own_records():
    project = functions("cold")["train.py::project"]

    assert project["compile_seconds"] == pytest.approx(1.154535 + 0.040732 + 0.297755)
    assert (project["backward_seconds"], project["recompile_seconds"]) == (0.040732, 0.297755)
    assert project["codegen_seconds"] == pytest.approx(0.020579 + 0.022511)
    assert read(LOGS["cold"]).environment == {"torch": "2.13.0+cpu", "python": "3.11.7"}


def test_a_warm_run_hits_and_a_bypass_has_its_reason():
    assert lookups("warm") == [(4, 0, 0), (2, 0, 0)]
    assert lookups("bypass") == [(0, 0, 4), (0, 0, 2)]
    assert functions("bypass")["train.py::noisy"]["bypass_reasons"] == ["Unsupported post grad custom pass"]


def test_keys_differ_in_the_changed_option_alone_and_hold_no_source():
    def key(log):
        found = functions(log)
        own = found["train.py::noisy"][KEY]
        return tables_in(found.values())[own["settings"]] | own

    assert key("cold") == key("warm")
    assert dict(key("option").items() - key("warm").items()).keys() == {"settings", "inductor_config[max_fusion_size]"}
    assert "def forward" in LOGS["cold"]
    assert "def forward" not in json.dumps(functions("cold"))


def test_beside_tests_its_time_is_not_counted_again():
    timed = case(inside='<properties><property name="compile_seconds" value="1"/></properties>')

    assert [item.kind for item in read(LOGS["warm"], junit(case())).measurements] == ["function", "function", "test"]
    assert [item.kind for item in read(LOGS["warm"], junit(timed)).measurements] == ["test"]


@pytest.mark.parametrize("marker", ['"fx_graph_cache_miss"', '"components"', '{"compilation_metrics"', '"duration_us"'])
def test_a_cut_log_says_so_and_keeps_the_finished_compiles(marker):
    results = read(LOGS["cold"][: LOGS["cold"].rindex(marker)])

    assert results.measurements[0].to_json() == functions("cold")["train.py::project"]
    assert any("cut short" in warning for warning in results.warnings)


RECORDS = "".join(
    line for line in LOGS["bypass"].splitlines(keepends=True) if "compilation_metrics" in line or "bypass" in line
)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.integers(0, len(RECORDS)), st.sampled_from(["", "-", "9" * 400, "NaN", "\\ud800", "e999", '"', "\n", "["]))
def test_damage_never_raises_or_gives_what_cannot_be_stored(at, insert):
    assert_storable(read(RECORDS[:at] + insert + RECORDS[at + 1 :]))
