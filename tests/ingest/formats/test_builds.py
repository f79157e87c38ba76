import json

import pytest

from ingest.schema.names import normalise
from tests.ingest.formats.inputs import cargo_page, read, sample, trace, zipped

NOW_NS = 1_800_000_000 * 10**9


def ninja(*edges, version=5):
    lines = [f"{start}\t{end}\t{mtime}\t{output}\tabc{start}\n" for start, end, mtime, output in edges]
    return f"# ninja log v{version}\n" + "".join(lines)


def units(*contents, **named):
    return [(unit.name, unit.start, unit.seconds) for unit in read(*contents, **named).measurements]


def test_an_edge_with_several_outputs_is_one_unit():
    found = units(sample("ninja-v5.txt"))
    assert len(found) == 16
    assert sum(seconds for _, _, seconds in found) == pytest.approx(25.728)
    assert not [name for name, _, _ in found if name.startswith("/")]


@pytest.mark.parametrize("earlier", [[(0, 900, 0, "x.o")], [(0, 50, 0, "b.o")]], ids=["time falls", "output repeats"])
def test_only_the_last_build_is_read(earlier):
    log = ninja(*earlier, (1, 100, 0, "a.o"), (100, 350, 0, "b.o"))
    assert units(log) == [("a.o", 0.001, 0.099), ("b.o", 0.1, 0.25)]


def test_file_times_show_a_boundary_that_nothing_else_does():
    assert [seconds for _, _, seconds in units(sample("ninja-boundary-only-in-mtimes.txt"))] == [4.287, 0.121, 0.077]


def test_old_unchanged_outputs_are_not_an_earlier_build():
    old = NOW_NS - 10**12
    assert len(units(ninja((0, 10, old, "a.h"), (1, 20, old, "b.h"), (20, 900, NOW_NS, "c.o")))) == 3


def test_version_4_has_the_command_in_place_of_its_hash():
    assert units("# ninja log v4\n5\t1505\t1400000000\ta.o\tcc -c a.c -o a.o\n") == [("a.o", 0.005, 1.5)]


def test_an_unknown_version_and_a_cut_line_are_named():
    assert "version 9" in read(ninja(version=9)).warnings[0]
    results = read(ninja((0, 5, 0, "a.o")) + "5\t9\t0\tb")
    assert len(results.measurements) == 1
    assert "line 3 is cut short" in results.warnings[0]


def test_a_trace_is_one_unit_however_its_json_is_laid_out():
    text = trace("src/a.cpp", 1_500_000)
    pretty = json.dumps(json.loads(text), indent=2, sort_keys=True)
    assert units(text) == units(pretty) == [("src/a.cpp", None, 1.5)]


def test_another_tools_trace_is_skipped():
    assert "not one of clang's" in read('{"traceEvents": [{"name": "aten::mm", "dur": 5}]}').warnings[0]


@pytest.mark.parametrize("path", ["build/CMakeFiles/core.dir/src/a.cpp.json", "traces/1.json"])
def test_a_unit_in_both_the_ninja_log_and_a_trace_is_one(path):
    log = ninja((0, 900, 0, "CMakeFiles/core.dir/lib/a.cpp.o"), (1, 1601, 0, "CMakeFiles/core.dir/src/a.cpp.o"))
    assert units(zipped({".ninja_log": log, path: trace("/checkout/src/a.cpp", 1_500_000)})) == units(log)


def test_cargo_gives_built_units_once_though_it_writes_its_page_twice():
    page = cargo_page(("fresh", "", 0, 0), ("syn", "", 0.25, 2.5), ("app", " build-script (run)", 2.75, 0))
    assert units(page, page) == [("syn", 0.25, 2.5), ("app build-script (run)", 2.75, 0)]
    assert read(page).environment == {"rustc": "1.95.0"}


def test_a_cut_cargo_page_gives_what_it_holds():
    results = read(cargo_page(("syn", "", 0.25, 2.5), ("app", "", 3, 1)).partition('"app"')[0])
    assert len(results.measurements) == 1
    assert "cut short" in results.warnings[0]


@pytest.mark.parametrize("has_file_times", [True, False])
def test_lines_slightly_out_of_order_are_one_build(has_file_times):
    edges = [(n * 500, n * 500 + 9000, f"{n}.o") for n in range(30)]
    edges[25:27] = edges[26], (edges[25][0], edges[26][1] - 3, "25.o")
    log = ninja(*((start, end, has_file_times * (NOW_NS + end * 10**6), name) for start, end, name in edges))
    assert len(units(log)) == 30


def test_a_build_straight_after_another_is_not_taken_for_a_late_line():
    log = ninja((0, 900, NOW_NS, "a.o"), (0, 890, NOW_NS + 900 * 10**6, "install"))
    assert [name for name, _, _ in units(log)] == ["install"]


@pytest.mark.parametrize("target", ["build script", "build-script", "custom-build"])
def test_a_build_script_has_one_name_and_one_history(target):
    assert units(cargo_page(("app", f" {target} (run)", 1, 2)))[0][0] == "app build-script (run)"
    assert normalise("unit", f"app {target}") == "app build-script"


def test_a_newer_ninja_logs_when_each_command_started():
    assert [name for name, _, _ in units(sample("ninja-v7-two-builds.txt"))] == ["x.o", "y.o"]


def test_a_long_restat_command_is_no_build_of_its_own():
    log = ninja((0, 900, NOW_NS, "a.o"), (1, 1900, NOW_NS, "b.o"), (2, 60_000, NOW_NS + 60 * 10**9, "docs"), version=7)
    assert len(units(log)) == 3


@pytest.mark.parametrize("chore", ["CMakeFiles/install/strip.util", "meson-internal__test"])
def test_installing_or_testing_afterwards_does_not_replace_the_build(chore):
    build = (1, 76, NOW_NS, "a.o"), (77, 221, NOW_NS + 10**8, "a")
    later = (2, 1320, 0, "CMakeFiles/test.util"), (1, 20, 0, "version.h"), (20, 62, 0, chore)
    assert units(ninja(*build, *later)) == units(ninja(*build))
    assert len(units(ninja(*build, (221, 300, 0, chore)))) == 3
