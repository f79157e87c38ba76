import os
import subprocess
import sys

import pytest

from ingest.formats.logs import markers
from ingest.schema.names import normalise
from tests.ingest.formats.inputs import case, job_log, junit, read, rows, sample

SUITE = '''
import sys, unittest, pytest

@pytest.fixture
def broken_teardown():
    yield
    raise OSError

@pytest.mark.parametrize("text", ["a b", "x] [y", "a::b PASSED c"])
def test_params(text): print("no line break" * (text == "a b"), end="")
def test_talks(): print("one\\nconnection FAILED\\nthree")
def test_fails(): print("hello", end=""); assert 1 == 2
def test_teardown(broken_teardown): pass
@pytest.mark.skip(reason="needs (a lot of) hardware " * 9)
def test_skips(): pass
@pytest.mark.xfail(reason="known")
def test_xfails(): assert False

class TestOld(unittest.TestCase):
    def test_ok(self): print("one\\ntwo", file=sys.stderr)
    def test_documented(self):
        """Has a docstring."""
    @unittest.skip("no GPU")
    def test_skips(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
'''
UNITTEST_OUTCOMES = {"ok": "passed", "documented": "passed", "skips": "skipped", "known": "xfailed"}


def run_suite(folder, *arguments):
    (folder / "test_suite.py").write_text(SUITE)
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "COLUMNS": "100"}
    command = [sys.executable, "-u", "-m", *arguments]
    return subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def outcomes(results):
    return {normalise("test", test.name): test.outcome for test in results.measurements}


@pytest.mark.parametrize(
    "flags",
    [
        "-v --color=yes -rA",
        "-vv -s --durations=0",
        "-v -o console_output_style=times",
        "-v -p xdist.plugin -n 1 --color=yes -o console_output_style=count",
    ],
)
def test_real_pytest_output_agrees_with_its_own_report(tmp_path, flags):
    log = run_suite(tmp_path, "pytest", *flags.split(), "--junitxml=report.xml")
    report = (tmp_path / "report.xml").read_bytes()
    from_log = read(log)
    assert outcomes(from_log) == outcomes(read(report))
    assert len(from_log.measurements) == len(read(log, report).measurements) == 12
    assert from_log.warnings == []


def test_real_unittest_output(tmp_path):
    found = outcomes(read(run_suite(tmp_path, "unittest", "-v")))
    assert found == {f"test_suite.TestOld.test_{name}": outcome for name, outcome in UNITTEST_OUTCOMES.items()}


def test_durations_add_up_by_test_even_when_their_paths_start_elsewhere():
    log = job_log(
        "test_a.py::test_x PASSED [100%]",
        "=== slowest 3 durations ===",
        "2.00s setup    tests/test_a.py::test_x\n1.50s call     tests/test_a.py::test_x",
        "0.50s call     tests/test_b.py::test_x",
    )
    assert rows(read(log)) == [("test_a.py::test_x", "passed", 3.5), ("tests/test_b.py::test_x", None, 0.5)]


def test_pytorchs_reruns_are_not_tests():
    name = "inductor/test_k.py::Kernels::test_x"
    rerun = f"{name} ('RERUN', {{'yellow': True}}) [0.0117s] [ 70%]"
    log = job_log(rerun, rerun, f"{name} W0101 a warning", "FAILED [4.2467s] [ 70%]", f"FAILED [4.2467s] {name} - Boom")
    results = read(log)
    assert rows(results) == [(name, "failed", 4.2467)]
    assert results.measurements[0].details == {"reruns": 2, "message": "Boom"}


def test_a_pytest_log_that_stops_early_says_so():
    results = read(sample("pytest-xdist.txt").partition("[gw0] [ 30%]")[0])
    assert len(results.measurements) == 2
    assert "cut short" in results.warnings[0]


@pytest.mark.parametrize(
    ("ending", "outcome", "seconds"),
    [
        ("ok (0.131s)", "passed", 0.131),
        ("OK (0.000109)s", "passed", 0.000109),
        ("skip: needs (a) GPU (0.002s)", "skipped", 0.002),
        ("a warning\n  warn(...)\nFAIL (3.000s)", "failed", 3),
    ],
)
def test_timed_unittest_lines(ending, outcome, seconds):
    name = "test_x (__main__.TestJit)"
    assert rows(read(job_log(f"  {name} ... {ending}"))) == [(name, outcome, seconds)]


def test_ctest_counts_its_own_tests_and_not_the_output_that_it_passes_on():
    results = read(sample("ctest-parallel.txt"))
    assert len(results.measurements) == 7
    assert {("jit.hangs", "timeout", 2), ("tensor.sparse", "skipped", 0)} <= set(rows(results))


def test_ctest_crashes_long_reasons_and_retries():
    log = job_log(
        " 1/12 Test  #9: a b ......Subprocess aborted***Exception:   1.02 sec",
        " 2/12 Test #10: c ........***Failed  Required regular expression not found. Regex=[x\n]  0.25 sec",
        "      Test #11: d ........***Failed    0.50 sec\n 3/12 Test #11: d ........   Passed    0.75 sec",
    )
    results = read(log)
    assert rows(results) == [("a b", "failed", 1.02), ("c", "failed", 0.25), ("d", "passed", 0.75)]
    assert "9 of CTest's tests unreported" in results.warnings[0]


