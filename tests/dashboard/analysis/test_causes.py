import random

import pytest

from dashboard.wording.findings import word
from ingest.schema.results import Cache
from tests.dashboard.analysis.small_streams import Stream, names
from tests.dashboard.analysis.suites import TESTS, calm, compiled, hosted, judged, restored, run, scaled, steps, told


def across(old, new, after=None, runners=calm, count=32):
    """Runs whose job facts and times change together at the 18th."""
    after = after or scaled(1.4)
    return [run(i, after, runners, **new) if i >= 18 else run(i, TESTS, runners, **old) for i in range(count)]


@pytest.mark.parametrize(
    ("old", "new", "cause", "words"),
    [
        (
            {"environment": {"TRITON": "3.2"}},
            {"environment": {"TRITON": "3.3"}},
            "environment",
            "TRITON went from 3.2 to 3.3",
        ),
        (
            {"environment": {"runner_image": "u22"}},
            {"environment": {"runner_image": "u24"}},
            "environment",
            "u22 to u24",
        ),
        ({"name": "test (ubuntu-latest, 3.11)"}, {"name": "test (ubuntu-latest, 3.13)"}, "environment", "3.11 to 3.13"),
        (
            {"name": "test (linux.4xlarge)"},
            {"name": "test (linux.2xlarge)"},
            "runner",
            "linux.4xlarge to linux.2xlarge",
        ),
        ({"runner": "big"}, {"runner": "small"}, "runner", "the runner label went from big to small"),
        (
            {"environment": {"cpu": "EPYC"}},
            {"environment": {"cpu": "Xeon"}},
            "runner",
            "the CPU went from EPYC to Xeon",
        ),
        ({"name": "test"}, {"name": "unit tests"}, None, "the cause is unknown"),
        ({}, {"environment": {"TRITON": "3.3"}}, None, "the cause is unknown"),
    ],
)
def test_a_broad_change_takes_the_cause_that_came_with_it(old, new, cause, words):
    [event] = judged(across(old, new, runners=hosted))
    assert told([event]) == [("regression", cause, 18, None)]
    assert words in word(event).summary
    assert set(names(event)) == set(TESTS)


def test_a_new_version_does_not_take_the_blame_for_one_test():
    [event] = judged(across({"environment": {"six": "12"}}, {"environment": {"six": "13"}}, scaled(test_05=2)))
    assert event.cause == "code"
    assert "six went from 12 to 13" in word(event).summary


def test_a_new_compiler_does():
    [event] = judged(across({"environment": {"GCC": "12"}}, {"environment": {"GCC": "13"}}, scaled(test_05=2)))
    assert event.cause == "environment"


@pytest.mark.parametrize(
    ("files", "cause", "words"),
    [
        (["README.md", "docs/guide.txt"], None, "Only documentation changed"),
        ([".github/workflows/ci.yml", "README.md"], "environment", "a change to .github/workflows/ci.yml"),
        (["uv.lock"], "environment", "a change to uv.lock"),
        (["tests/test_05.py", "src/other.py", "uv.lock"], "code", "a change to tests/test_05.py."),
        (["CMakeLists.txt"], "code", "between"),
    ],
)
def test_the_changed_files_point_to_the_cause(files, cause, words):
    stream = Stream()
    for jobs in across({}, {}, scaled(test_05=2)):
        stream.add(jobs, changed_files=files)
    [event] = judged(stream)
    assert event.cause == cause
    assert words in word(event).summary


@pytest.mark.parametrize(
    ("step", "environment", "cause"),
    [("Build", {}, None), ("Build", {"gcc": "13"}, "code"), ("Restore cache", {"gcc": "13"}, None)],
)
def test_a_step_is_not_the_code_s_doing_for_lack_of_other_records(step, environment, cause):
    runs = [steps(i, {"Test": 300, step: 600 if i < 18 else 900}, environment=environment) for i in range(30)]
    assert [event.cause for event in judged(runs)] == [cause]


