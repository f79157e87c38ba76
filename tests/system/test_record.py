"""`compilewatch record` in front of real builds."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from ingest.formats import read_paths
from tests.support.builds import UNITS, needs, shell, small_project
from tests.support.paths import ROOT
from tests.support.product import Product, wait_for

ALONE = [sys.executable, "-S", "-m", "compilewatch_record"]  # -S: nothing that is installed can be imported
SOURCES = ROOT / "recorder/src"


@pytest.fixture
def project(product):
    product.env["PYTHONPATH"] = str(SOURCES)
    return small_project(product)


def record(project, command):
    """The units by name, and all the results."""
    done = subprocess.run([*ALONE, "sh", "-c", command], cwd=project.folder, env=project.env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    results = read_paths([project.folder / "compilewatch-record.json"])
    return {unit.name: unit.to_json() for unit in results.measurements if unit.kind == "unit"}, results


def includes(graph, name):
    return {graph.files[to]: line for to, line in graph.edges[graph.files.index(name)].items() if line}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_plain_make_gives_the_same_objects_and_each_compiles_work(project, compiler):
    needs(compiler)
    make = f"make -B -j2 CXX={shutil.which(compiler)} CXXFLAGS='-O1 -g -Wall -O2 -MMD -ffile-prefix-map=/a=/b'"
    objects = shell(project, f"{make} -s; cksum *.o *.d")
    units, results = record(project, make)

    assert shell(project, "cksum *.o *.d") == objects
    assert units.keys() == {f"src/{unit}.cpp" for unit in UNITS}
    for unit in units.values():
        assert (unit["compiler"], unit["flags"]) == (f"{compiler} {results.environment[compiler]}", "-O2 -g -DPASSWORD")
        assert unit["seconds"] >= unit["cpu_seconds"] * 0.9 > 0
        assert unit["peak_memory_bytes"] > 1e7
        assert "cache_hits" not in unit
    listed = shell(project, f"{compiler} -O2 -M -Iinclude src/area.cpp").replace("\\", "").split()[1:]
    assert units["src/area.cpp"]["included_bytes"] == sum((project.folder / each).stat().st_size for each in {*listed})
    assert "2718281" not in (project.folder / "compilewatch-record.json").read_text()


def test_the_graph_has_every_line_that_was_obeyed_and_no_other(project):
    lines = ['#include "common.h"', "/*", "#include <cstddef>", "*/", "#ifdef NO", "#include <climits>", "#endif"]
    lines += ["#include <utility>", '#define NAMED "two words.h"', "#include NAMED", '#include "../include/last.h"']
    project.write("src/area.cpp", "\r\n".join(lines))
    project.write("include/two words.h", "")
    project.write("include/last.h", "#include <climits>\n#if 0\n#include <utility>\n#endif\n")
    graph = record(project, "make")[1].include_graph

    expected = {"include/common.h": 1, "<utility>": 8, "include/two words.h": 10, "include/last.h": 11}
    assert includes(graph, "src/area.cpp") == expected
    assert includes(graph, "include/last.h") == {"<climits>": 1}
    assert {"<climits>", "include/last.h"} <= {*graph.files_read("src/area.cpp")} - {*graph.files_read("src/mesh.cpp")}


def test_names_depend_on_no_folder_or_generator_and_trial_compiles_are_left_out(project, tmp_path_factory):
    project.write("src/mesh.cpp", '#include "version.h"\n')
    moved = Product(shutil.copytree(project.folder, tmp_path_factory.mktemp("other") / "copy"), **project.env)
    first, results = record(project, "cmake -B build -G Ninja && cmake --build build")
    second, others = record(moved, "cmake -B ../out && make -C ../out")

    assert first.keys() == second.keys() == {"libgeo.so", *(f"CMakeFiles/geo.dir/src/{unit}.cpp.o" for unit in UNITS)}
    assert results.include_graph == others.include_graph
    assert includes(results.include_graph, "src/mesh.cpp") == {"(build)/version.h": 1}
    both = read_paths([project.folder / "compilewatch-record.json", project.folder / "build/.ninja_log"])
    assert sorted(unit.name for unit in both.measurements) == sorted(first)


def test_each_outcome_of_ccache_is_told_apart_and_its_statistics_are_untouched(project):
    shell(project, f"mkdir bin && ln -s {shutil.which('ccache')} bin/g++")
    compile_ = "PATH=$PWD/bin:$PATH g++ -MD -Iinclude -c src/area.cpp"

    def outcome(command):
        unit = record(project, command)[0]["src/area.cpp"]
        return unit["cache_hits"], unit["cache_misses"], "peak_memory_bytes" in unit

    assert [outcome(compile_), outcome(compile_)] == [(0, 1, True), (1, 0, False)]
    assert outcome(f"echo '// more' >> src/area.cpp; {compile_}") == (1, 0, False)
    assert outcome(f"{compile_} -save-temps") == (0, 0, True)
    assert "called_for_preprocessing\t0" in shell(project, "ccache --print-stats")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_one_command_may_compile_several_sources_and_link_them(project, compiler):
    needs(compiler)
    project.write("options", "-Iinclude -fPIC\n'src/area.cpp'")
    units, _ = record(project, f"{compiler} @options src/mesh.cpp -shared -o geo.so")
    assert {name: "included_bytes" in unit for name, unit in units.items()} == {
        "src/area.cpp": True,
        "src/mesh.cpp": True,
        "geo.so": False,
    }


def test_the_memory_is_the_compilers_and_not_the_build_tools(project):
    tool = "import subprocess; held = b'x' * 300_000_000; subprocess.run('g++ -Iinclude -c src/area.cpp'.split())"
    units, _ = record(project, f'{sys.executable} -c "{tool}"')
    assert units["src/area.cpp"]["peak_memory_bytes"] < 150e6


def test_a_compile_that_fails_has_no_work(project):
    units, _ = record(project, "g++ -c src/area.cpp || true")
    assert units["src/area.cpp"]["outcome"] == "failed"
    assert "peak_memory_bytes" not in units["src/area.cpp"]


def test_clangs_traces_are_taken_in(project):
    needs("clang++")
    units, results = record(project, "make CXX=clang++ CXXFLAGS='-ftime-trace -ftime-trace-granularity=0'")
    assert [unit["frontend_seconds"] > 0 for unit in units.values()] == [True, True]
    assert "include/common.h" in [item.name for item in results.measurements if item.kind == "header"]


def test_crates_have_the_names_that_cargo_gives_them(project):
    needs("cargo")
    project.write("Cargo.toml", '[package]\nname = "geo-tools"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n')
    for name in ("src/lib.rs", "src/main.rs", "build.rs", "tests/whole.rs"):
        project.write(name, "" if name == "src/lib.rs" else "fn main() {}")
    units, results = record(project, "cargo build --offline --all-targets --timings")

    timed = read_paths([project.folder / "target/cargo-timings/cargo-timing.html"])
    assert units.keys() == {unit.name for unit in timed.measurements} - {"geo-tools build-script (run)"}
    assert results.environment == timed.environment
    assert all(unit["peak_memory_bytes"] > 1e7 for unit in units.values())


@pytest.mark.skipif(not shutil.which("nvcc"), reason="the CUDA toolkit is not installed")
def test_nvcc_is_one_unit_whatever_it_runs(project):
    project.write("k.cu", "__global__ void clear(int* a) { *a = 0; }")
    command = "ccache nvcc -O2 -Xcompiler -DONE=hunter2,-fPIC -D TWO=hunter2 -MD -MF k.d -c k.cu -o k.o"
    units, results = record(project, f"{command} && echo '// more' >> k.cu && {command}")

    assert [(unit.name, unit.cache_hits) for unit in results.measurements] == [("k.cu", 0), ("k.cu", 1)]
    assert (units["k.cu"]["compiler"].split()[0], units["k.cu"]["flags"]) == ("nvcc", "-O2 -DTWO")
    assert "<cuda_runtime.h>" in results.include_graph.files_read("k.cu")
    assert "hunter2" not in (project.folder / "compilewatch-record.json").read_text()


def test_a_server_that_compiles_is_named(project):
    shutil.copy(shutil.which("true"), project.folder / "sccache")
    units, results = record(project, "./sccache g++ -c src/area.cpp")
    assert not {"cpu_seconds", "cache_hits"} & units["src/area.cpp"].keys()
    assert "sccache compiles out of sight" in results.warnings[0]


def test_the_block_and_the_file_count_once_and_a_cut_block_is_named(project):
    project.env["GITHUB_ACTIONS"] = "true"
    done = project.run("record", "--output", "out/r.json", "--", "make", "-s")
    log, file = project.write("job.log", done.stderr), project.folder / "out/r.json"

    assert done.stdout == ""
    assert read_paths([log]) == read_paths([file]) == read_paths([log, file])
    cut = read_paths([project.write("cut.log", done.stderr[:-40])])
    assert (len(cut.measurements), cut.include_graph) == (2, None)
    assert "cut short" in cut.warnings[0]


def test_a_terminal_gets_the_slowest_files_and_headers(project):
    reader, terminal = pty.openpty()
    subprocess.run([*ALONE, "make", "-s"], cwd=project.folder, env=project.env, stderr=terminal, check=True)
    shown = os.read(reader, 10_000).decode()
    assert "MB  src/area.cpp" in shown
    assert "2 ×   include/common.h" in shown


def test_the_build_has_the_same_input_output_environment_signals_and_status(tmp_path):
    script = "cat; env; grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; echo complaint >&2; exit 7"
    options = {"env": {"PATH": os.defpath, "PYTHONPATH": str(SOURCES)}, "cwd": tmp_path, "capture_output": True}
    plain, recorded = (subprocess.run([*front, "sh", "-c", script], input=b"\xff", **options) for front in ([], ALONE))
    assert (recorded.returncode, recorded.stdout, recorded.stderr) == (7, plain.stdout, plain.stderr)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_build_once_and_ends_the_recorder_as_it_ended_the_build(project, send, number):
    build = f"""if 1:
        import signal, time
        signal.signal({number}, lambda *_: print("got", flush=True))
        print("ready", flush=True)
        signal.pause(), time.sleep(0.4), signal.signal({number}, signal.SIG_DFL), signal.raise_signal({number})"""
    options = {"cwd": project.folder, "env": project.env, "start_new_session": True, "stdout": subprocess.PIPE}
    with subprocess.Popen([*ALONE, sys.executable, "-c", build], **options) as process:
        process.stdout.readline()
        (child,) = psutil.Process(process.pid).children()
        wait_for(lambda: child.status() == psutil.STATUS_SLEEPING)
        send(process.pid, number)
        assert (process.stdout.read(), process.wait()) == (b"got\n", -number)
    assert json.loads((project.folder / "compilewatch-record.json").read_text())["measurements"] == []


def test_a_stopped_process_stays_stopped_until_it_is_continued(project):
    record(project, "(sleep 0.3; touch late) & kill -STOP $!; sleep 0.8; test ! -e late && kill -CONT $! && wait $!")


def test_a_daemon_is_not_waited_for_and_lives_on(project):
    record(project, "timeout 20 sh -c 'until [ -e go ]; do sleep 0.05; done; touch alive' >/dev/null 2>&1 &")
    project.write("go", "")
    wait_for((project.folder / "alive").exists, 10)


def test_a_leak_sanitizer_still_works(project):
    project.write("leak.c", "#include <stdlib.h>\nint main() { return !malloc(7); }")
    record(project, "gcc -fsanitize=address leak.c -o leak && ./leak 2>&1 | grep '7 byte(s) leaked'")
    assert "nothing was measured" in project.run("record", "--", "./leak", status=1).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a program that changes its user")
def test_a_program_such_as_sudo_keeps_its_privileges():
    needs("setpriv", "/usr/bin/python3")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        shutil.copytree(SOURCES / "compilewatch_record", Path(folder, "compilewatch_record"))
        shutil.chown(program := shutil.copy(shutil.which("id"), folder), 1234)
        Path(program).chmod(0o4755)
        command = ["setpriv", "--reuid=65534", "/usr/bin/python3", *ALONE[1:], "sh", "-c", "./id -u; ./id -ru"]
        assert subprocess.check_output(command, cwd=folder, env={"PATH": os.defpath}).split() == [b"1234", b"65534"]


def test_where_it_cannot_measure_or_write_the_build_still_runs(project):
    inner = [*ALONE, "--output", "inner.json", "make"]  # a process can have only one tracer
    done = project.run("record", "--output", "Makefile/outer.json", "--", *inner)
    assert "nothing was measured" in done.stderr
    assert "was not recorded in Makefile/outer.json" in done.stderr
    assert (project.folder / "area.o").exists()
    assert "cannot run no-such-tool" in project.run("record", "--", "no-such-tool", status=127).stderr
