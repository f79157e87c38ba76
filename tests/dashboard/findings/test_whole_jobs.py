"""Verdicts and findings about what people wait for, through the commands."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.builders import REPO, load

pytestmark = pytest.mark.django_db

START = datetime.now(UTC) - timedelta(days=20)
TESTS = {f"tests/test_m.py::test_{index:02}": 20.0 + 2 * index for index in range(12)}
FIRST, SECOND = list(TESTS)[:2]
BASE = 15


def job(index, tests=TESTS, steps=None, name="test", pull=None, **more):
    rng = random.Random(f"{index} {name}")
    rows = [
        {"kind": kind, "name": key, "outcome": "passed", "seconds": seconds * rng.uniform(0.98, 1.02)}
        for kind, times in (("test", tests), ("step", steps or {}))
        for key, seconds in times.items()
    ]
    wall = 30 + sum(row["seconds"] for row in rows if row["kind"] == ("step" if steps else "test"))
    record = {"repo": REPO, "workflow": "CI", "run": index + 1, "sha": f"{index:07}", "job": name, "seconds": wall}
    record |= {"started": (START + timedelta(hours=index)).isoformat(), "conclusion": "success", "measurements": rows}
    return record | ({"pull": pull, "branch": f"topic-{pull}", "base_sha": f"{BASE - 1:07}"} if pull else {}) | more


@pytest.fixture
def report(command):
    def read(*jobs, pull=1):
        load(jobs)
        return command("report", REPO, "--pull", pull, "--json")

    return read


@pytest.fixture
def findings(command):
    def read(jobs):
        load(jobs)
        return command("findings", REPO, "--json")

    return read


def base(**facts):
    return [job(index, **facts) for index in range(BASE)]


def test_a_slower_build_step_in_a_job_that_has_tests(report):
    found = report(*base(steps={"Build": 300, "Test": 380}), job(20, steps={"Build": 1500, "Test": 380}, pull=1))
    assert (found["verdict"], found["findings"][0]["names"]) == ("regression", ["Build"])
    assert (
        found["findings"][0]["seconds_lost"] <= found["jobs"][0]["wall_after"] - found["jobs"][0]["wall_before"] + 0.01
    )


def test_lost_parallelism_shows_in_the_wall_time_alone(report, findings):
    runs = [job(index, seconds=120 + index % 3 if index < BASE else 400) for index in range(24)]
    assert report(*runs[:BASE], job(30, seconds=400, pull=1))["verdict"] == "regression"
    [finding] = [finding for finding in findings(runs) if not finding["pull"]]
    assert (finding["type"], finding["sha"], finding["state"]) == ("regression", f"{BASE:07}", "open")
    assert "-j" in finding["advice"]


def test_a_regression_of_the_whole_job_closes_when_it_is_undone(findings):
    [finding] = findings([job(index, {}, seconds=900 if 12 <= index < 20 else 400 + index % 3) for index in range(30)])
    assert (finding["state"], finding["end_sha"]) == ("closed", f"{20:07}")


def test_a_fixture_that_another_test_now_pays_for_is_no_change(report, findings):
    before, after = (TESTS | {name: TESTS[name] + 85} for name in (FIRST, SECOND))
    assert report(*base(tests=before), job(30, after, pull=1))["verdict"] == "neutral"
    assert findings([job(index, after) for index in range(BASE, 25)]) == []


def test_workers_that_slow_each_test_and_halve_the_job_are_an_improvement(findings):
    slower = {name: 1.2 * seconds for name, seconds in TESTS.items()}
    found = findings([*base(), *(job(index, slower, seconds=230 + index % 3) for index in range(BASE, 30))])
    assert [finding["type"] for finding in found] == ["improvement"]


def test_added_tests_are_no_one_s_fault_and_still_make_the_headline(report, command):
    assert report(*base(), job(20, TESTS | {"tests/test_new.py::test_long": 800}, pull=1))["verdict"] == "neutral"
    assert "longer, because of what was added" in command("report", REPO, "--pull", 1).splitlines()[0]


def test_what_a_new_reader_finds_was_not_added(report):
    head = job(20, TESTS | {"crate::test": 300}, pull=1, formats=["junit", "libtest"], seconds=402)
    found = report(*base(formats=["junit"]), head)
    assert (found["verdict"], found["breakdown"]["added"]) == ("neutral", 0)


def test_a_job_that_creeps_up_by_half_needs_no_pin(findings):
    runs = [job(index, {name: s * (1 + index / 120) for name, s in TESTS.items()}) for index in range(60)]
    assert sum(finding["seconds_lost"] for finding in findings(runs)) > 120


def test_a_job_that_only_gains_tests_creeps_too(findings):
    [drift] = findings([job(i, TESTS | {f"test_new_{new}": 5 for new in range(i)}) for i in range(50)])
    assert (drift["type"], drift["cause"]) == ("drift", None)
    assert "What was added" in drift["summary"]


def test_a_shard_that_is_stopped_at_its_limit_is_slow(findings):
    def shard(index, number, factor, conclusion):
        tests = {f"{name}_{number}": seconds * factor for name, seconds in TESTS.items()}
        return job(index, tests, name=f"test ({number}/3)", conclusion=conclusion)

    layout = [(1, 4, "cancelled"), (2, 1, "success"), (3, 1, "success")]
    [finding] = findings([shard(index, *facts) for index in range(5) for facts in layout])
    assert (finding["type"], finding["job"]) == ("slow-shard", "test (1/3)")


@pytest.mark.parametrize(("conclusion", "seconds"), [("timed_out", 3600), ("cancelled", 25), ("failure", 90)])
def test_a_job_that_did_not_finish_leaves_the_verdict_open(report, conclusion, seconds):
    unfinished = job(20, {}, name="gpu", pull=1, conclusion=conclusion, seconds=seconds)
    found = report(*base(), *base(name="gpu"), job(20, pull=1), unfinished)
    assert (found["verdict"], [doubt["job"] for doubt in found["doubts"]]) == ("inconclusive", ["gpu"])


def test_a_spike_in_a_step_that_often_spikes_is_left_open_until_a_re_run(report):
    history = [job(index, {}, {"Fetch": 500 if index % 4 == 1 else 20, "Test": 400}) for index in range(BASE)]
    spiked = job(20, {}, {"Fetch": 520, "Test": 400}, pull=1)
    found = report(*history, spiked)
    assert found["verdict"] == "inconclusive"
    assert "jumped like that in 4 of 15" in found["doubts"][0]["reasons"][0]
    assert report(job(20, {}, {"Fetch": 20, "Test": 400}, pull=1, attempt=2))["verdict"] == "neutral"


def test_a_warm_re_run_does_not_settle_what_a_cold_run_showed(report):
    def cached(index, *, cold, slower=1, **more):
        record = job(
            index,
            {name: s * (8 if cold else 1) * (slower if name == FIRST else 1) for name, s in TESTS.items()},
            **more,
        )
        record["measurements"] = [
            row | {"cache_hits": int(not cold), "cache_misses": int(cold)} for row in record["measurements"]
        ]
        return record

    history = [cached(index, cold=index % 5 == 0) for index in range(BASE)]
    found = report(*history, cached(20, cold=True, slower=3, pull=1), cached(20, cold=False, pull=1, attempt=2))
    assert found["verdict"] == "regression"


def test_what_every_pull_request_shows_is_not_this_one_s_doing(report):
    pulls = [job(20 + number, {}, {"Test": 1000}, pull=number) for number in range(2, 10)]
    history = [*base(tests={}, steps={"Test": 2500}), *pulls]
    assert report(job(40, {}, {"Test": 1000}, pull=1), *history)["verdict"] == "neutral"
    assert report(job(41, {}, {"Test": 1600}, pull=1))["verdict"] == "regression"


def test_an_older_pull_request_that_arrives_late_still_teaches(report):
    assert (
        report(*base(tests={}, steps={"Test": 2500}), job(40, {}, {"Test": 1000}, pull=1))["verdict"] == "improvement"
    )
    assert report(*(job(20 + n, {}, {"Test": 1000}, pull=n) for n in range(2, 10)))["verdict"] == "neutral"


@pytest.mark.parametrize(("jobs_that_show_it", "verdict"), [(1, "neutral"), (4, "regression")])
def test_the_same_test_in_other_jobs_is_evidence(report, command, jobs_that_show_it, verdict):
    slower, names = TESTS | {SECOND: 1.3 * TESTS[SECOND]}, [f"test (py3.{minor})" for minor in range(4)]
    head = [job(20, slower if at < jobs_that_show_it else TESTS, name=name, pull=1) for at, name in enumerate(names)]
    assert report(*(one for name in names for one in base(name=name)), *head)["verdict"] == verdict
    assert command("report", REPO, "--pull", 1).count("**Slower**") == (verdict == "regression")


def test_a_change_to_documentation_is_not_blamed(report):
    found = report(*base(), job(20, TESTS | {FIRST: 200}, pull=1, changed_files=["README.md"]))
    assert (found["verdict"], found["findings"]) == ("inconclusive", [])


def build(index, hits, misses, uncacheable=0, **more):
    caches = [
        {"tool": "actions/cache", "state": "partial", "key": f"ccache-{index}"},
        {"tool": "ccache", "hits": hits, "misses": misses, "uncacheable": uncacheable},
    ]
    return job(index, {}, {"Build": 20 + 5 * (misses + uncacheable)}, caches=caches, **more)


def test_a_pull_request_that_makes_calls_uncacheable_is_a_regression_of_the_cache(report):
    found = report(*(build(index, 100, 0) for index in range(BASE)), build(20, 0, 0, 100, pull=1))
    assert (found["blocking"], [finding["cause"] for finding in found["findings"]]) == (True, ["cache"])


def test_a_rebuild_in_a_working_cache_is_no_lost_cache(findings):
    assert findings([build(index, *((0, 100) if index == 9 else (100, 0))) for index in range(BASE)]) == []


def test_a_cache_that_is_restored_and_never_hits(findings):
    [finding] = findings([build(index, 4, 96) for index in range(8)])
    assert (finding["cause"], finding["state"]) == ("cache", "open")
    assert "served 4%" in finding["summary"]


def test_a_test_that_starts_to_time_out_does_not_double_the_finding(findings):
    def night(index):
        record = job(index, {name: seconds * (1.5 if index >= 12 else 1) for name, seconds in TESTS.items()})
        huge = {"outcome": "timeout"} if index >= 12 else {"outcome": "passed", "seconds": 150}
        record["measurements"].append({"kind": "test", "name": "test_huge", **huge})
        return record | {"seconds": record["seconds"] + 150, "environment": {"triton": "3.3" if index >= 12 else "3.2"}}

    assert sorted(found["type"] for found in findings(map(night, range(20)))) == ["failure", "regression"]


def test_the_comment_leads_with_the_slower_job_and_not_with_one_that_was_cancelled(command):
    docs = [job(index, {}, {"Build": 3000}, name="docs") for index in range(BASE)]
    cancelled = {"name": "docs", "conclusion": "cancelled"}
    slower = job(20, steps={"Build": 1500, "Test": 380}, pull=1)
    load([*base(steps={"Build": 300, "Test": 380}), *docs, slower, job(20, {}, {"Build": 2000}, pull=1, **cancelled)])
    load([job(21, steps={"Build": 300, "Test": 380}, pull=2), job(21, {}, {"Build": 2000}, pull=2, **cancelled)])
    comment = command("report", REPO, "--pull", 1)
    assert comment.index("**Slower** in `test`") < comment.index("It was cancelled")
    assert "Wall time of the longest job, `test`" in command("report", REPO, "--pull", 2)


def hanging(index, hangs, has_time=True, install=100):
    steps = {"Install": install, "Test": sum(TESTS.values()) + 600 * hangs}
    record = job(index, steps=steps)
    if hangs:
        record["measurements"][0] |= {"outcome": "timeout", "seconds": 620 if has_time else None}
    return record


@pytest.mark.parametrize("end", [24, 36], ids=["mended", "lasting"])
@pytest.mark.parametrize("has_time", [True, False])
def test_a_time_out_carries_its_minutes_and_is_no_slowdown_or_gain(findings, has_time, end):
    [found] = findings(hanging(index, 12 <= index < end, has_time) for index in range(36))

    assert (found["type"], found["seconds_lost"]) == ("failure", pytest.approx(600, rel=0.05))


@pytest.mark.parametrize("since", [12, 24])
def test_a_time_out_hides_no_other_slowdown(findings, since):
    found = findings(hanging(index, index >= 12, False, 900 if index >= since else 100) for index in range(36))

    assert sorted(each["type"] for each in found) == ["failure", "regression"]
