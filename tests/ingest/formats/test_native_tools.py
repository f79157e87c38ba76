"""CTest's log, Meson, Apple's tools and .NET. The samples are real tools' output."""

import pytest

from tests.ingest.formats.inputs import read, rows, sample
from tests.ingest.formats.logs_by_hand import DOTNET, SWIFT, TRX, XCBEAUTIFY, XCODEBUILD
from tests.ingest.formats.test_tools import items


def outcomes(*contents):
    found = read(*contents).measurements
    assert len({test.name for test in found}) == len(found)
    return {test.name.replace(" / ", ":").rpartition(":")[2]: test.outcome for test in found}


def test_ctests_log_gives_its_tests_and_not_those_that_they_print():
    assert rows(read(sample("ctest-last-test.txt"))) == [
        ("parser", "passed", 0.2), ("with space", "passed", 0), ("fails", "failed", 0), ("hangs", "failed", 1),
        ("skips", "passed", 0), ("off", "skipped", 0), ("missing", "error", 0), ("regex", "passed", 0),
        ("badregex", "failed", 0), ("crashes", "failed", 0), ("skipre", "skipped", 0),
    ]  # fmt: skip


def test_ctests_console_knows_better_than_its_log_and_a_cut_log_says_so():
    log = sample("ctest-last-test.txt")
    both = outcomes(log, "4/4 Test #4: hangs ....***Timeout   1.00 sec\n")
    assert (len(both), both["hangs"]) == (11, "timeout")
    assert "'hangs', so it was cut short" in read(log.partition('"hangs" start')[0]).warnings[0]


MESON = {
    "parser": "passed", "with space": "passed", "tap": "passed", "fails": "failed", "hangs": "timeout",
    "skips": "skipped", "hard": "error", "xfail": "xfailed", "xpass": "xpassed",
}  # fmt: skip
MESON_FILES = [sample(f"meson-1.0{end}") for end in (".txt", "-testlog.txt", "-testlog.json")]


@pytest.mark.parametrize(
    "files",
    [*([text] for text in MESON_FILES), [sample("meson-verbose.txt")], MESON_FILES, ["".join(MESON_FILES[:2])]],
    ids=["console", "text", "JSON", "verbose", "all three", "the log printed after the run"],
)
def test_meson_gives_each_test_once(files):
    assert outcomes(*files) == MESON
    assert sum(seconds for _, _, seconds in rows(read(*files))) == pytest.approx(1.25, abs=0.05)


def test_mesons_junit_report_names_the_same_tests_as_its_console():
    assert outcomes(sample("meson-junit.xml"), sample("meson-verbose.txt")) == MESON | dict.fromkeys(
        ("1 a", "2 b"), "passed"
    )


def test_meson_run_twice_and_in_its_old_layout():
    run = " 1/1 glib:core / array   OK       2.50 s \nFull log written to testlog.txt\n"
    assert rows(read(run * 2)) == [("glib:core / array", "passed", 2.5)] * 2


def test_each_way_that_swift_reports_a_test():
    assert items(SWIFT) == [
        ("unit", "swift build", "passed", 31.5),
        ("test", "WidgetTests.ParserTests::testEmpty", "passed", 1.25),
        ("test", "StoreTests::testPut", "skipped", 0.002),
        ("test", "UITests::testLaunch", "failed", 12),
        ("test", "MathTests::adds(a:b:)", "passed", 0.5),
        ("test", "rounds(value:)", "passed", 0.25),
        ("test", "Reads a file", "failed", 2),
        ("test", "later()", "skipped", None),
    ]


def test_xcbeautify_and_xcpretty():
    assert rows(read(XCBEAUTIFY)) == [
        ("ParserTests::testEmpty", "passed", 1.25),
        ("ParserTests::testHuge", "failed", None),
        ("StoreTests::testPut", "passed", 0.5),
        ("UITests::testLaunch", "passed", 9),
    ]
    quiet = "Executed {} tests, with 0 failures (0 unexpected) in 1.000 ({}) seconds\n"
    assert rows(read(quiet.format(2, 1.5) + quiet.format(9, 8.25))) == [("XCTest", "passed", 8.25)]


def test_xcodebuilds_timing_summary():
    assert items(XCODEBUILD) == [
        ("unit", "xcodebuild SwiftCompile", None, 442.5),
        ("unit", "xcodebuild Ld", None, 0.75),
        ("step", "xcodebuild build", "passed", 95.25),
    ]


def test_dotnets_assemblies_stand_for_tests_that_are_not_listed():
    assert items(DOTNET) == [
        ("step", "MSBuild", "failed", 3850.5),
        ("test", "App.Tests.Store.Puts(size: 1.5)", "failed", None),
        ("test", "App.Tests.Store.Later", "skipped", None),
        ("test", "App.Tests.dll (net8.0)", "failed", 66),
        ("test", "Web.Tests.dll (net10.0)", "passed", 3.354),
    ]
    assert read(DOTNET).environment == {"msbuild": "17.12.6"}


def test_dotnets_listed_tests_replace_their_runs_time():
    log = "  Passed A.b [< 1 ms]\n  Passed A.c [12 ms]\npassed A.d (1s 20ms)\nTest Run Successful.\n"
    assert items(log + " Total time: 1,5000 Minutes\n") == [
        ("test", "A.b", "passed", 0),
        ("test", "A.c", "passed", 0.012),
        ("test", "A.d", "passed", 1.02),
        ("total", "dotnet test", "passed", 90),
    ]


def test_msbuilds_terminal_logger_times_each_project():
    assert items(sample("dotnet-terminal.txt")) == [
        ("unit", "Widget net10.0", "passed", 0.2),
        ("step", "MSBuild", "passed", 2.5),
    ]


def test_a_trx_report_and_the_console_give_each_test_once():
    expected = [("App.Tests.Store::Puts(size: 1.5)", "failed", 62.25), ("App.Tests.Parser::Parses", "passed", 1.75)]
    console = "  Failed App.Tests.Store.Puts(size: 1.5) [1 m 2 s]\n  Passed Parses [1 s]\n"
    assert rows(read(TRX)) == rows(read(TRX, console)) == expected
    assert len(rows(read(TRX, "  Passed Parses [9 s]\n"))) == 3


def test_older_dotnet_runners_and_lines_that_only_look_like_msbuilds():
    assert rows(read("Test Run Failed.\nTest execution time: 2.5 Seconds")) == [("dotnet test", "failed", 2.5)]
    xunit = "   App.Tests  Total: 171, Errors: 0, Failed: 0, Skipped: 0, Time: 0.777s"
    assert rows(read(xunit)) == [("App.Tests", "passed", 0.777)]
    assert rows(read("  Upload succeeded (3.5s)\nBuild succeeded in 3s\n")) == []


def test_what_a_test_prints_in_ctests_log_is_not_read():
    log = sample("ctest-last-test.txt")
    printed = '<testsuite><testcase name="inner"/></testsuite>\ntest_a (a.B) ... ok (0.1s)\n--- PASS: TestA (1.00s)'
    assert rows(read(log.replace("[       OK ] A.b (3 ms)\n", f"{printed}\n"))) == rows(read(log))
