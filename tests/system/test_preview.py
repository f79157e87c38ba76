"""`compilewatch preview` with real compilers."""

import json
import shlex
import signal
import subprocess

import psutil
import pytest

from compilewatch.preview import previewing
from tests.support.builds import COMMIT, COMMON, HEAVY, PROJECT, SLOW_TO_COMPILE, needs, shell, small_project
from tests.support.product import wait_for

STATE = "find . -path ./home -prune -o -type f -printf '%p %T@ %s\\n' | sort"


@pytest.fixture
def project(product):
    shell(small_project(product), "cmake -B build -G Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
    return product


def compiled(report):
    """By source: whether it was compiled before, and after."""
    deltas = report["jobs"][0]["deltas"]
    return {each["name"].rpartition("/")[2]: (bool(each["before"]), bool(each["after"])) for each in deltas}


def test_it_counts_commits_and_edits_since_the_merge_base_and_touches_nothing(project, tmp_path_factory):
    shell(project, f"git branch work && echo '#error later' > src/area.cpp && {COMMIT} && git checkout -q work")
    project.write("include/extra.h", '#include "util.h"\n')
    shell(project, COMMIT)
    project.write("include/common.h", COMMON + '#include "extra.h"\n')
    project.env["GITHUB_STEP_SUMMARY"] = str(summary := tmp_path_factory.mktemp("ci") / "summary.md")
    state = shell(project, STATE)

    done = project.run("preview", "build", "--json", "--fail-on", "regression", status=1)
    report = json.loads(done.stdout)
    assert shell(project, STATE) == state
    assert report["baseline"]["sha"] == shell(project, "git rev-parse main^").strip()
    assert "include/extra.h → include/util.h → <regex>" in " ".join(each["summary"] for each in report["findings"])
    assert "Compiling: 4 of 4" in done.stderr
    assert "Slower" in summary.read_text()
    assert project.json("preview", "build")["before"] == report["before"]  # it was kept


def test_a_change_that_reaches_nothing_compiles_nothing(project):
    project.write("README.md", "Words.")
    project.write("include/util.h", "#error nothing includes this")
    done = project.run("preview", "build", "--json")
    assert (json.loads(done.stdout)["verdict"], done.stderr) == ("neutral", "")


def test_an_include_that_is_not_obeyed_reaches_nothing(project):
    project.write("src/area.cpp", '#ifdef NO\n#include "util.h"\n#endif\n')
    shell(project, COMMIT)
    project.write("include/util.h", "#error")
    assert project.json("preview", "build")["notes"] == ["The change reaches 0 of 2 units."]


def test_a_changed_cmake_file_is_configured_on_both_sides(project):
    project.write("src/extra.cpp", "int extra();")
    shell(project, "git rm -q src/mesh.cpp")
    lists = (
        PROJECT["CMakeLists.txt"].replace("mesh", "extra")
        + 'target_compile_options(geo PRIVATE "SHELL:-include util.h")'
    )
    project.write("CMakeLists.txt", lists + '\nfile(WRITE ${CMAKE_SOURCE_DIR}/include/common.h "")')
    state = shell(project, STATE)

    report = project.json("preview", "build")
    assert shell(project, STATE) == state
    assert report["verdict"] == "regression"
    assert report["breakdown"]["added"] > 0 > report["breakdown"]["removed"]


def test_a_header_that_cmake_generates_is_generated_on_both_sides(project):
    project.write("src/area.cpp", '#include "version.h"\n')
    shell(project, COMMIT)
    project.write("version.h.in", SLOW_TO_COMPILE)
    report = project.json("preview", "build")
    assert (report["verdict"], compiled(report)) == ("regression", {"area.cpp.o": (True, True)})
    assert report["notes"] == ["The change reaches 1 of 2 units. Times are CPU times, with no cache."]


def test_a_changed_input_of_a_generator_is_named(project):
    rule = "add_custom_command(OUTPUT table.h COMMAND cp ${CMAKE_SOURCE_DIR}/table.txt table.h)\n"
    project.write("CMakeLists.txt", f"{PROJECT['CMakeLists.txt']}{rule}target_sources(geo PRIVATE table.h)")
    project.write("src/area.cpp", '#include "table.h"\n')
    shell(project, f"touch table.txt && {COMMIT} && ninja -C build table.h && echo 'int a;' > table.txt")
    shown = project.run("preview", "build").stdout
    assert "No verdict" in shown
    assert "table.txt" in shown


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_unity_build_with_a_precompiled_header_still_sees_the_old_headers(product, compiler):
    needs(compiler)
    lists = PROJECT["CMakeLists.txt"] + "target_precompile_headers(geo PRIVATE include/common.h)"
    small_project(product, **{"CMakeLists.txt": lists})
    product.write("include/common.h", COMMON + SLOW_TO_COMPILE)
    shell(product, f"cmake -B build -DCMAKE_UNITY_BUILD=ON -DCMAKE_CXX_COMPILER={compiler} && make -C build")
    assert product.json("preview", "build")["verdict"] == "regression"


def test_plain_make_needs_only_a_record(product):
    project = small_project(product, **{"src/area.cpp": '#include "common.h"\nstatic_assert(PASSWORD == 2718281);\n'})
    assert "compilewatch record" in project.run("preview", ".", status=2).stderr
    project.run("record", "--output", "r.json", "--", "make")
    project.write("include/common.h", HEAVY)
    assert project.json("preview", "r.json")["verdict"] == "regression"

    shell(project, "git checkout -q . && echo 'CXXFLAGS = -O3' >> Makefile && touch src/new.cpp")
    report = project.json("preview", "r.json")
    assert report["verdict"] == "inconclusive"
    assert ["Makefile" in report["notes"][1], "src/new.cpp" in report["notes"][2]] == [True, True]


def test_a_side_that_does_not_compile_is_named(project):
    project.write("src/area.cpp", "#error broken\n")
    said = project.run("preview", "build", status=2).stderr
    assert "src/area.cpp does not compile in the working tree" in said
    assert f"{project.folder}/src/area.cpp:1:2: error: #error broken" in said
    assert (
        "no commit that HEAD shares with 'trunk'"
        in project.run("preview", "build", "--against", "trunk", status=2).stderr
    )


def test_git_bisect_finds_the_commit_and_skips_one_that_does_not_compile(project):
    good = shell(project, "git rev-parse HEAD").strip()
    for text in ("// a", "#error", "// b", SLOW_TO_COMPILE, SLOW_TO_COMPILE + "// c"):
        project.write("src/area.cpp", text)
        shell(project, COMMIT)
    guilty, command = shell(project, "git rev-parse HEAD^").strip(), shlex.join(project.command)
    bisect = f"git bisect start HEAD {good} && git bisect run {command} preview build --against {good}"
    assert f"{guilty} is the first bad commit" in shell(project, f"{bisect} --fail-on regression")


def test_of_many_units_a_sample_is_compiled(product, tmp_path_factory, monkeypatch):
    sources = {f"src/unit{at}.c": '#include "../shared.h"\n' for at in range(9)}
    commands = [{"directory": str(product.folder), "file": name, "command": f"gcc -c {name}"} for name in sources]
    small_project(product, **sources, **{"shared.h": "", "compile_commands.json": json.dumps(commands)})
    product.write("shared.h", "#include <stdio.h>\n")
    monkeypatch.setenv("COMPILEWATCH_HOME", product.env["COMPILEWATCH_HOME"])
    monkeypatch.setattr(previewing, "ALL_UP_TO", 8)
    monkeypatch.setattr(previewing, "SAMPLE", 2)

    report = (
        previewing.Preview(product.folder, tmp_path_factory.mktemp("scratch")).report("main", sample=True).to_json()
    )
    assert report["notes"][0].startswith("The change reaches 9 of 9 units.")
    assert "a sample of 5 was compiled" in report["notes"][1]


def test_ctrl_c_leaves_nothing_behind(project, tmp_path_factory):
    project.write("src/area.cpp", SLOW_TO_COMPILE)
    project.env["TMPDIR"] = str(temporary := tmp_path_factory.mktemp("temporary"))
    state = shell(project, STATE)
    command = ["env", "--default-signal=INT", *project.command, "preview", "build"]
    with subprocess.Popen(command, cwd=project.folder, env=project.env) as process:
        wait_for(lambda: list(temporary.glob("*/*.s")))
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert psutil.wait_procs(children, 5)[1] == []
    assert (list(temporary.iterdir()), shell(project, STATE)) == ([], state)
