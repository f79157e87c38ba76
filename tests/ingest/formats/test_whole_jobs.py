"""A job's steps, its wall time, its totals, and logs of several jobs."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.schema.results import Measurement
from tests.ingest.formats.inputs import cargo_page, case, junit, read, reader_of, rows, sample, seeded, zipped
from tests.ingest.formats.logs_by_hand import BAZEL, PYTORCH

START, END = "Current runner version: '2.330.0'", "Cleaning up orphan processes"
CARGO = "    Finished `release` profile [optimized] target(s) in 4m 10s"


def timed_log(*entries, prefix=""):
    """Each entry is a time in seconds, and lines."""
    stamps = [(datetime(2026, 3, 1, 23, 59, tzinfo=UTC) + timedelta(seconds=at), text) for at, text in entries]
    return "".join(f"{prefix}{at:%Y-%m-%dT%H:%M:%S.%f}0Z {line}\n" for at, text in stamps for line in text.splitlines())


def run(command, *output):
    return "\n".join([f"##[group]Run {command}", "##[endgroup]", *output])


def kinds(results):
    return {item.name: item.kind for item in results.measurements}


def test_steps_and_wall_time_come_from_the_timestamps():
    composite = [run("./setup"), "##[start-action display=a;id=a]", run("pip install ."), "##[end-action id=a]"]
    log = timed_log(
        (0, START),
        (2, run("actions/checkout@v4")),
        (5, "\n".join(composite)),
        (25, run("lint --since 9f2c41aa77", "##[error]a.py:1: too long", "1 note")),
        (30, run("make", "##[error]Process completed with exit code 2.")),
        (330.5, run("some/action@v1", "##[error]It failed", "Node 20 is being deprecated.")),
        (331, "Post job cleanup."),
        (340, END),
    )
    results = read(log)
    assert rows(results) == [
        ("Set up job", "passed", 2),
        ("Run actions/checkout", "passed", 3),
        ("Run ./setup", "passed", 20),
        ("Run lint --since *", "passed", 5),
        ("Run make", "failed", 300.5),
        ("Run some/action", "failed", 0.5),
        ("Post job cleanup", "passed", 9),
    ]
    assert results.seconds == 340
    [warning] = results.warnings
    assert "holds no test or build" in warning
    assert "compilewatch record" in warning


@seeded
@given(st.lists(st.integers(0, 10**5), min_size=1, max_size=8))
def test_steps_add_up_to_the_wall_time(lengths):
    starts = [sum(lengths[:at]) for at in range(len(lengths) + 1)]
    results = read(timed_log(*((at, run("make")) for at in starts[:-1]), (starts[-1], END)))
    assert [step.seconds for step in results.measurements] == lengths
    assert results.seconds == (sum(lengths) or None)


def test_a_cancelled_step_has_no_time_and_a_cut_log_says_so():
    cancelled = timed_log((0, run("make")), (9, "##[error]The operation was canceled."), (10, END))
    assert rows(read(cancelled)) == [("Run make", None, None)]
    cut = read(timed_log((0, START), (1, run("make")), (9, CARGO)))
    assert ("Run make", None, 8) in rows(cut)
    assert "cut short" in cut.warnings[0]


def test_another_programs_timestamps_are_no_wall_time():
    assert read("2026-03-01T10:00:00.123Z up\n2026-03-01T10:09:00.123Z down\n").seconds is None


def test_the_log_of_a_step_adds_nothing_to_that_of_its_job():
    whole = timed_log((0, run("./configure")), (20, run("make")), (320, END))
    both = read(timed_log((20, run("make")), (319, "done")), whole)
    assert (rows(both), both.seconds) == (rows(read(whole)), 320)


def test_steps_from_github_or_a_file_replace_those_of_the_log():
    log = timed_log((0, run("bazel test")), (320, BAZEL))
    from_github = reader_of(log).results(steps=[Measurement("step", "Build", "passed", 321)])
    for results in (from_github, read(log, "name,kind,seconds\nBuild,step,321\n")):
        assert [name for name, kind in kinds(results).items() if kind == "step"] == ["Build"]
        assert "steps" not in results.formats


@pytest.mark.parametrize(
    ("log", "name", "alone", "parts"),
    [
        (CARGO, "cargo (release)", "unit", cargo_page(("syn", "", 0.25, 2.5))),
        (PYTORCH, "inductor/test_ops 2/3", "test", junit(case("test_x", classname="TestOps"))),
        (sample("maven.txt"), "app.StoreTest", "test", junit(case("puts", classname="app.StoreTest"))),
        (BAZEL, "Bazel", "step", timed_log((0, run("bazel test")), (320, END))),
    ],
    ids=["cargo", "pytorch", "surefire", "bazel"],
)
def test_a_total_counts_only_where_nothing_else_times_that_work(log, name, alone, parts):
    assert kinds(read(log))[name] == alone
    assert kinds(read(log, parts))[name] == "total"


def whole_run():
    def job(name, seconds):
        lines = [(0, run("make", sample("sccache-0.11.txt"))), (1, run("inner")), (seconds, f"{CARGO}\n{END}")]
        return timed_log(*lines, prefix=f"{name}\tBuild\t") + "a later line of a message\n"

    return job("linux", 300) + job("macos (14)", 500)


def test_the_jobs_of_a_whole_run_are_kept_apart():
    results = read(whole_run())
    assert [(cache.job, cache.misses) for cache in results.caches] == [("linux", 8), ("macos (14)", 8)]
    steps = [(item.name, item.params, item.seconds) for item in results.measurements if item.kind == "step"]
    assert steps == [("Build", {"job": "linux"}, 300), ("Build", {"job": "macos (14)"}, 500)]
    assert results.seconds is None
    assert "--job: linux; macos (14)" in results.warnings[0]


def test_one_job_of_a_whole_run_can_be_picked():
    results = reader_of(whole_run()).results("linux")
    assert rows(results) == [("Build", "passed", 300), ("cargo (release)", "passed", 250)]
    assert (results.seconds, len(results.caches), results.warnings) == (300, 1, [])


def test_githubs_archive_of_logs_keeps_its_jobs_apart():
    archive = {
        "0_linux.txt": timed_log((0, START), (1, run("make")), (40, "Post job cleanup."), (43, END)),
        "linux/1_Set up job.txt": timed_log((0, START)),
        "linux/9_Post Set up.txt": timed_log((40, "Post job cleanup.")),
        "1_report.txt": timed_log((100, START), (133, END)),
    }
    reader = reader_of(zipped(archive))
    assert (reader.jobs, reader.results().seconds) == (["linux", "report"], None)
    assert "holds 2 jobs" in reader.results().warnings[0]
    assert (len(reader.results("linux").measurements), reader.results("linux").seconds) == (3, 43)
