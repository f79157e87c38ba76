import json
import random

import pytest

from dashboard.analysis.branch import find_ends
from dashboard.analysis.model.context import Context, Thresholds
from dashboard.wording.findings import word
from ingest.schema.results import Measurement
from tests.dashboard.analysis.small_streams import Stream, job, names, sha
from tests.dashboard.analysis.suites import TESTS, compiled, hosted, judged, run, scaled, steps, told


def stepped(after, at=18, count=30, before=TESTS, **more):
    return [run(index, after if index >= at else before, **more) for index in range(count)]


def test_a_step_says_what_since_when_and_at_what_cost():
    [event] = judged(stepped(scaled(test_05=1.5, test_10=2), runners=hosted))
    assert told([event]) == [("regression", "code", 18, None)]
    assert names(event) == ["test_10", "test_05"]
    assert event.seconds_lost == pytest.approx(55, rel=0.1)
    assert f"between {sha(17)[:7]} and {sha(18)[:7]}" in word(event).summary
    assert f"{sha(17)[:7]}..{sha(18)[:7]}" in word(event).advice
    assert json.loads(json.dumps(event.evidence)) == event.evidence


@pytest.mark.parametrize("seed", range(5))
def test_runners_alone_raise_nothing(seed):
    assert judged([run((seed, index), runners=hosted) for index in range(150)]) == []


@pytest.mark.parametrize(("slow_runs", "found"), [(1, 0), (2, 0), (3, 1)])
def test_a_step_must_hold_for_three_runs(slow_runs, found):
    assert len(judged(stepped(scaled(test_05=2), count=18 + slow_runs))) == found


def test_attempts_of_one_run_count_once():
    stream = Stream.of(stepped(scaled(test_05=2), count=19))
    for attempt in range(3):
        stream.rerun(run(("again", attempt), scaled(test_05=2)))
    assert judged(stream) == []


def test_a_step_must_be_ten_percent_and_a_second():
    before = TESTS | {"test_quick": 1.2}
    assert judged(stepped(scaled(seconds=before, test_19=1.07, test_quick=1.6), before=before)) == []


def test_an_admin_can_change_the_thresholds():
    runs = stepped(scaled(test_19=1.3))
    assert judged(runs, Context(Thresholds(min_percent=50))) == []
    assert judged(runs, Context(Thresholds(min_seconds=30))) == []
    assert judged(runs, Context(Thresholds(min_runs=15))) == []
    assert len(judged(runs[:19], Context(Thresholds(min_runs=1)))) == 1
    assert len(judged(stepped(scaled(test_19=1.07)), Context(Thresholds(min_percent=5)))) == 1


def test_six_runs_are_enough():
    assert told(judged(stepped(scaled(test_05=2), at=3, count=6))) == [("regression", "code", 3, None)]


def test_changes_in_neighbouring_commits_stay_apart():
    runs = [run(index, scaled(test_05=1 + (index >= 15), test_10=1 + (index >= 16))) for index in range(30)]
    assert [(event.first, names(event)) for event in judged(runs)] == [(15, ["test_05"]), (16, ["test_10"])]


def test_a_reverted_regression_closes_and_is_no_improvement():
    runs = [run(index, scaled(test_05=2 if 12 <= index < 16 else 1)) for index in range(30)]
    assert told(judged(runs)) == [("regression", "code", 12, 16)]


def test_a_regression_half_undone_stays_open():
    runs = [run(index, scaled(test_05=1 if index < 10 else 3 if index < 20 else 2)) for index in range(30)]
    assert told(judged(runs)) == [("regression", "code", 10, None), ("improvement", "code", 20, 22)]


def test_an_end_is_found_in_a_window_that_lacks_the_start():
    stream = Stream.of(run(index, scaled(test_05=2 if 10 <= index < 50 else 1)) for index in range(60))
    [event] = judged(stream)
    assert find_ends([event], stream.history(30), Context()) == [20]
    assert find_ends([event], stream.history(30).take_points(range(15)), Context()) == [None]


def test_deleting_the_slow_test_closes_its_regression():
    rest = {name: seconds for name, seconds in TESTS.items() if name != "test_05"}
    runs = stepped(scaled(test_05=2), at=10, count=20) + [run(index, rest) for index in range(20, 32)]
    assert told(judged(runs)) == [("regression", "code", 10, 20)]


def test_a_streak_of_a_tests_usual_spikes_is_no_step():
    spikes = {3, 9, 17, 22, 30, 41, 42, 43, 51, 58}
    assert judged([run(index, scaled(test_05=2 if index in spikes else 1)) for index in range(60)]) == []


def test_slow_creep_is_no_step():
    assert judged([run(index, scaled(test_05=1.008**index)) for index in range(80)]) == []
    assert judged([run(index, scaled(1.008**index)) for index in range(80)]) == []


def test_a_subset_is_no_improvement():
    assert judged(stepped(dict(list(TESTS.items())[:5]))) == []
    assert judged(stepped({"test_00": 20.0})) == []


@pytest.mark.parametrize("outcome", ["failed", "timeout", "skipped", "xfailed"])
def test_an_item_cut_short_is_no_improvement(outcome):
    runs = stepped(scaled(test_19=0.1), at=12)
    for _, rows in runs[12:]:
        rows[19].outcome = outcome
    assert [event for event in judged(runs) if event.type != "failure"] == []


