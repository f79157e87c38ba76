import json
import subprocess
import sys

from tests.ingest.formats.inputs import SAMPLES, TEXT_SAMPLES, case, junit, one_of_each, read
from tests.ingest.formats.test_whole_jobs import whole_run


def parse(*arguments, **options):
    command = [sys.executable, "-m", "compilewatch", "parse", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def test_json_holds_everything_and_a_file_named_twice_counts_once(tmp_path):
    files = dict(sorted(one_of_each().items()))
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    printed = json.loads(parse(tmp_path, tmp_path / "report.xml", "--json").stdout)
    expected = read(**files)
    assert printed == expected.to_json() | {"formats": sorted(expected.formats), "seconds": None}


def test_the_table_lists_the_slowest_and_the_caches():
    assert parse(SAMPLES / "gtest.txt", SAMPLES / "sccache-0.11.txt", "--top", 2).stdout.splitlines() == [
        "Read as gtest, sccache.",
        "",
        "5 tests, 600 ms in all: 3 passed, 1 failed, 1 skipped",
        "    time  outcome  name",
        "  400 ms   passed  Sizes/Jit.Compiles/1",
        "  120 ms   passed  Tensor.Add",
        "  and 3 more (--top 0 lists all)",
        "",
        "Caches",
        "  sccache: 8 hits, 8 misses, 0 uncacheable, holds 53 KB of 10 GB",
    ]


def test_a_pipe_is_read_and_names_cannot_drive_the_terminal():
    assert "a\\x9b2J" in parse("/dev/stdin", input=junit(case("a&#155;2J"))).stdout


def test_with_nothing_readable_each_file_and_cause_is_named(tmp_path):
    (tmp_path / "empty.xml").touch()
    done = parse("empty.xml", "missing.xml", cwd=tmp_path)
    assert done.returncode == 2
    assert "empty.xml: skipped: it is empty" in done.stderr
    assert "missing.xml: cannot be read: No such file" in done.stderr


def test_no_reader_loads_a_heavy_library():
    script = "import sys; from compilewatch.standalone.parse import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, *TEXT_SAMPLES], capture_output=True, text=True, check=True)
    assert not {"django", "numpy", "pandas", "celery"} & set(done.stdout.splitlines()[-1].split())


def test_a_job_is_picked_by_name_and_a_wrong_name_lists_the_others(tmp_path):
    (log := tmp_path / "run.log").write_text(whole_run())
    assert json.loads(parse(log, "--json", "--job", "macos (14)").stdout)["seconds"] == 500
    done = parse(log, "--job", "windows")
    assert done.returncode == 2
    assert "linux, macos (14)" in done.stderr