def test_gtest_counts_each_test_once():
    results = read(sample("gtest.txt"))
    assert [test.outcome for test in results.measurements] == ["passed", "failed", "skipped", "passed", "passed"]
    assert rows(results)[-1] == ("Sizes/Jit.Compiles/1", "passed", 0.4)


@pytest.mark.parametrize(("tool", "log", "count"), [("gtest", "gtest", 6), ("ctest", "ctest-parallel", 7),
                                                    ("pytest-xdist", "pytest-xdist", 10)])  # fmt: skip
def test_a_test_in_both_log_and_report_is_one_with_the_reports_time(tool, log, count):
    report = sample(f"{tool}.xml")
    both = read(sample(f"{log}.txt"), report).measurements
    assert len(both) == count
    assert [test.seconds for test in both] == [test.seconds for test in read(report).measurements]


def test_the_log_tells_a_time_out_that_the_report_calls_a_failure():
    assert outcomes(read(sample("ctest-parallel.txt"), sample("ctest.xml")))["jit.hangs"] == "timeout"


def test_a_report_that_leaves_out_the_file_still_matches_its_log():
    log = job_log("test/a.py::TestA::test_x PASSED [0.1000s]", "test/a.py::TestB::test_x PASSED [0.2000s]")
    results = read(log, junit(case("test_x", classname="TestA")))
    assert rows(results) == [("TestA::test_x", "passed", 1.5), ("test/a.py::TestB::test_x", "passed", 0.2)]


def test_an_uploaded_copy_of_the_log_adds_nothing_but_a_second_run_does():
    text = sample("gtest.txt")
    assert len(read(job_log(text), text).measurements) == 5
    assert len(read(job_log(text, text)).measurements) == 10


def test_gh_run_view_puts_the_job_and_step_first():
    log = job_log(sample("gtest.txt"))
    viewed = "".join(f"build (linux)\tUNKNOWN STEP\t{line}\n" for line in log.splitlines())
    assert rows(read(viewed)) == rows(read(log)) != []


@pytest.mark.parametrize(
    "form",
    [
        "t.py::test_{n} \x1b[32mPASSED\x1b[0m [0.{n}s] [ 10%]",
        "test_{n} (__main__.T) ... ok (0.{n}s)",
        "t.py::test_{n}[a] \n[gw1] [ 50%] \x1b[32mPASSED\x1b[0m t.py::test_{n}[a] ",
        "t.py::test_{n} RERUN [ 50%]\nt.py::test_{n} PASSED [ 50%]",
        "[ RUN      ] T.N{n}\n[       OK ] T.N{n} ({n} ms)",
    ],
)
def test_the_shortcut_through_a_dense_log_changes_nothing(form, monkeypatch):
    others = ["t.py::test_slow warning\nmore\nFAILED [9.0s]", "env:\n  GCC_VERSION: 13\n##[endgroup]", "noise", ""]
    log = job_log(*(others[n % 4] if n % 37 == 0 else form.format(n=n) for n in range(6_000))).replace("\n", "\r\n")
    quick = read(log)
    monkeypatch.setattr(markers, "DENSE_SAMPLES", 10**9)
    assert quick == read(log)
    assert len(quick.measurements) > 5_800


def test_unittest_durations_give_times_with_or_without_verbose_lines():
    durations = "\nSlowest test durations\n-------\n0.502s     test_a (m.T.test_a)\n\n-------\nRan 1 test in 1s\n"
    assert rows(read("test_a (m.T.test_a) ... ok\n" + durations + durations)) == [
        ("test_a (m.T.test_a)", "passed", 0.502),
        ("test_a (m.T.test_a)", None, 0.502),
    ]


def test_a_unittest_name_may_hold_parameters_and_its_result_follow_output():
    assert rows(read("test_a[1, x] (T) ... output ok (0.1s)")) == [("test_a[1, x] (T)", "passed", 0.1)]


def test_a_failed_teardown_in_the_summary_overrides_a_pass():
    assert rows(read("PASSED t.py::a\nERROR t.py::a - Boom")) == [("t.py::a", "error", None)]


def test_pytest_timestamper_changes_nothing():
    assert rows(read("[gw1] [ 93%] PASSED [2026-01-02 03:04:05] t.py::a ")) == [("t.py::a", "passed", None)]


def test_a_log_copied_from_a_web_page_reads_the_same():
    log = job_log("t.py::a PASSED [1.5s]")
    assert read(log.replace(" ", "\N{NO-BREAK SPACE}")) == read(log)


def test_a_warning_may_follow_the_percentage():
    assert rows(read("t.py::a PASSED [2.5000s] [100%]/src/t.py:9: UserWarning: old")) == [("t.py::a", "passed", 2.5)]