def test_a_moved_test_keeps_its_history():
    def suite(file, factor):
        return TESTS | {f"tests/{file}.py::test_moved": 30.0 * factor}

    [event] = judged(stepped(suite("test_new", 2), before=suite("test_old", 1)))
    assert (event.first, names(event)) == (18, ["tests/test_new.py::test_moved"])


def test_compiler_start_up_moving_to_another_test_is_nothing():
    runs = []
    for index in range(30):
        payer = 0 if index < 18 else 1
        runs.append(run(index, scaled(**{f"test_{payer:02}": 1.6})))
        runs[-1][1][payer].details = {"startup": True}
    assert judged(runs) == []


def test_compile_seconds_are_judged_where_measured():
    runs = [run(index) for index in range(30)]
    for index, (_, rows) in enumerate(runs):
        for row in rows:
            row.compile_seconds = row.seconds / 10 * (1.5 if index >= 18 and row.name == "test_19" else 1)
    [event] = judged(runs)
    assert (names(event), event.after) == (["test_19"], pytest.approx(8.7, rel=0.05))
    assert word(event).summary.startswith("Compile time rose")


@pytest.mark.parametrize("since", [8, 22])
def test_starting_to_measure_compile_seconds_changes_nothing(since):
    runs = [run(index) for index in range(30)]
    for _, rows in runs[since:]:
        for row in rows:
            row.compile_seconds = row.seconds / 2
    assert judged(runs) == []


@pytest.mark.parametrize("counters", [True, False])
@pytest.mark.parametrize("factor", [1.4, 0.5])
def test_the_commit_that_rebuilds_an_item_is_the_one_named(counters, factor):
    def at(index):
        rebuilt = TESTS if index in (0, 7) else ["test_05"] if index == 18 else []
        return compiled(index, rebuilt, scaled(test_05=factor if index >= 18 else 1), counters)

    [event] = [event for event in judged(map(at, range(30))) if event.type != "cache-miss"]
    assert (event.first, event.cause, names(event)) == (18, "code", ["test_05"])


def test_a_change_to_cold_times_alone_is_found():
    def at(index):
        cold = index % 3 == 0
        return compiled(index, ["test_05"] * cold, scaled(test_05=2 if cold and index >= 20 else 1))

    [event] = judged(map(at, range(40)))
    assert (event.first, word(event).summary[:22]) == (21, "Cold compile time rose")


def test_a_step_is_judged_whether_or_not_the_job_has_tests():
    runs = [steps(index, {"Checkout": 3, "Build": 600 if index < 18 else 900}) for index in range(30)]
    with_tests = [job(rows + run(index)[1]) for index, (_, rows) in enumerate(runs)]
    for history in (runs, with_tests):
        assert [(event.type, event.first, names(event)) for event in judged(history)] == [("regression", 18, ["Build"])]


def test_the_steps_of_a_cancelled_job_are_no_improvement():
    runs = [steps(index, {"Build": 600}) for index in range(18)]
    assert judged(runs + [steps(index, {"Build": 60}, conclusion="cancelled") for index in range(6)]) == []


def test_a_job_with_one_item_on_hosted_runners():
    [event] = judged(stepped({"test_all": 480.0}, before={"test_all": 300.0}, runners=hosted))
    assert (event.first, event.cause) == (18, "code")


@pytest.mark.parametrize("slowed", [300, 200, 60])
def test_quick_tests_that_slow_down_together_are_one_finding(slowed):
    rng = random.Random(1)
    quick = {f"test_quick_{index}": rng.uniform(0.05, 0.3) for index in range(300)}
    factors = dict.fromkeys(list(quick)[:slowed], 2.5)
    [event] = judged(stepped(scaled(seconds=quick | TESTS, **factors), before=quick | TESTS, runners=hosted))
    assert (event.first, event.cause, set(names(event))) == (18, "code", set(factors))


@pytest.mark.parametrize("slowed", [8, 10, 12, 16])
def test_the_tests_that_stood_still_are_no_improvement(slowed):
    factors = dict.fromkeys(list(TESTS)[:slowed], 1.3)
    assert "improvement" not in [event.type for event in judged(stepped(scaled(**factors), count=22, runners=hosted))]
    [event] = judged(stepped(scaled(**factors), count=40, runners=hosted))
    assert (told([event]), set(names(event))) == ([("regression", "code", 18, None)], set(factors))


def test_one_shard_slowing_as_a_whole_is_found():
    def shard(index, number):
        seconds = {
            f"{name}_{number}": value * (1.25 if (number, index >= 18) == (2, True) else 1)
            for name, value in TESTS.items()
        }
        return run((index, number), seconds, name=f"test ({number}/3)", shard=number)

    [event] = judged([[shard(index, number) for number in (1, 2, 3)] for index in range(30)])
    assert (event.first, event.job, set(names(event))) == (18, "test (2/3)", {f"{name}_2" for name in TESTS})


@pytest.mark.parametrize(
    "rows", [[], [Measurement("test", "test_a", "passed")], [Measurement("test", "test_a", "passed", 0.0)]]
)
@pytest.mark.parametrize("count", [0, 1, 12])
def test_histories_with_next_to_nothing_in_them(rows, count):
    assert judged([job(rows) for _ in range(count)]) == []
