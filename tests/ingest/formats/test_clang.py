import gzip
import json

import pytest

from ingest.formats.clang import build, events
from ingest.schema.names import source_of
from tests.ingest.formats.inputs import SAMPLES, read, zipped
from tests.support.traces import header, template, trace

REAL = gzip.decompress((SAMPLES / "io.cpp.time-trace-after.json.gz").read_bytes()).decode()
COMMON = header("/r/include/common.h", 1, header("<regex>", 2, header("<bits/regex.h>", 1)))


def of_kind(results, kind):
    return {item.name: item.to_json() for item in results.measurements if item.kind == kind}


def ninja_log(seconds):
    return "# ninja log v5\n" + "".join(f"0\t{s * 1000}\t0\t{name}\t{s}\n" for name, s in seconds.items())


def test_a_real_trace_gives_phases_headers_and_templates():
    results = read(REAL)
    (unit,) = of_kind(results, "unit").values()

    assert (unit["seconds"], unit["frontend_seconds"], unit["backend_seconds"]) == (39.095466, 37.394525, 1.343962)
    assert unit["header_seconds"] + unit["template_seconds"] < unit["frontend_seconds"]
    regex = of_kind(results, "header")["<regex>"]
    assert (regex["seconds"], regex["chain"][1:]) == (12.405, ["include/common.h", "include/util.h"])
    assert "std::unique_ptr" in of_kind(results, "template")
    assert not results.warnings


@pytest.mark.parametrize("paired", [False, True], ids=["clang 9 to 18", "clang 19"])
def test_a_builds_headers_are_summed_over_its_units_and_named_from_the_checkout(paired):
    files = {
        "build/CMakeFiles/a.dir/src/a.cpp.json": trace("/r/src/a.cpp", COMMON, paired=paired),
        "build/lib/CMakeFiles/b.dir/b.cpp.json": trace("/r/lib/b.cpp", header("<regex>", 5), paired=paired),
    }
    headers = of_kind(read(zipped(files), zipped(files)), "header")

    assert {name: (row["seconds"], row["units"], row["chain"]) for name, row in headers.items()} == {
        "<regex>": (8, 2, ["CMakeFiles/b.dir/b.cpp"]),
        "include/common.h": (4, 1, ["CMakeFiles/a.dir/src/a.cpp"]),
    }


def test_nothing_counts_twice():
    nested = template("geo::Tree<int>::insert", 1, template("std::vector<int>::push_back", 2))
    itself = header("x.h", 1, template("geo::Tree<char>", 4), header("x.h", 2))
    results = read(trace("a.cpp", itself, nested, template("geo::Tree<geo::Tree<long>>::erase", 5)))

    assert {name: row["seconds"] for name, row in of_kind(results, "template").items()} == {"geo::Tree": 12}
    assert [(row["seconds"], row["units"]) for row in of_kind(results, "header").values()] == [(7, 1)]
    unit = of_kind(results, "unit")["a.cpp"]
    assert (unit["header_seconds"], unit["template_seconds"], unit["frontend_seconds"]) == (7, 8, 15.5)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/usr/include/x86_64-linux-gnu/sys/types.h", "<sys/types.h>"),
        ("/usr/include/boost/asio.hpp", "<boost/asio.hpp>"),
        ("/usr/lib/llvm-18/lib/clang/18/include/immintrin.h", "<immintrin.h>"),
        ("/Library/Developer/SDKs/MacOSX.sdk/usr/include/c++/v1/vector", "<vector>"),
        ("C:\\Program Files\\VS\\VC\\Tools\\MSVC\\14.42.34433\\include\\string", "<string>"),
        ("D:\\a\\geo\\geo\\src\\io.h", "src/io.h"),
        ("/__w/geo/geo/src/../include/./io.h", "include/io.h"),
        ("../../base/logging.h", "base/logging.h"),
    ],
)
def test_a_header_has_the_same_name_on_any_machine(path, name):
    assert list(of_kind(read(trace("a.cpp", header(path, 1))), "header")) == [name]


def test_a_job_keeps_a_bounded_number():
    many = [header(f"h{n}.h", 1 + n / 1000) for n in range(400)] + [template(f"t{n}<int>", 1) for n in range(400)]
    results = read(trace("a.cpp", *many))

    assert len(of_kind(results, "header")) == build.HEADERS_PER_JOB
    assert len(of_kind(results, "template")) == build.TEMPLATES_PER_JOB
    assert of_kind(results, "unit")["a.cpp"]["includes"].endswith(". h399.h 1.399\n. … 1.367")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_trace_read_in_pieces_gives_the_same(monkeypatch, indent):
    whole = read(REAL)
    monkeypatch.setattr(events, "_PIECE_BYTES", 1)
    monkeypatch.setattr("ingest.formats.files.source.CHUNK_BYTES", 3000)

    assert read(json.dumps(json.loads(REAL), indent=indent)) == whole


@pytest.mark.parametrize("damaged", [REAL.replace('"dur":', "@@", 1), REAL[:-200]], ids=["garbled", "cut"])
def test_a_damaged_trace_costs_only_its_units_detail(damaged):
    results = read(zipped({"io.json": damaged, "a.json": trace("a.cpp", COMMON)}))

    units = of_kind(results, "unit")
    assert units["/home/runner/work/geo/geo/src/io.cpp"].keys() == {"kind", "name", "seconds"}
    assert "includes" in units["a.cpp"]
    assert of_kind(results, "header")["<regex>"]["units"] == 1
    assert "io.json" in results.warnings[0]


def test_memory_and_cache_outcomes_join_their_units():
    one, two, main = (
        "one/CMakeFiles/x.dir/util.cpp.o",
        "two/CMakeFiles/y.dir/util.cpp.o",
        "CMakeFiles/main.dir/main.cpp.o",
    )
    usage = f'"clang","{two}",1,1,1\n"clang","/tmp/cpp_stdout.ii",5,2,7\n"clang","{two}",2500000,2000000,2048\n'
    calls = (
        "# /r/one/util.cpp\ndirect_cache_miss\npreprocessed_cache_hit\n"
        "# /r/two/util.cpp\ncache_miss\ndirect_cache_miss\n"
        "# ../main.cpp\nunsupported_compiler_option\n"
        "# /r/build/CMakeFiles/CMakeScratch/TryCompile-x/src.cxx\ncache_miss\n"
    )
    results = read(ninja_log({one: 1, two: 3, main: 4, "main": 5}), usage, calls)

    figures = ("cache_hits", "cache_misses", "cpu_seconds", "peak_memory_bytes")
    assert {name: tuple(map(row.get, figures)) for name, row in of_kind(results, "unit").items()} == {
        one: (1, 0, None, None),
        two: (0, 1, 2.5, 2 * 2**20),
        main: (0, 0, None, None),
        "main": (None, None, None, None),
    }
    assert not results.warnings


def test_a_cut_row_of_usage_is_named():
    results = read('"clang","a.o",9,8,7\n"clang","b.o",9')
    assert list(of_kind(results, "unit")) == ["a.o"]
    assert "line 2 is cut short" in results.warnings[0]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("CMakeFiles/geo.dir/src/io.cpp.o", "src/io.cpp"),
        ("caffe2/CMakeFiles/torch.dir/__/aten/Op.cpp.o", "aten/Op.cpp"),
        ("lib\\CMakeFiles\\x.dir\\Release\\a.cpp.obj", "lib/a.cpp"),
        ("libgeo.a", "libgeo.a"),
    ],
)
def test_an_object_is_shown_as_its_source(name, shown):
    assert source_of(name) == shown