def test_an_image_that_is_rolled_out_over_days():
    def at(index):
        new = index in (16, 20, 21, 22, 26) or index >= 28
        return run(index, scaled(1.6 if new else 1), environment={"runner_image_version": "b" if new else "a"})

    assert told(judged(map(at, range(45)))) == [("regression", "environment", 16, None)]


def test_a_slowdown_and_a_failure_of_one_run_have_one_cause():
    runs = across({"runner": "big"}, {"runner": "small", "environment": {}}, scaled(1.5))
    for _, rows in runs[18:]:
        for row in rows[:12]:
            row.outcome = "failed"
    assert {(event.type, event.cause) for event in judged(runs)} == {("regression", "runner"), ("failure", "runner")}


@pytest.mark.parametrize(("version", "cause"), [("13", "environment"), ("12", None)])
def test_code_is_not_blamed_while_the_commit_stands_still(version, cause):
    stream = Stream()
    for jobs in across({"environment": {"GCC": "12"}}, {"environment": {"GCC": version}}, scaled(test_05=2)):
        stream.add(jobs, sha="a" * 40)
    assert [event.cause for event in judged(stream)] == [cause]


def test_a_version_that_changes_every_night_is_named():
    [event] = judged(run(i, scaled(1.4 if i >= 18 else 1), environment={"TORCH": f"dev{i}"}) for i in range(30))
    assert (event.cause, event.evidence["environment"]) == ("environment", {"TORCH": ["dev17", "dev18"]})


def test_a_cpu_that_comes_and_goes_is_not_the_cause():
    cpus = random.Random(3).choices(["EPYC", "Xeon"], k=17) + ["EPYC", "Xeon"] * 8
    [event] = judged(run(i, scaled(1.5 if i >= 18 else 1), environment={"cpu": cpus[i]}) for i in range(32))
    assert event.cause is None


def test_a_broad_regression_closes_when_the_version_is_put_back():
    def at(index):
        bad = 18 <= index < 28
        return run(index, scaled(1.5 if bad else 1), hosted, environment={"TRITON": "3.3" if bad else "3.2"})

    assert told(judged(map(at, range(45)))) == [("regression", "environment", 18, 28)]


def test_a_faster_runner_is_an_improvement_of_the_runner():
    assert told(judged(across({"runner": "small"}, {"runner": "big"}, scaled(0.6)))) == [
        ("improvement", "runner", 18, 20)
    ]


def test_a_falling_hit_rate_explains_a_slower_build_step():
    def at(index):
        hits = 95 if index < 18 else 50
        return steps(index, {"Build": 60 + 6 * (100 - hits)}, caches=[Cache("sccache", hits=hits, misses=100 - hits)])

    [event] = judged(map(at, range(30)))
    assert told([event]) == [("regression", "cache", 18, None)]
    assert "from 95% to 50%" in word(event).summary


def test_items_that_stop_hitting_a_working_cache_are_the_caches_doing():
    events = judged(compiled(index, ["test_03", "test_04"] if 18 <= index < 30 else []) for index in range(36))
    assert told(events) == [("regression", "cache", 18, 30)]
    assert names(events[0]) == ["test_04", "test_03"]


@pytest.mark.parametrize("key", ["setup-python-Linux-pip-1a2b", "Linux-stuff-1a2b"])
def test_an_unrelated_miss_excuses_nothing(key):
    runs = across({"caches": restored(True, key)}, {"caches": restored(False, key)}, scaled(test_19=3))
    assert told(judged(runs)) == [("regression", "code", 18, None)]


@pytest.mark.parametrize("counters", [True, False])
@pytest.mark.parametrize("earlier_cold", [(), (0, 7)])
def test_an_upgrade_that_empties_the_cache_and_slows_everything(counters, earlier_cold):
    def at(index):
        rebuilt, new = TESTS if index in (*earlier_cold, 18) else [], index >= 18
        return compiled(index, rebuilt, scaled(1.4 if new else 1), counters, environment={"torch": f"2.{8 + new}"})

    assert told(judged(map(at, range(32))))[-2:] == [
        ("cache-miss", "cache", 18, 19),
        ("regression", "environment", 18, None),
    ]
